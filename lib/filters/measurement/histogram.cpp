#include "filters/measurement/histogram.hpp"

#include <bit>
#include <cmath>
#include <functional>

#include "filters/measurement/ranks.hpp"
#include "frameworks/reduction.hpp"

namespace volfilter {
namespace {

constexpr std::uint32_t max_bins = 65536;

struct RankRange {
    std::uint32_t least = UINT32_MAX;
    std::uint32_t greatest = 0;
};
using Ranges = std::vector<RankRange>;  // by group

class RangeReduction final : public Reduction {
public:
    RangeReduction(Selection selection, std::shared_ptr<Ranges> ranges,
                   std::function<void(Messages&)> then = {}, Purpose purpose = Purpose::serves_stages)
        : selection_(std::move(selection)),
          ranges_(std::move(ranges)),
          then_(std::move(then)),
          purpose_(purpose) {}

    bool reports() const override { return purpose_ == Purpose::reports; }
    std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const override {
        return 2 * sizeof(std::uint32_t);
    }

    Partial run(const Launch& launch) const override {
        const std::vector<std::uint32_t> words =
            frameworks::run_reduction(launch, "measurement/range.cl", 0, 2, selection_.mask != nullptr);
        return {~words[0], words[1]};
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        RankRange& range = (*ranges_)[selection_.group_of(time, channel)];
        range.least = std::min(range.least, static_cast<std::uint32_t>(partial[0]));
        range.greatest = std::max(range.greatest, static_cast<std::uint32_t>(partial[1]));
    }

    std::optional<std::int64_t> sum_for(std::int64_t time, std::int64_t channel) const override {
        return selection_.group_of(time, channel);
    }
    void add(std::uint64_t* sum, const Partial& partial) const override {
        sum[0] = std::min(sum[0], partial[0]);
        sum[1] = std::max(sum[1], partial[1]);
    }

    void finish(Messages& messages) override {
        if (then_) then_(messages);
    }

private:
    Selection selection_;
    std::shared_ptr<Ranges> ranges_;
    std::function<void(Messages&)> then_;
    Purpose purpose_;
};

class HistogramReduction final : public Reduction {
public:
    HistogramReduction(PixelType type, FloatBins float_bins, std::shared_ptr<const Ranges> ranges,
                       const Reduction* before, HistogramHandler handler)
        : type_(type),
          most_bins_(size_of(type) == 1 ? 256
                     : is_integer(type) ? max_bins
                                        : static_cast<std::uint32_t>(float_bins)),
          ranges_(std::move(ranges)),
          before_(before),
          handler_(std::move(handler)),
          counts_(ranges_->size()) {}

    double cost(const Target& /*target*/) const override { return 24; }
    std::vector<const Reduction*> relies_on() const override { return {before_}; }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return sizeof(std::uint32_t) * most_bins_ * frameworks::copies_of_bins(target, extent);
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
        return frameworks::count_in_bins(launch, "measurement/histogram.cl", bins, bins.count);
    }

    void merge(std::int64_t /*time*/, std::int64_t channel, const Partial& partial) override {
        std::vector<std::uint64_t>& counts = counts_[channel];
        counts.resize(partial.size());
        std::transform(counts.begin(), counts.end(), partial.begin(), counts.begin(), std::plus());
    }

    std::optional<std::int64_t> sum_for(std::int64_t /*time*/, std::int64_t channel) const override {
        return channel;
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

    Bins bins_of(std::size_t channel) const {
        if (!is_integer(type_))
            return {most_bins_, 0, 0, static_cast<std::uint32_t>(channel) * (most_bins_ + 1)};
        const auto [least, greatest] = (*ranges_)[channel];
        const auto shift = static_cast<std::uint32_t>(std::bit_width((greatest - least) / max_bins));
        return {((greatest - least) >> shift) + 1, least, shift, 0};
    }

    std::vector<float> edges(std::size_t channel) const {
        const RankRange range = (*ranges_)[channel];
        std::vector<float> edges(most_bins_ + 1);
        if (range.least > range.greatest) return edges;
        const double least = value_of_rank(range.least, type_);
        const double greatest = value_of_rank(range.greatest, type_);
        for (std::size_t i = 0; i < edges.size(); ++i) {
            edges[i] = static_cast<float>(least + (greatest - least) * static_cast<double>(i) / most_bins_);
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
    std::uint32_t most_bins_;
    std::shared_ptr<const Ranges> ranges_;
    const Reduction* before_;  ///< what fills `ranges_`, or null
    HistogramHandler handler_;
    std::vector<std::vector<std::uint64_t>> counts_;
};

}  // namespace

void add_histogram(Graph& graph, const Node& input, HistogramHandler handler, FloatBins float_bins) {
    const VolumeInfo& info = input->info;
    const auto ranges = std::make_shared<Ranges>(info.channels);
    std::shared_ptr<Reduction> before;
    if (size_of(info.type) == 4) {
        before = std::make_shared<RangeReduction>(input, ranges);
        graph.reduce(before, {input});
    } else {  // every value has a bin, which saves a pass
        std::fill(ranges->begin(), ranges->end(), RankRange{0, (1U << 8 * size_of(info.type)) - 1});
    }
    graph.reduce(
        std::make_shared<HistogramReduction>(info.type, float_bins, ranges, before.get(), std::move(handler)),
        {input});
}

const Reduction* add_finite_range(Graph& graph, const Selection& selection, RangeHandler handler,
                                  Purpose purpose) {
    const auto ranges = std::make_shared<Ranges>(selection.groups());
    const auto reduction = std::make_shared<RangeReduction>(
        selection, ranges,
        [ranges, type = selection.input->info.type, handler = std::move(handler)](Messages& messages) {
            for (std::int64_t group = 0; group < std::ssize(*ranges); ++group) {
                const auto [least, greatest] = (*ranges)[group];
                handler(group, least > greatest ? HUGE_VAL : value_of_rank(least, type),
                        least > greatest ? -HUGE_VAL : value_of_rank(greatest, type), messages);
            }
        },
        purpose);
    graph.reduce(reduction, selection.nodes());
    return reduction.get();
}

}  // namespace volfilter
