#include <bit>
#include <cmath>

#include "filters/measurement/by_label.hpp"
#include "filters/measurement/ranks.hpp"
#include "filters/measurement/tally_reduction.hpp"
#include "filters/shape/columns.hpp"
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
    if (!is_native(a)) return a == b && is_integer(a) ? PixelType::uint64 : PixelType::float64;
    const double most =
        std::max(highest_value(a), highest_value(b)) - std::min(lowest_value(a), lowest_value(b));
    for (const PixelType type : {PixelType::uint8, PixelType::uint16, PixelType::uint32}) {
        if (most <= highest_value(type)) return type;
    }
    return PixelType::float32;
}

/// What compare.cl does, for two volumes of wide types.
struct WideComparison {
    void operator()(std::uint64_t* tally, const frameworks::wide::HostRow& row) const {
        namespace wide = frameworks::wide;
        const auto count = [&](ComparisonWords::Count which, int more) {
            tally[words.place_of(which)] += more;
        };
        const auto raise = [&](std::size_t word, std::uint64_t to) {
            tally[word] = std::max(tally[word], to);
        };
        const std::uint64_t* own = row.of(0);
        const std::uint64_t* other = row.of(row.inputs.size() - 1);
        row.for_each(row.inputs.size() > 2, [&](std::int64_t x) {
            const long double a = wide::value_of(own[x], type);
            const long double b = wide::value_of(other[x], reference_type);
            words.differences.add_wide(tally + ComparisonWords::moments,
                                       a == b ? 0 : difference(own[x], a, other[x], b));
            if (wide::is_finite(other[x], reference_type)) {
                raise(ComparisonWords::reference_inverted_least, ~rank_of_wide(other[x], reference_type));
                raise(ComparisonWords::reference_greatest, rank_of_wide(other[x], reference_type));
            }
            count(ComparisonWords::different, a != b && !(std::isnan(a) && std::isnan(b)));
            if (std::isunordered(a, b)) return;
            count(ComparisonWords::marked, int{a != 0} + int{b != 0});
            count(ComparisonWords::shared, a != 0 && b != 0);
            count(ComparisonWords::same_label, a != 0 && a == b);
            raise(ComparisonWords::has_fractions,
                  has_fraction(own[x], type) || has_fraction(other[x], reference_type));
        });
    }

    std::uint64_t difference(std::uint64_t a_bits, long double a, std::uint64_t b_bits, long double b) const {
        if (is_integer(words.differences.type)) return a > b ? a_bits - b_bits : b_bits - a_bits;
        return std::bit_cast<std::uint64_t>(static_cast<double>(std::abs(a - b)));
    }

    static bool has_fraction(std::uint64_t bits, PixelType type) {
        const double size = std::abs(std::bit_cast<double>(bits));
        return !is_integer(type) && size < 0x1p52 &&
               static_cast<double>(static_cast<std::int64_t>(size)) != size;
    }

    ComparisonWords words;
    PixelType type;
    PixelType reference_type;
};

Node in_wide_type(Graph& graph, const Node& node) {
    return Cast{frameworks::wide::widened(node->info.type)}.lower(graph, node);
}

/// Either volume may be the one that knows its spacing.
const Geometry& geometry_of(const Node& input, const Node& reference) {
    return (input->info.geometry.spacing_known ? input : reference)->info.geometry;
}

std::vector<std::string> comparison_columns(const Compare& filter, const Selection& selection,
                                            std::vector<std::string> names) {
    if (filter.surface) std::ranges::copy(shape::surface_columns(), std::back_inserter(names));
    return selection.columns(names);
}

/// Of the voxels that are neither 0 nor NaN, which count as the label 1.
Value<LabelColumns> compare_masks(Graph& graph, const Compare& filter, Selection selection,
                                  const Node& reference) {
    using frameworks::Expression;
    const Geometry geometry = geometry_of(selection.input, reference);
    const auto as_mask = [&](const Node& node) {
        const Expression value(node);
        const Expression is_marked = is_integer(node->info.type) ? value != 0 : value < 0 || value > 0;
        return frameworks::voxelwise(graph, selection.mask ? is_marked && selection.mask : is_marked,
                                     selection.input, PixelType::uint8);
    };
    const Node other = as_mask(reference);
    selection.input = as_mask(selection.input);
    return shape::surface_distances(graph, selection, other, geometry, filter.tolerance, filter.unit);
}

