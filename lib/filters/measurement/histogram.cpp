#include "filters/measurement/histogram.hpp"

#include <bit>
#include <functional>

#include "filters/measurement/range.hpp"
#include "filters/skeletons/reduction.hpp"

namespace volfilter {
namespace {

constexpr std::uint32_t max_bins = 65536;
constexpr std::uint32_t float_bins = 256;

/// Values are known by their *ranks*: unsigned numbers that sort as they do (`rank_of` in the kernels).
struct RankRange {
    std::uint32_t least = UINT32_MAX;
    std::uint32_t greatest = 0;
};
using Ranges = std::vector<RankRange>;  // by channel

float float_of_rank(std::uint32_t rank) {
    return std::bit_cast<float>((rank >> 31) != 0 ? rank ^ 0x80000000U : ~rank);
}

class RangeReduction final : public Reduction {
public:
    explicit RangeReduction(
        std::shared_ptr<Ranges> ranges, std::function<void(Messages&)> then = [](Messages&) {})
        : ranges_(std::move(ranges)), then_(std::move(then)) {}

    void finish(Messages& messages) override { then_(messages); }

    std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const override {
        return 2 * sizeof(std::uint32_t);
    }

    Partial run(const Launch& launch) const override {
        const std::vector<std::uint32_t> words =
            skeletons::run_reduction(launch, "measurement/range.cl", 0, 2);
        return {~words[0], words[1]};
    }

    void merge(std::int64_t /*time*/, std::int64_t channel, const Partial& partial) override {
        RankRange& range = (*ranges_)[channel];
        range.least = std::min(range.least, static_cast<std::uint32_t>(partial[0]));
        range.greatest = std::max(range.greatest, static_cast<std::uint32_t>(partial[1]));
    }

private:
    std::shared_ptr<Ranges> ranges_;
    std::function<void(Messages&)> then_;
};

class HistogramReduction final : public Reduction {
public:
    HistogramReduction(PixelType type, std::shared_ptr<const Ranges> ranges, HistogramHandler handler)
        : type_(type),
          most_bins_(size_of(type) == 1 ? 256
                     : is_integer(type) ? max_bins
                                        : float_bins),
          ranges_(std::move(ranges)),
          handler_(std::move(handler)),
          counts_(ranges_->size()) {}

    double cost(const Target& /*target*/) const override { return 24; }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return sizeof(std::uint32_t) * most_bins_ * copies(target, extent);
    }
    std::size_t host_memory() const override {
        return sizeof(std::uint64_t) * most_bins_ * (counts_.size() + 2);
    }

    std::vector<std::byte> table() const override {
        std::vector<float> all;
        for (std::size_t channel = 0; !is_integer(type_) && channel < counts_.size(); ++channel) {
            const std::vector<float> own = edges(channel);
            all.insert(all.end(), own.begin(), own.end());
        }
        return to_table(all);
    }

    Partial run(const Launch& launch) const override {
        const Bins bins = bins_of(launch.channel);
        const auto words = skeletons::run_reduction(launch, "measurement/histogram.cl", bins,
                                                    bins.count * copies(launch.target, launch.region.extent));
        Partial partial(bins.count);
        for (auto copy = words.begin(); copy != words.end(); copy += bins.count) {
            std::transform(partial.begin(), partial.end(), copy, partial.begin(), std::plus());
        }
        return partial;
    }

    void merge(std::int64_t /*time*/, std::int64_t channel, const Partial& partial) override {
        std::vector<std::uint64_t>& counts = counts_[channel];
        counts.resize(partial.size());
        std::transform(counts.begin(), counts.end(), partial.begin(), counts.begin(), std::plus());
    }

    void finish(Messages& messages) override {
        for (std::size_t channel = 0; channel < counts_.size(); ++channel) {
            handler_(static_cast<std::int64_t>(channel), {std::move(counts_[channel]), levels(channel)},
                     messages);
        }
    }

private:
    /// `Parameters` in histogram.cl.
    struct Bins {
        std::uint32_t count;
        std::uint32_t lowest_rank;
        std::uint32_t shift;
        std::uint32_t first_edge;
    };

    static std::int64_t copies(const Target& target, const Extent& extent) {
        return target.uses_cpu_schedule() ? skeletons::cpu_workers(target, extent) : 1;
    }

    Bins bins_of(std::size_t channel) const {
        if (!is_integer(type_))
            return {float_bins, 0, 0, static_cast<std::uint32_t>(channel) * (float_bins + 1)};
        const auto [least, greatest] = (*ranges_)[channel];
        const auto shift = static_cast<std::uint32_t>(std::bit_width((greatest - least) / max_bins));
        return {((greatest - least) >> shift) + 1, least, shift, 0};
    }

    std::vector<float> edges(std::size_t channel) const {
        const RankRange range = (*ranges_)[channel];
        std::vector<float> edges(float_bins + 1);
        if (range.least > range.greatest) return edges;
        const double least = float_of_rank(range.least);
        const double greatest = float_of_rank(range.greatest);
        for (std::size_t i = 0; i < edges.size(); ++i) {
            edges[i] = static_cast<float>(least + (greatest - least) * static_cast<double>(i) / float_bins);
        }
        edges.back() = static_cast<float>(greatest);
        return edges;
    }

    std::vector<double> levels(std::size_t channel) const {
        const Bins bins = bins_of(channel);
        const std::vector<float> bounds = is_integer(type_) ? std::vector<float>{} : edges(channel);
        std::vector<double> levels(bins.count);
        for (std::uint64_t bin = 0; bin < bins.count; ++bin) {
            const std::uint64_t top_rank = bins.lowest_rank + ((bin + 1) << bins.shift) - 1;
            levels[bin] = is_integer(type_) ? lowest_value(type_) + static_cast<double>(top_rank)
                                            : static_cast<float>((double{bounds[bin]} + bounds[bin + 1]) / 2);
        }
        return levels;
    }

    PixelType type_;
    std::size_t most_bins_;
    std::shared_ptr<const Ranges> ranges_;
    HistogramHandler handler_;
    std::vector<std::vector<std::uint64_t>> counts_;
};

}  // namespace

void add_greatest(Graph& graph, const Node& input,
                  std::function<void(const std::vector<double>&, Messages&)> handler) {
    const auto ranges = std::make_shared<Ranges>(input->info.channels);
    const auto then = [ranges, handler = std::move(handler)](Messages& messages) {
        std::vector<double> greatest;
        for (const RankRange& range : *ranges)
            greatest.push_back(range.least > range.greatest ? 0 : float_of_rank(range.greatest));
        handler(greatest, messages);
    };
    graph.reduce(std::make_shared<RangeReduction>(ranges, then), {input});
}

void add_histogram(Graph& graph, const Node& input, HistogramHandler handler) {
    const VolumeInfo& info = input->info;
    const auto ranges = std::make_shared<Ranges>(info.channels);
    if (size_of(info.type) == 4) {
        graph.reduce(std::make_shared<RangeReduction>(ranges), {input});
    } else {  // every value has a bin, which saves a pass
        std::fill(ranges->begin(), ranges->end(), RankRange{0, (1U << 8 * size_of(info.type)) - 1});
    }
    graph.reduce(std::make_shared<HistogramReduction>(info.type, ranges, std::move(handler)), {input});
}

}  // namespace volfilter
