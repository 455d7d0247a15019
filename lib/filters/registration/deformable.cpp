#include "filters/registration/deformable.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/affine.hpp"
#include "core/tiling.hpp"
#include "device/transfer.hpp"
#include "filters/registration/deformable_grid.hpp"
#include "filters/registration/deformable_pairs.hpp"
#include "filters/registration/solver_kernel.hpp"

namespace volfilter::registration {
namespace deformable {
namespace {

// Lengths are in voxels of the level. One setting serves all scans, since forces do not depend on contrast.
constexpr int last_iterations = 12;
constexpr int coarse_iterations = 40;
constexpr double window_sigma = 2;
constexpr double step_sigma = 1.1;
/// What each iteration smooths the field by. Coarse levels are stiffer, since they must not go astray.
constexpr double last_variance = 0.25;
constexpr double coarse_variance = 0.5;
/// How hard a change of volume is resisted. Much more would make the field swing.
constexpr float stiffness = 0.25F;
constexpr float longest_step = 0.5F;
constexpr float window_rate = 3;
constexpr float pair_rate = 4.5F;
/// The squared gradient under which a pair of values pulls less.
constexpr float gradient_noise = 0.012F;
constexpr int iterations_per_histogram = 5;
/// The moving scan is resampled along an axis whose voxels differ from the level's by more than these ratios.
constexpr double finest_kept = 0.9;
constexpr double coarsest_kept = 1.2;
/// It is made finer only up to this many times the voxels of the fixed scan.
constexpr double most_enlarged = 1.5;

/// As in deformable.cl.
struct Taps {
    std::array<std::array<float, 3>, 3> along{};
};

struct Tuning {
    Matrix to_moving{Affine{}};
    Int3 moving_extent{};
    std::int32_t has_moving_mask = 0;
    std::array<float, 3> mobility{};
    float longest_step = 0;
    float window_rate = 0;
    float stiffness = 0;
};

/// `weight` takes an axis and a distance in voxels.
template <class Weight>
Taps taps_of(int radius, Weight weight) {
    Taps taps;
    for (int axis = 0; axis < 3; ++axis) {
        double sum = 0;
        for (int i = -radius; i <= radius; ++i) sum += weight(axis, std::abs(i));
        for (int i = 0; i <= radius; ++i)
            taps.along.at(axis).at(i) = static_cast<float>(weight(axis, i) / sum);
    }
    return taps;
}

Affine inverted(const Affine& affine) {
    if (const auto result = inverse(affine)) return *result;
    throw ArgumentError("a deformable registration needs grids and a linear transform that span a volume");
}

Affine without_shift(Affine affine) {
    for (auto& row : affine) row[3] = 0;
    return affine;
}

/// From an index of `grid` to the displacement, in LPS, that `transform` gives its point.
Matrix displacement_by(Affine transform, const Affine& grid) {
    for (int axis = 0; axis < 3; ++axis) transform.at(axis).at(axis) -= 1;
    return Matrix(flip_lps(product(transform, grid)));
}

/// The floats of each of the two buffers that the passes take turns at, and that end as the results.
std::int64_t scratch_count(const Extent& fixed, const Extent& moving, bool holds_inverse) {
    return std::max(padded_count(AxisOrder(fixed).of(fixed), 3), holds_inverse ? 3 * voxel_count(moving) : 0);
}

class Solver {
public:
    Solver(const Target& target, const Scan& fixed, const Scan& moving, const Affine& linear, Metric metric,
           bool wants_inverse, Messages& messages)
        : target_(target),
          fixed_scan_(fixed),
          moving_scan_(moving),
          linear_(linear),
          metric_(metric),
          wants_inverse_(wants_inverse),
          messages_(messages),
          order_(fixed.extent),
          fixed_(working<float>(1)),
          fixed_mask_(working<std::uint8_t>(1)),
          warped_(working<float>(1)),
          measured_(working<std::uint8_t>(1)),
          pressure_(working<float>(1)),
          field_(working<float>(3)),
          first_(scratch()),
          second_(scratch()),
          is_tight_(1, target.device) {}
    Solver(const Solver&) = delete;
    Solver& operator=(const Solver&) = delete;
    /// Working buffers may not be dropped while kernels run.
    ~Solver() { transfer::drain(target_.device); }

