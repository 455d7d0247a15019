#include "filters/motion/pyramid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "core/tiling.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/registration/solver_kernel.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::motion {
namespace {

constexpr std::int64_t widest_vector = 16;
constexpr std::int64_t guard = 4 * widest_vector;
constexpr std::int64_t rows_of_a_worker = 64;
constexpr std::int64_t tiles_of_a_group = 32;
constexpr std::size_t sum_count = sizeof(Match) / sizeof(double);
/// Of a frame's mean variance in a tile. A tile that has less counts for little, however well it fits.
constexpr double faint_share = 0.03;

// The structs of the kernels.

struct FramesArgument {
    explicit FramesArgument(const Extent& extent)
        : side(to_int3(extent)), pitch(static_cast<std::int32_t>(round_up(extent.x, widest_vector))) {}

    Int3 side;
    std::int32_t pitch;
};

struct SmoothingArgument {
    FramesArgument from, to;
    std::int32_t from_slot, to_slot, axis, across, stride, gap;
    std::array<float, 3> taps;
    std::int32_t subtracts;
};

struct LevelArgument {
    explicit LevelArgument(const Level& level)
        : frames(level.extent),
          first(to_int3(level.inner.start)),
          end(to_int3(level.inner.end())),
          tile(to_int3(level.tile)),
          tiles(to_int3(level.tiles())) {
        for (int i = 0; i < 3; ++i) {
            centre[i] = static_cast<float>(level.to_index[i][3]);
            for (int j = 0; j < 3; ++j) {
                to_space[3 * i + j] = static_cast<float>(level.to_space[i][j]);
                to_gradient[3 * i + j] = static_cast<float>(level.to_index[j][i] / 2);
            }
        }
    }

    FramesArgument frames;
    Int3 first, end, tile, tiles;
    std::array<float, 3> centre{};
    std::array<float, 9> to_space{}, to_gradient{};
};

struct TrialArgument {
    TrialArgument(const Level& level, const Trial& trial) : fixed(trial.fixed), moving(trial.moving) {
        const Affine exact = level.in_voxels(trial.pose);
        for (int i = 0; i < 12; ++i) matrix[i] = static_cast<float>(exact[i / 4][i % 4]);
    }

    std::array<float, 12> matrix{};
    std::int32_t fixed, moving;
    float fixed_floor = 0, moving_floor = 0;
};

Kernel motion_kernel(const Target& target, std::string_view file, const std::string& name,
                     std::vector<KernelStruct> structs = {}) {
    structs.insert(structs.end(),
                   {kernel_struct<LevelArgument>("Level"), kernel_struct<TrialArgument>("Trial")});
    return registration::solver_kernel(
        target, file, name, std::move(structs),
        fmt::format("-DGUARD={} -DROWS_OF_A_WORKER={} -DTILES_OF_A_GROUP={} -DBINS={} -DCOUNTS_OF_A_VOXEL={}",
                    guard, rows_of_a_worker, tiles_of_a_group, Pairs::bins, Pairs::counts_of_a_voxel));
}

Kernel pyramid_kernel(const Target& target, const std::string& name) {
    return motion_kernel(target, "motion/pyramid.cl", name, {kernel_struct<SmoothingArgument>("Smoothing")});
}

std::size_t floats_of(const Extent& extent, int slots) {
    return 2 * guard + slots * round_up(extent.x, widest_vector) * extent.y * extent.z;
}

std::int64_t groups_of(const Level& level) {
    return ceil_div(voxel_count(level.tiles()), tiles_of_a_group);
}

std::int64_t items_of(const Target& target, const Level& level) {
    return groups_of(level) * (target.uses_cpu_schedule() ? 1 : tiles_of_a_group);
}

/// It bounds a launch's time, too.
std::size_t groups_of_a_launch(const Levels& levels) {
    return std::max<std::size_t>(2048, groups_of(levels.all.front()));
}

}  // namespace

double Match::correlation() const {
    const double most = std::sqrt(fixed_variance * moving_variance);
    return most > 0 ? std::min(covariance / most, 1.0) : 0;
}

