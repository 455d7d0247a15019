// A radix selection. Each pass counts the next digit of the ranks that begin as a wanted value does, which
// tells that value's own digit. Nothing is sorted or kept, so the volume may have any size.
#include "filters/measurement/percentiles.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "filters/measurement/ranks.hpp"
#include "filters/skeletons/reduction.hpp"

namespace volfilter {
namespace {

/// `PREFIXES` in digits.cl.
constexpr std::size_t prefixes_per_launch = 4;

/// One of the two values between which a percentile lies.
struct Sought {
    /// The digits of its rank that are known.
    std::uint32_t prefix = 0;
    /// The values that begin with those digits and come before it.
    std::uint64_t place = 0;
};

struct ChannelSearch {
    std::uint64_t count = 0;
    std::vector<Sought> sought;  ///< two for each percentile
    /// The different prefixes of those, in order.
    std::vector<std::uint32_t> prefixes{0};
    /// For each of them, a count of each digit.
    std::vector<std::uint64_t> counts;
};

struct Search {
    PixelType type;
    std::vector<double> percents;
    PercentileHandler handler;
    Purpose purpose;
    std::vector<ChannelSearch> channels;
};

/// Where a percentile lies among `count` sorted values.
double place_of_percent(double percent, std::uint64_t count) {
    return static_cast<double>(count - 1) * (percent / 100);
}

/// From the nearer end, as NumPy does.
double interpolated(double low, double high, double fraction) {
    if (fraction == 0 || low == high) return low;
    if (std::isinf(low) || std::isinf(high)) return low + high;
    return fraction < 0.5 ? low + (high - low) * fraction : high - (high - low) * (1 - fraction);
}

class DigitReduction final : public Reduction {
public:
    /// The digit has `bits` bits, and `shift` bits follow it.
    DigitReduction(std::shared_ptr<Search> search, std::uint32_t bits, std::uint32_t shift,
                   const Reduction* before)
        : search_(std::move(search)), bits_(bits), shift_(shift), before_(before) {}

    double cost(const Target& /*target*/) const override {
        return 24.0 * static_cast<double>(ceil_div(most_prefixes(), prefixes_per_launch));
    }
    bool reports() const override { return search_->purpose == Purpose::reports; }
    std::vector<const Reduction*> relies_on() const override { return {before_}; }

    std::size_t scratch(const Target& target, const Extent& extent) const override {
        const std::size_t bins = std::min(most_prefixes(), prefixes_per_launch) << bits_;
        return sizeof(std::uint32_t) * bins * skeletons::copies_of_bins(target, extent);
    }
    std::size_t host_memory() const override {
        return sizeof(std::uint64_t) * (most_prefixes() << bits_) * (search_->channels.size() + 2);
    }

    Partial run(const Launch& launch) const override {
        const std::vector<std::uint32_t>& prefixes = search_->channels[launch.channel].prefixes;
        Partial partial;
        for (std::size_t first = 0; first < prefixes.size(); first += prefixes_per_launch) {
            const std::size_t count = std::min(prefixes.size() - first, prefixes_per_launch);
            Digits digits{static_cast<std::uint32_t>(count << bits_), bits_, shift_, {}};
            digits.prefixes.fill(UINT32_MAX);
            std::copy_n(&prefixes[first], count, digits.prefixes.begin());
            const Partial counts =
                skeletons::count_in_bins(launch, "measurement/digits.cl", digits, digits.bins);
            partial.insert(partial.end(), counts.begin(), counts.end());
        }
        return partial;
    }

    void merge(std::int64_t /*time*/, std::int64_t channel, const Partial& partial) override {
        std::vector<std::uint64_t>& counts = search_->channels[channel].counts;
        counts.resize(partial.size());
        std::transform(counts.begin(), counts.end(), partial.begin(), counts.begin(), std::plus());
    }

    void finish(Messages& messages) override {
        for (std::size_t i = 0; i < search_->channels.size(); ++i) {
            ChannelSearch& channel = search_->channels[i];
            const std::vector<std::uint64_t> counts = std::exchange(channel.counts, {});
            if (before_ == nullptr)
                begin(channel, std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}));
            narrow(channel, counts);
            if (shift_ == 0) search_->handler(static_cast<std::int64_t>(i), outcome(channel), messages);
        }
    }

private:
    /// `Parameters` in digits.cl.
    struct Digits {
        std::uint32_t bins;
        std::uint32_t bits;
        std::uint32_t shift;
        std::array<std::uint32_t, prefixes_per_launch> prefixes;
    };

    std::size_t most_prefixes() const { return before_ == nullptr ? 1 : 2 * search_->percents.size(); }

    void begin(ChannelSearch& channel, std::uint64_t count) const {
        channel.count = count;
        if (count == 0) return;
        for (const double percent : search_->percents) {
            const double place = place_of_percent(percent, count);
            for (const double whole : {std::floor(place), std::ceil(place)})
                channel.sought.push_back({0, std::min(static_cast<std::uint64_t>(whole), count - 1)});
        }
    }

    void narrow(ChannelSearch& channel, const std::vector<std::uint64_t>& counts) const {
        std::vector<std::uint32_t> prefixes;
        for (Sought& sought : channel.sought) {
            const auto slot =
                std::ranges::lower_bound(channel.prefixes, sought.prefix) - channel.prefixes.begin();
            const std::uint64_t* own = &counts[slot << bits_];
            std::uint32_t digit = 0;
            for (; sought.place >= own[digit]; ++digit) {
                if (digit + 1 == 1U << bits_)
                    throw Error("the input changed while its percentiles were counted");
                sought.place -= own[digit];
            }
            prefixes.push_back(sought.prefix = sought.prefix << bits_ | digit);
        }
        std::ranges::sort(prefixes);
        prefixes.erase(std::unique(prefixes.begin(), prefixes.end()), prefixes.end());
        channel.prefixes = std::move(prefixes);
    }

    Percentiles outcome(const ChannelSearch& channel) const {
        Percentiles found{channel.count, std::vector(search_->percents.size(), std::nan(""))};
        for (std::size_t i = 0; channel.count > 0 && i < found.values.size(); ++i) {
            const double place = place_of_percent(search_->percents[i], channel.count);
            found.values[i] = interpolated(value_of_rank(channel.sought[2 * i].prefix, search_->type),
                                           value_of_rank(channel.sought[2 * i + 1].prefix, search_->type),
                                           place - std::floor(place));
        }
        return found;
    }

    std::shared_ptr<Search> search_;
    std::uint32_t bits_;
    std::uint32_t shift_;
    const Reduction* before_;
};

}  // namespace

const Reduction* add_percentiles(Graph& graph, const Node& input, std::vector<double> percents,
                                 PercentileHandler handler, Purpose purpose) {
    const VolumeInfo& info = input->info;
    const auto search = std::make_shared<Search>(Search{info.type, std::move(percents), std::move(handler),
                                                        purpose, std::vector<ChannelSearch>(info.channels)});
    auto left = static_cast<std::uint32_t>(8 * size_of(info.type));
    // The first pass of 32 bits counts every voxel, and a GPU's work-group has room for 2^11 bins.
    const std::uint32_t widest = left == 32 ? 11 : left;
    const Reduction* last = nullptr;
    while (left > 0) {
        const std::uint32_t bits = std::min(widest, left);
        left -= bits;
        auto pass = std::make_shared<DigitReduction>(search, bits, left, last);
        last = pass.get();
        graph.reduce(std::move(pass), {input});
    }
    return last;
}

}  // namespace volfilter
