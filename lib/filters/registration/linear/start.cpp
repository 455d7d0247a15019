#include "filters/registration/linear/start.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/affine.hpp"
#include "filters/registration/linear/shifts.hpp"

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

/// A few good patches count for more than many poor ones, and all count for less where less overlaps.
double strength_of(const Agreement& agreement) {
    return agreement.fourth * std::sqrt(agreement.overlap);
}

/// What attempts are ranked by. Any two outlines can be made to meet, so an inside that agrees counts extra.
double merit_of(const Attempt& attempt) {
    return std::lerp(strength_of(attempt.agreement), 1.0, attempt.inner_gain);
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

/// A mask on one side only says nothing of where the other's contents are.
Point centre_of(const Subject& subject, const Subject& partner) {
    return subject.scan.mask && partner.scan.mask ? subject.masked_centre : subject.centre;
}

std::vector<Attempt> guesses(const Subject& own, const Subject& other, const Effort& effort) {
    const Point from = centre_of(own, other);
    const Point to = centre_of(other, own);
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

/// The seeds, and then rigid maps that differ from them by up to 20 degrees and nearly half of the size.
std::vector<Attempt> guesses_around(const std::vector<Attempt>& seeds, const Subject& own, Model model) {
    const int count = own.is_flat() ? 300 : 1200;
    std::vector<Attempt> attempts = seeds;
    for (const Attempt& seed : seeds) {
        for (int i = 0; i < count; ++i) {
            Point shift = 0.9 * own.size * (even_point(std::ssize(attempts)).array() - 0.5);
            if (own.is_flat()) shift.z() = 0;
            const double angle = model == Model::translation ? 0 : std::numbers::pi / 9 * (i % 7 - 3) / 3;
            const Point axis = even_rotation(i, count, own.is_flat()).col(2);
            const Matrix3 turn = Eigen::AngleAxisd(angle, axis).toRotationMatrix();
            attempts.push_back({seed.map * turn_between(own.masked_centre, own.masked_centre + shift, turn)});
        }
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

/// Gathers finalists in several ways, and judges them all by the same patches.
class Search {
public:
    Search(Levels& levels, const Subject& own, Model model, Messages& messages)
        : levels_(levels),
          judge_(levels[judging_level]),
          inner_(levels.inner(judging_level)),
          own_(own),
          model_(model),
          at_first_(std::min(model, Model::rigid)),
          messages_(messages) {}

    /// From the coarsest level on. The first two guesses are not dropped at the first look.
    void by_outline(std::vector<Attempt> attempts, const Effort& effort) {
        if (attempts.size() > 2) {
            advance(attempts, levels_[0], at_first_, 0);
            keep_best(attempts, 2, effort.kept[0], levels_[0], 0);
        }
        advance(attempts, levels_[0], at_first_, 8);
        keep_best(attempts, 1, effort.kept[1], levels_[0], 0.7 * levels_[0].spacing());
        // The coarsest level may have led astray what was right already.
        attempts.insert(attempts.begin(), {Map::Identity()});
        advance(attempts, levels_[1], at_first_, 8);
        if (model_ != at_first_) advance(attempts, levels_[1], model_, 10);
        keep_best(attempts, 1, effort.kept[2], levels_[1], 1.5 * levels_[1].spacing());
        admit(std::move(attempts));
    }

    /// Coarse levels lay a brain's edge on a scalp, if one scan shows little else. Patches within the outline
    /// are not drawn there. The first `seeds` attempts reach the finer level whatever their merit.
    void by_inside(std::vector<Attempt> attempts, std::size_t seeds) {
        if (!has_inside()) return;
        Patches& coarse = levels_.inner(judging_level - 1);
        advance(attempts, coarse, at_first_, 0);
        keep_best(attempts, seeds, 200, coarse, 0);
        advance(attempts, coarse, at_first_, 12);
        keep_best(attempts, seeds, 8, coarse, coarse.spacing());
        advance(attempts, inner_, at_first_, 8);
        keep_best(attempts, 0, 3, inner_, 1.5 * inner_.spacing());
        if (model_ != at_first_) advance(attempts, inner_, model_, 8);
        admit(std::move(attempts));
    }

    /// For maps that are exact already if they are right, and may overlap too little for a coarse level.
    void at_once(const std::vector<Map>& maps) {
        std::vector<Attempt> attempts;
        attempts.reserve(maps.size());
        for (const Map& map : maps) attempts.push_back({map});
        advance(attempts, judge_, at_first_, 6);
        keep_best(attempts, 0, 4, judge_, 1.5 * judge_.spacing());
        admit(std::move(attempts));
    }

    /// The best finalists that lie far apart, without their stretch.
    std::vector<Attempt> leaders(std::size_t count) const {
        std::vector<Attempt> best = finalists_;
        keep_best(best, 0, count, judge_, 0.4 * own_.size);
        for (Attempt& one : best) {
            const Matrix3 turn = to_map(nearest_rotation(to_affine(one.map))).linear();
            one = {turn_between(own_.masked_centre, one.map * own_.masked_centre, turn)};
        }
        return best;
    }

    /// Whether more searching would be in vain.
    bool is_settled() const {
        const Attempt& top = *std::ranges::max_element(finalists_, {}, merit_of);
        // An affine map can lay a round outline on itself in any pose, so there the inside must agree too.
        if (strength_of(top.agreement) > sure_merit && (model_ != Model::affine || likeness_of(top) > 0.99))
            return true;
        const std::array<double, 3> merits = rivals_of(finalists_, judge_, own_.size);
        return merits[0] > 1.6 * std::max(merits[1], false_merit) && merits[0] > luck() &&
               (!has_inside() || top.inner_gain > 0.5 * false_merit);
    }

    Start result(bool has_searched) const {
        const std::array<double, 3> merits = rivals_of(finalists_, judge_, own_.size);
        const bool is_weak = merits[0] < std::max(2 * false_merit, luck());
        const bool is_doubtful =
            (is_weak && merits[0] < 1.25 * merits[2]) || merits[0] < std::min(luck(), 2 * merits[1]);
        // A start that was given is left only for a good reason.
        return {most_likely(finalists_, judge_, own_.size, is_weak && !has_searched ? 15 : 1),
                is_doubtful && has_searched};
    }

private:
    bool has_inside() const { return inner_.independent() >= 50; }

    /// The merit that a search can reach among few patches, by bending the map to suit them.
    double luck() const {
        return std::min(std::sqrt(freedoms_of(model_, own_.is_flat()) / judge_.independent()), sure_merit);
    }

    void advance(std::vector<Attempt>& attempts, Patches& patches, Model freedom, int rounds) {
        if (attempts.empty()) return;
        climb(patches, {freedom, own_.is_flat(), Metric::ncc, rounds, 0.5, 0.05, 1.5}, attempts, messages_);
    }

    void admit(std::vector<Attempt> attempts) {
        advance(attempts, judge_, model_, 6);
        for (Attempt& attempt : attempts) {
            if (has_inside()) {
                // A false fit has about twice the strength of chance, as its patches lie at the right depth.
                const double found = strength_of(inner_.compare({attempt.map}, Metric::ncc).front());
                attempt.inner_gain = std::max(found - 2 * strength_of(inner_.by_chance(attempt.map)), 0.0);
            }
            finalists_.push_back(attempt);
        }
    }

    Levels& levels_;
    Patches& judge_;
    Patches& inner_;
    const Subject& own_;
    Model model_;
    /// Sizes are set free late.
    Model at_first_;
    Messages& messages_;
    std::vector<Attempt> finalists_;
};

}  // namespace

Start best_start(const Target& target, Levels& levels, const Subject& own, const Subject& other, Model model,
                 bool searches, Messages& messages) {
    Search search(levels, own, model, messages);
    const Attempt as_they_lie{Map::Identity()};
    if (!searches) {
        search.by_outline({as_they_lie}, effort_for(own, other, model, false));
        search.by_inside({as_they_lie}, 1);
        search.at_once({as_they_lie.map});
        return search.result(false);
    }

    for (const bool is_thorough : {false, true}) {
        const Effort effort = effort_for(own, other, model, is_thorough);
        search.by_outline(guesses(own, other, effort), effort);
        if (search.is_settled()) break;

        std::vector<Attempt> seeds = search.leaders(is_thorough ? 4 : 2);
        if (!is_thorough) {
            seeds.push_back(as_they_lie);
            seeds.push_back({shift_of(centre_of(other, own) - centre_of(own, other))});
        }
        search.by_inside(guesses_around(seeds, own, model), seeds.size());
        if (!is_thorough && !search.is_settled()) {
            std::vector<Map> shifts = likely_shifts(target, own, other, 12);
            shifts.push_back(as_they_lie.map);
            search.at_once(shifts);
        }
        if (search.is_settled()) break;
    }
    return search.result(true);
}

}  // namespace volfilter::registration::linear
