// The step `histogram`.
#include <fmt/core.h>

#include <cfloat>
#include <cmath>

#include "filters/measurement/histogram.hpp"
#include "filters/measurement/percentiles.hpp"
#include "filters/measurement/ranks.hpp"
#include "filters/measurement/table_writer.hpp"
#include "volfilter/extend/reduction.hpp"
#include "volfilter/filters/measurement.hpp"

namespace volfilter {
namespace {

constexpr int usual_bin_count = 256;

/// The first from `first` up to `end` for which `holds` is true, as it is for all after it; else `end`.
template <class Predicate>
std::uint64_t first_that(std::uint64_t first, std::uint64_t end, Predicate holds) {
    while (first < end) {
        const std::uint64_t middle = first + (end - first) / 2;
        if (holds(middle)) {
            end = middle;
        } else {
            first = middle + 1;
        }
    }
    return first;
}

/// A bin holds its lower edge, and the last one its upper edge too.
struct EqualBins {
    double low = 0;
    double high = 1;
    std::uint32_t count = 1;
    /// For bins of a whole width, whose edges a double may not hold; else 0.
    std::uint64_t whole_width = 0;
    long double whole_low = 0;

    /// Equal ends are moved apart, as NumPy moves them.
    static EqualBins between(double low, double high, std::uint32_t count) {
        const double margin = low < high ? 0 : std::abs(low) < 0x1p32 ? 0.5 : std::abs(low) * 0x1p-30;
        const EqualBins bins{low - margin, high + margin, count};
        if (!std::isfinite(high - low))
            throw ArgumentError(fmt::format("the range from {} to {} is too wide", low, high));
        if (!(bins.width() > std::max({std::abs(low), std::abs(high), 0x1p-900}) * 0x1p-49)) {
            throw ArgumentError(
                fmt::format("the range from {} to {} is too narrow for {} bins", low, high, count));
        }
        return bins;
    }
    static EqualBins of_whole_width(long double least, long double greatest) {
        const auto span = static_cast<std::uint64_t>(greatest - least);
        const std::uint64_t width = span / usual_bin_count + 1;
        const auto count = static_cast<std::uint32_t>(span / width + 1);
        return {static_cast<double>(least),
                static_cast<double>(least + static_cast<long double>(count) * width), count, width, least};
    }

    double width() const { return (high - low) / count; }
    /// As `numpy.linspace` gives it.
    double edge(std::uint64_t i) const { return i == count ? high : static_cast<double>(i) * width() + low; }
    long double exact_edge(std::uint64_t i) const {
        return whole_width > 0 ? whole_low + static_cast<long double>(i) * whole_width : edge(i);
    }
};

class BinReduction final : public Reduction, public AddsPartials, public TakesWideVoxels {
public:
    /// `bins` has an entry for each group.
    BinReduction(Selection selection, std::size_t most_bins, Value<std::vector<EqualBins>> bins,
                 TableWriter writer)
        : selection_(std::move(selection)),
          type_(selection_.input->info.type),
          stride_(most_bins + 1),
          bins_(std::move(bins)),
          writer_(std::move(writer)) {}

    double cost(const Target& /*target*/) const override { return 32; }
    std::vector<AnyValue> values() const override { return {bins_}; }
    bool raises_flags() const override { return false; }
    std::size_t table_bytes() const override {
        return is_native(type_) ? sizeof(std::uint32_t) * stride_ * selection_.groups() : 0;
    }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return !is_native(type_)
                   ? 0
                   : sizeof(std::uint32_t) * stride_ * frameworks::copies_of_bins(target, extent);
    }
    std::size_t host_memory() const override {
        return sizeof(std::uint64_t) * stride_ * (selection_.groups() + 2) +
               (is_native(type_) ? 0 : frameworks::wide::memory_to_fold(stride_));
    }

    /// The first rank of each bin. Those past the last rank are never read.
    std::vector<std::byte> table() const override {
        if (!is_native(type_)) return {};
        std::vector<std::uint32_t> ranks(stride_ * bins_->size());
        for (std::size_t group = 0; group < bins_->size(); ++group) {
            const EqualBins& bins = (*bins_)[group];
            for (std::uint32_t i = 0; i < bins.count; ++i)
                ranks[group * stride_ + i] = static_cast<std::uint32_t>(first_rank_from(bins.edge(i)));
        }
        return to_table(ranks);
    }