    Deformation solve() {
        const auto factors =
            level_factors(fixed_scan_.extent, Geometry::from_affine(fixed_scan_.affine).spacing());
        for (std::size_t i = 0; i < factors.size(); ++i) {
            const bool is_last = i + 1 == factors.size();
            enter(factors[i], is_last);
            // A scan too small for a pyramid has only this level to converge on.
            const int iterations = is_last && i > 0 ? last_iterations : coarse_iterations;
            for (int iteration = 0; iteration < iterations; ++iteration) iterate(iteration);
        }
        unfold();
        return leave();
    }

private:
    template <class T>
    RawBuffer working(int components) const {
        return transfer::working_buffer(target_.device,
                                        sizeof(T) * padded_count(order_.of(fixed_scan_.extent), components));
    }

    RawBuffer scratch() const {
        return transfer::working_buffer(
            target_.device,
            sizeof(float) * scratch_count(fixed_scan_.extent, moving_scan_.extent, wants_inverse_));
    }

    Kernel kernel(const std::string& name) const {
        const char* channel =
            target_.device.info().red_textures ? "-DSAMPLES_TEXTURE=x" : "-DSAMPLES_TEXTURE=w";
        return solver_kernel(
            target_, "registration/deformable.cl", name,
            {kernel_struct<Level>("Level"), kernel_struct<Matrix>("Matrix"),
             kernel_struct<Strides>("Strides"), kernel_struct<Taps>("Taps"), kernel_struct<Tuning>("Tuning")},
            samples_texture() ? channel : "");
    }

    bool samples_texture() const {
        const DeviceInfo& info = target_.device.info();
        const bool is_wanted = target_.path == Path::texture || info.kind == DeviceKind::gpu;
        // It may be made four times as fine.
        const Extent& own = moving_scan_.extent;
        return is_wanted &&
               Region{{}, info.max_texture}.contains(Region{{}, {4 * own.x, 4 * own.y, 4 * own.z}});
    }

    /// Lets the queue run a little ahead of the device, but not so far that a cancellation would wait.
    void pace(const Future<void>& launched) {
        const std::int64_t stretch = target_.device.info().kind == DeviceKind::gpu ? 200'000'000 : 20'000'000;
        unawaited_ += level_.voxels();
        messages_.check();
        if (unawaited_ < stretch) return;
        unawaited_ = 0;
        launched.get();
    }

    void pass(const Kernel& kernel, const Taps& taps, const RawBuffer& from, const RawBuffer& to) {
        const auto launch = [&](const auto& moving) {
            pace(kernel(level_.grid(target_), level_, taps, tuning_, fixed_, fixed_mask_, moving,
                        moving_->mask ? RawBuffer(*moving_->mask) : fixed_mask_, warped_, measured_, field_,
                        from, to, pressure_, is_tight_));
        };
        if (texture_) return launch(*texture_);
        launch(moving_->values);
    }

    void release_moving() {
        target_.device.finish();
        texture_.reset();
        moving_.reset();
    }

    /// Makes both scans as coarse as the level, and carries the field over to it.
    void enter(const Vec3<double>& factor, bool is_last) {
        release_moving();
        const Scan fixed = shrunk(target_, fixed_scan_, factor);
        const Level before = std::exchange(level_, Level(target_, order_.of(fixed.extent)));
        const Affine world_before = std::exchange(to_world_, product(fixed.affine, order_.to_scan()));
        pace(kernel("enter_level")(level_.grid(target_), level_, order_.in_scan(fixed.extent), fixed.values,
                                   fixed.mask ? RawBuffer(*fixed.mask) : measured_, fixed.mask ? 1 : 0,
                                   before, Matrix(product(inverted(world_before), to_world_)), field_, fixed_,
                                   fixed_mask_, first_));
        pressure_.zero();
        take_moving(is_last);
        choose_filters(is_last);
        pass(settle_, smoothing_, first_, second_);
    }

    Affine moving_to_level() const {
        return product(inverted(product(linear_, to_world_)), moving_scan_.affine);
    }

    /// Scans that differ in sharpness seem to have their edges in different places. So the moving scan gets
    /// about the voxels of the level, and on the last one even if that means more of them.
    Vec3<double> matching_factor(bool is_last) const {
        const Vec3<double> size = Geometry::from_affine(moving_to_level()).spacing();
        Vec3<double> coarser{1, 1, 1};
        Vec3<double> matching{1, 1, 1};
        for (int axis = 0; axis < 3; ++axis) {
            const auto side = static_cast<double>(moving_scan_.extent[axis]);
            if (size[axis] < finest_kept) coarser[axis] = std::clamp(side / 4, 1.0, 1 / size[axis]);
            matching[axis] =
                size[axis] > coarsest_kept && side > 1 ? std::max(1 / size[axis], 0.25) : coarser[axis];
        }
        // The axes are resampled one by one, so all that grow count, and none that shrinks.
        double voxels = static_cast<double>(voxel_count(moving_scan_.extent));
        for (int axis = 0; axis < 3; ++axis) voxels /= std::min(matching[axis], 1.0);
        return is_last && voxels <= most_enlarged * static_cast<double>(level_.voxels()) ? matching : coarser;
    }

