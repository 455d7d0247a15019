// A radix selection. Each pass counts the next digit of the ranks that begin as a wanted value does, which
// tells that value's own digit. Nothing is sorted or kept, so the volume may have any size.
#include "filters/measurement/percentiles.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>

#include "filters/measurement/ranks.hpp"
#include "volfilter/extend/reduction.hpp"

namespace volfilter {
namespace {

/// `PREFIXES` in digits.cl.
constexpr std::size_t prefixes_per_launch = 6;

/// One of the two values between which a percentile lies.
struct Sought {
    /// The digits of its rank that are known.
    std::uint64_t prefix = 0;
    /// The values that begin with those digits and come before it.
    std::uint64_t place = 0;
};

struct GroupSearch {
    std::uint64_t count = 0;
    std::vector<Sought> sought;  ///< two for each percentile
    /// The different prefixes of those, in order.
    std::vector<std::uint64_t> prefixes{0};
    /// For each of them, a count of each digit.
    std::vector<std::uint64_t> counts;
};

struct Search {
    Selection selection;
    std::vector<double> percents;
    std::vector<GroupSearch> groups;
    /// The bits of a digit; the first may have fewer.
    std::uint32_t widest = 8;

    PixelType type() const { return selection.input->info.type; }
    std::uint32_t bits() const { return static_cast<std::uint32_t>(8 * size_of(type())); }
    /// For the counts of all groups, and for those of a launch twice.
    std::size_t bytes_for(std::size_t bins) const {
        return sizeof(std::uint64_t) * bins * (groups.size() + 2);
    }
};

class DigitReduction : public Reduction, public AddsPartials, public TakesWideVoxels {
public:
    /// `later` digits follow this one. `before` counts the digit before it, if digits are that narrow.
    DigitReduction(std::shared_ptr<Search> search, std::uint32_t later, AnyValue before)
        : search_(std::move(search)), later_(later), before_(std::move(before)) {}

    double cost(const Target& /*target*/) const override {
        return 24.0 * static_cast<double>(ceil_div(most_prefixes(), prefixes_per_launch));
    }
    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    std::vector<AnyValue> values() const override { return {is_first() ? AnyValue() : before_}; }
    void restart() override { search_->groups.assign(search_->groups.size(), {}); }

    std::size_t scratch(const Target& target, const Extent& extent) const override {
        const std::size_t bins = std::min(most_prefixes(), prefixes_per_launch) << bits();
        return sizeof(std::uint32_t) * bins * frameworks::copies_of_bins(target, extent);
    }
    std::size_t host_memory() const override { return search_->bytes_for(most_prefixes() << bits()); }

    KernelSource source() const {
        return frameworks::embedded("measurement/digits.cl", rank_options(search_->type()));
    }

    void rehearse(const Launch& launch) const override {
        frameworks::reduction_kernel<Digits>(launch, source(), search_->selection.mask != nullptr);
    }
    Partial run(const Launch& launch) const override {
        const std::vector<std::uint64_t>& prefixes = group_of(launch.time, launch.channel).prefixes;
        Partial partial;
        for (std::size_t first = 0; first < prefixes.size(); first += prefixes_per_launch) {
            const std::size_t count = std::min(prefixes.size() - first, prefixes_per_launch);
            Digits digits{{}, static_cast<std::uint32_t>(count << bits()), bits(), shift()};
            digits.prefixes.fill(UINT64_MAX);
            std::copy_n(&prefixes[first], count, digits.prefixes.begin());
            const Partial counts = frameworks::count_in_bins(launch, source(), digits, digits.bins,
                                                             search_->selection.mask != nullptr);
            partial.insert(partial.end(), counts.begin(), counts.end());
        }
        return partial;
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        std::vector<std::uint64_t>& counts = group_of(time, channel).counts;
        counts.resize(partial.size());
        std::transform(counts.begin(), counts.end(), partial.begin(), counts.begin(), std::plus());
    }

    std::int64_t sum_for(std::int64_t time, std::int64_t channel) const override {
        return search_->selection.group_of(time, channel);
    }

