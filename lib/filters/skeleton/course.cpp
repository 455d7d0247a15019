#include "filters/skeleton/course.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <numeric>

namespace volfilter::skeleton {
namespace {

/// A point on the way along a branch. They lie at nearly even distances.
struct Station {
    Point point;
    /// The centre of the nearest voxel of the path.
    Point voxel;
    Point tangent = Point::UnitX();
    double radius = 0;
};

struct Line {
    std::vector<Station> stations;
    double step;
    bool is_closed;

    std::ptrdiff_t size() const { return std::ssize(stations); }
    std::ptrdiff_t steps_in(double length) const { return std::llround(length / step); }
    /// Counted from one of the ends.
    const Station& from(int end, std::ptrdiff_t place) const {
        const std::ptrdiff_t within = std::min(place, size() - 1);
        return stations[end == 0 ? within : size() - 1 - within];
    }
    double length() const {
        double length = is_closed ? (stations.back().point - stations.front().point).norm() : 0;
        for (std::ptrdiff_t i = 1; i < size(); ++i)
            length += (stations[i].point - stations[i - 1].point).norm();
        return length;
    }
};

Line stations_along(const Path& path, const Space& space) {
    std::vector<Point> corners;
    corners.reserve(path.voxels.size() + 1);
    for (const Index& voxel : path.voxels) corners.push_back(space.at(voxel));
    if (path.is_closed) corners.push_back(corners.front());
    std::vector<double> ways{0};
    for (std::size_t i = 1; i < corners.size(); ++i)
        ways.push_back(ways.back() + (corners[i] - corners[i - 1]).norm());

    const double usual = std::sqrt(space.finest * space.coarsest);
    const auto steps = static_cast<std::int64_t>(std::ceil(ways.back() / usual));
    Line line{{}, ways.back() / static_cast<double>(steps), path.is_closed};
    std::size_t next = 1;
    for (std::int64_t i = 0; i < steps + (path.is_closed ? 0 : 1); ++i) {
        const double way = static_cast<double>(i) * line.step;
        while (next + 1 < ways.size() && ways[next] < way) ++next;
        const double share = (way - ways[next - 1]) / (ways[next] - ways[next - 1]);
        line.stations.push_back({corners[next - 1] + share * (corners[next] - corners[next - 1]),
                                 corners[share < 0.5 ? next - 1 : next]});
    }
    return line;
}

/// Fits a parabola around each station, with Gaussian weights. That takes out the staircase, and unlike a
/// mean it does not cut across bends.
void smooth(Line& line, double sigma) {
    const std::ptrdiff_t size = line.size();
    if (size < 2) return;
    double width = std::max(sigma / line.step, 0.7);
    if (line.is_closed) width = std::min(width, std::max(static_cast<double>(size) / 12, 0.5));
    std::vector<double> weights(std::min(static_cast<std::ptrdiff_t>(std::ceil(3 * width)), size) + 1);
    for (std::size_t i = 0; i < weights.size(); ++i)
        weights[i] = std::exp(-0.5 * std::pow(static_cast<double>(i) / width, 2));

    const std::vector<Station> rough = line.stations;
    const std::ptrdiff_t reach = std::ssize(weights) - 1;
    for (std::ptrdiff_t i = 0; i < size; ++i) {
        Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
        Eigen::Matrix3d sums = Eigen::Matrix3d::Zero();
        for (std::ptrdiff_t j = i - reach; j <= i + reach; ++j) {
            if (!line.is_closed && (j < 0 || j >= size)) continue;
            const double way = static_cast<double>(j - i) / width;
            const Point powers(1, way, way * way);
            const Point weighted = weights[std::abs(j - i)] * powers;
            normal += weighted * powers.transpose();
            sums += weighted * (rough[(j + size) % size].point - rough[i].point).transpose();
        }
        normal(2, 2) += 0.05;  // a few stations give a straight line
        const Eigen::Matrix3d fit = normal.inverse() * sums;
        Station& station = line.stations[i];
        station.point += fit.row(0).transpose();
        if (fit.row(1).norm() > 0) station.tangent = fit.row(1).normalized();
    }
}

/// Moves each station to the centroid of its section.
void centre(Line& line, const Probe& probe) {
    for (std::size_t i = 0; i < line.stations.size(); ++i) {
        Station& station = line.stations[i];
        const Probe::Section section =
            probe.section(probe.holds(station.point) ? station.point : station.voxel, station.tangent, i);
        station.radius = section.radius;
        const Point shift = section.centroid - station.point;
        // A section whose centroid is far off is not that of a tube.
        const double most = std::max(probe.space().coarsest, section.radius / 2);
        station.point += shift.norm() > most ? Point(shift.normalized() * most) : shift;
    }
}

double median_radius(const Line& line, int end, std::ptrdiff_t begin, std::ptrdiff_t count) {
    std::vector<double> radii{line.from(end, begin).radius};
    for (std::ptrdiff_t i = begin + 1; i < std::min(begin + count, line.size()); ++i)
        radii.push_back(line.from(end, i).radius);
    const auto middle = radii.begin() + std::ssize(radii) / 2;
    std::ranges::nth_element(radii, middle);
    return *middle;
}

/// The stations at one end that lie in a junction or a cap. Their sections are not the tube's own, and the
/// skeleton may stray from the axis there.
std::ptrdiff_t unclean_stations(const Line& line, int end, const std::optional<double>& junction_radius,
                                double voxel) {
    const double overall = median_radius(line, end, 0, line.size());
    const double own = median_radius(line, end, 0, line.steps_in(4 * (overall + voxel)));
    const double size = std::max(own, junction_radius.value_or(0));
    std::ptrdiff_t count = line.steps_in(1.4 * size + 0.5 * voxel);
    const double usual = median_radius(line, end, count, line.steps_in(4 * (size + voxel)));
    // Where two tubes all but touch, only some sections show it.
    const std::ptrdiff_t most = std::min(line.steps_in(3 * size + voxel), line.size() / 2);
    for (std::ptrdiff_t i = count; i < most; ++i) {
        if (std::abs(line.from(end, i).radius - usual) > 0.08 * usual + 0.08 * voxel) count = i + 2;
    }
    return count;
}

/// If the two ends overlap, one station between them stays.
void keep_body(Line& line, const Path& path, double voxel) {
    std::ptrdiff_t front = unclean_stations(line, 0, path.junction_radii[0], voxel);
    std::ptrdiff_t back = unclean_stations(line, 1, path.junction_radii[1], voxel);
    if (front + back >= line.size()) {
        front = (line.size() - 1) * front / (front + back);
        back = line.size() - 1 - front;
    }
    line.stations = {line.stations.begin() + front, line.stations.end() - back};
}

/// The straight line through some stations, as far as the body's end, and their mean distance from it.
std::pair<Course::Axis, double> straight_through(const Line& line, int end, std::ptrdiff_t first,
                                                 std::ptrdiff_t count) {
    Point mean = Point::Zero();
    Point trend = Point::Zero();
    for (std::ptrdiff_t i = 0; i < count; ++i) {
        mean += line.from(end, first + i).point / static_cast<double>(count);
        trend += static_cast<double>(count - 1 - 2 * i) * line.from(end, first + i).point;
    }
    const Point direction = trend.normalized();
    double squares = 0;
    for (std::ptrdiff_t i = 0; i < count; ++i)
        squares += (line.from(end, first + i).point - mean).cross(direction).squaredNorm();
    return {{mean + (line.from(end, 0).point - mean).dot(direction) * direction, direction},
            std::sqrt(squares / static_cast<double>(count))};
}

/// The axis that the body follows towards one of its ends. It is fitted to as long a stretch as is straight,
/// since a short one would follow the steps of the grid. The last stations are the least sure.
Course::Axis axis_at(const Line& line, int end, double radius, double voxel) {
    Course::Axis axis{line.from(end, 0).point, (end == 0 ? -1 : 1) * line.from(end, 0).tangent};
    for (const double times : {4.0, 2.8, 2.0, 1.4, 1.0}) {
        const std::ptrdiff_t count =
            std::min(line.steps_in(times * std::max(3 * voxel, 2 * radius)) + 1, line.size());
        if (count < 3) break;
        const std::ptrdiff_t first = times > 1 ? std::min(line.steps_in(radius), count / 4) : 0;
        const auto [fitted, aside] = straight_through(line, end, first, count - first);
        if (fitted.direction.norm() == 0) continue;
        axis = fitted;
        if (aside <= 0.08 * voxel + 0.01 * radius) break;
    }
    return axis;
}

/// Moves the end of the body to that of the tube, and returns by how much.
double go_to_tip(Course::End& end, const Point& last_voxel, double radius, const Probe& probe) {
    const auto& [start, direction] = end.axis;
    const double to_voxel = (last_voxel - start).dot(direction);
    // A straight way soon leaves a tube that bends. The skeleton has stayed within it.
    const double way =
        std::max({probe.way_to_end(start, direction, radius, to_voxel), to_voxel - radius, 0.0});
    const Point tip = start + way * direction;
    return (std::exchange(end.point, tip) - tip).norm();
}

}  // namespace

Course::Course(const Path& path, const Probe& probe) {
    const Space& space = probe.space();
    const std::array last_voxels{space.at(path.voxels.front()), space.at(path.voxels.back())};
    if (path.voxels.size() == 1) {
        ends.fill({last_voxels[0], {last_voxels[0], Point::UnitX()}});
        if (probe.sees_object()) radius = probe.clearance(last_voxels[0]);
        return;
    }
    const double voxel = space.coarsest;
    Line line = stations_along(path, space);
    smooth(line, 2 * voxel);
    double usual = 0;
    if (probe.sees_object()) {
        centre(line, probe);
        if (!path.is_closed) keep_body(line, path, voxel);
        usual = median_radius(line, 0, 0, line.size());
        const double sigma = std::max(1.5 * voxel, usual);
        smooth(line, sigma);
        centre(line, probe);
        smooth(line, sigma);
        const auto add = [](double sum, const Station& station) { return sum + station.radius; };
        radius = std::accumulate(line.stations.begin(), line.stations.end(), 0.0, add) /
                 static_cast<double>(line.size());
    }
    length = line.length();
    has_direction = probe.sees_object() && length >= std::max(2 * voxel, usual);

    for (const int side : {0, 1}) {
        End& end = ends.at(side);
        const double own = median_radius(line, side, 0, line.steps_in(3 * (voxel + usual)));
        end = {line.from(path.is_closed ? 0 : side, 0).point, axis_at(line, side, own, voxel)};
        if (probe.sees_object() && !path.is_closed && !path.junction_radii.at(side))
            length += go_to_tip(end, last_voxels.at(side), own, probe);
    }
}

}  // namespace volfilter::skeleton
