#include "filters/registration/deformable.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/affine.hpp"
#include "core/tiling.hpp"
#include "device/transfer.hpp"
#include "filters/registration/deformable/grid.hpp"
#include "filters/registration/deformable/pairs.hpp"
#include "filters/registration/deformable/settings.hpp"
#include "filters/registration/solver_kernel.hpp"

namespace volfilter::registration {
namespace deformable {
namespace {

/// As in deformable.cl.
struct View {
    Matrix to_moving{Affine{}};
    Int3 extent{};
    std::int32_t has_mask = 0;
};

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

/// Whether the moving scan is read through a sampler, which a GPU does a little faster.
bool samples_texture(const Target& target, const Extent& moving) {
    const DeviceInfo& info = target.device.info();
    const Extent largest{most_refined * moving.x, most_refined * moving.y, most_refined * moving.z};
    if (!Region{{}, info.max_texture}.contains(Region{{}, largest})) return false;
    if (target.path == Path::texture) return true;
    return info.kind == DeviceKind::gpu && target.device.verdict(true).outcome != Verdict::Outcome::failed;
}

KernelSource source_for(const Target& target, bool with_texture) {
    const char* channel = target.device.info().red_textures ? "-DSAMPLES_TEXTURE=x" : "-DSAMPLES_TEXTURE=w";
    return solver_source(
        target, "registration/deformable.cl",
        {kernel_struct<Level>("Level"), kernel_struct<Matrix>("Matrix"), kernel_struct<Strides>("Strides"),
         kernel_struct<Taps>("Taps"), kernel_struct<Forces>("Forces"), kernel_struct<View>("View")},
        with_texture ? channel : "");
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
          samples_texture_(samples_texture(target, moving.extent)),
          fixed_(working<float>(1)),
          fixed_mask_(working<std::uint8_t>(1)),
          warped_(working<float>(1)),
          measured_(working<std::uint8_t>(1)),
          pressure_(working<float>(1)),
          field_(working<float>(3)),
          first_(scratch()),
          second_(scratch()),
          flag_(1, target.device) {}
    Solver(const Solver&) = delete;
    Solver& operator=(const Solver&) = delete;
    /// Working buffers may not be dropped while kernels run.
    ~Solver() { transfer::drain(target_.device); }

    Deformation solve() {
        const auto factors =
            level_factors(fixed_scan_.extent, Geometry::from_affine(fixed_scan_.affine).spacing());
        if (metric_ == Metric::mi && factors.size() > 1) match_contrasts();
        for (std::size_t i = 0; i < factors.size(); ++i) {
            enter(factors[i], i + 1 == factors.size());
            for (int iteration = 0; iteration < settings_.iterations; ++iteration) iterate(iteration);
        }
        unfold();
        if (wants_inverse_) make_inverse();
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
        return {source_for(target_, samples_texture_), name, target_.device};
    }

    /// Launches a kernel on a grid, in slabs. The queue runs a little ahead of the device, but not so far
    /// that a cancellation would wait. `cost` is that of a voxel, in passes.
    template <class... Arguments>
    void launch(const Kernel& kernel, int cost, Level grid, const Arguments&... arguments) {
        const std::int64_t stretch = target_.device.info().kind == DeviceKind::gpu ? 400'000'000 : 20'000'000;
        const std::int64_t layer = cost * grid.voxels() / grid.extent[2] * grid.tile[2];
        const std::int64_t layers = ceil_div(grid.extent[2], grid.tile[2]);
        const std::int64_t at_once = std::max<std::int64_t>(stretch / layer, 1);
        for (std::int64_t first = 0; first < layers; first += at_once) {
            const std::int64_t count = std::min(at_once, layers - first);
            grid.first_layer = static_cast<std::int32_t>(first);
            last_ = kernel(grid.work_items(target_, count), grid, arguments...);
            messages_.check();
            unawaited_ += count * layer;
            if (unawaited_ >= stretch) wait();
        }
    }

    void wait() {
        if (last_) std::exchange(last_, {})->get();
        unawaited_ = 0;
    }

    void pass(const Kernel& kernel, const Taps& taps, const RawBuffer& from, const RawBuffer& to) {
        const auto reading = [&](const auto& moving) {
            launch(kernel, 1, level_, taps, settings_.forces, view_, fixed_, fixed_mask_, moving,
                   moving_->mask ? RawBuffer(*moving_->mask) : fixed_mask_, warped_, measured_, field_, from,
                   to, pressure_, flag_);
        };
        if (texture_) return reading(*texture_);
        reading(moving_->values);
    }

    void release_moving() {
        wait();
        texture_.reset();
        moving_.reset();
    }

    /// Makes both scans as coarse as the level, and carries the field over to it.
    void enter(const Vec3<double>& factor, bool is_last) {
        release_moving();
        if (is_last) {
            fixed_source_ = fixed_scan_;
            moving_source_ = moving_scan_;
        }
        const Scan fixed = shrunk(target_, fixed_source_, factor);
        const Level before = std::exchange(level_, Level(target_, order_.of(fixed.extent)));
        const Affine world_before = std::exchange(to_world_, product(fixed.affine, order_.to_scan()));
        launch(kernel("enter_level"), 4, level_, order_.in_scan(fixed.extent), fixed.values,
               fixed.mask ? RawBuffer(*fixed.mask) : measured_, fixed.mask ? 1 : 0, before,
               Matrix(product(inverted(world_before), to_world_)), field_, fixed_, fixed_mask_, first_);
        pressure_.zero();
        take_moving(is_last);
        settings_ =
            Settings(level_, Geometry::from_affine(to_world_).spacing(), before.voxels() == 0, is_last);
        pass(settle_, settings_.smoothing, first_, second_);
    }

    /// Shrinking mixes tissues, and a mixture that is bright in one contrast may be dark in another, so that
    /// coarse copies have their edges in different places. For those, the scan whose values tell more about
    /// the other's is given the other's contrast first.
    void match_contrasts() {
        constexpr double least_explained = 0.5;
        enter({1, 1, 1}, false);
        const std::vector<std::uint32_t> counts = count_pairs();
        release_moving();
        level_ = {};
        const Translation of_fixed = translation_of(counts, true);
        const Translation of_moving = translation_of(counts, false);
        if (std::max(of_fixed.explained, of_moving.explained) < least_explained) return;
        if (of_fixed.explained > of_moving.explained) {
            fixed_source_ = translated(target_, fixed_scan_, of_fixed.table, pair_bin_width);
        } else {
            moving_source_ = translated(target_, moving_scan_, of_moving.table, pair_bin_width);
        }
    }

    Affine moving_to_level() const {
        return product(inverted(product(linear_, to_world_)), moving_scan_.affine);
    }

    void take_moving(bool is_last) {
        const Vec3<double> size = Geometry::from_affine(moving_to_level()).spacing();
        moving_ =
            shrunk(target_, moving_source_, matching_factor(moving_scan_.extent, size, level_, is_last));
        Affine to_moving = product(inverted(moving_->affine), product(linear_, to_world_));
        Extent extent = moving_->extent;
        // A plane is seen from everywhere beside it.
        for (int axis = 0; axis < 3; ++axis) {
            if (extent[axis] == 1) to_moving.at(axis) = {};
        }
        // Rows of one voxel have no pairs to read. Without that axis, the voxels lie in the same order.
        for (int turn = 0; turn < 2 && extent.x == 1 && !samples_texture_; ++turn) {
            extent = {extent.y, extent.z, 1};
            to_moving = {to_moving[1], to_moving[2], to_moving[0]};
        }
        view_ = {Matrix(to_moving), to_int3(extent), moving_->mask ? 1 : 0};
        if (!samples_texture_) return;
        texture_ = transfer::working_texture(target_.device, PixelType::float32, extent, Texels::exact);
        transfer::copy(transfer::Voxels::packed(moving_->values, PixelType::float32, extent), {},
                       transfer::Voxels::of(*texture_), {}, extent);
    }

    void iterate(int iteration) {
        if (metric_ == Metric::ncc) {
            pass(correlate_, settings_.window, second_, first_);
            pass(pull_, settings_.window, first_, second_);
        } else {
            if (metric_ == Metric::mi && iteration % iterations_per_histogram == 0)
                wishes_.emplace(wishes_of(count_pairs()), target_.device);
            launch(pull_, 1, level_, settings_.forces, fixed_, warped_, measured_,
                   wishes_ ? RawBuffer(*wishes_) : fixed_, wishes_ ? 1 : 0, pressure_, second_);
        }
        pass(step_, settings_.spreading, second_, first_);
        pass(settle_, settings_.smoothing, first_, second_);
    }

    std::vector<std::uint32_t> count_pairs() {
        constexpr std::int64_t enough = 1 << 17;
        const std::int64_t groups = std::min<std::int64_t>(target_.device.info().compute_units,
                                                           std::int64_t{level_.extent[1]} * level_.extent[2]);
        const std::int64_t group =
            target_.uses_cpu_schedule() ? 1 : std::int64_t{level_.tile[0]} * level_.tile[1];
        const Buffer<std::uint32_t> counts(std::size_t{pair_bins} * pair_bins, target_.device);
        kernel("count_pairs")(groups * group, level_, ceil_div(level_.voxels(), enough), fixed_, warped_,
                              measured_, counts);
        return counts.read().get();
    }

    /// Whether no cell is folded, or nearly. If one is, `first_` holds the field with those places relaxed.
    bool is_sound() {
        flag_.zero();
        pass(step_, settings_.spreading, field_, first_);
        return flag_.read().get().front() == 0;
    }

    /// Tight places are relaxed first. If that is not enough the whole field is smoothed and shortened, which
    /// ends at the latest when nothing is left of it.
    void unfold() {
        constexpr int local_rounds = 30;
        settings_.forces.longest_step = 0;
        Taps taps{{{{1}, {1}, {1}}}};
        for (int round = 0; !is_sound(); ++round) {
            if (round == local_rounds) taps = settings_.smoothing;
            if (round == 2 * local_rounds) {
                for (float& tap : taps.along[0]) tap *= 0.98F;
            }
            pass(settle_, taps, first_, second_);
        }
    }

    /// Into `second_`. False if some voxel was not found.
    bool invert() {
        flag_.zero();
        const Level grid(target_, moving_scan_.extent);
        const Affine to_level = moving_to_level();
        launch(kernel("invert_field"), 16, grid, level_, Matrix(to_level), field_, first_);
        launch(kernel("balance_inverse"), 8, grid, level_, Matrix(to_level),
               Matrix(without_shift(inverted(to_level))),
               displacement_by(inverted(linear_), moving_scan_.affine),
               Matrix(flip_lps(without_shift(to_world_))), field_, first_, second_, flag_);
        return flag_.read().get().front() == 0;
    }

    /// Newton's method can lose its way in a field that is all but torn. A smoother one is then the result.
    void make_inverse() {
        constexpr int most_attempts = 10;
        for (int attempt = 1; !invert(); ++attempt) {
            if (attempt == most_attempts)
                throw ArgumentError(
                    "the deformation has no inverse that is right to 0.1 voxel; use the affine model");
            for (int round = 0; round < attempt; ++round) {
                pass(step_, settings_.spreading, field_, first_);
                pass(settle_, settings_.smoothing, first_, second_);
            }
            unfold();
        }
    }

    Deformation leave() {
        release_moving();
        const Extent& extent = fixed_scan_.extent;
        const std::int64_t count = voxel_count(extent);
        Deformation result{first_,
                           {},
                           {uncleared<float>(target_, count), uncleared<std::uint8_t>(target_, count), extent,
                            fixed_scan_.affine}};
        if (wants_inverse_) result.inverse = second_;
        launch(kernel("leave_level"), 2, Level(target_, extent), order_.in_level(level_), level_.pitch,
               displacement_by(linear_, fixed_scan_.affine),
               Matrix(flip_lps(without_shift(product(linear_, to_world_)))), field_, warped_, measured_,
               first_, result.warped.values, *result.warped.mask);
        wait();
        return result;
    }

    const Target& target_;
    const Scan& fixed_scan_;
    const Scan& moving_scan_;
    /// What the next level is made from.
    Scan fixed_source_ = fixed_scan_;
    Scan moving_source_ = moving_scan_;
    Affine linear_;
    Metric metric_;
    bool wants_inverse_;
    Messages& messages_;
    AxisOrder order_;
    bool samples_texture_;

    // All levels use these, which have the size of the last.
    RawBuffer fixed_, fixed_mask_, warped_, measured_, pressure_, field_, first_, second_;
    Buffer<std::uint32_t> flag_;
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
    View view_;
    Settings settings_;
    std::optional<Future<void>> last_;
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

void compile_deformable_ahead(const Target& target, const Extent& moving) {
    compile_ahead(target, deformable::source_for(target, deformable::samples_texture(target, moving)));
}

std::size_t deformable_bytes(const Extent& fixed, const Extent& moving, bool wants_inverse) {
    using deformable::padded_count;
    const Extent held = deformable::AxisOrder(fixed).of(fixed);
    const std::int64_t working = 14 * padded_count(held, 1) + 4 * padded_count(held, 3) +
                                 8 * deformable::scratch_count(fixed, moving, wants_inverse);
    // Resampling holds two copies of a scan and of its mask, in floats. The warped scan comes after those.
    const double copied = std::max(static_cast<double>(voxel_count(moving)),
                                   deformable::most_enlarged * static_cast<double>(voxel_count(fixed)));
    return static_cast<std::size_t>(working) + static_cast<std::size_t>(16 * copied);
}

}  // namespace volfilter::registration
