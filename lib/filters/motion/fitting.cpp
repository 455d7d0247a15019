#include "filters/motion/fitting.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "filters/geometry/grids.hpp"

namespace volfilter::motion {
namespace {

constexpr int most_steps = 16;
/// In voxels of the level.
constexpr double longest_step = 1;
/// A fit that would go further has lost its way, and may end anywhere.
constexpr double longest_way = 5;
constexpr double settled_at_finest = 0.004;
constexpr double settled_at_coarser = 0.08;
constexpr double settled_by_information = 0.008;

/// Shifts along the two long axes, in voxels of a level, by which a true match is lost.
constexpr std::array<std::array<std::int64_t, 2>, 2> decoy_shifts{{{4, 3}, {-3, 4}}};
/// The deviation of a tile's score between two frames of noise.
constexpr double chance_deviation = 0.025;

double length_of(const Vec3<double>& vector) {
    return std::hypot(vector.x, vector.y, vector.z);
}

/// Undoes a twist of the fixed frame.
Affine against(const Affine& pose, const std::array<double, 6>& twist) {
    Affine back = turn_by({-twist[3], -twist[4], -twist[5]});
    for (int axis = 0; axis < 3; ++axis) back[axis][3] = -twist[axis];
    return product(pose, back);
}

double curvature_between(const Match& match, const std::array<double, 6>& a, const std::array<double, 6>& b) {
    double sum = 0;
    const double* entry = match.curvature.data();
    for (int i = 0; i < 6; ++i) {
        for (int j = 0; j <= i; ++j) sum += *entry++ * (i == j ? a[i] * b[i] : a[i] * b[j] + a[j] * b[i]);
    }
    return sum;
}

}  // namespace

Affine turn_by(const Vec3<double>& vector) {
    const double angle = length_of(vector);
    const double scale = angle > 0 ? std::sin(angle / 2) / angle : 0;
    return grids::rotation_of(scale * vector.x, scale * vector.y, scale * vector.z, std::cos(angle / 2));
}

Fitter::Fitter(Pyramid& pyramid, const Levels& levels, bool turns) : pyramid_(pyramid), levels_(levels) {
    const Level& finest = levels.all.front();
    const auto unit = [](const Vec3<double>& vector) {
        const double length = length_of(vector);
        return Vec3<double>{vector.x / length, vector.y / length, vector.z / length};
    };
    double reach = 0;
    for (int axis = 0; axis < 3; ++axis) {
        if (levels.is_flat(axis)) continue;
        const Vec3<double> along{finest.to_space[0][axis], finest.to_space[1][axis],
                                 finest.to_space[2][axis]};
        reach = std::max(reach, length_of(along) * static_cast<double>(finest.extent[axis]) / 2);
        freedoms_.push_back({unit(along).x, unit(along).y, unit(along).z});
    }
    for (int axis = 0; axis < 3 && turns; ++axis) {
        if (levels.is_flat((axis + 1) % 3) || levels.is_flat((axis + 2) % 3)) continue;
        const auto& across = finest.to_index[axis];  // the normal of the other two
        const Vec3<double> normal = axes_.emplace_back(unit({across[0], across[1], across[2]}));
        freedoms_.push_back({0, 0, 0, normal.x / reach, normal.y / reach, normal.z / reach});
    }
}

void Fitter::improve(std::span<Fit> fits) const {
    for (int level = levels_.coarsest(); level >= 0; --level) {
        std::vector<Fit*> due;
        std::vector<Affine> before;
        for (Fit& fit : fits) {
            if (fit.first_level < level) continue;
            due.push_back(&fit);
            before.push_back(fit.trial.pose);
        }
        std::vector<Match> matches(due.size());
        descend(level, due, matches);

        std::vector<Trial> trials;
        for (const Fit* fit : due)
            std::ranges::copy(decoys_of(level, fit->trial), std::back_inserter(trials));
        const std::vector<Match> decoys = pyramid_.compare(level, trials, false);
        // Small spots vanish at coarse levels, and large blurs drown in noise at fine ones. Such a level has
        // only led the pose astray.
        for (std::size_t i = 0; i < due.size(); ++i) {
            const auto own = std::span(decoys).subspan(i * decoy_shifts.size(), decoy_shifts.size());
            if (!weigh(level, *due[i], matches[i], own)) due[i]->trial.pose = before[i];
        }
    }
}

std::optional<InformedFit> Fitter::improve_information(Trial trial) const {
    Pairs pairs;
    pyramid_.count_pairs(trial, pairs);
    Stride stride;
    double way = INFINITY;
    for (int step = 0; step < 3 * most_steps && way > settled_by_information; ++step)
        way = take_step(0, pyramid_.count_pairs(trial, pairs), stride, trial.pose);

    const double information = pairs.mutual_information();
    const double voxels = pairs.voxels();
    double excess = information;
    for (const Trial& decoy : decoys_of(0, trial)) {
        pyramid_.count_pairs(decoy, pairs);
        excess -= pairs.mutual_information() / decoy_shifts.size();
    }
    // Shading and large blurs give information anywhere, and so do a few spots that happen to coincide.
    const bool is_peak = way < 10 * settled_by_information && excess > 0.2 * information && excess > 0.03 &&
                         excess * voxels > 500 && voxels > least_overlap * pyramid_.voxels_of(0, trial.fixed);
    return is_peak ? std::optional(InformedFit{trial, information}) : std::nullopt;
}

std::array<Trial, 2> Fitter::decoys_of(int level, const Trial& trial) const {
    std::array decoys{trial, trial};
    for (std::size_t decoy = 0; decoy < decoys.size(); ++decoy) {
        Index shift;
        for (int i = 0; i < 2; ++i)
            shift[levels_.long_axes[i]] = levels_.is_flat(levels_.long_axes[i]) ? 0 : decoy_shifts[decoy][i];
        decoys[decoy].pose = levels_.all[level].shifted(trial.pose, shift);
    }
    return decoys;
}

/// `matches` are those before the last step.
void Fitter::descend(int level, const std::vector<Fit*>& fits, std::vector<Match>& matches) const {
    std::vector<Stride> strides(fits.size());
    std::vector<std::size_t> open(fits.size());
    std::iota(open.begin(), open.end(), 0);
    for (int step = 0; step < most_steps && !open.empty(); ++step) {
        std::vector<Trial> trials;
        trials.reserve(open.size());
        for (const std::size_t i : open) trials.push_back(fits[i]->trial);
        const std::vector<Match> found = pyramid_.compare(level, trials, true);
        auto match = found.begin();
        for (const std::size_t i : std::exchange(open, {})) {
            matches[i] = *match++;
            const double way = take_step(level, matches[i], strides[i], fits[i]->trial.pose);
            fits[i]->has_settled = way <= (level == 0 ? settled_at_finest : settled_at_coarser);
            if (!fits[i]->has_settled && strides[i].way < longest_way) open.push_back(i);
        }
    }
}

/// Gives its length in voxels.
double Fitter::take_step(int level, const Match& match, Stride& last, Affine& pose) const {
    Twist twist = next_step(match, last);
    const double wished = levels_.all[level].distance(against(pose, twist), pose);
    // Steps that go to and fro get ever shorter.
    const bool turns_back = curvature_between(match, twist, last.taken) < 0;
    last.length = std::min(wished, turns_back ? 0.7 * last.length : longest_step);
    for (double& part : twist) part *= wished > 0 ? last.length / wished : 0;
    pose = against(pose, twist);
    last.taken = twist;
    last.way += last.length;
    return last.length;
}

Fitter::Twist Fitter::next_step(const Match& match, Stride& last) const {
    const auto count = std::ssize(freedoms_);
    Eigen::Matrix<double, 6, 6> curvature = Eigen::Matrix<double, 6, 6>::Zero();
    Eigen::Matrix<double, 6, 1> slope = Eigen::Matrix<double, 6, 1>::Zero();
    for (std::int64_t i = 0; i < count; ++i) {
        slope[i] = std::inner_product(match.slope.begin(), match.slope.end(), freedoms_[i].begin(), 0.0);
        for (std::int64_t j = 0; j <= i; ++j)
            curvature(i, j) = curvature_between(match, freedoms_[i], freedoms_[j]);
    }
    // What the frames do not show, such as a shift along stripes, then stays as it is.
    const double damping = 1e-5 * curvature.trace();
    if (!(damping > 0) || !std::isfinite(damping + slope.sum())) return {};
    for (int i = 0; i < 6; ++i) curvature(i, i) += damping;
    const Eigen::Matrix<double, 6, 1> amounts = curvature.ldlt().solve(slope);
    Twist twist{};
    for (std::int64_t i = 0; i < count; ++i) {
        for (int j = 0; j < 6; ++j) twist[j] += amounts[i] * freedoms_[i][j];
    }

    // Noise in the gradients overstates the curvature, so that steps fall short. The last one shows by how
    // much.
    const Twist before = std::exchange(last.proposed, twist);
    const double expected = curvature_between(match, last.taken, last.taken);
    const double seen =
        curvature_between(match, last.taken, before) - curvature_between(match, last.taken, twist);
    const double stretch = !(expected > 0) ? 1 : seen > 0 ? std::clamp(expected / seen, 0.1, 6.0) : 2;
    for (double& part : twist) part *= stretch;
    return twist;
}

/// False if the level shows nothing.
bool Fitter::weigh(int level, Fit& fit, const Match& match, std::span<const Match> decoys) const {
    Match decoy{};
    for (const Match& one : decoys) {
        for (const auto sum : {&Match::voxels, &Match::score, &Match::squared_score, &Match::covariance,
                               &Match::fixed_variance, &Match::moving_variance})
            decoy.*sum += one.*sum;
    }
    if (match.voxels <= least_overlap * pyramid_.voxels_of(level, fit.trial.fixed)) return false;
    const double scale = match.voxels / std::max(decoy.voxels, 1.0);
    const double tiles = match.voxels / static_cast<double>(voxel_count(levels_.all[level].tile));
    const double excess = match.score - scale * decoy.score;
    const double chance =
        std::max(std::sqrt(scale * decoy.squared_score), chance_deviation * std::sqrt(tiles));
    if (level == 0) {
        fit.correlation = match.correlation();
        fit.has_structure = decoy.correlation() > 0.3;
        fit.has_inversions = match.inverted_score > 0.03 * match.score;
        fit.sharpness = (fit.correlation - decoy.correlation()) / std::max(1 - decoy.correlation(), 1e-6);
    }
    if (!(excess > 0) || (excess < 4 * chance && match.correlation() < 0.6)) return false;
    fit.evidence += excess;
    fit.significance = std::max(fit.significance, excess / chance);
    fit.breadth = std::max(fit.breadth, excess / std::sqrt(match.squared_score));
    return true;
}

}  // namespace volfilter::motion