    void take_moving(bool is_last) {
        moving_ = shrunk(target_, moving_scan_, matching_factor(is_last));
        Affine to_moving = product(inverted(moving_->affine), product(linear_, to_world_));
        Extent extent = moving_->extent;
        // A plane is seen from everywhere beside it.
        for (int axis = 0; axis < 3; ++axis) {
            if (extent[axis] == 1) to_moving.at(axis) = {};
        }
        // Rows of one voxel have no pairs to read. Without that axis, the voxels lie in the same order.
        for (int turn = 0; turn < 2 && extent.x == 1 && !samples_texture(); ++turn) {
            extent = {extent.y, extent.z, 1};
            std::ranges::rotate(to_moving, to_moving.begin() + 1);
        }
        tuning_.to_moving = Matrix(to_moving);
        tuning_.moving_extent = to_int3(extent);
        tuning_.has_moving_mask = moving_->mask ? 1 : 0;
        if (!samples_texture()) return;
        texture_ = transfer::working_texture(target_.device, PixelType::float32, extent, Texels::exact);
        transfer::copy(transfer::Voxels::packed(moving_->values, PixelType::float32, extent), {},
                       transfer::Voxels::of(*texture_), {}, extent);
    }

    /// Lengths are in units of the level's finest spacing, so that they are the same in every direction.
    void choose_filters(bool is_last) {
        Vec3<double> spacing = Geometry::from_affine(to_world_).spacing();
        double finest = std::numeric_limits<double>::infinity();
        for (int axis = 0; axis < 3; ++axis) {
            if (level_.extent.at(axis) > 1) finest = std::min(finest, spacing[axis]);
        }
        for (int axis = 0; axis < 3; ++axis) {
            spacing[axis] = level_.extent.at(axis) > 1 ? spacing[axis] / finest : 1;
            tuning_.mobility.at(axis) = static_cast<float>(1 / (spacing[axis] * spacing[axis]));
        }
        tuning_.longest_step = longest_step;
        tuning_.window_rate = window_rate;
        tuning_.stiffness = stiffness;
        const auto gaussian = [&](double sigma) {
            return [&, sigma](int axis, int i) {
                return std::exp(-0.5 * std::pow(i * spacing[axis] / sigma, 2));
            };
        };
        window_ = taps_of(2, gaussian(window_sigma));
        spreading_ = taps_of(2, gaussian(step_sigma));
        smoothing_ = taps_of(1, [&](int axis, int i) {
            const double variance = (is_last ? last_variance : coarse_variance) * tuning_.mobility.at(axis);
            return i == 0 ? 1 - variance : variance / 2;
        });
    }

    void iterate(int iteration) {
        if (metric_ == Metric::ncc) {
            pass(correlate_, window_, second_, first_);
            pass(pull_, window_, first_, second_);
        } else {
            if (metric_ == Metric::mi && iteration % iterations_per_histogram == 0) count_pairs();
            pace(pull_(level_.grid(target_), level_, fixed_, warped_, measured_,
                       wishes_ ? RawBuffer(*wishes_) : fixed_, wishes_ ? 1 : 0, gradient_noise, pair_rate,
                       pressure_, second_));
        }
        pass(step_, spreading_, second_, first_);
        pass(settle_, smoothing_, first_, second_);
    }

    void count_pairs() {
        constexpr std::int64_t enough = 1 << 17;
        const std::int64_t groups = std::min<std::int64_t>(target_.device.info().compute_units,
                                                           std::int64_t{level_.extent[1]} * level_.extent[2]);
        const std::int64_t group =
            target_.uses_cpu_schedule() ? 1 : std::int64_t{level_.tile[0]} * level_.tile[1];
        const Buffer<std::uint32_t> counts(std::size_t{pair_bins} * pair_bins, target_.device);
        kernel("count_pairs")(groups * group, level_, ceil_div(level_.voxels(), enough), fixed_, warped_,
                              measured_, counts);
        wishes_.emplace(wishes_of(counts.read().get()), target_.device);
    }

    /// Whether no cell is folded, or nearly. If one is, `first_` holds the field with those places relaxed.
    bool is_sound() {
        is_tight_.zero();
        pass(step_, spreading_, field_, first_);
        return is_tight_.read().get().front() == 0;
    }

