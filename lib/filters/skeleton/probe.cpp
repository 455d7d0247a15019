#include "filters/skeleton/probe.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <numbers>

#include "core/affine.hpp"
#include "filters/skeleton/topology.hpp"

namespace volfilter::skeleton {
namespace {

/// Multiples of it spread evenly over 0 to 1.
constexpr double golden = std::numbers::phi - 1;

Index voxel_of(const Point& index) {
    return {std::llround(index.x()), std::llround(index.y()), std::llround(index.z())};
}

/// How badly the voxels fit an end of a tube, for evenly spread places of that end.
class Misfits {
public:
    Misfits(double begin, double end) : begin_(begin), step_((end - begin) / places) {}

    /// For a voxel that the surface passes when the end is at `passing`. `miss` gives its distance from the
    /// surface for a place, in standard deviations.
    template <class Miss>
    void add(double passing, bool is_inside, Miss miss) {
        const int after =
            static_cast<int>(std::clamp(std::ceil((passing - begin_) / step_), 0.0, 1.0 * places));
        const int way = is_inside ? -1 : 1;
        for (int i = is_inside ? after - 1 : after; i >= 0 && i < places; i += way) {
            const double distance = miss(begin_ + i * step_);
            const double misfit = distance * distance / 2;
            if (misfit >= worst) return add_to(is_inside ? 0 : i, is_inside ? i + 1 : places, worst);
            add_to(i, i + 1, misfit);
        }
    }

    /// Adds each misfit, with its place.
    void list(double base, std::vector<std::pair<double, double>>& fits) const {
        for (int i = 0; i < places; ++i) fits.emplace_back(base += rises_.at(i), begin_ + i * step_);
    }

private:
    static constexpr int places = 64;
    /// A voxel may belong to something else, so it has only so much say.
    static constexpr double worst = 4;

    void add_to(int first, int end, double misfit) {
        rises_[first] += misfit;
        rises_[end] -= misfit;
    }

