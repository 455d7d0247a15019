#include "filters/geometry/field.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "volfilter/extend/separable.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter {
namespace {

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

}  // namespace

Node turned_by_field(Graph& graph, const Node& vectors, const std::vector<Node>& components,
                     const Affine& to_field, const std::function<Node(const Node&)>& on_result) {
    using frameworks::Expression;
    // The derivative of p + field(p), row after row.
    std::vector<Expression> jacobian{1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0};
    for (std::size_t row = 0; row < components.size(); ++row) {
        for (int axis = 0; axis < 3; ++axis) {
            if (components[row]->info.extent[axis] == 1) continue;
            const Expression slope = on_result(slope_along(graph, components[row], axis));
            for (std::size_t column = 0; column < 3; ++column)
                jacobian[3 * row + column] = jacobian[3 * row + column] + to_field[axis][column] * slope;
        }
    }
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

Value<FieldBounds> bounds_of_field(Graph& graph, const Node& field) {
    return graph.derive(std::mem_fn(&FieldSurvey::bounds),
                        graph.on_host(std::make_shared<FieldSurvey>(), {field}));
}

}  // namespace volfilter