    /// Tight places are relaxed first. If that is not enough the whole field is smoothed and shortened, which
    /// ends at the latest when nothing is left of it.
    void unfold() {
        constexpr int local_rounds = 30;
        tuning_.longest_step = 0;
        const Taps unchanged = taps_of(0, [](int, int) { return 1.0; });
        Taps shortening = smoothing_;
        for (float& tap : shortening.along[0]) tap *= 0.99F;
        for (int round = 0; !is_sound(); ++round) {
            pass(settle_,
                 round < local_rounds       ? unchanged
                 : round < 2 * local_rounds ? smoothing_
                                            : shortening,
                 first_, second_);
        }
    }

    RawBuffer invert() {
        const Level grid(target_, moving_scan_.extent);
        const Affine to_level = moving_to_level();
        kernel("invert_field")(grid.grid(target_), grid, level_, Matrix(to_level), field_, first_).get();
        messages_.check();
        kernel("balance_inverse")(grid.grid(target_), grid, level_, Matrix(to_level),
                                  Matrix(without_shift(inverted(to_level))),
                                  displacement_by(inverted(linear_), moving_scan_.affine),
                                  Matrix(flip_lps(without_shift(to_world_))), field_, first_, second_);
        return second_;
    }

    Deformation leave() {
        release_moving();
        const Extent& extent = fixed_scan_.extent;
        const std::int64_t count = voxel_count(extent);
        Deformation result{first_,
                           {},
                           {uncleared<float>(target_, count), uncleared<std::uint8_t>(target_, count), extent,
                            fixed_scan_.affine}};
        const Level fixed_grid(target_, extent);
        if (wants_inverse_) result.inverse = invert();
        const Future<void> last =
            kernel("leave_level")(fixed_grid.grid(target_), fixed_grid, order_.in_level(level_), level_.pitch,
                                  displacement_by(linear_, fixed_scan_.affine),
                                  Matrix(flip_lps(without_shift(product(linear_, to_world_)))), field_,
                                  warped_, measured_, first_, result.warped.values, *result.warped.mask);
        last.get();
        return result;
    }

    const Target& target_;
    const Scan& fixed_scan_;
    const Scan& moving_scan_;
    Affine linear_;
    Metric metric_;
    bool wants_inverse_;
    Messages& messages_;
    AxisOrder order_;

    // All levels use these, which have the size of the last.
    RawBuffer fixed_, fixed_mask_, warped_, measured_, pressure_, field_, first_, second_;
    Buffer<std::uint32_t> is_tight_;
    Kernel correlate_ = kernel("correlate_windows");
    Kernel pull_ = kernel(metric_ == Metric::ncc ? "pull_by_windows" : "pull_by_pairs");
    Kernel step_ = kernel("step_field");
    Kernel settle_ = kernel("settle_field");

    Level level_;
    /// From the level's index to the fixed scan's RAS.
    Affine to_world_ = Geometry{}.affine;
    std::optional<Scan> moving_;
    std::optional<Texture> texture_;
    std::optional<Buffer<float>> wishes_;
    Tuning tuning_;
    Taps window_, spreading_, smoothing_;
    std::int64_t unawaited_ = 0;
};

}  // namespace
}  // namespace deformable

Deformation deform(const Target& target, const Scan& fixed, const Scan& moving, const Affine& linear,
                   Metric metric, bool wants_inverse, Messages& messages) {
    if (std::min(voxel_count(fixed.extent), voxel_count(moving.extent)) < 2)
        throw ArgumentError("a deformable registration needs more than one voxel in each volume");
    // The kernels count in 32 bits.
    if (std::max(deformable::scratch_count(fixed.extent, moving.extent, wants_inverse),
                 voxel_count(moving.extent)) > std::numeric_limits<std::int32_t>::max()) {
        throw ArgumentError(
            "a deformable registration takes up to 700 million voxels; give a coarser --resolution");
    }
    return deformable::Solver(target, fixed, moving, linear, metric, wants_inverse, messages).solve();
}

std::size_t deformable_bytes(const Extent& fixed, const Extent& moving, bool wants_inverse) {
    using deformable::padded_count;
    const Extent held = deformable::AxisOrder(fixed).of(fixed);
    const std::int64_t working = 14 * padded_count(held, 1) + 4 * padded_count(held, 3) +
                                 8 * deformable::scratch_count(fixed, moving, wants_inverse);
    // Resampling holds two copies of a scan at once, as does a texture. The warped scan comes after those.
    const double copied = std::max(static_cast<double>(voxel_count(moving)),
                                   deformable::most_enlarged * static_cast<double>(voxel_count(fixed)));
    return static_cast<std::size_t>(working) + static_cast<std::size_t>(10 * copied);
}

}  // namespace volfilter::registration
