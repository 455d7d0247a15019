#include "filters/registration/linear/climb.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <algorithm>
#include <cmath>

namespace volfilter::registration::linear {
namespace {

/// The inverse of the curvature, within the changes that the model allows.
ChangeMatrix yielding(const Patches& patches, const Climb& how) {
    ChangeMatrix allowed = ChangeMatrix::Zero();
    int count = 0;
    const int axes = how.is_flat ? 2 : 3;
    for (int row = 0; row < axes; ++row) {
        allowed(4 * row + 3, count++) = 1;
        for (int column = 0; column < axes; ++column) {
            if (how.model == Model::translation || (how.model == Model::rigid && column <= row)) continue;
            if (how.model == Model::rigid) allowed(4 * column + row, count) = -1;
            allowed(4 * row + column, count++) = 1;
        }
    }
    ChangeMatrix within = allowed.transpose().lazyProduct(patches.curvature()).eval().lazyProduct(allowed);
    for (int unused = count; unused < 12; ++unused) within(unused, unused) = 1;
    ChangeMatrix solved;
    const Eigen::LDLT<ChangeMatrix> factors(within);
    for (int i = 0; i < 12; ++i) solved.col(i) = factors.solve(Change(allowed.row(i)));
    return allowed.lazyProduct(solved);
}

Map after(const Map& map, const Change& change, Model model) {
    Map step = shift_of({change[3], change[7], change[11]});
    if (model == Model::rigid) {
        step.linear() =
            Eigen::Quaterniond(2, change[9], change[2], change[4]).normalized().toRotationMatrix();
    } else {
        for (int i = 0; i < 9; ++i) step(i / 3, i % 3) += change[i / 3 * 4 + i % 3];
    }
    return map * step;
}

/// Whether a map stretches no direction much more than another, and changes sizes within reason. Beyond that
/// lie false fits, such as a whole scan pressed onto one edge of the other.
bool is_sane(const Map& map, const Climb& how) {
    Matrix3 squares = map.linear().transpose() * map.linear();
    if (how.is_flat) squares(2, 2) = (squares(0, 0) + squares(1, 1)) / 2;
    Eigen::SelfAdjointEigenSolver<Matrix3> solver;
    const Point stretches = solver.computeDirect(squares, Eigen::EigenvaluesOnly).eigenvalues().cwiseSqrt();
    return stretches[2] < how.most_uneven * stretches[0] && stretches[0] > 0.25 && stretches[2] < 4;
}

class Climber {
public:
    Climber(Attempt& attempt, const Patches& patches, const Climb& how, const ChangeMatrix& yields)
        : attempt_(attempt), patches_(patches), how_(how), yields_(yields), longest_(patches.spacing()) {}

    /// The map to try next; empty once it has arrived.
    std::optional<Map> propose() {
        if (has_arrived_) return {};
        step_ = direction();
        const double length = patches_.length_of(step_);
        const double wanted =
            turns_.empty() ? std::min(longest_, first_ * patches_.spacing()) : std::min(longest_, length);
        if (length > 0) step_ *= wanted / length;
        proposed_ = after(attempt_.map, step_, how_.model);
        has_arrived_ = !(length > 0 && wanted > how_.least_step * patches_.spacing()) ||
                       (how_.model >= Model::affine && !is_sane(proposed_, how_));
        return has_arrived_ ? std::nullopt : std::optional(proposed_);
    }

    void learn(const Agreement& found) {
        const Change& before = attempt_.agreement.gradient;
        const Change fall = before - found.gradient;
        const double curvature = step_.dot(fall);
        if (curvature > 0.01 * step_.dot(before)) {
            turns_.push_back({step_, fall, curvature});
            scale_ = curvature / fall.dot(yields_.lazyProduct(fall));
        } else {
            // The slope goes on, so the next step is longer.
            first_ *= 2;
            scale_ *= 2;
        }
        // The mean of the two slopes tells whether the step went up.
        if (step_.dot(before + found.gradient) > 0 && found.overlap > 0) {
            attempt_ = {proposed_, found};
            longest_ = std::min(1.5 * longest_, patches_.spacing());
        } else {
            longest_ = 0.5 * patches_.length_of(step_);
        }
    }

private:
    struct Turn {
        Change step;
        Change fall;
        double curvature;
    };

    Change direction() const {
        const std::size_t first = turns_.size() - std::min<std::size_t>(turns_.size(), 12);
        std::vector<double> shares(turns_.size());
        Change result = attempt_.agreement.gradient;
        for (std::size_t i = turns_.size(); i-- > first;) {
            shares[i] = turns_[i].step.dot(result) / turns_[i].curvature;
            result -= shares[i] * turns_[i].fall;
        }
        result = scale_ * yields_.lazyProduct(result).eval();
        for (std::size_t i = first; i < turns_.size(); ++i)
            result += (shares[i] - turns_[i].fall.dot(result) / turns_[i].curvature) * turns_[i].step;
        return result;
    }

    Attempt& attempt_;
    const Patches& patches_;
    const Climb& how_;
    const ChangeMatrix& yields_;
    double longest_;
    double first_ = how_.first_step;
    double scale_ = 1;
    std::vector<Turn> turns_;
    Change step_ = Change::Zero();
    Map proposed_ = Map::Identity();
    bool has_arrived_ = false;
};

}  // namespace

void climb(Patches& patches, const Climb& how, std::vector<Attempt>& attempts, Messages& messages) {
    std::vector<Map> maps;
    maps.reserve(attempts.size());
    for (const Attempt& attempt : attempts) maps.push_back(attempt.map);
    std::vector<Agreement> found = patches.compare(maps, how.metric);
    for (std::size_t i = 0; i < attempts.size(); ++i) attempts[i].agreement = found[i];
    if (how.most_rounds == 0 || patches.count() == 0) return;

    const ChangeMatrix yields = yielding(patches, how);
    std::vector<Climber> climbers;
    climbers.reserve(attempts.size());
    for (Attempt& attempt : attempts) climbers.emplace_back(attempt, patches, how, yields);
    for (int round = 0; round < how.most_rounds; ++round) {
        messages.check();
        std::vector<Climber*> moving;
        maps.clear();
        for (Climber& climber : climbers) {
            const std::optional<Map> next = climber.propose();
            if (!next) continue;
            moving.push_back(&climber);
            maps.push_back(*next);
        }
        if (maps.empty()) return;
        found = patches.compare(maps, how.metric);
        for (std::size_t i = 0; i < moving.size(); ++i) moving[i]->learn(found[i]);
    }
}

}  // namespace volfilter::registration::linear
