#include "filters/measurement/histogram.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <functional>

#include "core/text.hpp"
#include "filters/measurement/ranks.hpp"
#include "filters/measurement/tally.hpp"
#include "frameworks/wide/host_rows.hpp"
#include "graph/hooks.hpp"
#include "volfilter/extend/reduction.hpp"

namespace volfilter {
namespace {

namespace wide = frameworks::wide;

constexpr std::uint32_t max_bins = 65536;

struct RankRange {
    std::uint64_t least = UINT64_MAX;
    std::uint64_t greatest = 0;
};
using Ranges = std::vector<RankRange>;  // by group

class RangeReduction final : public Reduction, public AddsPartials, public TakesWideVoxels {
public:
    explicit RangeReduction(Selection selection)
        : selection_(std::move(selection)), ranges_(selection_.groups()) {}

    const Ranges& ranges() const { return ranges_; }

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    void restart() override { ranges_.assign(ranges_.size(), {}); }
    std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const override {
        return 2 * sizeof(std::uint32_t);
    }

    void rehearse(const Launch& launch) const override {
        if (is_native(selection_.input->info.type))
            frameworks::reduction_kernel<int>(launch, frameworks::embedded("measurement/range.cl"),
                                              selection_.mask != nullptr);
    }
    Partial run(const Launch& launch) const override {
        if (!is_native(selection_.input->info.type)) return run_on_host(launch);
        const std::vector<std::uint32_t> words = frameworks::run_reduction(
            launch, frameworks::embedded("measurement/range.cl"), 0, 2, selection_.mask != nullptr);
        return {~words[0], words[1]};
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        RankRange& range = ranges_[selection_.group_of(time, channel)];
        range.least = std::min(range.least, partial[0]);
        range.greatest = std::max(range.greatest, partial[1]);
    }

    std::int64_t sum_for(std::int64_t time, std::int64_t channel) const override {
        return selection_.group_of(time, channel);
    }
    void add(std::uint64_t* sum, const Partial& partial) const override {
        sum[0] = std::min(sum[0], partial[0]);
        sum[1] = std::max(sum[1], partial[1]);
    }

private:
    Partial run_on_host(const Launch& launch) const {
        const auto take = [type = selection_.input->info.type, masked = selection_.mask != nullptr](
                              std::uint64_t* maxima, const wide::HostRow& row) {
            std::uint64_t least = ~maxima[0];
            std::uint64_t greatest = maxima[1];
            row.for_each(masked, [&, values = row.of(0)](std::int64_t x) {
                if (!wide::is_finite(values[x], type)) return;
                least = std::min(least, rank_of_wide(values[x], type));
                greatest = std::max(greatest, rank_of_wide(values[x], type));
            });
            maxima[0] = ~least;
            maxima[1] = greatest;
        };
        const Partial maxima = wide::fold_rows(launch, 2, take, [](std::uint64_t* all, const Partial& more) {
            TallyShape{2, 2}.add({all, 2}, more);
        });
        return {~maxima[0], maxima[1]};
    }

    Selection selection_;
    Ranges ranges_;
};

Value<Ranges> ranks_of(Graph& graph, const Selection& selection) {
    return graph.derive(std::mem_fn(&RangeReduction::ranges),
                        graph.reduce(std::make_shared<RangeReduction>(selection), selection.nodes()));
}

class HistogramReduction final : public Reduction, public AddsPartials, public TakesWideVoxels {
public:
    HistogramReduction(PixelType type, std::int64_t channels, FloatBins float_bins, Value<Ranges> ranges,
                       std::function<double(const LevelCounts&)> choose)
        : type_(type),
          most_bins_(size_of(type) == 1 ? 256
                     : is_integer(type) ? max_bins
                                        : static_cast<std::uint32_t>(float_bins)),
          ranges_(std::move(ranges)),
          choose_(std::move(choose)),
          counts_(channels) {}

    const Numbers& chosen() const { return chosen_; }

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    void restart() override { chosen_.clear(); }
    double cost(const Target& /*target*/) const override { return 24; }
    std::vector<AnyValue> values() const override { return {ranges_}; }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return !is_native(type_)
                   ? 0
                   : sizeof(std::uint32_t) * most_bins_ * frameworks::copies_of_bins(target, extent);
    }
    std::size_t host_memory() const override {
        return sizeof(std::uint64_t) * most_bins_ * (counts_.size() + 2) +
               (is_native(type_) ? 0 : wide::memory_to_fold(most_bins_));
    }

    std::size_t table_bytes() const override {
        return type_ != PixelType::float32 ? 0 : sizeof(float) * (most_bins_ + 1) * counts_.size();
    }
    std::vector<std::byte> table() const override {
        std::vector<float> all;
        for (std::size_t channel = 0; type_ == PixelType::float32 && channel < counts_.size(); ++channel) {
            const std::vector<double> own = edges(channel);
            all.insert(all.end(), own.begin(), own.end());
        }
        return to_table(all);
    }

