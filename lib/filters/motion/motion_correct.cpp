#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/geometry/sampling.hpp"
#include "filters/measurement/table_writer.hpp"
#include "filters/motion/tracker.hpp"
#include "frameworks/masks.hpp"
#include "graph/work.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/motion.hpp"
#include "volfilter/filters/projection.hpp"

namespace volfilter {
namespace {

using motion::Position;

constexpr const char* reference_words = "first|mean|previous";
/// Six numbers gain next to nothing from more voxels than this.
constexpr std::int64_t usual_measured_voxels = std::int64_t{1} << 22;
constexpr std::int64_t most_measured_voxels = std::int64_t{1} << 26;

/// The grid on which motion is measured: the series' field of view, in no more voxels than it has.
VolumeInfo measuring_grid(const VolumeInfo& series, const std::optional<Length>& resolution) {
    const auto extent_at = [&](const Vec3<double>& factor) {
        Extent extent;
        for (int axis = 0; axis < 3; ++axis) {
            const double side = static_cast<double>(series.extent[axis]) / std::max(factor[axis], 1.0);
            extent[axis] =
                std::max<std::int64_t>(std::llround(side), std::min<std::int64_t>(series.extent[axis], 8));
        }
        return extent;
    };
    Extent extent = resolution ? extent_at(resolution->in_voxels(series.geometry)) : series.extent;
    const Vec3<double> spacing = series.geometry.spacing();
    // Less than half as coarse again would only blur.
    for (double size = 1.5 * std::min({spacing.x, spacing.y, spacing.z});
         !resolution && voxel_count(extent) > usual_measured_voxels;) {
        extent = extent_at({size / spacing.x, size / spacing.y, size / spacing.z});
        size *= 1.1;
    }
    if (voxel_count(extent) > most_measured_voxels) {
        throw ArgumentError(
            fmt::format(
                "motion is measured on at most 2^26 voxels, and not on {}; give a coarser --resolution",
                to_string(extent)),
            {.remedy = "resolution"});
    }
    const Affine to_series = coarse_to_fine(extent, series.extent);
    return {extent, PixelType::float32, Geometry::from_affine(product(series.geometry.affine, to_series))};
}

/// A second volume that has no place in the world lies as the series does.
Geometry place_beside(const Graph& graph, const Node& node, const VolumeInfo& series, std::string_view name) {
    if (node->info.times != 1)
        throw ArgumentError(
            fmt::format("{} has {} time points, and may have only one", name, node->info.times));
    if (node->info.geometry.spacing_known && series.geometry.spacing_known)
        return grids::own_geometry(graph, node);
    if (node->info.extent == series.extent) return series.geometry;
    throw VolumeError(fmt::format(
        "motion-correct: {} is {} and the series {}; without a spacing for both, they must be of one size",
        name, to_string(node->info.extent), to_string(series.extent)));
}

Node as_floats(Graph& graph, const Node& node) {
    return frameworks::voxelwise(graph, node, node, PixelType::float32);
}

/// A volume that lies at `place`, as plain numbers on that grid. What it does not cover is NaN.
Node on_measuring_grid(Graph& graph, const Node& node, const Geometry& place, VolumeInfo grid) {
    grid.times = node->info.times;
    if (node->info.extent == grid.extent && same_grid(place, grid.geometry, grid.extent)) {
        const Node values = is_native(node->info.type) ? node : as_floats(graph, node);
        return graph.described_as(values, frameworks::with_values(grid, values->info.type));
    }
    grids::Wishes wishes(Resample{.interpolation = Interpolation::linear, .fill = NAN});
    wishes.antialias = true;
    const Affine to_node = product(grids::world_to_index(place), grid.geometry.affine);
    return grids::sample(graph, as_floats(graph, node), wishes, {to_node}, std::move(grid));
}

frameworks::Resampling undoing(const std::vector<Position>& positions, const Geometry& geometry) {
    const Affine to_index = grids::world_to_index(geometry);
    frameworks::Resampling points{grids::identity};
    for (const Position& position : positions)
        points.by_time.push_back(product(to_index, product(position.matrix, geometry.affine)));
    return points;
}

/// Each voxel of the mean comes from the frames that have matched, and that cover it.
Node mean_in_line(Graph& graph, const Node& series, const std::vector<Position>& positions) {
    const Node floats = as_floats(graph, series);
    frameworks::Resampling points = undoing(positions, series->info.geometry);
    points.fill = NAN;
    for (std::size_t time = 0; time < positions.size(); ++time) {
        if (!positions[time].is_matched) points.by_time[time] = shift_by({series->info.extent.x, 0, 0});
    }
    return Project{Project::Axis::t, Project::Mode::mean}.lower(
        graph, frameworks::resample(graph, floats, points, floats->info));
}

motion::Contrast contrast_of(const VolumeInfo& series, MotionCorrect::Metric metric) {
    using motion::Contrast;
    if (metric != MotionCorrect::Metric::automatic)
        return metric == MotionCorrect::Metric::mi ? Contrast::differs : Contrast::same;
    return series.meaning.gradients.empty() ? Contrast::unknown : Contrast::varies;
}

/// `reference` is null unless it is a volume of its own.
std::vector<Position> find_positions(Graph& graph, const Node& input, const Node& reference,
                                     const MotionCorrect& step) {
    const VolumeInfo& info = input->info;
    const VolumeInfo grid = measuring_grid(info, step.resolution);
    const auto measured_channel = [&](const Node& node) {
        return graph.channel(node, node->info.channels > 1 || node == input ? step.by_channel : 0);
    };
    const auto* const kind = std::get_if<MotionCorrect::To>(&step.to);
    motion::Tracking tracking{
        .series = on_measuring_grid(graph, measured_channel(input), info.geometry, grid),
        .follows = kind != nullptr && *kind == MotionCorrect::To::previous,
        .turns = step.model == MotionCorrect::Model::rigid,
        .contrast = contrast_of(info, step.metric),
        .keeps_unmatched = step.keep_unmatched};
    if (const int* const time = std::get_if<int>(&step.to)) {
        if (*time < 0 || *time >= info.times)
            throw ArgumentError(
                fmt::format("there is no time point {} among {}; they count from 0", *time, info.times),
                {.parameter = "to"});
        tracking.reference_time = *time;
    } else if (reference) {
        const Geometry place = place_beside(graph, reference, info, "the volume of --to");
        tracking.reference = on_measuring_grid(graph, measured_channel(reference), place, grid);
    }
    if (step.mask) {
        const Node given = step.mask->exact_volume(graph);
        const Geometry place = place_beside(graph, given, info, "the mask");
        const Node one = measured_channel(given);
        const Node inside = frameworks::voxelwise(graph, frameworks::is_inside(one), one, PixelType::uint8);
        tracking.mask = on_measuring_grid(graph, inside, place, grid);
    }
    if (info.times == 1 && !tracking.reference) return {Position{}};

    std::vector<Position> positions = motion::track(graph, tracking);
    if (kind == nullptr || *kind != MotionCorrect::To::mean) return positions;
    tracking.reference = mean_in_line(graph, tracking.series, positions);
    return motion::track(graph, tracking);
}

std::vector<std::string> motion_columns() {
    std::vector<std::string> columns{"time",       "shift_x", "shift_y", "shift_z",
                                     "angle_x",    "angle_y", "angle_z", "framewise_displacement",
                                     "correlation"};
    for (int i = 0; i < 12; ++i) columns.push_back(fmt::format("m{}{}", i / 4, i % 4));
    return columns;
}

void write_positions(TableWriter& table, const std::vector<Position>& positions, const VolumeInfo& series) {
    constexpr double radius_of_a_head = 50;
    Vec3<double> middle;
    double radius = 0;
    for (int axis = 0; axis < 3; ++axis) {
        middle[axis] = static_cast<double>(series.extent[axis] - 1) / 2;
        if (series.extent[axis] > 1)
            radius = std::max(radius, (middle[axis] + 0.5) * series.geometry.spacing()[axis]);
    }
    if (series.geometry.spacing_known) radius = std::min(radius, radius_of_a_head);
    const Vec3<double> centre = series.geometry.to_world(middle);

    std::optional<std::array<double, 6>> before;
    double time = 0;
    for (const auto& [m, correlation, is_matched] : positions) {
        TableRow row{time++};
        if (is_matched) {
            const Vec3<double> shift = Geometry::from_affine(m).to_world(centre) - centre;
            const std::array now{shift.x,
                                 shift.y,
                                 shift.z,
                                 std::atan2(m[2][1], m[2][2]),
                                 std::atan2(-m[2][0], std::hypot(m[0][0], m[1][0])),
                                 std::atan2(m[1][0], m[0][0])};
            double displacement = 0;
            for (int i = 0; i < 6; ++i) {
                const double change = now[i] - before.value_or(now)[i];
                displacement += i < 3 ? std::abs(change)
                                      : radius * std::abs(std::remainder(change, 2 * std::numbers::pi));
                row.push_back(i < 3 ? now[i] : Angle::from_radians(now[i]).degrees());
            }
            before = now;
            row.insert(row.end(), {displacement, correlation});
            for (const auto& line : m) row.insert(row.end(), line.begin(), line.end());
        }
        row.resize(motion_columns().size(), NAN);
        table.add(row);
    }
    table.finish();
}

void warn_of_unmatched(Graph& graph, const std::vector<Position>& positions) {
    const auto count = std::ranges::count(positions, false, &Position::is_matched);
    if (count == 0) return;
    const auto first = std::ranges::find(positions, false, &Position::is_matched) - positions.begin();
    graph.messages().warn(fmt::format(
        "motion-correct: {} time point(s) match nowhere, and have NaN in the table; the first is {}", count,
        first));
}

}  // namespace

void ValueText<MotionCorrect::Reference>::read(Value& value, std::string_view text, const Catalogue& from) {
    if (std::ranges::count(text::split(reference_words, '|'), text::lower(text)) > 0) {
        value = static_cast<MotionCorrect::To>(detail::read_choice(text::lower(text), reference_words));
    } else if (text::to_number(text)) {
        ValueText<int>::read(value.emplace<int>(), text, from);
    } else {
        ValueText<Operand>::read(value.emplace<Operand>(), text, from);
    }
}

std::vector<std::string> ValueText<MotionCorrect::Reference>::write(const Value& value) {
    if (const auto* const kind = std::get_if<MotionCorrect::To>(&value))
        return {detail::write_choice(static_cast<std::size_t>(*kind), reference_words)};
    const int* const time = std::get_if<int>(&value);
    return time != nullptr ? ValueText<int>::write(*time)
                           : ValueText<Operand>::write(std::get<Operand>(value));
}

void MotionCorrect::declare(Declaration<MotionCorrect>& step) {
    step.name = "motion-correct";
    step.family = "Registration";
    step.summary = "Brings the time points of a series into line";
    step.definition =
        std::string(
            "Finds the rigid motion of each time point against a reference, by local correlation, so that "
            "brightness and contrast may change. Each is then sampled once on the input's grid, and its "
            "gradient direction is turned with it. The table has a row for each: the shift of the grid's "
            "centre in RAS millimetres, the angles in degrees about x, then y, then z, the framewise "
            "displacement, the correlation from 0 to 1, and m00 to m23, the 3x4 matrix in RAS millimetres "
            "from a point of the reference to the same tissue in that frame. It fails, and names the time "
            "point, if one matches nowhere.") +
        grids::interpolation_definition;
    step.effect = {Effect::Values::sampled, Effect::Anatomy::moves};
    step.wide = WideInput::exact;
    step.example = "motion-correct --to mean --csv motion.csv";
    step.option("to", &MotionCorrect::to, "The reference; a number is a time point, from 0");
    step.option("model", &MotionCorrect::model, "How the contents may move");
    step.option("metric", &MotionCorrect::metric,
                "Local correlation, or mutual information; auto takes that where the contrast changes");
    step.option("mask", &MotionCorrect::mask,
                "Compares the reference only where this volume is neither 0 nor NaN")
        .type = "volume";
    step.option("by-channel", &MotionCorrect::by_channel, "The channel that is measured; all are moved")
        .within(0, INT_MAX);
    step.option(
        "resolution", &MotionCorrect::resolution,
        "The spacing to measure at; by default the input's, or that of 4 million voxels if it has more");
    step.option("keep-unmatched", &MotionCorrect::keep_unmatched,
                "Gives a time point that matches nowhere a row of NaN, and moves it as the one before");
    grids::declare_sampling(step);
    declare_rows(step);
}

Node MotionCorrect::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    if (info.content == Content::vectors && model == Model::rigid) {
        throw ArgumentError(
            "it does not turn vectors; give --model translation, or put 'treat-as intensity' first if their "
            "components may stay as they are",
            {.remedy = "model"});
    }
    frameworks::require_fill(border, grids::fill_for(fill, border, info), info.type, true);
    const auto table = std::make_shared<TableWriter>(graph, *this, motion_columns());
    const auto* const volume = std::get_if<Operand>(&to);
    const Node reference = volume != nullptr ? volume->exact_volume(graph) : nullptr;
    const std::vector<Position> positions = find_positions(graph, input, reference, *this);
    warn_of_unmatched(graph, positions);
    graph.deliver([=] { write_positions(*table, positions, info); });

    VolumeInfo result = info;
    for (std::size_t time = 0; time < std::min(result.meaning.gradients.size(), positions.size()); ++time) {
        Vec3<double>& direction = result.meaning.gradients[time].direction;
        direction = turned(inverse(positions[time].matrix).value(), direction);
    }
    // The series as a whole stays where it is, in the world of its reference.
    graph.work().motion =
        Motion{grids::identity, (reference ? reference : input)->info.meaning.frame_of_reference};
    return grids::sample(graph, input, grids::Wishes(*this), undoing(positions, info.geometry),
                         std::move(result));
}

}  // namespace volfilter
