#include "frameworks/wide/dictionary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "frameworks/wide/host_rows.hpp"
#include "platform/threads.hpp"

namespace volfilter::frameworks::wide {
namespace {

/// As in codes.cl.
constexpr std::int64_t least_plain_float = 0x1f800000;
constexpr std::int64_t end_of_plain_floats = 0x5f800000;
constexpr std::uint64_t end_of_plain_integers = 1U << 30;

/// Twice as many codes are free above the plain ones.
constexpr std::uint32_t most_entries = (1U << 28) - 1;
constexpr std::size_t least_entries = 1024;
/// While they are sorted. The tables of the two kernels take no more.
constexpr std::size_t bytes_per_entry = 32;
constexpr std::size_t gathering_tasks = 16;

constexpr std::int64_t float_bits_below(std::uint64_t magnitude) {
    return static_cast<std::int64_t>(magnitude >> 29) - (std::int64_t{896} << 23);
}

template <PixelType Type>
constexpr bool is_entry(std::uint64_t magnitude) {
    if (Type != PixelType::float64) return magnitude >= end_of_plain_integers;
    const auto place = static_cast<std::uint64_t>(float_bits_below(magnitude) - least_plain_float);
    const bool is_plain = place < end_of_plain_floats - least_plain_float && magnitude << 35 == 0;
    return !is_plain && magnitude - 1 < infinity_bits - 1;
}

/// Collects the entries of rows, and leaves out most of those that it has met before.
class Gatherer {
public:
    template <PixelType Type>
    void take(std::span<const std::uint64_t> row, std::size_t batch, const Launch& launch) {
        for (const std::uint64_t bits : row) {
            const std::uint64_t magnitude = magnitude_of(bits, Type);
            if (!is_entry<Type>(magnitude)) continue;
            if (recent_.empty()) recent_.resize(std::bit_floor(batch));
            std::uint64_t& met = recent_[(magnitude * 0x9e3779b97f4a7c15 >> 40) & (recent_.size() - 1)];
            if (std::exchange(met, magnitude) == magnitude) continue;
            found.push_back(magnitude);
            if (found.size() < batch) continue;
            (*launch.merge)(found);
            found.clear();
        }
    }