    double begin_;
    double step_;
    std::array<double, places + 1> rises_{};
};

}  // namespace

Space::Space(const VolumeInfo& info, Unit unit) : from_index(Eigen::Matrix3d::Identity()) {
    if (unit != Unit::vox) {
        if (!info.geometry.spacing_known)
            throw ArgumentError("the volume has no spacing; give one with --spacing, or use --unit vox");
        const Affine affine = fill_flat_axes(info.geometry.affine, info.extent);
        const double millimetres = Length({1, 1, 1}, unit).in_millimetres().x;
        for (int i = 0; i < 9; ++i) from_index(i / 3, i % 3) = affine.at(i / 3).at(i % 3) / millimetres;
    }
    to_index = from_index.inverse();
    if (!to_index.allFinite()) throw VolumeError("branches: the axes of the grid do not span a volume");
    for (int axis = 0; axis < 3; ++axis) {
        if (info.extent[axis] == 1) normal = to_index.row(axis).normalized();
        if (info.extent[axis] == 1 && voxel_count(info.extent) > 1) continue;
        finest = std::min(finest, from_index.col(axis).norm());
        coarsest = std::max(coarsest, from_index.col(axis).norm());
    }
}

Point Space::at(const Index& voxel) const {
    return from_index *
           Point(static_cast<double>(voxel.x), static_cast<double>(voxel.y), static_cast<double>(voxel.z));
}

bool Probe::holds(const Point& point) const {
    return sees_object() && mask_->label_at(voxel_of(space_.to_index * point)) == label_;
}

double Probe::reach(const Point& from, const Point& direction, double most) const {
    if (!sees_object()) return 0;
    const Point start = space_.to_index * from;
    const Point slope = space_.to_index * direction;
    Index voxel = voxel_of(start);
    // The ways to the next face along each axis, and from face to face.
    std::array<double, 3> next{};
    std::array<double, 3> between{};
    for (int axis = 0; axis < 3; ++axis) {
        const double ahead = (static_cast<double>(voxel[axis]) - start[axis]) * (slope[axis] < 0 ? -1 : 1);
        between[axis] = 1 / std::max(std::abs(slope[axis]), 1e-200);
        next[axis] = (ahead + 0.5) * between[axis];
    }
    double way = 0;
    while (way < most && mask_->label_at(voxel) == label_) {
        const int axis = static_cast<int>(std::ranges::min_element(next) - next.begin());
        way = next[axis];
        next[axis] += between[axis];
        voxel[axis] += slope[axis] < 0 ? -1 : 1;
    }
    return std::min(way, most);
}

double Probe::clearance(const Point& centre) const {
    double least = HUGE_VAL;
    for (std::uint32_t left = all_neighbours; left != 0; left &= left - 1) {
        const Index step = first_step(left);
        Point direction(static_cast<double>(step.x), static_cast<double>(step.y),
                        static_cast<double>(step.z));
        if (space_.normal) direction -= direction.dot(*space_.normal) * *space_.normal;
        if (direction.norm() > 0.1) least = reach(centre, direction.normalized(), least);
    }
    return least;
}

std::pair<Point, Point> Probe::across(const Point& tangent) const {
    const Point second = space_.normal ? *space_.normal : tangent.unitOrthogonal();
    const Point first = tangent.cross(second);
    return {first.norm() > 1e-6 ? first.normalized() : second.unitOrthogonal(), second};
}

Probe::Section Probe::section(const Point& centre, const Point& tangent, std::size_t turn) const {
    const auto [first, second] = across(tangent);
    if (space_.normal) {
        const double right = reach(centre, first, HUGE_VAL);
        const double left = reach(centre, -first, HUGE_VAL);
        return {centre + (right - left) / 2 * first, (right + left) / 2};
    }
    constexpr int pairs = 8;
    std::array<Point, pairs> directions;
    std::array<std::array<double, 2>, pairs> ways{};
    // A ray that runs down another branch, or along a plate, says nothing of this tube.
    double most = HUGE_VAL;
    for (int i = 0; i < pairs; ++i) {
        const double angle =
            (i + std::fmod(golden * static_cast<double>(turn), 1)) * std::numbers::pi / pairs;
        directions[i] = std::cos(angle) * first + std::sin(angle) * second;
        ways[i] = {reach(centre, directions[i], most), reach(centre, -directions[i], most)};
        most = std::min(most, 1.5 * (ways[i][0] + ways[i][1]) + space_.coarsest);
    }
    double squares = 0;
    Point moment = Point::Zero();
    bool is_bounded = true;
    for (int i = 0; i < 2 * pairs; ++i) {
        const double way = std::min(ways[i / 2][i % 2], most);
        is_bounded = is_bounded && way < most;
        squares += way * way;
        moment += (i % 2 == 0 ? 2 : -2) * way * way * way / 3 * directions[i / 2];
    }
    return {squares > 0 ? Point(centre + moment / squares) : centre, std::sqrt(squares / (2 * pairs)),
            is_bounded};
}

std::vector<Probe::Sample> Probe::samples_along(const Point& from, const Point& direction, double radius,
                                                double begin, double end) const {
    const Point first = space_.to_index * (from + begin * direction);
    const Point last = space_.to_index * (from + end * direction);
    Point margin = radius * space_.to_index.rowwise().norm();
    for (int axis = 0; axis < 3; ++axis) margin[axis] *= mask_->extent()[axis] > 1 ? 1 : 0;
    const Index low = voxel_of(first.cwiseMin(last) - margin);
    const Index high = voxel_of(first.cwiseMax(last) + margin);
    // A few across the tube are enough.
    const Index stride = voxel_of((margin / 8).cwiseMax(1));
    std::vector<Sample> samples;
    for (Index at = low; at.z <= high.z; at.z += stride.z) {
        for (at.y = low.y; at.y <= high.y; at.y += stride.y) {
            for (at.x = low.x; at.x <= high.x; at.x += stride.x) {
                const Point offset = space_.at(at) - from;
                const double along = offset.dot(direction);
                const double aside = offset.squaredNorm() - along * along;
                if (along < begin || along > end || aside > radius * radius || !mask_->is_within(at))
                    continue;
                samples.push_back({along, std::sqrt(std::max(aside, 0.0)), mask_->label_at(at) == label_});
            }
        }
    }
    return samples;
}

/// A flat end and a round one are each tried at many places. The result is the mean of those, in which a
/// place loses weight for each voxel that is on the wrong side of its surface. The border of the volume may
/// cut through a cap, so nothing beyond it has a say, and an axis that gets there ends there.
double Probe::way_to_end(const Point& from, const Point& direction, const Taper& taper,
                         double last_inside) const {
    const double voxel = space_.coarsest;
    const double wall = reach(from, direction, last_inside + 3 * (taper.radius + voxel));
    const double begin = std::min(last_inside, 0.0) - taper.radius - voxel;
    const double end = std::max(last_inside, wall) + 1.5 * voxel;
    const std::vector<Sample> samples =
        samples_along(from, direction, 1.2 * std::max(taper.at(begin), taper.at(end)), begin, end);
    std::vector<std::pair<double, double>> fits;
    for (const bool is_round : {true, false}) {
        const double cap = is_round ? wall - taper.at(wall) : wall;
        const double radius = taper.at(cap);
        // The axis and the radius are no surer than this.
        const double doubt = 0.05 * voxel + 0.015 * radius;
        Misfits misfits(begin, end);
        for (auto [along, aside, is_inside] : samples) {
            // The tube is made as wide all along as it is at its cap.
            aside *= radius / taper.at(std::min(along, cap));
            // What lies just beyond the wall of a tube that is not quite round counts as lying at it.
            if (aside > (is_inside ? 1.2 : 1) * radius) continue;
            aside = std::min(aside, radius);
            const double bulge = is_round ? std::sqrt(radius * radius - aside * aside) : 0;
            misfits.add(along - bulge, is_inside, [&, along = along, aside = aside](double place) {
                const double past = std::max(along - place, 0.0);
                return (is_round ? std::sqrt(past * past + aside * aside) - radius
                                 : std::max(along - place, aside - radius)) /
                       doubt;
            });
        }
        // Where the voxels cannot tell, round ends are the commoner.
        misfits.list(is_round ? 0 : 0.5, fits);
    }
    const double least = std::ranges::min(fits).first;
    double weights = 0;
    double sum = 0;
    for (const auto& [misfit, place] : fits) {
        weights += std::exp(least - misfit);
        sum += std::exp(least - misfit) * place;
    }
    const Index past_wall = voxel_of(space_.to_index * (from + (wall + 0.01 * space_.finest) * direction));
    return mask_->is_within(past_wall) ? sum / weights : std::min(sum / weights, wall);
}

}  // namespace volfilter::skeleton
