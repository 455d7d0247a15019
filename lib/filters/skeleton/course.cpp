#include "filters/skeleton/course.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <span>
#include <tuple>

namespace volfilter::skeleton {
namespace {

/// A point on the way along a branch. They lie at nearly even distances.
struct Station {
    Point point;
    /// The centre of the nearest voxel of the path.
    Point voxel;
    Point tangent = Point::UnitX();
    double radius = 0;
    /// Whether its section is that of a tube around it.
    bool is_in_tube = false;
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
    void trim(std::ptrdiff_t front, std::ptrdiff_t back) {
        stations = {stations.begin() + front, stations.end() - back};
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
        station.is_in_tube = section.is_bounded && shift.norm() <= most;
        station.point += shift.norm() > most ? Point(shift.normalized() * most) : shift;
    }
}

double median_of(std::span<const double> given) {
    std::vector<double> values(given.begin(), given.end());
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

double median_radius(const Line& line, int end, std::ptrdiff_t begin, std::ptrdiff_t count) {
    std::vector<double> radii{line.from(end, begin).radius};
    for (std::ptrdiff_t i = begin + 1; i < std::min(begin + count, line.size()); ++i)
        radii.push_back(line.from(end, i).radius);
    return median_of(radii);
}

bool is_like(double radius, double usual, double voxel) {
    return std::abs(radius - usual) <= 0.08 * usual + 0.08 * voxel;
}

/// The stations at one end that lie within another tube, so that their sections are that one's.
std::ptrdiff_t buried_stations(const Line& line, int end, const std::optional<double>& junction_radius,
                               double voxel) {
    if (!junction_radius) return 0;
    const std::ptrdiff_t in_ball = line.steps_in(*junction_radius + 0.5 * voxel);
    for (std::ptrdiff_t i = in_ball; i <= line.steps_in(4 * (*junction_radius + voxel)); ++i) {
        if (i >= line.size() || line.from(end, i).is_in_tube) return std::min(i, line.size());
    }
    return in_ball;  // the branch is flat by itself
}

/// The stations at one end that lie near a junction or in a cap, once the `buried` ones have gone. Their
/// sections are not quite the tube's own, and the skeleton may stray from the axis there.
std::ptrdiff_t unclean_stations(const Line& line, int end, const std::optional<double>& junction_radius,
                                std::ptrdiff_t buried, double voxel) {
    const double overall = median_radius(line, end, 0, line.size());
    const double own = median_radius(line, end, 0, line.steps_in(4 * (overall + voxel)));
    const double size = std::max(own, junction_radius.value_or(0));
    std::ptrdiff_t count = std::max<std::ptrdiff_t>(line.steps_in(1.4 * size + 0.5 * voxel) - buried, 0);
    const double usual = median_radius(line, end, count, line.steps_in(4 * (size + voxel)));
    // Where two tubes all but touch, only some sections show it.
    const std::ptrdiff_t most = std::min(line.steps_in(3 * size + voxel) - buried, line.size() / 2);
    for (std::ptrdiff_t i = count; i < most; ++i) {
        if (!is_like(line.from(end, i).radius, usual, voxel)) count = i + 2;
    }
    return count;
}

/// The stations before and after the longest run of those that have about the usual radius.
std::pair<std::ptrdiff_t, std::ptrdiff_t> around_even_run(const Line& line, double usual, double voxel) {
    std::ptrdiff_t longest = 0;
    std::ptrdiff_t end = 0;
    for (std::ptrdiff_t i = 0, run = 0; i < line.size(); ++i) {
        run = is_like(line.stations[i].radius, usual, voxel) ? run + 1 : 0;
        if (run > longest) std::tie(longest, end) = std::pair(run, i + 1);
    }
    return {end - longest, line.size() - end};
}

/// Keeps one station, where the shares of the two ends meet.
void keep_between(Line& line, std::ptrdiff_t front, std::ptrdiff_t back) {
    const std::ptrdiff_t kept = (line.size() - 1) * front / std::max<std::ptrdiff_t>(front + back, 1);
    line.trim(kept, line.size() - 1 - kept);
}

/// Keeps the stations whose sections are the tube's own. If there are none, it keeps one and returns false.
bool keep_body(Line& line, const Path& path, double voxel) {
    const auto& [first, last] = path.junction_radii;
    const std::array buried{buried_stations(line, 0, first, voxel), buried_stations(line, 1, last, voxel)};
    if (buried[0] + buried[1] >= line.size()) {
        keep_between(line, buried[0], buried[1]);
        // A thick tube is itself between two thin side branches, however near they are.
        return first && last && line.stations.front().is_in_tube;
    }
    line.trim(buried[0], buried[1]);
    std::ptrdiff_t front = unclean_stations(line, 0, first, buried[0], voxel);
    std::ptrdiff_t back = unclean_stations(line, 1, last, buried[1], voxel);
    // A short branch cannot spare such margins.
    const double usual = median_radius(line, 0, 0, line.size());
    if ((first || last) && front + back + line.steps_in(3 * (voxel + usual)) >= line.size()) {
        const auto [before, after] = around_even_run(line, usual, voxel);
        if (before + after < front + back) std::tie(front, back) = std::pair(before, after);
    }
    if (front + back >= line.size()) {
        keep_between(line, front, back);
    } else {
        line.trim(front, back);
    }
    return true;
}

/// A section that was clear of a junction may cut into it once it is square to the true axis.
void drop_grazing(Line& line, const Path& path) {
    std::array<std::ptrdiff_t, 2> counts{};
    for (const int end : {0, 1}) {
        std::ptrdiff_t& count = counts.at(end);
        while (path.junction_radii.at(end) && count < line.size() && !line.from(end, count).is_in_tube)
            ++count;
    }
    if (counts[0] + counts[1] < line.size()) line.trim(counts[0], counts[1]);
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

/// The radii of the body, in order towards one of its ends.
std::vector<double> radii_towards(const Line& line, int end) {
    std::vector<double> radii;
    for (std::ptrdiff_t i = 0; i < line.size(); ++i) radii.push_back(line.from(1 - end, i).radius);
    return radii;
}

/// Goes on along the axis with more radii, up to where a round cap might begin. Returns how far that is.
double add_radii_ahead(std::vector<double>& radii, double step, const Course::Axis& axis, double to_voxel,
                       const Probe& probe) {
    const double voxel = probe.space().coarsest;
    const double wall = probe.reach(axis.start, axis.direction, to_voxel + 3 * (radii.back() + voxel));
    double way = 0;
    while (way + step + 1.2 * radii.back() + 0.5 * voxel < wall) {
        const Point point = axis.start + (way + step) * axis.direction;
        const Probe::Section section = probe.section(point, axis.direction, radii.size());
        if (!section.is_bounded || (section.centroid - point).norm() > section.radius / 4) break;
        radii.push_back(section.radius);
        way += step;
    }
    return way;
}

/// The trend of some radii, at the last of them, and their mean distance from it.
std::pair<Probe::Taper, double> trend_of(std::span<const double> radii, double step, double voxel) {
    const double usual = median_of(radii);
    const std::size_t half = radii.size() / 2;
    if (static_cast<double>(half) * step < std::max(0.7 * usual, 2 * voxel)) return {{usual, 0}, 0};
    const double rise = median_of(radii.last(half)) - median_of(radii.first(half));
    // The steps of the grid alone make small rises.
    const double chance = 0.08 * voxel * std::sqrt(std::max(6 / static_cast<double>(half), 1.0));
    const double trust = std::pow(rise, 4) / (std::pow(rise, 4) + std::pow(chance, 4));
    const Probe::Taper in_middle{usual, trust * rise / (static_cast<double>(radii.size() - half) * step)};
    const double to_last = static_cast<double>(radii.size() - 1) * step / 2;
    double misses = 0;
    for (std::size_t i = 0; i < radii.size(); ++i)
        misses += std::abs(radii[i] - in_middle.at(static_cast<double>(i) * step - to_last));
    return {{in_middle.at(to_last), in_middle.slope}, misses / static_cast<double>(radii.size())};
}

/// For a point that the last of the radii is `ahead` of. It is fitted to as much of `stretch` as tapers
/// evenly.
Probe::Taper taper_of(std::span<const double> radii, double step, double ahead, double stretch,
                      double voxel) {
    Probe::Taper taper{};
    for (const double share : {1.0, 0.7, 0.5, 0.3}) {
        const auto count = std::clamp<std::size_t>(std::llround(share * stretch / step), 1, radii.size());
        const auto [fitted, miss] = trend_of(radii.last(count), step, voxel);
        taper = fitted;
        if (miss <= 0.05 * voxel + 0.01 * taper.radius) break;
    }
    return {taper.at(-ahead), taper.slope};
}

/// How far the tube goes on from the end of the body, if its skeleton does so for `to_voxel`.
double way_to_tip(const Course::Axis& axis, double to_voxel, const Probe::Taper& taper, const Probe& probe) {
    // A straight way soon leaves a tube that bends. The skeleton has stayed within it.
    return std::max(
        {probe.way_to_end(axis.start, axis.direction, taper, to_voxel), to_voxel - taper.at(to_voxel), 0.0});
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
    if (!probe.sees_object()) {
        length = line.length();
        for (const int side : {0, 1})
            ends.at(side) = {line.from(path.is_closed ? 0 : side, 0).point, axis_at(line, side, 0, voxel)};
        return;
    }
    centre(line, probe);
    if (!path.is_closed && !keep_body(line, path, voxel)) {
        const Station& only = line.stations.front();
        ends.fill({only.voxel, {only.voxel, only.tangent}});
        return;
    }
    const double usual = median_radius(line, 0, 0, line.size());
    const double sigma = std::max(1.5 * voxel, usual);
    smooth(line, sigma);
    centre(line, probe);
    drop_grazing(line, path);
    smooth(line, sigma);
    length = line.length();
    has_direction = length >= std::max(2 * voxel, usual);

    // The body has lost more at a wide end than at a narrow one, so the mean takes in what lies beyond it.
    const double body = static_cast<double>(line.size()) * line.step;
    double weight = body;
    double sum = 0;
    for (const Station& station : line.stations) sum += station.radius * line.step;
    const double stretch = 3 * (voxel + usual);
    for (const int side : {0, 1}) {
        End& end = ends.at(side);
        const double own = median_radius(line, side, 0, line.steps_in(stretch));
        end = {line.from(path.is_closed ? 0 : side, 0).point, axis_at(line, side, own, voxel)};
        if (path.is_closed) continue;
        const bool is_tip = !path.junction_radii.at(side);
        double way = (last_voxels.at(side) - end.axis.start).dot(end.axis.direction);
        std::vector<double> radii = radii_towards(line, side);
        const double ahead = is_tip ? add_radii_ahead(radii, line.step, end.axis, way, probe) : 0;
        const Probe::Taper taper = taper_of(radii, line.step, ahead, stretch, voxel);
        if (is_tip) {
            way = way_to_tip(end.axis, way, taper, probe);
            const Point tip = end.axis.start + way * end.axis.direction;
            length += (std::exchange(end.point, tip) - tip).norm();
        }
        // A trend says little of what is far from a short body.
        const double beyond = std::clamp(way, 0.0, ahead + body / 2);
        weight += beyond;
        sum += beyond * taper.at(beyond / 2);
    }
    radius = sum / weight;
}

}  // namespace volfilter::skeleton
