#include "filters/bias/fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "core/tiling.hpp"
#include "filters/registration/solver_kernel.hpp"
#include "volfilter/buffer.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::bias {
namespace {

// kernels/bias/fit.cl and histogram.cl explain all of these.
enum class Phase { count, sharpen, project, refit, correct };

constexpr std::int64_t bundle = 16;
constexpr std::int64_t padded_bins = 208;
constexpr std::int64_t period = 512;
constexpr std::int64_t padded_half = 272;
constexpr std::size_t sharpening_floats = 2 * padded_bins + 5 * period + padded_half + 2 * bundle;

struct Shape {
    Int3 extent;
    Int3 controls;
    std::int32_t columns;
    std::int32_t row_pitch;
    std::int32_t pieces;
    std::int32_t piece_length;
    float inside;
    float blur_width;
    float convergence;
};

struct State {
    std::int32_t low;
    std::int32_t high;
    std::int32_t has_converged;
};

struct Knot {
    std::array<float, 4> basis;
    std::array<float, 4> share;
    std::int32_t first;
};

/// The volume's axis for each of the kernel's. Columns follow the longer of y and z, so an image has many.
Vec3<int> axes_for(const Extent& extent) {
    return extent.y > extent.z ? Vec3<int>{0, 2, 1} : Vec3<int>{0, 1, 2};
}

Extent along(const Vec3<int>& axes, const Extent& values) {
    return {values[axes.x], values[axes.y], values[axes.z]};
}

/// With room for the vector that passes the end of the last row.
std::int64_t columns_of(const Extent& extent) {
    return round_up(extent.x * extent.y, bundle) + bundle;
}

std::vector<float> cosine_table() {
    std::vector<float> turn(period);
    for (int i = 0; i < period; ++i)
        turn[i] = static_cast<float>(std::cos(2 * std::numbers::pi * i / period));
    std::vector<float> table((period / 2 + 1) * padded_half);
    for (int row = 0; row <= period / 2; ++row) {
        const float mirrored = row % (period / 2) == 0 ? 1 : 2;
        for (int i = 0; i < padded_half; ++i)
            table[row * padded_half + i] = mirrored * turn[row * i % period];
    }
    return table;
}

double sum_of_usable(std::span<const float> samples) {
    double sum = 0;
    for (const float sample : samples) sum += std::isnan(sample) ? 0 : sample;
    return sum;
}

std::vector<float> in_bundles(std::span<const float> samples, const Extent& own, const Vec3<int>& axes) {
    const Extent extent = along(axes, own);
    const Extent stride = along(axes, {1, own.x, own.x * own.y});
    std::vector<float> bundles(columns_of(extent) * extent.z, std::numeric_limits<float>::quiet_NaN());
    for (std::int64_t column = 0; column < extent.x * extent.y; ++column) {
        const float* from = &samples[column % extent.x + column / extent.x * stride.y];
        float* to = &bundles[column / bundle * bundle * extent.z + column % bundle];
        for (std::int64_t depth = 0; depth < extent.z; ++depth) to[depth * bundle] = from[depth * stride.z];
    }
    return bundles;
}

/// One channel's samples on the device, from which level after level takes its spline.
class Fit {
public:
    Fit(const Target& target, const FitSettings& settings, const SampleGrid& grid,
        std::span<const float> logarithms, std::int64_t usable)
        : device_(target.device),
          grid_(grid),
          axes_(axes_for(grid.extent)),
          group_size_(target.uses_cpu_schedule() ? 1
                                                 : frameworks::group_width * frameworks::group_rows(target)),
          kernel_(registration::solver_kernel(target, "bias/fit.cl", "fit",
                                              {kernel_struct<Shape>("Shape"),
                                               kernel_struct<State>("State"),
                                               kernel_struct<Knot>("Knot"),
                                               {"Sharpening", sharpening_floats * sizeof(float)}})),
          samples_(in_bundles(logarithms, grid.extent, axes_), device_),
          shape_(shape_for(settings, usable)),
          cosines_(cosine_table(), device_),
          counts_(shape_.pieces * padded_bins, device_),
          sharpening_(RawBuffer::allocate(device_, sharpening_floats * sizeof(float))),
          changes_(2 * static_cast<std::size_t>(shape_.columns), device_),
          state_(1, device_) {}

