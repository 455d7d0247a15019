#include "filters/geometry/field.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "filters/geometry/grids.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/extend/separable.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

/// Of each channel of a displacement field, and of 0.
struct FieldBounds {
    Vec3<double> least;
    Vec3<double> most;
};

/// Compares floats by their bits, which compilers vectorise and which puts NaN beyond infinity.
void widen_bounds(const ConstVoxelSpan& piece, double& least, double& most) {
    std::int32_t highest = 0;         // of the positive values
    std::uint32_t lowest = 1U << 31;  // of the negative ones
    visit_type(piece.type, [&]<class T>(T) {
        std::int32_t high = highest;
        std::uint32_t low = lowest;
        for (std::int64_t z = 0; z < piece.extent.z; ++z) {
            for (std::int64_t y = 0; y < piece.extent.y; ++y) {
                const auto* row = reinterpret_cast<const T*>(piece.row(y, z));
                for (std::int64_t x = 0; x < piece.extent.x; ++x) {
                    high = std::max(high, std::bit_cast<std::int32_t>(static_cast<float>(row[x])));
                    low = std::max(low, std::bit_cast<std::uint32_t>(static_cast<float>(row[x])));
                }
            }
        }
        highest = high;
        lowest = low;
    });
    const double low = std::bit_cast<float>(lowest);
    const double high = std::bit_cast<float>(highest);
    if (!std::isfinite(low) || !std::isfinite(high))
        throw VolumeError("warp: the displacement field holds values that are not finite");
    least = std::min(least, low);
    most = std::max(most, high);
}

/// It works on the host, so that a field in a file needs no device.
class FieldSurvey final : public HostStage {
public:
    bool reports() const override { return false; }
    void take(std::size_t /*input*/, std::int64_t frame, const Region& /*region*/,
              const ConstVoxelSpan& voxels) override {
        const auto axis = static_cast<int>(frame);
        widen_bounds(voxels, bounds.least[axis], bounds.most[axis]);
    }

    FieldBounds bounds;
};

/// The change from one voxel to the next along an axis: central, and one-sided at the ends.
Node slope_along(Graph& graph, const Node& values, int axis) {
    using frameworks::Expression;
    const auto along = [&](const Node& node, std::vector<double> weights, Border border) {
        frameworks::SeparableTaps taps{{{1}, {1}, {1}}};
        taps[axis] = std::move(weights);
        return frameworks::separable(graph, node, taps, border, 0, node->info);
    };
    const Node ones =
        frameworks::voxelwise(graph, Expression::where(values, 1.0, 1.0), values, PixelType::float32);
    const Expression neighbours = along(ones, {1, 0, 1}, Border::constant);
    return frameworks::voxelwise(graph, along(values, {-1, 0, 1}, Border::nearest) / neighbours, values,
                                 PixelType::float32);
}

/// A volume on the field's grid, sampled on the result's.
Node on_result(Graph& graph, const Node& part, const Warping& warping, const VolumeInfo& result) {
    return frameworks::resample(graph, part, {warping.to_field},
                                {result.extent, PixelType::float32, result.geometry});
}

/// The derivative in LPS of the way from the result to the input, row after row.
std::vector<frameworks::Expression> jacobian_of(Graph& graph, const std::vector<Node>& components,
                                                const Warping& warping, const VolumeInfo& input,
                                                const VolumeInfo& result) {
    const Affine from_input = flip_lps(input.geometry.affine);
    const Affine to_result = grids::world_to_index(Geometry::from_affine(flip_lps(result.geometry.affine)));
    const Affine linear = product(from_input, product(warping.to_input, to_result));
    const Affine to_lps = product(from_input, warping.to_voxels);
    const Affine to_field = product(warping.to_field, to_result);
    std::vector<frameworks::Expression> jacobian;
    for (std::size_t i = 0; i < 9; ++i) jacobian.emplace_back(linear[i / 3][i % 3]);
    for (std::size_t channel = 0; channel < components.size(); ++channel) {
        for (int axis = 0; axis < 3; ++axis) {
            if (components[channel]->info.extent[axis] == 1) continue;
            const frameworks::Expression slope =
                on_result(graph, slope_along(graph, components[channel], axis), warping, result);
            for (std::size_t i = 0; i < 9; ++i) {
                const double share = to_lps[i / 3][channel];
                if (std::abs(share) > 1e-9) jacobian[i] = jacobian[i] + share * to_field[axis][i % 3] * slope;
            }
        }
    }
    return jacobian;
}

Node turned_by(Graph& graph, const Node& vectors, const std::vector<frameworks::Expression>& jacobian) {
    using frameworks::Expression;
    const auto cofactor = [&](std::int64_t row, std::int64_t column) {
        const auto at = [&](int down, int right) {
            return jacobian[3 * ((row + down) % 3) + (column + right) % 3];
        };
        return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
    };
    // That leads back to the input, so vectors go forwards by its inverse.
    const std::int64_t channels = vectors->info.channels;
    Expression result = 0.0;
    for (std::int64_t to = 0; to < channels; ++to) {
        Expression sum = 0.0;
        for (std::int64_t from = 0; from < channels; ++from)
            sum = sum + cofactor(from, to) * graph.channel(vectors, from);
        Numbers is_this(channels);
        is_this[to] = 1;
        result = Expression::where(Value<Numbers>(is_this), sum, result);
    }
    const Expression volume =
        jacobian[0] * cofactor(0, 0) + jacobian[1] * cofactor(0, 1) + jacobian[2] * cofactor(0, 2);
    return frameworks::voxelwise(graph, result / volume, vectors, PixelType::float32, Content::vectors);
}

}  // namespace

Node warped(Graph& graph, const Node& input, const grids::Wishes& wishes, const Warping& warping,
            const VolumeInfo& result) {
    const VolumeInfo& info = input->info;
    const Node& field = warping.field;
    frameworks::require_fill(wishes.border, grids::fill_for(wishes.fill, wishes.border, info), info.type,
                             true);
    // Bricks cannot be planned before it is known how far a point may move.
    const FieldBounds bounds = graph.evaluate(graph.derive(
        std::mem_fn(&FieldSurvey::bounds), graph.on_host(std::make_shared<FieldSurvey>(), {field})));
    frameworks::Displacement displacement{{}, bounds.least, bounds.most, warping.to_voxels};
    std::vector<Node> components;
    for (std::int64_t i = 0; i < field->info.channels; ++i) {
        components.push_back(Cast{PixelType::float32}.lower(graph, graph.channel(field, i)));
        displacement.components[i] = on_result(graph, components.back(), warping, result);
    }
    if (!displacement.components[2]) {
        displacement.components[2] = displacement.components[0];
        for (auto& row : displacement.to_voxels) row[2] = 0;
    }

    grids::note_motion(graph, info, result, std::nullopt);
    if (!info.meaning.gradients.empty())
        graph.messages().warn("a warp turns each voxel in its own way, so the result has no gradient table");
    Node moved = grids::sample(graph, input, wishes,
                               {.to_input = warping.to_input, .displacement = displacement}, result);
    if (info.content != Content::vectors) return moved;
    return turned_by(graph, moved, jacobian_of(graph, components, warping, info, result));
}

}  // namespace volfilter
