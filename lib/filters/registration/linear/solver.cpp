#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "filters/registration/linear.hpp"
#include "filters/registration/linear/start.hpp"

namespace volfilter::registration {
namespace linear {
namespace {

/// The same voxels, with a flat axis as the last.
Scan flat_axis_last(Scan scan) {
    for (int axis = 0; axis < 2; ++axis) {
        if (scan.extent[axis] > 1) continue;
        std::swap(scan.extent[axis], scan.extent[axis + 1]);
        for (auto& row : scan.affine) std::swap(row.at(axis), row.at(axis + 1));
    }
    return scan;
}

Point normal_of(const Map& grid) {
    return grid.linear().col(0).cross(grid.linear().col(1)).normalized();
}

/// The worlds in which the solver sees the two scans. They coincide where the search begins, have their
/// origin within the fixed scan, and hold images in the plane z = 0.
struct Worlds {
    Worlds(const Scan& fixed, const Scan& moving, const Map& initial, Model model) {
        const Map grid = to_map(fixed.affine);
        to_fixed = shift_of(grid * (to_point(fixed.extent - Extent{1, 1, 1}) / 2));
        to_moving = initial * to_fixed;
        if (fixed.extent.z > 1) return;
        const auto turn = [](const Point& from, const Point& to) {
            // The least turn that lays one plane on another, whichever way their normals point.
            const Point near = from.dot(to) < 0 ? Point(-to) : to;
            const Point axis = from.cross(near);
            return Eigen::Quaterniond(1 + from.dot(near), axis.x(), axis.y(), axis.z())
                .normalized()
                .toRotationMatrix();
        };
        to_fixed.linear() = turn(Point::UnitZ(), normal_of(grid));
        const Map other = (initial * to_fixed).inverse() * to_map(moving.affine);
        const Point normal = normal_of(other);
        if (model == Model::translation && normal.head<2>().norm() > 1e-4)
            throw VolumeError(
                "register: the two images are not parallel, so no translation joins them; use --model rigid");
        Map onto = shift_of(normal * normal.dot(other.translation()));
        onto.linear() = turn(Point::UnitZ(), normal);
        to_moving = initial * to_fixed * onto;
    }