    void rehearse(const Launch& launch) const override {
        if (is_native(type_))
            frameworks::reduction_kernel<Parameters>(
                launch, frameworks::embedded("measurement/equal_bins.cl"), selection_.mask != nullptr);
    }
    Partial run(const Launch& launch) const override {
        if (!is_native(type_)) return run_on_host(launch);
        const Parameters parameters = parameters_of(selection_.group_of(launch.time, launch.channel));
        return frameworks::count_in_bins(launch, frameworks::embedded("measurement/equal_bins.cl"),
                                         parameters, parameters.bins, selection_.mask != nullptr);
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        counts_.resize(stride_ * selection_.groups());
        std::uint64_t* own = &counts_[selection_.group_of(time, channel) * stride_];
        std::transform(partial.begin(), partial.end(), own, own, std::plus());
    }

    std::int64_t sum_for(std::int64_t time, std::int64_t channel) const override {
        return selection_.group_of(time, channel);
    }

    void finish(Messages& messages) override {
        std::uint64_t not_finite = 0;
        for (std::int64_t group = 0; group < selection_.groups(); ++group) {
            const EqualBins& bins = (*bins_)[group];
            const std::uint64_t* own = &counts_[group * stride_];
            for (std::uint32_t i = 0; i < bins.count; ++i) {
                TableRow row = selection_.row_start(group);
                row.insert(row.end(),
                           {bins.exact_edge(i), bins.exact_edge(i + 1), static_cast<double>(own[i])});
                writer_.add(row);
            }
            not_finite += own[bins.count];
        }
        counts_ = Partial();
        writer_.finish();
        if (not_finite > 0)
            messages.warn(
                fmt::format("histogram: {} voxel(s) are NaN or infinite, and in no bin", not_finite));
    }

private:
    /// As in equal_bins.cl.
    struct Parameters {
        std::uint32_t bins;
        std::uint32_t first_edge;
        std::uint32_t first_rank = 1;
        std::uint32_t last_rank = 0;
        float last_bin = 0;
        float shrink = 1;
        float origin = 0;
        float scale = 0;
        float offset = 0;
    };

    Partial run_on_host(const Launch& launch) const {
        namespace wide = frameworks::wide;
        const EqualBins& bins = (*bins_)[selection_.group_of(launch.time, launch.channel)];
        const BinFinder finder(bins.count, [&bins, width = bins.width()](std::size_t i) {
            return i == bins.count ? bins.high : static_cast<std::int32_t>(i) * width + bins.low;
        });
        const std::uint64_t first = wide::bits_of(bins.whole_low, type_);
        return wide::fold_rows(launch, bins.count + 1, [&](std::uint64_t* counts, const wide::HostRow& row) {
            visit_type(type_, [&]<class T>(T) {
                row.for_each(selection_.mask != nullptr, [&, values = row.of<T>(0)](std::int64_t x) {
                    const auto value = static_cast<double>(values[x]);
                    if (bins.whole_width > 0) {
                        ++counts[std::min<std::uint64_t>((row.of(0)[x] - first) / bins.whole_width,
                                                         bins.count)];
                    } else if (!std::isfinite(value)) {
                        ++counts[bins.count];
                    } else if (value >= bins.low && value <= bins.high) {
                        ++counts[finder(value)];
                    }
                });
            });
        });
    }

    /// Of a finite value no less than `value`, or the one after the last such rank.
    std::uint64_t first_rank_from(double value) const {
        const std::uint64_t first = is_integer(type_) ? 0 : 1U << 23;
        return first_that(first, (std::uint64_t{1} << 8 * size_of(type_)) - first,
                          [&](std::uint64_t rank) { return value_of_rank(rank, type_) >= value; });
    }

    Parameters parameters_of(std::int64_t group) const {
        const EqualBins& bins = (*bins_)[group];
        Parameters parameters{bins.count + 1, static_cast<std::uint32_t>(group * stride_)};
        const std::uint64_t first = first_rank_from(bins.low);
        const std::uint64_t end = first_rank_from(std::nextafter(bins.high, HUGE_VAL));
        if (first == end) return parameters;
        parameters.first_rank = static_cast<std::uint32_t>(first);
        parameters.last_rank = static_cast<std::uint32_t>(end - 1);
        const double least = value_of_rank(parameters.first_rank, type_);
        const double greatest = value_of_rank(parameters.last_rank, type_);
        parameters.last_bin = static_cast<float>(
            first_that(1, bins.count, [&](std::uint64_t i) { return bins.edge(i) > greatest; }) - 1);
        const int exponent = std::clamp(std::ilogb(std::max(-bins.low, bins.high)), -126, 126);
        const double shrink = is_integer(type_) ? 1 : std::ldexp(1.0, -exponent);
        parameters.shrink = static_cast<float>(shrink);
        parameters.origin = static_cast<float>(least * shrink);
        parameters.scale = static_cast<float>(std::min(1 / (bins.width() * shrink), double{FLT_MAX}));
        parameters.offset = static_cast<float>((least - bins.low) / bins.width() + 0.5);
        return parameters;
    }

