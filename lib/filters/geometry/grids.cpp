#include "filters/geometry/grids.hpp"

#include <fmt/core.h>

#include "graph/work.hpp"

namespace volfilter::grids {

void require_placed(const VolumeInfo& volume, std::string_view name) {
    if (volume.geometry.spacing_known) return;
    throw ArgumentError(
        fmt::format("{} has no spacing, so it has no place in the world; give it one with --spacing", name));
}

Geometry own_geometry(const Graph& graph, const Node& node) {
    const auto own = node->info.metadata.find("info.own spacing");
    const bool is_second_file =
        node->source && !node->source->files().empty() && node != graph.named("input");
    const bool overridden = is_second_file && own != node->info.metadata.end();
    return overridden ? node->info.geometry.with_spacing(Length::parse(own->second).in_millimetres())
                      : node->info.geometry;
}

Geometry as_seen_by(Program program, const VolumeInfo& info) {
    const std::string prefix = info.metadata.contains("grid.") ? "grid." : "";
    const auto noted = info.metadata.find(prefix + (program == Program::itk ? "world.itk" : "world.fsl"));
    const bool is_overridden = prefix.empty() && info.metadata.contains("info.own spacing");
    const std::optional<Affine> map =
        noted == info.metadata.end() || is_overridden ? std::nullopt : parse_affine(noted->second);
    return map ? Geometry::from_affine(product(*map, info.geometry.affine)) : info.geometry;
}

Geometry as_seen_by(Program program, const Graph& graph, const Node& node) {
    VolumeInfo own = node->info;
    own.geometry = own_geometry(graph, node);
    if (own.geometry.affine != node->info.geometry.affine) own.metadata.erase("info.own spacing");
    return as_seen_by(program, own);
}

VolumeInfo result_like(Graph& graph, const VolumeInfo& input, const std::optional<Operand>& like) {
    require_placed(input, "the input");
    if (!like) {
        VolumeInfo result = input;
        result.meaning.frame_of_reference.clear();
        return result;
    }
    const Node other = like->volume(graph);
    require_placed(other->info, "the volume of --like");
    VolumeInfo result = on_grid(input, other->info);
    result.geometry = own_geometry(graph, other);
    return result;
}

VolumeInfo on_grid(const VolumeInfo& input, const VolumeInfo& grid) {
    VolumeInfo result = input;
    result.extent = grid.extent;
    result.meaning.frame_of_reference = grid.meaning.frame_of_reference;
    result.geometry = grid.geometry;
    // What a file says of its world, such as NIfTI's two forms, goes with the grid.
    const auto of_grid = [](const auto& entry) { return entry.first.starts_with("grid."); };
    std::erase_if(result.metadata, of_grid);
    const bool borrowed = grid.metadata.contains("grid.");
    for (const auto& entry : grid.metadata) {
        if (of_grid(entry) == borrowed)
            result.metadata[(borrowed ? "" : "grid.") + entry.first] = entry.second;
    }
    result.metadata["grid."];
    return result;
}

void note_motion(Graph& graph, const VolumeInfo& input, const VolumeInfo& result,
                 const std::optional<Affine>& to_input) {
    const std::optional<Affine> to_result =
        to_input ? inverse(product(input.geometry.affine, *to_input)) : std::nullopt;
    Motion& motion = graph.work().motion.emplace();
    if (to_result) motion.forwards = product(result.geometry.affine, *to_result);
    motion.frame_of_reference = result.meaning.frame_of_reference;
}

void note_motion(Graph& graph, const VolumeInfo& input, const Affine& to_input) {
    note_motion(graph, input, {.geometry = input.geometry}, to_input);
}

void warn_of_thickening(Graph& graph, std::string_view step, const Extent& before, const Extent& after) {
    if (before.z > 1 || after.z == 1) return;
    graph.messages().warn(fmt::format(
        "{}: one slice becomes {}; a length with 0 for z, such as 2x2x0vox, keeps it one", step, after.z));
}

Affine world_to_index(const Geometry& geometry) {
    const std::optional<Affine> inverted = inverse(geometry.affine);
    if (!inverted)
        throw ArgumentError(fmt::format("the affine of a volume is singular: {}", to_string(geometry)));
    return *inverted;
}

Affine about(const Vec3<double>& centre, Affine linear) {
    for (int row = 0; row < 3; ++row) {
        linear[row][3] = centre[row];
        for (int column = 0; column < 3; ++column) linear[row][3] -= linear[row][column] * centre[column];
    }
    return linear;
}

Affine rotation_of(double x, double y, double z, double w) {
    return {{{w * w + x * x - y * y - z * z, 2 * (x * y - z * w), 2 * (x * z + y * w), 0},
             {2 * (x * y + z * w), w * w - x * x + y * y - z * z, 2 * (y * z - x * w), 0},
             {2 * (x * z - y * w), 2 * (y * z + x * w), w * w - x * x - y * y + z * z, 0}}};
}

}  // namespace volfilter::grids
