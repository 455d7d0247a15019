#include "filters/motion/search.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace volfilter::motion {
namespace {

/// The voxels that the shifts of one level may compare in all.
constexpr std::int64_t search_budget = std::int64_t{1} << 26;
constexpr int searched_levels = 4;
constexpr std::size_t peaks_of_a_level = 4;
/// Shifts are scored so many at a time, which bounds the memory.
constexpr std::int64_t shifts_at_once = 1024;

/// Up to three quarters of each side, or as far as the budget reaches.
Region shifts_for(const Levels& levels, const Level& level) {
    Region shifts{{}, {1, 1, 1}};
    for (std::int64_t reach = 1; reach <= level.extent[levels.long_axes[0]]; ++reach) {
        Extent wider;
        for (int axis = 0; axis < 3; ++axis)
            wider[axis] = levels.is_flat(axis) ? 0 : std::min(reach, level.extent[axis] * 3 / 4);
        const Region next = Region{{}, {1, 1, 1}}.grown(wider);
        if (voxel_count(next.extent) * voxel_count(level.extent) > search_budget) break;
        shifts = next;
    }
    return shifts;
}

/// The best of all whole shifts from a pose, no two of them neighbours.
std::vector<Fit> peaks_at(Pyramid& pyramid, const Levels& levels, int level, const Trial& start) {
    struct Place {
        Index shift;
        double voxels;
        double score;
    };
    const Level& grid = levels.all[level];
    const auto [first, extent] = shifts_for(levels, grid);
    const auto shift_of = [first = first, extent = extent](std::int64_t i) {
        return first + Index{i % extent.x, i / extent.x % extent.y, i / (extent.x * extent.y)};
    };
    std::vector<Place> places;
    for (std::int64_t done = 0; done < voxel_count(extent);) {
        std::vector<Trial> trials;
        for (std::int64_t i = done; i < std::min(done + shifts_at_once, voxel_count(extent)); ++i)
            trials.emplace_back(start).pose = grid.shifted(start.pose, shift_of(i));
        for (const Match& match : pyramid.compare(level, trials, false)) {
            if (match.voxels > least_overlap * pyramid.voxels_of(level, start.fixed))
                places.push_back({shift_of(done), match.voxels, match.score});
            ++done;
        }
    }
    if (places.empty()) return {};

    const auto middle = places.begin() + std::ssize(places) / 2;
    std::ranges::nth_element(places, middle, {},
                             [](const Place& place) { return place.score / place.voxels; });
    const auto excess = [chance = middle->score / middle->voxels](const Place& place) {
        return place.score - chance * place.voxels;
    };
    std::vector<Fit> peaks;
    while (peaks.size() < peaks_of_a_level && !places.empty()) {
        const Index best = std::ranges::max(places, {}, excess).shift;
        peaks.push_back({{start.fixed, start.moving, grid.shifted(start.pose, best)}, level});
        const Region around = Region{best, {1, 1, 1}}.grown({2, 2, 2});
        std::erase_if(places, [&](const Place& place) { return around.contains({place.shift, {1, 1, 1}}); });
    }
    return peaks;
}

std::vector<Fit> turns_of(const Fit& fit, const Fitter& fitter) {
    std::vector<Fit> turned;
    for (const Vec3<double>& axis : fitter.axes()) {
        for (const double angle : {-std::numbers::pi / 9, std::numbers::pi / 9}) {
            const Affine turn = turn_by({angle * axis.x, angle * axis.y, angle * axis.z});
            turned.emplace_back(fit).trial.pose = product(fit.trial.pose, turn);
        }
    }
    return turned;
}

/// Among sparse spots, a few may coincide anywhere. So the best must also explain much, or rest on many
/// tiles.
std::optional<Finding> outstanding(const std::vector<Fit>& fits, const Level& coarsest) {
    const Fit& best = *std::ranges::max_element(fits, {}, &Fit::evidence);
    double rival = 0;
    for (const Fit& fit : fits) {
        if (coarsest.distance(fit.trial.pose, best.trial.pose) > 1) rival = std::max(rival, fit.evidence);
    }
    const bool stands_out = (best.evidence > 1.5 * rival && best.sharpness >= 0.5) ||
                            (best.evidence > 2 * rival && best.breadth >= 2.5) ||
                            (best.evidence > 4 * rival && best.significance >= 6 && best.breadth >= 1.3);
    return stands_out ? std::optional(Finding{best, rival}) : std::nullopt;
}

}  // namespace

std::optional<Finding> search_widely(Pyramid& pyramid, const Levels& levels, const Fitter& fitter,
                                     const Trial& start, std::vector<Fit> known) {
    const int last = std::max(levels.coarsest() - searched_levels + 1, 0);
    for (int level = levels.coarsest(); level >= last; --level) {
        std::vector<Fit> fits = peaks_at(pyramid, levels, level, start);
        if (level == levels.coarsest()) {
            if (!fits.empty()) std::ranges::copy(turns_of(fits.front(), fitter), std::back_inserter(fits));
            for (int finer = 0; finer < level; ++finer) fits.push_back({start, finer});
        }
        fitter.improve(fits);
        known.insert(known.end(), fits.begin(), fits.end());
        if (const auto best = outstanding(known, levels.all.back())) return best;
    }
    return std::nullopt;
}

}  // namespace volfilter::motion