    /// Adds what up to `iterations` rounds find to `controls`.
    void run_level(const SplineGrid& spline, int iterations, std::vector<float>& controls,
                   Messages& messages) {
        const Level level = level_for(spline);
        // Asking costs a GPU as much as a round does, and Ctrl-C must not wait for long.
        const auto between_questions = std::clamp<std::size_t>((16U << 20) / samples_.size(), 1, 10);
        std::vector<Future<void>> commands{state_.zero()};
        for (int round = 0; round <= iterations; ++round) {
            for (const Phase phase :
                 {Phase::count, Phase::sharpen, Phase::project, Phase::refit, Phase::correct}) {
                if (round > 0 || phase >= Phase::project) commands.push_back(launch(phase, round, level));
            }
            if (round < iterations && (round + 1) % between_questions != 0) continue;
            const bool has_converged = state_.read().get().front().has_converged != 0;
            for (Future<void>& command : std::exchange(commands, {})) command.get();
            messages.check();
            if (has_converged) break;
        }
        add_found(level.controls.read().get(), spline.controls(), controls);
    }

    double sum_of_corrected() const { return sum_of_usable(samples_.read().get()); }

private:
    struct Level {
        Shape shape;
        Buffer<Knot> knots;
        Buffer<std::int32_t> reaches;
        Buffer<float> planes;
        Buffer<float> rows;
        Buffer<float> controls;
    };

    Shape shape_for(const FitSettings& settings, std::int64_t usable) const {
        const Extent extent = along(axes_, grid_.extent);
        const auto count = static_cast<std::int64_t>(samples_.size());
        // The parts of a piece's samples must fit in 32 bits.
        const std::int64_t piece = std::clamp<std::int64_t>(round_up(count / 32, bundle), 8192, 1 << 20);
        return {.extent = to_int3(extent),
                .controls = {},
                .columns = static_cast<std::int32_t>(columns_of(extent)),
                .row_pitch = static_cast<std::int32_t>(round_up(extent.x, bundle)),
                .pieces = static_cast<std::int32_t>(ceil_div(count, piece)),
                .piece_length = static_cast<std::int32_t>(piece),
                .inside = static_cast<float>(usable),
                .blur_width = static_cast<float>(settings.fwhm),
                .convergence = static_cast<float>(settings.convergence)};
    }

    std::vector<Knot> knots_along(int axis, const SplineAxis& spline) const {
        std::vector<Knot> knots(grid_.extent[axis]);
        for (std::int64_t i = 0; i < grid_.extent[axis]; ++i) {
            const std::array<double, 4> basis = spline.basis_at(grid_.position(axis, i));
            const double squares = std::inner_product(basis.begin(), basis.end(), basis.begin(), 0.0);
            knots[i].first = static_cast<std::int32_t>(spline.first_at(grid_.position(axis, i)));
            for (int k = 0; k < 4; ++k) {
                const double weight = basis[k] < 1e-4 ? 0 : basis[k];  // whose products would be denormal
                knots[i].basis[k] = static_cast<float>(basis[k]);
                knots[i].share[k] = static_cast<float>(weight * weight * weight / squares);
            }
        }
        return knots;
    }

