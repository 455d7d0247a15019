#include "filters/registration/linear/start.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace volfilter::registration::linear {
namespace {

/// Spread evenly over all rotations, by Alexa's super-Fibonacci spiral; or over the turns of an image.
Matrix3 even_rotation(int number, int count, bool is_flat) {
    constexpr double full = 2 * std::numbers::pi;
    if (is_flat) return Eigen::AngleAxisd(full * number / count, Point::UnitZ()).toRotationMatrix();
    const double place = number + 0.5;
    const double inner = std::sqrt(place / count);
    const double outer = std::sqrt(1 - place / count);
    const double a = full * place / std::numbers::sqrt2;
    const double b = full * place / 1.533751168755204288;
    return Eigen::Quaterniond(inner * std::sin(a), inner * std::cos(a), outer * std::sin(b),
                              outer * std::cos(b))
        .toRotationMatrix();
}

/// Takes `from` to `to`, and turns about that.
Map turn_between(const Point& from, const Point& to, const Matrix3& rotation) {
    Map map = shift_of(to - rotation * from);
    map.linear() = rotation;
    return map;
}

/// What attempts are ranked by. A few good patches count for more than many poor ones, and all count for less
/// where less overlaps.
double merit_of(const Attempt& attempt) {
    return attempt.agreement.fourth * std::sqrt(attempt.agreement.overlap);
}

/// What the best fit of two unrelated objects typically has, as their outlines can be made to meet; and what
/// only the same object reaches.
constexpr double false_merit = 0.11;
constexpr double sure_merit = 0.7;

struct Effort {
    /// Turns about the centres of the contents: as they are, and with their sizes made equal.
    int turns;
    int scaled_turns;
    /// For a scan that shows a part of the other: shifts, and turns about points that are off the centre.
    int shifts;
    int turned_shifts;
    /// How many of the best go on, after the first look and after each of the first two levels.
    std::array<std::size_t, 3> kept;
};

Effort effort_for(const Subject& own, const Subject& other, Model model, bool is_thorough) {
    const bool is_flat = own.is_flat();
    Effort effort = is_flat ? Effort{36, 0, 200, 400, {40, 10, 3}} : Effort{500, 0, 200, 0, {40, 10, 3}};
    if (is_thorough) {
        double places = 1;
        for (int axis = 0; axis < (is_flat ? 2 : 3); ++axis)
            places *= other.box.linear().col(axis).norm() / (own.size / (is_flat ? 20 : 7));
        const int turns = is_flat ? 72 : 1500;
        const bool scales =
            model == Model::affine && other.size > 1.15 * own.size && other.size < 3 * own.size;
        effort = {turns,
                  scales ? turns : 0,
                  static_cast<int>(std::clamp(places, 1000.0, 16000.0)),
                  8000,
                  {600, 60, 8}};
    }
    if (model == Model::translation) effort = {0, 0, effort.shifts + 500, 0, effort.kept};
    return effort;
}

std::vector<Attempt> guesses(const Subject& own, const Subject& other, const Effort& effort) {
    const bool are_masked = own.scan.mask && other.scan.mask;
    const Point from = are_masked ? own.masked_centre : own.centre;
    const Point to = are_masked ? other.masked_centre : other.centre;
    const bool is_flat = own.is_flat();
    std::vector<Attempt> attempts{{Map::Identity()}, {shift_of(to - from)}};
    for (int i = 0; i < effort.turns; ++i)
        attempts.push_back({turn_between(from, to, even_rotation(i, effort.turns, is_flat))});
    Matrix3 growth = Matrix3::Identity() * (other.size / own.size);
    if (is_flat) growth(2, 2) = 1;
    for (int i = 0; i < effort.scaled_turns; ++i)
        attempts.push_back({turn_between(from, to, even_rotation(i, effort.scaled_turns, is_flat) * growth)});
    const auto somewhere = [&](int number, double reach) {
        Point place = even_point(number);
        if (is_flat) place.z() = 0.5;
        return Point(to + reach * (other.box * place - to));
    };
    for (int i = 0; i < effort.shifts; ++i)
        attempts.push_back({shift_of(somewhere(i, 1) - own.masked_centre)});
    for (int i = 0; i < effort.turned_shifts; ++i) {
        const Matrix3 rotation = even_rotation(i, effort.turned_shifts, is_flat);
        attempts.push_back({turn_between(own.masked_centre, somewhere(i, 0.5), rotation)});
    }
    return attempts;
}

/// The first `fixed` attempts stay. Of the others, the best stay that are more than `apart` from all before.
void keep_best(std::vector<Attempt>& attempts, std::size_t fixed, std::size_t count, const Patches& patches,
               double apart) {
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t i = fixed; i < attempts.size(); ++i) order.emplace_back(-merit_of(attempts[i]), i);
    std::ranges::sort(order);
    std::vector<Attempt> kept(attempts.begin(), attempts.begin() + static_cast<std::ptrdiff_t>(fixed));
    for (const auto& [demerit, i] : order) {
        const Attempt& next = attempts[i];
        if (kept.size() == fixed + count || demerit == 0) break;
        // One that stays anyway does not push out a better one.
        const auto hides = [&](const Attempt& one) {
            return merit_of(one) > 0.97 * merit_of(next) && patches.distance(one.map, next.map) < apart;
        };
        if (apart == 0 || std::ranges::none_of(kept, hides)) kept.push_back(next);
    }
    attempts = std::move(kept);
}

