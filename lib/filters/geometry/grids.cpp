#include "filters/geometry/grids.hpp"

#include <fmt/core.h>

namespace volfilter::grids {

void require_placed(const VolumeInfo& volume, std::string_view name) {
    if (volume.geometry.spacing_known) return;
    throw ArgumentError(
        fmt::format("{} has no spacing, so it has no place in the world; give it one with --spacing", name));
}

VolumeInfo result_like(Graph& graph, const VolumeInfo& input, const std::optional<Operand>& like) {
    require_placed(input, "the input");
    VolumeInfo result = input;
    if (!like) return result;
    const Node other = like->volume(graph);
    require_placed(other->info, "the volume of --like");
    result.extent = other->info.extent;
    result.geometry = other->info.geometry;
    return result;
}

Affine world_to_index(const Geometry& geometry) {
    const std::optional<Affine> inverted = inverse(geometry.affine);
    if (!inverted)
        throw ArgumentError(fmt::format("the axes of a volume span no space: {}", to_string(geometry)));
    return *inverted;
}

Affine about(const Vec3<double>& centre, Affine linear) {
    for (int row = 0; row < 3; ++row) {
        linear[row][3] = centre[row];
        for (int column = 0; column < 3; ++column) linear[row][3] -= linear[row][column] * centre[column];
    }
    return linear;
}

double determinant(const Affine& affine) {
    double sum = 0;
    for (int i = 0; i < 3; ++i) {
        const int j = (i + 1) % 3;
        const int k = (i + 2) % 3;
        sum += affine[0][i] * (affine[1][j] * affine[2][k] - affine[1][k] * affine[2][j]);
    }
    return sum;
}

Affine rotation_of(double x, double y, double z, double w) {
    return {{{w * w + x * x - y * y - z * z, 2 * (x * y - z * w), 2 * (x * z + y * w), 0},
             {2 * (x * y + z * w), w * w - x * x + y * y - z * z, 2 * (y * z - x * w), 0},
             {2 * (x * z - y * w), 2 * (y * z + x * w), w * w - x * x - y * y + z * z, 0}}};
}

}  // namespace volfilter::grids
