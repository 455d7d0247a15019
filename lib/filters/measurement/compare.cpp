#include <cmath>

#include "filters/measurement/by_label.hpp"
#include "filters/measurement/ranks.hpp"
#include "filters/measurement/tally_reduction.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/measurement.hpp"

namespace volfilter {
namespace {

/// The tally of compare.cl.
struct ComparisonWords {
    enum : std::size_t { reference_inverted_least, reference_greatest, has_fractions, moments };
    enum Count : std::size_t { different, marked, shared, same_label, counts };

    std::size_t place_of(Count count) const { return moments + differences.size() + 2 * count; }
    TallyShape shape() const { return {moments + MomentWords::maxima, place_of(counts)}; }

    MomentWords differences;
};

/// The tally of label_overlap.cl.
struct OverlapWords {
    static constexpr std::size_t voxels = 0;
    static constexpr std::size_t reference_voxels = 2;
    static constexpr std::size_t common = 4;
    static constexpr TallyShape shape{0, 6};
};

/// The narrowest that holds every absolute difference, if there is one.
PixelType type_of_differences(PixelType a, PixelType b) {
    const double most =
        std::max(highest_value(a), highest_value(b)) - std::min(lowest_value(a), lowest_value(b));
    for (const PixelType type : {PixelType::uint8, PixelType::uint16, PixelType::uint32}) {
        if (most <= highest_value(type)) return type;
    }
    return PixelType::float32;
}

void compare_values(Graph& graph, const Compare& filter, const Selection& selection, const Node& reference) {
    const PixelType type = reference->info.type;
    const ComparisonWords words{MomentWords(type_of_differences(selection.input->info.type, type))};
    TableWriter writer(graph, filter,
                       selection.columns({"count", "different", "max_difference", "mean_difference", "rmse",
                                          "psnr", "dice", "label_dice", "nan_count"}),
                       selection.groups() == 1 ? Report::Style::json_object : Report::Style::json_array);
    auto add_row = [=, given_peak = filter.peak](std::int64_t group, Tally tally) mutable {
        const Moments found(words.differences, tally.subspan(ComparisonWords::moments));
        const auto least = ~static_cast<std::uint32_t>(tally[ComparisonWords::reference_inverted_least]);
        const auto greatest = static_cast<std::uint32_t>(tally[ComparisonWords::reference_greatest]);
        const double peak = given_peak.value_or(
            least < greatest ? value_of_rank(greatest, type) - value_of_rank(least, type) : std::nan(""));
        const double rmse = found.root_mean_square;
        const auto count = [&](ComparisonWords::Count which) {
            return count_at(tally, words.place_of(which));
        };
        const auto dice = [&](ComparisonWords::Count common) {
            const bool has_meaning =
                tally[ComparisonWords::has_fractions] == 0 && count(ComparisonWords::marked) > 0;
            return has_meaning ? 2 * count(common) / count(ComparisonWords::marked) : std::nan("");
        };
        std::vector<double> row = selection.row_start(group);
        row.insert(row.end(), {found.count, count(ComparisonWords::different), found.greatest, found.mean,
                               rmse, rmse == 0 ? HUGE_VAL : 20 * std::log10(peak / rmse),
                               dice(ComparisonWords::shared), dice(ComparisonWords::same_label), found.nans});
        writer.add(std::move(row));
        if (group + 1 == selection.groups()) writer.finish();
    };
    std::vector<Node> inputs = selection.nodes();
    inputs.push_back(reference);
    const TallyReduction::Program program{"measurement/compare.cl", words.differences.options(),
                                          words.shape()};
    const auto add_rows = [add_row, groups = selection.groups()](const TallyReduction& found) mutable {
        for (std::int64_t group = 0; group < groups; ++group) add_row(group, found.total_of(group));
    };
    graph.deliver(add_rows, graph.reduce(std::make_shared<TallyReduction>(selection, program), inputs));
}

void compare_labels(Graph& graph, const Compare& filter, Selection selection, Node reference) {
    if (selection.mask) {
        using frameworks::Expression;
        const auto within_mask = [&](const Node& labels) {
            const PixelType type = labels->info.type;
            return frameworks::voxelwise(graph,
                                         Expression::where(selection.mask, labels, Expression(0).to(type)),
                                         selection.input, type);
        };
        reference = within_mask(reference);
        selection.input = within_mask(selection.input);
    }
    const auto describe = [](Tally tally, std::vector<double>& row) {
        const double own = count_at(tally, OverlapWords::voxels);
        const double other = count_at(tally, OverlapWords::reference_voxels);
        const double common = count_at(tally, OverlapWords::common);
        row.insert(row.end(),
                   {own, other, common, 2 * common / (own + other), common / (own + other - common)});
    };
    add_label_table(
        graph, selection, reference,
        {"compare", "measurement/label_overlap.cl", "", OverlapWords::shape, {0, 1}, describe},
        {graph, filter,
         selection.columns({"label", "voxels", "reference_voxels", "common_voxels", "dice", "jaccard"})});
}

}  // namespace

void Compare::declare(Declaration<Compare>& step) {
    step.name = "compare";
    step.summary = "Differences from a reference, PSNR and Dice";
    step.definition =
        "A row for each channel, pooled over time: how many voxels differ, the largest and the mean absolute "
        "difference, the RMSE, and the PSNR in decibels. 'dice' is the overlap of the voxels that are not 0, "
        "and 'label_dice' counts only those with equal values; both are NaN if a value has a fraction. "
        "Voxels with a NaN are counted apart, and differ unless both have one. A difference of floats is "
        "rounded to float32; the sums are exact. Passes its volume on.";
    step.example = "threshold otsu compare brain.nii.gz";
    step.argument("reference", &Compare::reference, "A volume on the same grid").type = "volume";
    step.option("labels", &Compare::labels, "Gives Dice and Jaccard for each label instead");
    step.option("peak", &Compare::peak, "For the PSNR; else the range of the reference's finite values");
    declare_selection(step);
    declare_table(step);
}

Node Compare::lower(Graph& graph, const Node& input) const {
    if (peak && labels) throw ArgumentError("--peak has no effect with --labels");
    if (peak && !(*peak > 0 && std::isfinite(*peak)))
        throw ArgumentError("--peak must be finite and above 0");
    const Node other = reference.on_grid_of(graph, input);
    require_frames(other->info, input->info, "reference");
    const Selection selection(graph, input, mask, per_time);
    if (labels) {
        compare_labels(graph, *this, selection, other);
    } else {
        compare_values(graph, *this, selection, other);
    }
    return input;
}

}  // namespace volfilter