    Selection selection_;
    PixelType type_;
    std::size_t stride_;
    Value<std::vector<EqualBins>> bins_;
    TableWriter writer_;
    Partial counts_;
};

/// The percentiles among the ends of a range, which it checks.
std::vector<double> percents_of(const IntensityRange& range) {
    std::vector<double> percents;
    for (const Intensity& end : {range.low, range.high}) {
        if (end.is_percentile ? !(end.value >= 0 && end.value <= 100) : !(std::abs(end.value) <= FLT_MAX))
            throw ArgumentError(
                fmt::format("{} cannot be an end of the range", ValueText<Intensity>::write(end).front()));
        if (end.is_percentile) percents.push_back(end.value);
    }
    if (percents.size() != 1 && range.low.value > range.high.value)
        throw ArgumentError("a range goes from low to high");
    return percents;
}

/// Over the finite values of each group; `whole` if they are to have a whole width.
Value<std::vector<EqualBins>> bins_of_values(Graph& graph, const Selection& selection, std::uint32_t count,
                                             bool whole) {
    const auto bins_of = [=](const std::vector<FiniteRange>& ranges) {
        std::vector<EqualBins> all;
        all.reserve(ranges.size());
        for (const FiniteRange& range : ranges) {
            all.push_back(range.empty() ? EqualBins{0, 1, whole ? 1 : count}
                          : whole       ? EqualBins::of_whole_width(range.exact_least, range.exact_greatest)
                                        : EqualBins::between(range.least, range.greatest, count));
        }
        return all;
    };
    return graph.derive(bins_of, finite_ranges(graph, selection));
}

Value<std::vector<EqualBins>> bins_within(Graph& graph, const Selection& selection,
                                          const IntensityRange& ends, std::uint32_t count) {
    const std::vector<double> percents = percents_of(ends);
    if (percents.empty())
        return std::vector(selection.groups(), EqualBins::between(ends.low.value, ends.high.value, count));
    const auto bins_of = [=](const std::vector<Percentiles>& groups) {
        std::vector<EqualBins> all;
        for (const Percentiles& ranked : groups) {
            const double low = ends.low.is_percentile ? ranked.values.front() : ends.low.value;
            const double high = ends.high.is_percentile ? ranked.values.back() : ends.high.value;
            if (ranked.count > 0 && !(low <= high && std::isfinite(high - low))) {
                throw VolumeError(fmt::format(
                    "histogram: --range comes to {} and {}, which cannot hold bins; give others", low, high));
            }
            all.push_back(ranked.count > 0 ? EqualBins::between(low, high, count) : EqualBins{0, 1, count});
        }
        return all;
    };
    return graph.derive(bins_of, percentiles_of(graph, selection, percents));
}

}  // namespace

void Histogram::declare(Declaration<Histogram>& step) {
    step.name = "histogram";
    step.summary = "Count the voxels in equal bins";
    step.definition =
        "As numpy.histogram in double precision, for each channel and pooled over time: a bin holds its low "
        "edge, and the last one its high edge too. With neither --bins nor --range, integers get bins of a "
        "whole width. Values outside the range are left out; so are NaN and infinities, with a warning. "
        "Passes its volume on.";
    step.example = "histogram --bins 16";
    step.option("bins", &Histogram::bins, "How many; else 256, or for integers at most that")
        .within(1, 65536);
    step.option("range", &Histogram::range, "In numbers or percentiles; else that of the finite values")
        .word_count = 2;
    declare_selection(step);
    declare_table(step);
}

Node Histogram::lower(Graph& graph, const Node& input) const {
    const Selection selection(graph, input, mask, per_time);
    const auto count = static_cast<std::uint32_t>(bins.value_or(usual_bin_count));
    if (selection.groups() > (1 << 26) / count) throw ArgumentError("it takes at most 67108864 bins in all");
    const Value<std::vector<EqualBins>> found =
        range ? bins_within(graph, selection, *range, count)
              : bins_of_values(graph, selection, count, !bins && is_integer(input->info.type));
    const TableWriter writer(graph, *this, selection.columns({"low", "high", "count"}));
    graph.reduce(std::make_shared<BinReduction>(selection, count, found, writer), selection.nodes());
    return input;
}

}  // namespace volfilter
