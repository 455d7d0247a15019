#include "filters/motion/follower.hpp"

#include <algorithm>

#include "filters/geometry/grids.hpp"
#include "filters/motion/search.hpp"

namespace volfilter::motion {
namespace {

// Of a fit's sharpness.
constexpr double beyond_doubt = 0.7;
constexpr double of_one_contrast = 0.9;

}  // namespace

Follower::Follower(Pyramid& pyramid, const Levels& levels, bool turns, Contrast contrast)
    : pyramid_(pyramid),
      levels_(levels),
      fitter_(pyramid, levels, turns),
      contrast_(contrast),
      batch_start_(grids::identity),
      last_(grids::identity),
      ahead_(grids::identity) {}

void Follower::restart() {
    last_ = ahead_ = grids::identity;
}

std::vector<Fit> Follower::first_fits(int fixed, int first_slot, int count) {
    batch_start_ = last_;
    std::vector<Fit> fits;
    for (int slot = first_slot; slot < first_slot + count; ++slot)
        fits.push_back({{fixed, slot, last_}, levels_.coarsest()});
    if (contrast_ != Contrast::differs) fitter_.improve(fits);
    return fits;
}

std::optional<Fit> Follower::confirmed(const Fit& first) {
    const std::optional<Fit> fit = by_either(first);
    if (!fit) return fit;
    const Affine& pose = fit->trial.pose;
    ahead_ = product(pose, product(inverse(last_).value(), pose));
    last_ = pose;
    return fit;
}

/// Correlation is the more precise. But under another contrast, it takes an edge for its neighbour.
std::optional<Fit> Follower::by_either(const Fit& first) {
    const Trial expected{first.trial.fixed, first.trial.moving, last_};
    const auto is_unlike = [&](const Fit& fit) {
        return contrast_ == Contrast::differs ||
               (contrast_ == Contrast::varies && fit.sharpness < of_one_contrast);
    };
    if (const auto fit = is_unlike(first) ? by_information({expected}) : std::nullopt) return fit;

    const std::optional<Fit> fit = by_correlation(first);
    if (fit && is_unlike(*fit)) return by_information({fit->trial});
    const bool seems_unlike = fit ? fit->sharpness < beyond_doubt && fit->has_structure && fit->has_inversions
                                  : first.has_structure;
    if (contrast_ != Contrast::unknown || !seems_unlike) return fit;
    const std::optional<Fit> informed =
        fit ? by_information({expected, fit->trial}) : by_information({expected});
    if (informed) contrast_ = Contrast::varies;
    return informed ? informed : fit;
}

bool Follower::is_convincing(const Fit& fit) const {
    return fit.evidence > 0 && (fit.sharpness >= beyond_doubt || fit.evidence >= enough_evidence_);
}

std::optional<Fit> Follower::by_correlation(const Fit& first) {
    const auto from = [&](const Affine& pose) {
        return Fit{{first.trial.fixed, first.trial.moving, pose}, levels_.coarsest()};
    };
    const auto way_from = [&](const Affine& pose) {
        return levels_.all.front().distance(first.trial.pose, pose);
    };
    Fit best = first;
    std::vector<Fit> known;
    // In a pattern that repeats, a start from far back finds a sharp fit in the wrong place.
    if (!is_convincing(first) || way_from(last_) > way_from(batch_start_) + 2) {
        known.push_back(from(last_));
        if (levels_.all.front().distance(ahead_, last_) > 1) known.push_back(from(ahead_));
        fitter_.improve(known);
        const Fit& nearer = is_convincing(known.front()) ? known.front() : known.back();
        if (is_convincing(nearer) &&
            (!is_convincing(first) || 1 - nearer.sharpness < 1.5 * (1 - first.sharpness)))
            best = nearer;
    }
    if (!is_convincing(best)) {
        known.push_back(first);
        const std::optional<Finding> found =
            search_widely(pyramid_, levels_, fitter_, from(last_).trial, std::move(known));
        if (!found) return std::nullopt;
        best = found->fit;
        const double chance = best.evidence / std::max(best.significance, 1.0);
        enough_evidence_ = std::max({0.6 * best.evidence, 3 * found->rival, 8 * chance});
    }
    // One that has come a long way was stopped before its end.
    for (int round = 0; round < 4 && !best.has_settled && best.sharpness >= 0.5; ++round) {
        best = {best.trial, 0};
        fitter_.improve({&best, 1});
    }
    return best;
}

std::optional<Fit> Follower::by_information(const std::vector<Trial>& starts) {
    std::optional<InformedFit> best;
    for (const Trial& start : starts) {
        const std::optional<InformedFit> one = fitter_.improve_information(start);
        if (one && (!best || one->information > best->information)) best = one;
    }
    if (!best) return std::nullopt;
    Fit fit{best->trial, 0};
    fit.correlation = pyramid_.compare(0, {fit.trial}, false).front().correlation();
    return fit;
}

}  // namespace volfilter::motion