/// The part of the fit that comes from patches which are bright in the same places, less the rest.
double likeness_of(const Attempt& attempt) {
    return attempt.agreement.signed_square / std::max(attempt.agreement.square, 1e-9);
}

/// The best attempt, where one that moves further has to fit a little better, or with `caution` much better.
Attempt most_likely(const std::vector<Attempt>& attempts, const Patches& patches, double size,
                    double caution = 1) {
    const Attempt& best = *std::ranges::max_element(attempts, {}, merit_of);
    // In scans of one contrast, an inverted patch speaks against a fit.
    const bool is_one_contrast = likeness_of(best) > 0.9;
    const double toll = 0.1 * caution * std::max(std::min(merit_of(best), 1 - merit_of(best)), 0.02);
    const auto worth = [&](const Attempt& one) {
        if (merit_of(one) < 0.65 * merit_of(best)) return -HUGE_VAL;
        const double way = patches.distance(one.map, Map::Identity()) / size;
        return merit_of(one) * (is_one_contrast ? likeness_of(one) : 1) - toll * std::min(way, 1.0);
    };
    return *std::ranges::max_element(attempts, {}, worth);
}

/// The merit of the best attempt that is far from all better ones, and of the next such, and so on.
std::array<double, 3> rivals_of(std::vector<Attempt> attempts, const Patches& patches, double size) {
    keep_best(attempts, 0, 3, patches, 0.2 * size);
    std::array<double, 3> merits{};
    std::ranges::transform(attempts, merits.begin(), merit_of);
    return merits;
}

}  // namespace

Start best_start(Levels& levels, const Subject& own, const Subject& other, Model model, bool searches,
                 Messages& messages) {
    const Model at_first = std::min(model, Model::rigid);
    std::vector<Attempt> attempts;
    const auto advance = [&](int level, Model freedom, int rounds) {
        climb(levels[level], {freedom, own.is_flat(), Metric::ncc, rounds, 0.5, 0.05, 1.5}, attempts,
              messages);
    };
    const auto narrow_down = [&](const Effort& effort) {
        advance(0, at_first, 8);
        keep_best(attempts, 1, effort.kept[1], levels[0], 0.7 * levels[0].spacing());
        // The coarsest level may have led astray what was right already.
        attempts.insert(attempts.begin(), {Map::Identity()});
        advance(1, at_first, 8);
        if (model != at_first) advance(1, model, 10);
        keep_best(attempts, 1, effort.kept[2], levels[1], 1.5 * levels[1].spacing());
        advance(judging_level, model, 6);
    };
    const Patches& judge = levels[judging_level];
    if (!searches) {
        attempts = {{Map::Identity()}};
        narrow_down(effort_for(own, other, model, false));
        return {most_likely(attempts, judge, own.size)};
    }

    std::vector<Attempt> finalists;
    std::array<double, 3> merits{};
    for (const bool is_thorough : {false, true}) {
        const Effort effort = effort_for(own, other, model, is_thorough);
        attempts = guesses(own, other, effort);
        advance(0, at_first, 0);
        keep_best(attempts, 2, effort.kept[0], levels[0], 0);
        narrow_down(effort);
        finalists.insert(finalists.end(), attempts.begin(), attempts.end());
        merits = rivals_of(finalists, judge, own.size);
        // An affine map can lay a round outline on itself in any pose, so there the inside must agree too.
        const Attempt& top = *std::ranges::max_element(finalists, {}, merit_of);
        const bool is_sure = merits[0] > sure_merit && (model != Model::affine || likeness_of(top) > 0.99);
        if (is_sure || merits[0] > 1.6 * std::max(merits[1], false_merit)) break;
    }
    const bool is_doubtful = merits[0] < 2 * false_merit && merits[0] < 1.25 * merits[2];
    const Attempt best = most_likely(finalists, judge, own.size, is_doubtful ? 15 : 1);
    return {best, is_doubtful, judge.distance(best.map, Map::Identity()) < 0.45 * own.size};
}

}  // namespace volfilter::registration::linear