    Level level_for(const SplineGrid& spline) const {
        const Extent controls = along(axes_, spline.controls());
        std::vector<Knot> knots;
        std::vector<std::int32_t> reaches;
        for (int axis = 0; axis < 3; ++axis) {
            const std::vector<Knot> own = knots_along(axes_[axis], spline.axes[axes_[axis]]);
            knots.insert(knots.end(), own.begin(), own.end());
            for (std::int32_t control = 0; axis < 2 && control < controls[axis]; ++control) {
                for (const std::int32_t first : {control - 3, control + 1}) {
                    const auto place = std::ranges::lower_bound(own, first, {}, &Knot::first);
                    reaches.push_back(static_cast<std::int32_t>(place - own.begin()));
                }
            }
        }
        Shape shape = shape_;
        shape.controls = to_int3(controls);
        return {shape,
                Buffer<Knot>(knots, device_),
                Buffer<std::int32_t>(reaches, device_),
                Buffer<float>(controls.z * shape.columns, device_),
                Buffer<float>(controls.z * controls.y * shape.row_pitch, device_),
                Buffer<float>(3 * voxel_count(controls), device_)};
    }

    std::int64_t groups_for(Phase phase, const Shape& shape) const {
        if (phase == Phase::count) return shape.pieces;
        if (phase == Phase::sharpen) return 1;
        if (phase == Phase::refit) return shape.controls[2];
        return ceil_div(shape.columns, group_size_ == 1 ? bundle : group_size_);
    }

    Future<void> launch(Phase phase, int round, const Level& level) const {
        return kernel_(Grid(groups_for(phase, level.shape) * group_size_), static_cast<int>(phase), round,
                       level.shape, samples_, level.knots, level.reaches, cosines_, counts_, sharpening_,
                       level.planes, level.rows, level.controls, changes_, state_);
    }

    void add_found(const std::vector<float>& found, const Extent& own, std::vector<float>& controls) const {
        const Extent extent = along(axes_, own);
        const Extent stride = along(axes_, {1, own.x, own.x * own.y});
        for (std::int64_t row = 0; row < extent.y * extent.z; ++row) {
            float* to = &controls[row % extent.y * stride.y + row / extent.y * stride.z];
            std::transform(to, to + extent.x, &found[row * extent.x], to, std::plus());
        }
    }

    Device device_;
    SampleGrid grid_;
    Vec3<int> axes_;
    std::int64_t group_size_;
    Kernel kernel_;
    Buffer<float> samples_;
    Shape shape_;
    Buffer<float> cosines_;
    Buffer<float> counts_;
    RawBuffer sharpening_;
    Buffer<float> changes_;
    Buffer<State> state_;
};

}  // namespace

std::size_t fit_memory(const FitSettings& settings, const Extent& extent, std::int64_t samples) {
    const Extent controls = settings.finest().controls();
    const std::int64_t depth = std::min(std::max(extent.y, extent.z), samples);
    // A plane lies across the longer of y and z, so it has at most sqrt(x * samples) columns.
    const auto widest = std::llround(std::sqrt(static_cast<double>(extent.x) * static_cast<double>(samples)));
    const std::int64_t columns = std::min<std::int64_t>(widest, samples) + 2 * bundle;
    const std::int64_t floats = 2 * (samples + 2 * bundle * depth) + 2 * period * padded_half / 2 +
                                (std::max(controls.y, controls.z) + 2) * columns +
                                controls.y * controls.z * (std::min(extent.x, samples) + bundle) +
                                8 * voxel_count(controls);
    return floats * sizeof(float) + 3 * sizeof(Knot) * std::min(extent.x + extent.y + extent.z, samples + 2);
}

std::vector<float> fit_field(const Target& target, const FitSettings& settings, const SampleGrid& grid,
                             std::span<const float> logarithms, std::int64_t usable, Messages& messages) {
    Fit fit(target, settings, grid, logarithms, usable);
    std::vector<float> controls(voxel_count(settings.spline.controls()));
    for (int level = 0; level < settings.levels; ++level) {
        if (level > 0) controls = refined_controls(std::move(controls), settings.spline.refined(level - 1));
        fit.run_level(settings.spline.refined(level), settings.iterations, controls, messages);
    }
    const double mean = (sum_of_usable(logarithms) - fit.sum_of_corrected()) / static_cast<double>(usable);
    for (float& control : controls) control = static_cast<float>((control - mean) * std::numbers::log2e);
    return controls;
}

}  // namespace volfilter::bias
