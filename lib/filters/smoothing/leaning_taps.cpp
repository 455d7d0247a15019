#include "filters/smoothing/leaning_taps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "volfilter/error.hpp"

namespace volfilter::leaning {
namespace {

/// A stage holds its whole reach around each tile, and longer sums could drift past the stated accuracy.
constexpr double max_reach = 256;
constexpr std::size_t max_taps = 1 << 17;

/// Under a narrower Gaussian, the neighbours would weigh too little for a fit.
constexpr double least_sigma_to_fit = 0.25;

using Column = std::vector<long double>;

/// Solves a positive definite system, which needs no pivots.
Column solved(std::vector<Column> rows, Column right) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
        for (std::size_t other = 0; other < rows.size(); ++other) {
            if (other == i) continue;
            const long double factor = rows[other][i] / rows[i][i];
            for (std::size_t j = 0; j < rows.size(); ++j) rows[other][j] -= factor * rows[i][j];
            right[other] -= factor * right[i];
        }
    }
    for (std::size_t i = 0; i < rows.size(); ++i) right[i] /= rows[i][i];
    return right;
}

/// The axes that take part, the narrowest first.
std::vector<int> axes_of(const Matrix3& covariance) {
    std::vector<int> axes{0, 1, 2};
    std::erase_if(axes, [&](int axis) { return covariance[axis][axis] == 0; });
    std::ranges::stable_sort(axes, {}, [&](int axis) { return covariance[axis][axis]; });
    return axes;
}

/// What is left of a covariance where the offset along one axis is fixed.
Matrix3 given(const Matrix3& covariance, int axis) {
    Matrix3 rest = covariance;
    for (int a = 0; a < 3; ++a) {
        for (int b = 0; b < 3; ++b)
            rest[a][b] -= covariance[a][axis] / covariance[axis][axis] * covariance[axis][b];
    }
    return rest;
}

void require_within_limits(bool holds) {
    if (holds) return;
    throw ArgumentError(
        "the grid is sheared, as by a tilted gantry, and so large a sigma needs right angles; put 'resample "
        "--orthogonal' first");
}

/// Samples axis by axis: at each offset so far, the Gaussian along the next axis has its own centre. For a
/// fit, the three offsets around each centre are always taken, which is enough to fix a quadratic.
Taps sampled(Matrix3 covariance, double radius, bool for_fit) {
    struct Point {
        Index offset{};
        Vec3<double> centre{};
        double squared_distance = 0;
        bool is_needed = false;
    };
    std::vector<Point> points{{.is_needed = for_fit}};
    for (const int axis : axes_of(covariance)) {
        const double sigma = std::max(std::sqrt(covariance[axis][axis]), for_fit ? least_sigma_to_fit : 0);
        const double reach = std::ceil(radius * sigma) + 1;
        std::vector<Point> longer;
        for (const Point& point : points) {
            require_within_limits(std::abs(point.centre[axis]) + reach <= max_reach &&
                                  longer.size() <= max_taps);
            for (auto step = static_cast<std::int64_t>(-reach); step <= std::llround(reach); ++step) {
                Point next = point;
                next.offset[axis] = std::llround(point.centre[axis]) + step;
                const double apart = static_cast<double>(next.offset[axis]) - point.centre[axis];
                next.squared_distance += std::pow(apart / sigma, 2);
                next.is_needed = point.is_needed && std::abs(step) <= 1;
                for (int other = 0; other < 3; ++other)
                    next.centre[other] += apart * covariance[other][axis] / covariance[axis][axis];
                if (next.is_needed || next.squared_distance <= radius * radius) longer.push_back(next);
            }
        }
        points = std::move(longer);
        covariance = given(covariance, axis);
    }
    // In the order of memory.
    std::ranges::sort(points, {}, [](const Point& p) {
        return std::array{p.offset.z, p.offset.y, p.offset.x};
    });
    Taps taps;
    for (const Point& point : points) {
        taps.offsets.push_back(point.offset);
        taps.weights.push_back(std::exp(-point.squared_distance / 2));
    }
    return taps;
}

/// The terms of a quadratic, each as the axes whose offsets it multiplies.
std::vector<std::vector<int>> monomials_of(const std::vector<int>& axes) {
    std::vector<std::vector<int>> monomials(1);
    for (std::size_t i = 0; i < axes.size(); ++i) {
        monomials.push_back({axes[i]});
        for (std::size_t j = 0; j <= i; ++j) monomials.push_back({axes[i], axes[j]});
    }
    return monomials;
}

/// At the origin.
double derivative_of(const std::vector<int>& monomial, const std::vector<Vec3<double>>& along) {
    if (monomial.size() != along.size()) return 0;
    if (along.size() == 1) return along[0][monomial[0]];
    return along[0][monomial[0]] * along[1][monomial[1]] + along[0][monomial[1]] * along[1][monomial[0]];
}

}  // namespace

Vec3<double> split_off_axes(Matrix3& covariance) {
    Vec3<double> sigma;
    std::vector<int> axes = axes_of(covariance);
    std::ranges::reverse(axes);
    for (const int axis : axes) {
        Matrix3 on_line = covariance;
        for (const int other : axes) {
            if (other != axis) on_line = given(on_line, other);
        }
        const double spare = on_line[axis][axis] - 1;
        if (!(spare >= 3)) continue;
        sigma[axis] = std::sqrt(spare);
        covariance[axis][axis] -= spare;
    }
    return sigma;
}

Taps gaussian(const Matrix3& covariance, double radius) {
    Taps taps = sampled(covariance, radius, false);
    const double sum = std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0);
    for (double& weight : taps.weights) weight /= sum;
    return taps;
}

Taps derivative(const Matrix3& covariance, double radius, const std::vector<Vec3<double>>& directions) {
    Taps taps = sampled(covariance, radius, true);
    const std::vector<std::vector<int>> monomials = monomials_of(axes_of(covariance));
    const std::size_t count = monomials.size();
    const auto values_at = [&](const Index& offset) {
        Column values(count, 1);
        for (std::size_t i = 0; i < count; ++i) {
            for (const int axis : monomials[i]) values[i] *= static_cast<long double>(offset[axis]);
        }
        return values;
    };

    // The Gaussian is multiplied by the one quadratic with which it gives each monomial's derivative.
    std::vector<Column> moments(count, Column(count));
    for (std::size_t tap = 0; tap < taps.offsets.size(); ++tap) {
        const Column values = values_at(taps.offsets[tap]);
        for (std::size_t i = 0; i < count * count; ++i)
            moments[i / count][i % count] += taps.weights[tap] * values[i / count] * values[i % count];
    }
    Column wanted;
    for (const std::vector<int>& monomial : monomials) wanted.push_back(derivative_of(monomial, directions));
    const Column factors = solved(std::move(moments), std::move(wanted));
    for (std::size_t tap = 0; tap < taps.offsets.size(); ++tap) {
        const Column values = values_at(taps.offsets[tap]);
        taps.weights[tap] *=
            static_cast<double>(std::inner_product(values.begin(), values.end(), factors.begin(), 0.0L));
    }
    return taps;
}

Extent reach_of(const Matrix3& covariance, double radius) {
    Extent reach;
    for (const Index& offset : sampled(covariance, radius, true).offsets) {
        for (int axis = 0; axis < 3; ++axis) reach[axis] = std::max(reach[axis], offset[axis]);
    }
    return reach;
}

}  // namespace volfilter::leaning