    void rehearse(const Launch& launch) const override {
        if (is_native(type_))
            frameworks::reduction_kernel<Bins>(launch, frameworks::embedded("measurement/histogram.cl"));
    }
    Partial run(const Launch& launch) const override {
        const Bins bins = bins_of(launch.channel);
        if (!is_native(type_)) return run_on_host(launch, bins);
        return frameworks::count_in_bins(launch, frameworks::embedded("measurement/histogram.cl"), bins,
                                         bins.count);
    }

    void merge(std::int64_t /*time*/, std::int64_t channel, const Partial& partial) override {
        std::vector<std::uint64_t>& counts = counts_[channel];
        counts.resize(partial.size());
        std::transform(counts.begin(), counts.end(), partial.begin(), counts.begin(), std::plus());
    }

    std::int64_t sum_for(std::int64_t /*time*/, std::int64_t channel) const override { return channel; }

    void finish(Messages& /*messages*/) override {
        for (std::size_t channel = 0; channel < counts_.size(); ++channel)
            chosen_.push_back(choose_({std::exchange(counts_[channel], {}), levels(channel)}));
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
        return {static_cast<std::uint32_t>((greatest - least) >> shift) + 1,
                static_cast<std::uint32_t>(least), shift, 0};
    }

    Partial run_on_host(const Launch& launch, const Bins& bins) const {
        const std::uint64_t least = (*ranges_)[launch.channel].least;
        const std::vector<double> bounds = is_integer(type_) ? std::vector<double>{} : edges(launch.channel);
        const BinFinder finder(bins.count, [&](std::size_t i) { return bounds.empty() ? 0 : bounds[i]; });
        return wide::fold_rows(launch, bins.count, [&](std::uint64_t* counts, const wide::HostRow& row) {
            for (const std::uint64_t value : std::span(row.of(0), row.length)) {
                if (!wide::is_finite(value, type_)) continue;
                const std::uint64_t bin = is_integer(type_)
                                              ? (rank_of_wide(value, type_) - least) >> bins.shift
                                              : finder(std::bit_cast<double>(value));
                ++counts[std::min<std::uint64_t>(bin, bins.count - 1)];
            }
        });
    }

    double rounded(double value) const { return is_native(type_) ? static_cast<float>(value) : value; }

    std::vector<double> edges(std::size_t channel) const {
        const RankRange range = (*ranges_)[channel];
        std::vector<double> edges(most_bins_ + 1);
        if (range.least > range.greatest) return edges;
        const double least = value_of_rank(range.least, type_);
        const double greatest = value_of_rank(range.greatest, type_);
        if (std::max(-least, greatest) > 1e150)
            throw VolumeError("values past 1e150 are too large to choose a level from; 'clamp' them first");
        for (std::size_t i = 0; i < edges.size(); ++i) {
            edges[i] = rounded(least + (greatest - least) * static_cast<double>(i) / most_bins_);
        }
        edges.back() = greatest;
        return edges;
    }

    std::vector<double> levels(std::size_t channel) const {
        const Bins bins = bins_of(channel);
        const std::vector<double> bounds = is_integer(type_) ? std::vector<double>{} : edges(channel);
        std::vector<double> levels(bins.count);
        for (std::uint64_t bin = 0; bin < bins.count; ++bin) {
            const long double width =
                std::ldexp(static_cast<long double>(bin + 1), static_cast<int>(bins.shift));
            levels[bin] =
                is_integer(type_)
                    ? static_cast<double>(exact_value_of_rank((*ranges_)[channel].least, type_) + (width - 1))
                    : rounded((bounds[bin] + bounds[bin + 1]) / 2);
        }
        return levels;
    }

    PixelType type_;
    std::uint32_t most_bins_;
    Value<Ranges> ranges_;
    std::function<double(const LevelCounts&)> choose_;
    Numbers chosen_;
    std::vector<std::vector<std::uint64_t>> counts_;
};

}  // namespace

Value<Numbers> from_histogram(Graph& graph, const Node& input,
                              std::function<double(const LevelCounts&)> choose, FloatBins float_bins) {
    const VolumeInfo& info = input->info;
    // Where every value has a bin, that saves a pass.
    const Value<Ranges> ranges =
        size_of(info.type) >= 4 ? ranks_of(graph, input)
                                : Ranges(info.channels, RankRange{0, (1U << 8 * size_of(info.type)) - 1});
    const auto counting =
        std::make_shared<HistogramReduction>(info.type, info.channels, float_bins, ranges, std::move(choose));
    return graph.derive(std::mem_fn(&HistogramReduction::chosen), graph.reduce(counting, {input}));
}

Value<std::vector<FiniteRange>> finite_ranges(Graph& graph, const Selection& selection) {
    const auto as_values = [type = selection.input->info.type](const Ranges& ranks) {
        std::vector<FiniteRange> ranges;
        for (const auto [least, greatest] : ranks) {
            ranges.push_back(least > greatest
                                 ? FiniteRange{HUGE_VAL, -HUGE_VAL}
                                 : FiniteRange{value_of_rank(least, type), value_of_rank(greatest, type),
                                               exact_value_of_rank(least, type),
                                               exact_value_of_rank(greatest, type)});
        }
        return ranges;
    };
    return graph.derive(as_values, ranks_of(graph, selection));
}

double as_reported(double value, int digits) {
    return text::to_number(fmt::format("{:.{}g}", value, digits)).value();
}

}  // namespace volfilter