    void finish(Messages& /*messages*/) override {
        for (GroupSearch& group : search_->groups) {
            const std::vector<std::uint64_t> counts = std::exchange(group.counts, {});
            if (is_first()) begin(group, std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}));
            narrow(group, counts);
        }
    }

protected:
    Search& search() const { return *search_; }

private:
    /// `Parameters` in digits.cl.
    struct Digits {
        std::array<std::uint64_t, prefixes_per_launch> prefixes;
        std::uint32_t bins;
        std::uint32_t bits;
        std::uint32_t shift;
        std::uint32_t padding = 0;
    };

    std::uint32_t shift() const { return later_ * search_->widest; }
    std::uint32_t bits() const { return std::min(search_->widest, search_->bits() - shift()); }
    bool is_first() const { return shift() + search_->widest >= search_->bits(); }
    std::size_t most_prefixes() const { return is_first() ? 1 : 2 * search_->percents.size(); }
    GroupSearch& group_of(std::int64_t time, std::int64_t channel) const {
        return search_->groups[search_->selection.group_of(time, channel)];
    }

    void begin(GroupSearch& group, std::uint64_t count) const {
        group.count = count;
        if (count == 0) return;
        for (const double percent : search_->percents) {
            const double place = place_of_percent(percent, count);
            for (const double whole : {std::floor(place), std::ceil(place)})
                group.sought.push_back({0, std::min(static_cast<std::uint64_t>(whole), count - 1)});
        }
    }

    void narrow(GroupSearch& group, const std::vector<std::uint64_t>& counts) const {
        std::vector<std::uint64_t> prefixes;
        for (Sought& sought : group.sought) {
            const auto slot =
                std::ranges::lower_bound(group.prefixes, sought.prefix) - group.prefixes.begin();
            const std::uint64_t* own = &counts[slot << bits()];
            std::uint32_t digit = 0;
            for (; sought.place >= own[digit]; ++digit) {
                if (digit + 1 == 1U << bits())
                    throw Error("the input changed while its percentiles were counted");
                sought.place -= own[digit];
            }
            prefixes.push_back(sought.prefix = sought.prefix << bits() | digit);
        }
        std::ranges::sort(prefixes);
        prefixes.erase(std::unique(prefixes.begin(), prefixes.end()), prefixes.end());
        group.prefixes = std::move(prefixes);
    }

    std::shared_ptr<Search> search_;
    std::uint32_t later_;
    AnyValue before_;
};

class LastDigitReduction final : public DigitReduction, public TakesRoom {
public:
    using DigitReduction::DigitReduction;

    std::size_t take_room(const Room& room) override {
        Search& all = search();
        // The first pass of 32 bits counts every voxel, and a GPU's work-group has room for 2^11 bins.
        const std::uint32_t wide = all.bits() >= 32 ? 11 : all.bits();
        const std::size_t prefixes = all.bits() >= 32 ? 2 * all.percents.size() : 1;
        all.widest = all.bytes_for(prefixes << wide) <= room.pass / 4 ? wide : 8;
        return 0;
    }

    std::vector<Percentiles> percentiles() const {
        std::vector<Percentiles> all;
        for (const GroupSearch& group : search().groups) all.push_back(outcome(group));
        return all;
    }

private:
    Percentiles outcome(const GroupSearch& group) const {
        Percentiles found{group.count, std::vector(search().percents.size(), std::nan(""))};
        for (std::size_t i = 0; group.count > 0 && i < found.values.size(); ++i) {
            const double place = place_of_percent(search().percents[i], group.count);
            found.values[i] = interpolated(value_of_rank(group.sought[2 * i].prefix, search().type()),
                                           value_of_rank(group.sought[2 * i + 1].prefix, search().type()),
                                           place - std::floor(place));
        }
        return found;
    }
};

