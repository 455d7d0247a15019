#include <fmt/core.h>

#include <cmath>

#include "filters/geometry/grids.hpp"
#include "filters/measurement/by_label.hpp"
#include "filters/measurement/percentiles.hpp"
#include "filters/shape/columns.hpp"
#include "volfilter/extend/graph.hpp"
#include "volfilter/filters/measurement.hpp"

namespace volfilter {
namespace {

/// The tally of label_stats.cl.
struct ObjectWords {
    static constexpr std::size_t from_far_face = 0;
    static constexpr std::size_t box_end = 3;
    static constexpr std::size_t moments = 6;

    std::size_t voxels() const { return moments + (intensity ? intensity->size() : 0); }
    std::size_t positions(int axis) const { return voxels() + 2 + 3 * axis; }
    TallyShape shape() const { return {moments + (intensity ? MomentWords::maxima : 0), positions(3)}; }

    /// What the kernel does, for wide intensities.
    void add_run(const Extent& volume, std::uint64_t* tally, const Region& run,
                 const std::uint64_t* values) const {
        const std::uint64_t length = run.extent.x;
        for (int axis = 0; axis < 3; ++axis) {
            tally[from_far_face + axis] =
                std::max<std::uint64_t>(tally[from_far_face + axis], volume[axis] - run.start[axis]);
            tally[box_end + axis] = std::max<std::uint64_t>(tally[box_end + axis], run.end()[axis]);
            tally[positions(axis)] += length * (run.start[axis] + run.end()[axis] - 1) / 2;
        }
        tally[voxels()] += length;
        const MomentWords& own = intensity.value();
        for (const std::uint64_t value : std::span(values, length)) own.add_wide(tally + moments, value);
    }

