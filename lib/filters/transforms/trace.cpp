#include "filters/transforms/trace.hpp"

#include <algorithm>
#include <cmath>

#include "filters/geometry/grids.hpp"
#include "filters/transforms/field_survey.hpp"
#include "filters/transforms/ramp.hpp"
#include "volfilter/extend/separable.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter::transforms {
namespace {

using frameworks::Expression;

/// The change from one voxel to the next along an axis: central, and one-sided at the ends.
Node slope_along(Graph& graph, const Node& values, int axis) {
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

/// `jacobian` is the derivative of the way from the result to the input, row after row.
Node turned_by(Graph& graph, const Node& vectors, const std::vector<Expression>& jacobian) {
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

Bounds operator+(Bounds a, const Bounds& b) {
    for (int axis = 0; axis < 3; ++axis) {
        a.least[axis] += b.least[axis];
        a.most[axis] += b.most[axis];
    }
    return a;
}

Bounds bounds_of(const std::optional<frameworks::Displacement>& rest, const Affine& matrix) {
    return rest ? bounds_after(product(matrix, rest->to_voxels), {rest->least, rest->most}) : Bounds{};
}

double longest_of(const Bounds& bounds) {
    double longest = 0;
    for (int axis = 0; axis < 3; ++axis)
        longest = std::max({longest, -bounds.least[axis], bounds.most[axis]});
    return longest;
}

}  // namespace

Trace::Trace(Graph& graph, const VolumeInfo& grid, const Affine& to_point)
    : graph_(&graph),
      grid_{grid.extent, PixelType::float32, grid.geometry},
      linear_(to_point),
      since_bend_(product(to_point, grids::world_to_index({flip_lps(grid.geometry.affine)}))) {}

void Trace::through(const Affine& matrix) {
    linear_ = product(matrix, linear_);
    since_bend_ = product(matrix, since_bend_);
    if (rest_) rest_->to_voxels = product(matrix, rest_->to_voxels);
}

frameworks::Resampling Trace::points(const Affine& matrix) const {
    frameworks::Resampling points{.to_input = product(matrix, linear_), .displacement = rest_};
    if (rest_) points.displacement->to_voxels = product(matrix, rest_->to_voxels);
    return points;
}

Node Trace::sampled(const Node& volume, const Affine& to_index) const {
    return frameworks::resample(*graph_, volume, points(to_index), grid_);
}

bool Trace::lies_within(const Extent& extent, const Affine& to_index) const {
    Bounds indices;
    for (int axis = 0; axis < 3; ++axis) indices.most[axis] = static_cast<double>(grid_.extent[axis] - 1);
    const Affine way = product(to_index, linear_);
    const Bounds reached = bounds_after(way, indices) + bounds_of(rest_, to_index);
    for (int axis = 0; axis < 3; ++axis) {
        if (way[axis][3] + reached.least[axis] < -0.499 ||
            way[axis][3] + reached.most[axis] > static_cast<double>(extent[axis]) - 0.501)
            return false;
    }
    return true;
}

void Trace::add(const Components& moves, const Bounds& bounds, const Affine& taken) {
    frameworks::Displacement next{moves, bounds.least, bounds.most, grids::identity};
    for (int axis = 0; axis < 3; ++axis) {
        std::optional<Expression> sum;
        const auto add_term = [&](const Expression& term) { sum = sum ? *sum + term : term; };
        if (taken[axis] != std::array<double, 4>{}) add_term(-Expression(ramp(*graph_, grid_, taken[axis])));
        for (int i = 0; rest_ && i < 3; ++i) {
            if (const double share = rest_->to_voxels[axis][i]; share != 0)
                add_term(share * Expression(rest_->components[i]));
        }
        if (sum && moves[axis]) add_term(moves[axis]);
        if (sum) next.components[axis] = frameworks::voxelwise(*graph_, *sum, moves[0], PixelType::float32);
    }
    if (!next.components[2]) {
        next.components[2] = next.components[0];
        next.to_voxels[2][2] = 0;
    }
    linear_ = weighted_sum(linear_, 1, taken);
    rest_ = next;
}

void Trace::through_field(const Node& field, const Affine& to_index, const std::optional<Bounds>& known) {
    Graph& graph = *graph_;
    const VolumeInfo& info = field->info;
    Components moves;
    Bend bend{since_bend_, to_index};
    for (int i = 0; i < info.channels; ++i) {
        const Node component = Cast{PixelType::float32}.lower(graph, graph.channel(field, i));
        moves[i] = sampled(component, to_index);
        for (int axis = 0; keeps_slopes_ && axis < 3; ++axis) {
            if (info.extent[axis] > 1)
                bend.slopes[axis][i] = sampled(slope_along(graph, component, axis), to_index);
        }
    }
    bends_.push_back(bend);
    since_bend_ = grids::identity;

    // Bricks cannot be planned before it is known how far a point may move.
    const FieldSurvey whole = known ? FieldSurvey{*known} : survey(graph, field);
    const double longest = longest_of(whole.bounds);
    const bool has_trend =
        !known && seeks_trends_ && whole.scatter < longest / 2 &&
        longest_of(bounds_after(to_index, whole.bounds)) >
            static_cast<double>(std::max({info.extent.x, info.extent.y, info.extent.z})) / 8;
    if (!has_trend || !lies_within(info.extent, to_index))
        return add(moves, whole.bounds + bounds_of(rest_, grids::identity));

    // Past the outermost centres the field stays as it is, while its trend goes on.
    const Bounds rim = bounds_after(whole.trend, {{-0.5, -0.5, -0.5}, {0.5, 0.5, 0.5}});
    const double rounding = 1e-4 * longest;
    const Affine trend = product(whole.trend, to_index);
    add(moves,
        survey(graph, field, whole.trend).bounds + rim +
            bounds_of(rest_, weighted_sum(grids::identity, 1, trend)) +
            Bounds{{-rounding, -rounding, -rounding}, {rounding, rounding, rounding}},
        product(trend, linear_));
}

void Trace::through_spline(const Link& spline, const Affine& to_index) {
    const VolumeInfo& info = spline.vectors.info();
    const auto count = static_cast<std::size_t>(voxel_count(info.extent));
    Components moves;
    Bend bend{since_bend_, to_index};
    Bounds bounds;  // a spline stays within its coefficients
    for (int i = 0; i < info.channels; ++i) {
        widen_bounds({spline.vectors.data<float>() + i * count, count}, bounds.least[i], bounds.most[i]);
        moves[i] = spline_at(*graph_, spline, i, points(to_index), grid_);
        for (int axis = 0; keeps_slopes_ && axis < info.channels; ++axis)
            bend.slopes[axis][i] = spline_at(*graph_, spline, i, points(to_index), grid_, axis);
    }
    bends_.push_back(bend);
    since_bend_ = grids::identity;
    add(moves, bounds + bounds_of(rest_, grids::identity));
}

Node Trace::turned(Node vectors, const Affine& to_lps) const {
    Affine after = product(to_lps, since_bend_);
    for (auto bend = bends_.rbegin(); bend != bends_.rend(); ++bend) {
        const Affine linear = product(after, bend->before);
        const Affine to_index = product(bend->to_index, bend->before);
        std::vector<Expression> jacobian;
        for (std::size_t i = 0; i < 9; ++i) {
            Expression sum = linear[i / 3][i % 3];
            for (std::size_t j = 0; j < 9; ++j) {
                const Node& slope = bend->slopes[j % 3][j / 3];
                const double share = after[i / 3][j / 3];
                if (slope && std::abs(share) > 1e-9)
                    sum = sum + share * to_index[j % 3][i % 3] * Expression(slope);
            }
            jacobian.push_back(sum);
        }
        vectors = turned_by(*graph_, vectors, jacobian);
        after = grids::identity;
    }
    return vectors;
}

}  // namespace volfilter::transforms