/// Two reductions in one pass. The second has the same groups and no table, and reads no value.
class PairedReduction final : public Reduction,
                              public AddsPartials,
                              public TakesRoom,
                              public TakesWideVoxels {
public:
    PairedReduction(std::shared_ptr<LastDigitReduction> first, std::shared_ptr<TallyReduction> second)
        : first_(std::move(first)), second_(std::move(second)) {}

    double cost(const Target& target) const override { return first_->cost(target) + second_->cost(target); }
    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    std::vector<AnyValue> values() const override { return first_->values(); }
    std::size_t take_room(const Room& room) override { return first_->take_room(room); }
    std::vector<Percentiles> percentiles() const { return first_->percentiles(); }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return std::max(first_->scratch(target, extent), second_->scratch(target, extent));
    }
    std::size_t host_memory() const override { return first_->host_memory() + second_->host_memory(); }

    void rehearse(const Launch& launch) const override {
        first_->rehearse(launch);
        second_->rehearse(launch);
    }
    /// One partial value after the other, and last the length of the first.
    Partial run(const Launch& launch) const override {
        Partial both = first_->run(launch);
        Partial rest = second_->run(launch);
        rest.push_back(both.size());
        both.insert(both.end(), rest.begin(), rest.end());
        return both;
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& both) override {
        const auto middle = both.begin() + static_cast<std::ptrdiff_t>(both.back());
        first_->merge(time, channel, {both.begin(), middle});
        second_->merge(time, channel, {middle, both.end() - 1});
    }

    std::int64_t sum_for(std::int64_t time, std::int64_t channel) const override {
        return first_->sum_for(time, channel);
    }
    void add(std::uint64_t* sum, const Partial& both) const override {
        const auto middle = both.begin() + static_cast<std::ptrdiff_t>(both.back());
        first_->add(sum, {both.begin(), middle});
        second_->add(sum + both.back(), {middle, both.end() - 1});
    }

    void finish(Messages& messages) override {
        first_->finish(messages);
        second_->finish(messages);
    }

private:
    std::shared_ptr<LastDigitReduction> first_;
    std::shared_ptr<TallyReduction> second_;
};

}  // namespace

std::vector<std::string> percentile_columns(const std::vector<double>& percents) {
    if (percents.size() > 101) throw ArgumentError("it takes at most 101 percentiles");
    std::vector<std::string> names;
    for (const double percent : percents) {
        if (!(percent >= 0 && percent <= 100))
            throw ArgumentError(fmt::format("a percentile is from 0 to 100, not {}", percent));
        if (std::ranges::count(percents, percent) > 1)
            throw ArgumentError(fmt::format("the percentile {} is named twice", percent));
        names.push_back(fmt::format("p{}", percent));
    }
    return names;
}

double place_of_percent(double percent, std::uint64_t count) {
    return static_cast<double>(count - 1) * (percent / 100);
}

double interpolated(double low, double high, double fraction) {
    if (fraction == 0 || low == high) return low;
    if (std::isinf(low) || std::isinf(high)) return low + high;
    return fraction < 0.5 ? low + (high - low) * fraction : high - (high - low) * (1 - fraction);
}

Value<std::vector<Percentiles>> percentiles_of(Graph& graph, const Selection& selection,
                                               std::vector<double> percents,
                                               const std::shared_ptr<TallyReduction>& companion) {
    const auto search = std::make_shared<Search>(
        Search{selection, std::move(percents), std::vector<GroupSearch>(selection.groups())});
    // With wide digits, nothing reads the first of these passes, and they are dropped.
    AnyValue before;
    for (std::uint32_t later = search->bits() / 8 - 1; later > 0; --later)
        before = graph.reduce(std::make_shared<DigitReduction>(search, later, before), selection.nodes());
    const auto last = std::make_shared<LastDigitReduction>(search, 0, before);
    const auto outcome = [](const auto& reduction) { return reduction.percentiles(); };
    if (!companion) return graph.derive(outcome, graph.reduce(last, selection.nodes()));
    return graph.derive(outcome,
                        graph.reduce(std::make_shared<PairedReduction>(last, companion), selection.nodes()));
}

}  // namespace volfilter