    std::optional<MomentWords> intensity;
};

/// With the unit in place of millimetres.
Affine affine_in(const Geometry& geometry, Unit unit) {
    if (unit == Unit::vox) return Geometry{}.affine;
    if (!geometry.spacing_known)
        throw ArgumentError("the volume has no spacing; give one with --spacing, or use --unit vox");
    Affine scaled = geometry.affine;
    for (auto& row : scaled) {
        for (double& value : row) value *= unit == Unit::mm ? 1 : unit == Unit::um ? 1e3 : 1e6;
    }
    return scaled;
}

/// A sheared voxel holds less than the product of its sides.
double volume_of_voxel(const Geometry& geometry, Unit unit) {
    if (unit == Unit::vox) return 1;
    return std::abs(determinant(affine_in(geometry, Unit::mm))) * (unit == Unit::mm   ? 1
                                                                   : unit == Unit::um ? 1e9
                                                                                      : 1e18);
}

/// Programs may count on a plain table having numbers alone, so a volume's own names come only with an
/// option.
std::optional<std::map<std::int64_t, std::string>> names_for(const LabelStats& filter,
                                                             const Meaning& meaning) {
    if (filter.names) return filter.names->by_label.empty() ? meaning.label_names : filter.names->by_label;
    if (meaning.label_names.empty() || (!filter.shape && filter.percentiles.empty())) return std::nullopt;
    return meaning.label_names;
}

}  // namespace

void LabelStats::declare(Declaration<LabelStats>& step) {
    step.name = "label-stats";
    step.summary = "Size, place, intensity and shape of each label";
    step.definition =
        "A row for each label but 0, in ascending order, of each channel and time point: its voxels, its "
        "volume, its centroid in RAS millimetres, and its bounding box in voxels, half-open as 'crop' takes "
        "it. --intensity adds what 'stats' gives of that volume within the label, and --percentiles its "
        "exact percentiles. "
        "--shape adds IBSI's mesh volume, surface area, sphericity and diameter, of the label's "
        "marching-cubes surface, and the axes, "
        "elongation and flatness of its voxel centres. With either, or with --names, labels that have names "
        "get a column of them. "
        "Labels are whole numbers from 0, of any type. Passes its volume on.";
    step.example = "threshold otsu label-stats --intensity @input --shape";
    step.option("intensity", &LabelStats::intensity, "The volume to measure within each label").type =
        "volume";
    step.option("unit", &LabelStats::unit,
                "Of volumes and shapes; default mm, or vox where there is no spacing");
    step.option("shape", &LabelStats::shape, "Adds surface area, sphericity, diameter and axes");
    step.option("percentiles", &LabelStats::percentiles, "Of the intensities: up to 101, each from 0 to 100");
    step.option("names", &LabelStats::names,
                "A table of the labels' names; or 'own', for those of the volume");
    declare_table(step);
}

Node LabelStats::lower(Graph& graph, const Node& input) const {
    if (!percentiles.empty() && !intensity)
        throw ArgumentError("--percentiles needs --intensity, the volume to measure within each label");
    if (names && !names->file.empty()) graph.note_input_file(names->file);
    const Node values = intensity ? intensity->exactly_on_grid_of(graph, input) : nullptr;
    // A pass has the frames of its first input. One set of labels may serve every frame of the intensities.
    const bool values_first = values && serves_frames(input->info, values->info);
    if (values && !values_first) require_frames(values->info, input->info, "intensity");
    const Selection frames(graph, values_first ? values : input, {}, true);

    const bool placed_by_values =
        values && !input->info.geometry.spacing_known && values->info.geometry.spacing_known;
    const Geometry geometry = (placed_by_values ? values : input)->info.geometry;
    const Unit volume_unit = unit.value_or(default_unit(geometry));
    const double voxel_volume = volume_of_voxel(geometry, volume_unit);
    std::vector<std::string> columns{"label", "voxels",
                                     fmt::format("volume_{}{}", ValueText<Unit>::write(volume_unit).front(),
                                                 volume_unit == Unit::vox ? "" : "3")};
    columns.insert(columns.end(), {"centroid_x", "centroid_y", "centroid_z", "x_start", "x_stop", "y_start",
                                   "y_stop", "z_start", "z_stop"});
    ObjectWords words;
    if (values) {
        words.intensity.emplace(values->info.type);
        columns.insert(columns.end(), {"min", "max", "mean", "std", "sum", "nan_count"});
    }

    const auto describe = [=, extent = input->info.extent](Tally tally, TableRow& row) {
        const double voxels = count_at(tally, words.voxels());
        Vec3<double> middle;
        for (int axis = 0; axis < 3; ++axis)
            middle[axis] =
                static_cast<double>(value_of_sum(tally.subspan(words.positions(axis), 3)) / voxels);
        const Vec3<double> centroid = geometry.to_world(middle);
        row.insert(row.end(), {voxels, voxels * voxel_volume, centroid.x, centroid.y, centroid.z});
        for (int axis = 0; axis < 3; ++axis) {
            row.push_back(static_cast<double>(extent[axis] - tally[ObjectWords::from_far_face + axis]));
            row.push_back(static_cast<double>(tally[ObjectWords::box_end + axis]));
        }
        if (!words.intensity) return;
        const Moments found(*words.intensity, tally.subspan(ObjectWords::moments));
        row.insert(row.end(),
                   {found.least, found.greatest, found.mean, found.deviation, found.sum, found.nans});
    };
    LabelTable table{
        "label-stats", "measurement/label_stats.cl", words.intensity ? words.intensity->options() : "",
        words.shape(), {values_first ? 1U : 0U},     describe};
    if (values && !is_native(values->info.type))
        table.on_host = std::bind_front(&ObjectWords::add_run, words, input->info.extent);
    const std::size_t labelled = table.labelled.front();
    if (!percentiles.empty()) {
        std::ranges::copy(percentile_columns(percentiles), std::back_inserter(columns));
        table.more.emplace_back([&](const std::vector<Node>& inputs) {
            return shape::percentiles_by_label(graph, frames, inputs[labelled], values, percentiles);
        });
    }
    if (shape) {
        std::ranges::copy(shape::shape_columns(volume_unit), std::back_inserter(columns));
        table.more.emplace_back([&](const std::vector<Node>& inputs) {
            return shape::shapes_of(graph, frames, inputs[labelled], affine_in(geometry, volume_unit));
        });
    }
    table.names = names_for(*this, input->info.meaning);
    if (table.names) columns.insert(columns.begin() + 1, "name");
    add_label_table(graph, frames, values_first ? input : values, std::move(table),
                    {graph, *this, frames.columns(columns)});
    return input;
}

}  // namespace volfilter