    Reduction::Partial found;

private:
    std::vector<std::uint64_t> recent_;
};

/// A radix sort from the leading digit, which leaves the result in `values`.
void sort_by_digits(std::span<std::uint64_t> values, std::span<std::uint64_t> spare) {
    if (values.size() <= 64) return std::sort(values.begin(), values.end());
    const auto [least, greatest] = std::ranges::minmax(values);
    if (least == greatest) return;
    const int bits = std::min(11, static_cast<int>(std::bit_width(values.size())) - 2);
    const int shift = std::max(static_cast<int>(std::bit_width(greatest - least)) - bits, 0);
    const auto digit = [shift, least = least](std::uint64_t value) { return (value - least) >> shift; };
    std::vector<std::size_t> ends(digit(greatest) + 1);
    for (const std::uint64_t value : values) ++ends[digit(value)];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
    for (const std::uint64_t value : values) spare[ends[digit(value)]++] = value;
    const auto finish = [&](std::int64_t i) {
        const std::size_t first = i == 0 ? 0 : ends[i - 1];
        const std::span own = values.subspan(first, ends[i] - first);
        std::ranges::copy(spare.subspan(first, own.size()), own.begin());
        sort_by_digits(own, spare.subspan(first, own.size()));
    };
    if (values.size() >= 1 << 20) return parallel_for(std::ssize(ends), finish);
    for (std::int64_t i = 0; i < std::ssize(ends); ++i) finish(i);
}

}  // namespace

Dictionary::Dictionary(PixelType type, double fill, std::int64_t voxels, std::string step)
    : type_(type),
      fill_(fill),
      anchor_(magnitude_of(bits_of(fill, type), type)),
      most_needed_(std::min<std::int64_t>(voxels + 2, most_entries)),
      step_(std::move(step)) {
    if (is_integer(type) ? anchor_ < end_of_plain_integers : !is_finite(anchor_, type)) anchor_ = 0;
    if (anchor_ != 0) magnitudes_.push_back(anchor_);
}

std::uint32_t Dictionary::plain_code(std::uint64_t magnitude) const {
    if (is_integer(type_) || magnitude == 0) return std::min(magnitude, end_of_plain_integers);
    return std::clamp(float_bits_below(magnitude), least_plain_float - 1, end_of_plain_floats);
}

std::uint32_t Dictionary::code_of_anchor() const {
    return plain_code(anchor_) + most_entries;
}

double Dictionary::code_of_fill() const {
    if (anchor_ == 0) return fill_;
    const std::uint32_t code = code_of_anchor();
    return std::copysign(is_integer(type_) ? static_cast<double>(code) : std::bit_cast<float>(code), fill_);
}

std::uint64_t Dictionary::value_of_code(std::uint32_t code) const {
    return code < end_of_plain_integers
               ? code
               : magnitudes_[std::ranges::lower_bound(codes_, code) - codes_.begin()];
}

std::size_t Dictionary::take_room(const Room& room) {
    const std::size_t fitting = std::min(room.tables, 2 * room.buffer) / bytes_per_entry;
    // A cluster has no budget for what its blocks share.
    capacity_ = room.cell ? most_needed_ : std::min(std::max(fitting, least_entries), most_needed_);
    return capacity_ * bytes_per_entry;
}

std::size_t Dictionary::batch() const {
    return std::clamp<std::size_t>(capacity_ / 64, 64, 4096);
}

std::size_t Dictionary::host_memory() const {
    return 3 * gathering_tasks * batch() * sizeof(std::uint64_t);
}

Reduction::Partial Dictionary::run(const Launch& launch) const {
    using enum PixelType;
    const auto take = type_ == float64 ? &Gatherer::take<float64>
                      : type_ == int64 ? &Gatherer::take<int64>
                                       : &Gatherer::take<uint64>;
    std::array<Gatherer, gathering_tasks> gatherers;
    share_rows(launch, gatherers.size(), [&](std::size_t task, const HostRow& row) {
        for (std::size_t i = 0; i < row.inputs.size(); ++i)
            (gatherers[task].*take)({row.of(i), static_cast<std::size_t>(row.length)}, batch(), launch);
    });
    Partial rest;
    for (const Gatherer& gatherer : gatherers)
        rest.insert(rest.end(), gatherer.found.begin(), gatherer.found.end());
    return rest;
}

void Dictionary::merge(std::int64_t /*time*/, std::int64_t /*channel*/, const Partial& partial) {
    // Waiting for ever more keeps the merges' cost linear.
    const auto enough = [&] {
        return std::min(capacity_, std::max<std::size_t>(1 << 16, 4 * magnitudes_.size()));
    };
    for (const std::uint64_t magnitude : partial) {
        if (unsorted_.empty()) unsorted_.reserve(enough());
        unsorted_.push_back(magnitude);
        if (unsorted_.size() == unsorted_.capacity()) sort_in();
    }
}

void Dictionary::sort_in() {
    std::vector<std::uint64_t> more = std::exchange(unsorted_, {});
    std::vector<std::uint64_t> all(magnitudes_.size() + more.size());
    sort_by_digits(more, all);
    all.erase(std::set_union(magnitudes_.begin(), magnitudes_.end(), more.begin(),
                             std::unique(more.begin(), more.end()), all.begin()),
              all.end());
    more = Partial();
    magnitudes_.assign(all.begin(), all.end());
    if (magnitudes_.size() <= capacity_) return;
    const std::string cause =
        fmt::format("{}: to stay exact it sorts the different {} values, and there are more than {}", step_,
                    to_string(type_), capacity_);
    const char* remedy = "put 'cast float32' first if they may be rounded";
    if (capacity_ == most_entries) throw VolumeError(fmt::format("{}; {}", cause, remedy));
    throw MemoryError(fmt::format("{}, which is what the memory holds; raise --memory, or {}", cause, remedy),
                      {.remedy = "memory"});
}

void Dictionary::finish(Messages& /*messages*/) {
    sort_in();
    codes_.reserve(magnitudes_.size());
    codes_.push_back(0);
    std::uint32_t shift = 0;
    for (const std::uint64_t magnitude : std::span(magnitudes_).subspan(1)) {
        shift = magnitude == anchor_ ? most_entries : shift + 1;
        codes_.push_back(plain_code(magnitude) + shift);
    }
}

}  // namespace volfilter::frameworks::wide