void compare_values(Graph& graph, const Compare& filter, Selection selection, Node reference) {
    const Value<LabelColumns> surfaces =
        filter.surface ? compare_masks(graph, filter, selection, reference) : LabelColumns();
    const bool is_wide = !is_native(selection.input->info.type) || !is_native(reference->info.type);
    if (is_wide) {
        selection.input = in_wide_type(graph, selection.input);
        reference = in_wide_type(graph, reference);
    }
    const PixelType type = reference->info.type;
    const ComparisonWords words{MomentWords(type_of_differences(selection.input->info.type, type))};
    TableWriter writer(graph, filter,
                       comparison_columns(filter, selection,
                                          {"count", "different", "max_difference", "mean_difference", "rmse",
                                           "psnr", "dice", "label_dice", "nan_count"}),
                       selection.groups() == 1 ? Report::Style::json_object : Report::Style::json_array);
    auto add_row = [=, given_peak = filter.peak, &messages = graph.messages()](
                       std::int64_t group, Tally tally, const LabelColumns& add_surface) mutable {
        const Moments found(words.differences, tally.subspan(ComparisonWords::moments));
        const auto least = complement_of_rank(tally[ComparisonWords::reference_inverted_least], type);
        const auto greatest = tally[ComparisonWords::reference_greatest];
        const double peak = given_peak.value_or(
            least < greatest
                ? static_cast<double>(exact_value_of_rank(greatest, type) - exact_value_of_rank(least, type))
                : std::nan(""));
        const double rmse = found.root_mean_square;
        const auto count = [&](ComparisonWords::Count which) {
            return count_at(tally, words.place_of(which));
        };
        const auto dice = [&](ComparisonWords::Count common) {
            const bool has_meaning =
                tally[ComparisonWords::has_fractions] == 0 && count(ComparisonWords::marked) > 0;
            return has_meaning ? 2 * count(common) / count(ComparisonWords::marked) : std::nan("");
        };
        TableRow row = selection.row_start(group);
        row.insert(row.end(), {found.count, count(ComparisonWords::different), found.greatest, found.mean,
                               rmse, rmse == 0 ? HUGE_VAL : 20 * std::log10(peak / rmse),
                               dice(ComparisonWords::shared), dice(ComparisonWords::same_label), found.nans});
        if (add_surface && tally[ComparisonWords::has_fractions] != 0) {
            messages.warn(
                "compare: values with fractions are no mask, so their surface distances are NaN; use "
                "'threshold' first");
            row.insert(row.end(), shape::surface_columns().size(), std::nanl(""));
        } else if (add_surface) {
            add_surface(group, 1, row);
        }
        writer.add(row);
        if (group + 1 == selection.groups()) writer.finish();
    };
    std::vector<Node> inputs = selection.nodes();
    inputs.push_back(reference);
    TallyReduction::Program program{"measurement/compare.cl", words.differences.options(), words.shape()};
    if (is_wide) program.on_host = WideComparison{words, selection.input->info.type, type};
    const auto add_rows = [add_row, groups = selection.groups()](const TallyReduction& found,
                                                                 const LabelColumns& add_surface) mutable {
        for (std::int64_t group = 0; group < groups; ++group)
            add_row(group, found.total_of(group), add_surface);
    };
    graph.deliver(add_rows, graph.reduce(std::make_shared<TallyReduction>(selection, program), inputs),
                  surfaces);
}

void compare_labels(Graph& graph, const Compare& filter, Selection selection, Node reference) {
    const Geometry geometry = geometry_of(selection.input, reference);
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
    const auto describe = [](Tally tally, TableRow& row) {
        const double own = count_at(tally, OverlapWords::voxels);
        const double other = count_at(tally, OverlapWords::reference_voxels);
        const double common = count_at(tally, OverlapWords::common);
        row.insert(row.end(),
                   {own, other, common, 2 * common / (own + other), common / (own + other - common)});
    };
    LabelTable table{"compare", "measurement/label_overlap.cl", "", OverlapWords::shape, {0, 1}, describe};
    if (filter.surface) {
        table.more.emplace_back([&](const std::vector<Node>& inputs) {
            Selection coded = selection;
            coded.input = inputs[0];
            return shape::surface_distances(graph, coded, inputs[1], geometry, filter.tolerance, filter.unit);
        });
    }
    const std::vector<std::string> columns = comparison_columns(
        filter, selection, {"label", "voxels", "reference_voxels", "common_voxels", "dice", "jaccard"});
    add_label_table(graph, selection, reference, std::move(table), {graph, filter, columns});
}

}  // namespace

void Compare::declare(Declaration<Compare>& step) {
    step.name = "compare";
    step.summary = "Differences from a reference, PSNR, Dice and surface distances";
    step.definition =
        "A row for each channel, pooled over time: how many voxels differ, the largest and the mean absolute "
        "difference, the RMSE, and the PSNR in decibels. 'dice' is the overlap of the voxels that are not 0, "
        "and 'label_dice' counts only those with equal values; both are NaN if a value has a fraction. "
        "Voxels with a NaN are counted apart, and differ unless both have one. A difference of floats is "
        "rounded to float32, or to float64 if a volume has 64 bits; the sums are exact. --surface adds the "
        "Hausdorff distance, its 95th percentile, the mean surface distance and the surface Dice, weighted "
        "by surface elements as in Nikolov et al. (2018), in millimetres or --unit. If one mask is empty the "
        "distances "
        "are infinite and the surface Dice is 0; if both are, all are NaN. Passes its volume on.";
    step.example = "threshold otsu compare brain.nii.gz";
    step.argument("reference", &Compare::reference, "A volume on the same grid").type = "volume";
    step.option("labels", &Compare::labels, "Gives Dice and Jaccard for each label instead");
    step.option("surface", &Compare::surface,
                "Adds Hausdorff and mean surface distances, and the surface Dice");
    step.option("tolerance", &Compare::tolerance,
                "For the surface Dice; default 1mm, or a voxel if that is under 50um or has no size");
    step.option("unit", &Compare::unit,
                "Of the surface distances; default mm, or vox where there is no spacing");
    step.option("peak", &Compare::peak, "For the PSNR; else the range of the reference's finite values");
    declare_selection(step);
    declare_table(step);
}

Node Compare::lower(Graph& graph, const Node& input) const {
    if (tolerance && !surface) throw ArgumentError("--tolerance has no effect without --surface");
    if (unit && !surface) throw ArgumentError("--unit has no effect without --surface");
    if (peak && labels) throw ArgumentError("--peak has no effect with --labels");
    if (peak && !(*peak > 0 && std::isfinite(*peak)))
        throw ArgumentError("--peak must be finite and above 0");
    const Node other = reference.exactly_on_grid_of(graph, input);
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