Pyramid::Pyramid(const Target& target, const Levels& levels, int slots, int batch, Messages& messages)
    : target_(target),
      levels_(levels),
      messages_(messages),
      smooth_(pyramid_kernel(target, "smooth_frames")),
      compare_(pyramid_kernel(target, "compare_frames")),
      staged_(std::make_shared<std::vector<float>>(floats_of(levels.all.front().extent, batch))),
      ranges_(batch),
      scales_(2 * static_cast<std::size_t>(batch), target.device),
      pulls_(Pairs::cells, target.device),
      counts_(Pairs::cells, target.device),
      trials_(RawBuffer::allocate(target.device, groups_of_a_launch(levels) * sizeof(TrialArgument))),
      results_(RawBuffer::allocate(target.device, groups_of_a_launch(levels) * sum_count * sizeof(float))),
      slots_(slots, std::vector<Contents>(levels.all.size())) {
    // Cleared, since stray values in the padding may be denormal, and so slow.
    const auto buffer = [&](const Level& level, int count) -> RawBuffer {
        return Buffer<float>(floats_of(level.extent, count), target.device);
    };
    spares_ = {buffer(levels.all.front(), batch), buffer(levels.all.front(), batch)};
    for (const Level& level : levels.all) {
        values_.push_back(buffer(level, slots));
        plain_.push_back(plain_.empty() ? values_.front() : buffer(level, batch));
    }
}

std::size_t Pyramid::bytes(const Levels& levels, int slots, int batch) {
    std::size_t floats = 2 * floats_of(levels.all.front().extent, batch);
    for (const Level& level : levels.all)
        floats += floats_of(level.extent, slots) + floats_of(level.extent, batch);
    return floats * sizeof(float) +
           2 * groups_of_a_launch(levels) * (sum_count * sizeof(float) + sizeof(TrialArgument));
}

void Pyramid::stage(int place, const Region& region, const ConstVoxelSpan& voxels) {
    const Extent& extent = levels_.all.front().extent;
    float low = ranges_[place].low;
    float high = ranges_[place].high;
    for (std::int64_t row = 0; row < region.extent.y * region.extent.z; ++row) {
        const Index at{0, row % region.extent.y, row / region.extent.y};
        const std::int64_t line =
            (place * extent.z + region.start.z + at.z) * extent.y + region.start.y + at.y;
        float* to = staged_->data() + guard + line * round_up(extent.x, widest_vector) + region.start.x;
        visit_type(voxels.type, [&]<class T>(T) {
            const T* from = reinterpret_cast<const T*>(voxels.row(at.y, at.z));
            for (const T* end = from + region.extent.x; from != end; ++from) {
                const auto value = *to++ = static_cast<float>(*from);
                if (value < low && value >= -FLT_MAX) low = value;
                if (value > high && value <= FLT_MAX) high = value;
            }
        });
    }
    ranges_[place] = {low, high};
}

bool Pyramid::has_contrast(int place) const {
    return double{ranges_[place].high} - ranges_[place].low > FLT_MIN;
}

void Pyramid::load(int slot, int count) {
    // Values go to 0 to 1, where their squares neither overflow nor vanish.
    std::vector<float> scales;
    for (int place = 0; place < count; ++place) {
        const auto [low, high] = ranges_[place];
        const double gain = has_contrast(place) ? std::max(1 / (double{high} - low), double{FLT_MIN}) : 0;
        scales.insert(scales.end(),
                      {static_cast<float>(gain), gain > 0 ? static_cast<float>(-gain * low) : 0});
    }
    scales_.write(std::move(scales));
    build(slot, count, false);

    std::vector<Trial> trials;
    for (int one = slot; one < slot + count; ++one) trials.push_back({one, one, grids::identity});
    for (int level = 0; level <= levels_.coarsest(); ++level) {
        const std::vector<Match> own = compare(level, trials, false);
        for (int i = 0; i < count; ++i)
            slots_[slot + i][level] = {own[i].voxels, own[i].fixed_variance / std::max(own[i].voxels, 1.0)};
    }
}

bool Pyramid::load_mask(int slot) {
    const bool has_voxels = ranges_.front().high > 0;
    scales_.write({1, 0});
    build(slot, 1, true);
    mask_ = slot;
    return has_voxels;
}

void Pyramid::build(int slot, int count, bool is_mask) {
    const Extent& finest = levels_.all.front().extent;
    spares_[1].write_bytes(staged_->data(), floats_of(finest, count) * sizeof(float), staged_).get();
    std::ranges::fill(ranges_, Range{});
    std::vector<Pass> passes{{.axis = levels_.long_axes[0], .radius = 0, .across = levels_.long_axes[1]}};
    for (int axis = 0; axis < 3; ++axis) {
        if (levels_.radius[axis] > 0) passes.push_back({axis, levels_.radius[axis]});
    }
    smooth({spares_[1], finest}, {values_[0], finest, slot}, count, passes);

    for (int level = 1; level <= levels_.coarsest(); ++level) {
        const Extent& finer = levels_.all[level - 1].extent;
        const Extent& extent = levels_.all[level].extent;
        passes.clear();
        for (int axis = 2; axis >= 0; --axis) {
            if (extent[axis] != finer[axis]) passes.push_back({axis, 2, 2});
        }
        const Place plain{plain_[level], extent};
        smooth({plain_[level - 1], finer, level == 1 ? slot : 0}, plain, count, passes);
        // Within slices, since a thin slab is nearly all edge along its third axis.
        const std::vector<Pass> shading{{levels_.long_axes[0], 2, 1, 2}, {levels_.long_axes[1], 2, 1, 2}};
        smooth(plain, {values_[level], extent, slot}, count, is_mask ? std::vector<Pass>{{0, 0}} : shading);
    }
}