    Map to_fixed;
    Map to_moving;
};

Scan seen_from(const Map& world, Scan scan) {
    Map grid = world.inverse() * to_map(scan.affine);
    // However thick an image is said to be, that has no part in the fit.
    if (scan.extent.z == 1) grid.linear().col(2) = grid.linear().col(0).norm() * Point::UnitZ();
    scan.affine = to_affine(grid);
    return scan;
}

Fit fit_from(const Agreement& found, const Agreement& chance) {
    return {std::sqrt(found.square), std::sqrt(chance.square), std::min(found.overlap, 1.0)};
}

/// Whether chance could not have given such a fit, even after a search. Noise reaches 7 standard errors.
bool is_significant(const Patches& patches, const Agreement& found, const Agreement& chance) {
    if (chance.overlap == 0) return false;
    const double excess = found.square - chance.square;
    const double deviation = std::sqrt(std::max(chance.fourth - chance.square * chance.square, 1e-6));
    const double errors = excess / deviation * std::sqrt(patches.independent() * found.overlap);
    // A tiny scan has too few patches to reach that.
    return errors > 9 || (errors > 4 && excess > 0.5);
}

[[noreturn]] void refuse_as_chance(const Fit& fit, bool has_searched, bool has_rivals) {
    throw VolumeError(
        fmt::format(
            "the best fit, with a correlation of {:.2f}, is no better than chance{}; check that both volumes "
            "show the same thing, and {}",
            fit.correlation, has_rivals ? ", as others far from it are about as good" : "",
            has_searched
                ? "if they do, mask what only one of them shows, or give a start with --initial, which is "
                  "--initial identity if they lie about right already"
                : "that --initial leads from the fixed volume to the input"),
        {.step = "register", .remedy = "initial"});
}

}  // namespace
}  // namespace linear

LinearFit find_linear(const Target& target, const Scan& fixed, const Scan& moving, Model model, Metric metric,
                      const std::optional<Affine>& initial, Messages& messages) {
    using namespace linear;
    const Scan first = flat_axis_last(fixed);
    const Scan second = flat_axis_last(moving);
    const Worlds worlds(first, second, initial ? to_map(*initial) : Map::Identity(), model);
    Subject own(target, seen_from(worlds.to_fixed, first));
    Subject other(target, seen_from(worlds.to_moving, second));
    // Patches of a whole body would mostly miss a scan of one organ.
    const bool is_swapped = other.size < 0.85 * own.size;
    if (is_swapped) std::swap(own, other);

    const bool is_rough = model == Model::deformable;
    Levels levels(target, own, other, is_rough);
    const Model freedom = std::min(model, Model::affine);
    // So few patches can be made to fit anything.
    if (levels[judging_level].independent() < std::max(freedoms_of(freedom, own.is_flat()) / 2, 4)) {
        throw VolumeError(
            "register: there is too little to compare; a volume or a mask is too small or too thin, or "
            "--resolution is too coarse");
    }
    const Start start = best_start(target, levels, own, other, freedom, !initial, messages);
    std::vector<Attempt> found{start.attempt};
    const Attempt& best = found.front();
    if (best.agreement.overlap == 0) {
        throw VolumeError(fmt::format(
            "register: the volumes do not overlap{}",
            initial ? " under --initial; without it, a start is searched for" : ", wherever they are put"));
    }
    const auto refine = [&](int level, Metric by, double least_step) {
        climb(levels[level], {freedom, own.is_flat(), by, 30, 0.2, least_step, 3}, found, messages);
    };
    if (metric == Metric::automatic) {
        // Mutual information is a little more exact for two contrasts, unless it loses the fit.
        const Agreement& before = start.attempt.agreement;
        metric = before.signed_square > 0.6 * before.square ? Metric::ncc : Metric::mi;
        if (metric == Metric::mi) refine(judging_level, metric, 0.02);
        if (best.agreement.square < 0.8 * before.square) {
            metric = Metric::ncc;
            found.front() = start.attempt;
        }
    }

    bool is_real = false;
    Fit fit;
    const int last = is_rough ? judging_level : std::max(levels.last(), judging_level + 1);
    for (int level = judging_level; level <= last && levels[level].count() > 0; ++level) {
        refine(level, metric, level == last ? 0.004 : 0.02);
        const Agreement chance = levels[level].by_chance(best.map);
        // Noise may drown the finest detail, so one level is enough.
        is_real = is_real || is_significant(levels[level], best.agreement, chance);
        fit = fit_from(best.agreement, chance);
    }
    if (!is_real || start.is_doubtful) refuse_as_chance(fit, !initial, start.is_doubtful);
    return {to_affine(worlds.to_moving * (is_swapped ? best.map.inverse() : best.map) *
                      worlds.to_fixed.inverse()),
            metric, fit};
}

Fit fit_of(const Target& target, const Scan& fixed, const Scan& moving) {
    using namespace linear;
    const Scan own = flat_axis_last(fixed);
    Patches patches(target, own, flat_axis_last(moving), box_around(own, {{}, own.extent}), 2048);
    return fit_from(patches.compare({Map::Identity()}, Metric::ncc).front(),
                    patches.by_chance(Map::Identity()));
}

std::size_t linear_bytes(const Extent& fixed, const Extent& moving) {
    // Coarser copies with their masks, what a copy passes through, and the patches.
    const std::int64_t larger = std::max(voxel_count(fixed), voxel_count(moving));
    return static_cast<std::size_t>(4 * (voxel_count(fixed) + voxel_count(moving)) + 12 * larger) +
           (std::size_t{12} << 20);
}

}  // namespace volfilter::registration