/// As `share_of` in smooth.cl.
Grid Pyramid::grid_for(const Extent& extent, int count) const {
    if (target_.uses_cpu_schedule()) return {ceil_div(extent.y * extent.z, rows_of_a_worker), count};
    return {round_up(voxel_count(extent), frameworks::group_width * frameworks::group_rows(target_)), count};
}

/// Taps that have gaps find the shading, and the result is what is left.
void Pyramid::smooth(const Place& from, const Place& to, int count, const std::vector<Pass>& passes) {
    constexpr std::array<std::array<float, 3>, 3> taps{{{1, 0, 0}, {0.5, 0.25, 0}, {0.375, 0.25, 0.0625}}};
    const RawBuffer* source = &from.buffer;
    Extent before = from.extent;
    for (std::size_t i = 0; i < passes.size(); ++i) {
        const Pass& pass = passes[i];
        const bool is_last = i + 1 == passes.size();
        const RawBuffer* result = is_last ? &to.buffer : &spares_[i % 2];
        Extent after = before;
        after[pass.axis] = to.extent[pass.axis];
        const SmoothingArgument how{FramesArgument(before),
                                    FramesArgument(after),
                                    i == 0 ? from.slot : 0,
                                    is_last ? to.slot : 0,
                                    pass.axis,
                                    pass.across,
                                    pass.stride,
                                    pass.gap,
                                    taps.at(pass.radius),

                                    is_last && pass.gap > 1 ? 1 : 0};
        smooth_(grid_for(after, count), *source, how.subtracts != 0 ? from.buffer : *source, scales_, *result,
                how);
        source = result;
        before = after;
    }
}

std::vector<Match> Pyramid::compare(int level, const std::vector<Trial>& trials, bool twists) {
    const Level& grid = levels_.all[level];
    const std::size_t at_once = groups_of_a_launch(levels_) / groups_of(grid);
    const auto floor_of = [&](int slot) {
        return static_cast<float>(faint_share * slots_[slot][level].variance);
    };
    std::vector<Match> matches;
    while (matches.size() < trials.size()) {
        const std::size_t count = std::min(at_once, trials.size() - matches.size());
        const auto arguments = std::make_shared<std::vector<TrialArgument>>();
        for (const Trial& trial : std::span(trials).subspan(matches.size(), count)) {
            TrialArgument& argument = arguments->emplace_back(grid, trial);
            argument.fixed_floor = floor_of(trial.fixed);
            argument.moving_floor = floor_of(trial.moving);
        }
        trials_.write_bytes(arguments->data(), count * sizeof(TrialArgument), arguments);
        const Future<void> launch =
            compare_(Grid(items_of(target_, grid), static_cast<std::int64_t>(count)), values_[level],
                     LevelArgument(grid), trials_, mask_, twists ? 1 : 0, results_);
        std::ranges::copy(results_of(launch, grid, count), std::back_inserter(matches));
    }
    return matches;
}

Match Pyramid::count_pairs(const Trial& trial, Pairs& pairs) {
    // A program of its own, which most series never wait for.
    if (!count_) count_ = motion_kernel(target_, "motion/information.cl", "count_pairs");
    const Level& grid = levels_.all.front();
    pulls_.write(pairs.pulls());
    counts_.zero();
    const Future<void> launch =
        (*count_)(Grid(items_of(target_, grid), 1), values_.front(), LevelArgument(grid),
                  TrialArgument(grid, trial), mask_, pulls_, counts_, results_);
    Future<std::vector<std::uint32_t>> counts = counts_.read();
    const Match match = results_of(launch, grid, 1).front();
    pairs = Pairs(counts.get());
    return match;
}

std::vector<Match> Pyramid::results_of(const Future<void>& launch, const Level& level,
                                       std::size_t trials) const {
    const auto groups = static_cast<std::size_t>(groups_of(level));
    const auto sums = std::make_shared<std::vector<float>>(trials * groups * sum_count);
    results_.read_bytes(sums->data(), sums->size() * sizeof(float), sums).get();
    launch.get();
    messages_.check();

    std::vector<Match> matches;
    for (const float* next = sums->data(); matches.size() < trials;) {
        std::array<double, sum_count> total{};
        for (std::size_t group = 0; group < groups; ++group) {
            for (double& sum : total) sum += *next++;
        }
        matches.push_back(std::bit_cast<Match>(total));
    }
    return matches;
}

}  // namespace volfilter::motion
