#include "filters/registration/linear/levels.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace volfilter::registration::linear {
namespace {

Region around_mask(const Scan& scan) {
    if (!scan.mask) return {{}, scan.extent};
    const std::vector<std::uint8_t> flags = scan.mask->read().get();
    Index first = scan.extent;
    Index last;
    const auto width = static_cast<std::size_t>(scan.extent.x);
    for (std::int64_t row = 0; row < scan.extent.y * scan.extent.z; ++row) {
        const std::string_view line(reinterpret_cast<const char*>(flags.data()) + row * width, width);
        const std::size_t left = line.find('\1');
        if (left == std::string_view::npos) continue;
        const Index at{static_cast<std::int64_t>(left), row % scan.extent.y, row / scan.extent.y};
        for (int axis = 0; axis < 3; ++axis) {
            first[axis] = std::min(first[axis], at[axis]);
            last[axis] = std::max(last[axis], at[axis]);
        }
        last.x = std::max(last.x, static_cast<std::int64_t>(line.rfind('\1')));
    }
    return {first, last - first + Extent{1, 1, 1}};
}

/// The weighted mean and variance of indices along each axis.
struct Spread {
    void add(const Index& at, double weight) {
        total += weight;
        for (int axis = 0; axis < 3; ++axis) {
            sums[axis] += weight * static_cast<double>(at[axis]);
            squares[axis] += weight * static_cast<double>(at[axis] * at[axis]);
        }
    }
    Point mean() const { return Point(sums.x, sums.y, sums.z) / total; }
    double variance(int axis) const { return squares[axis] / total - std::pow(sums[axis] / total, 2); }

    double total = 0;
    Vec3<double> sums;
    Vec3<double> squares;
};

float ground_of(const std::vector<float>& values, const Extent& extent) {
    std::vector<float> faces;
    for (std::int64_t row = 0; row < extent.y * extent.z; ++row) {
        const std::int64_t y = row % extent.y;
        const std::int64_t z = row / extent.y;
        const bool is_face = y == 0 || y == extent.y - 1 || (extent.z > 1 && (z == 0 || z == extent.z - 1));
        for (std::int64_t x = 0; x < extent.x; x += is_face ? 1 : extent.x - 1)
            faces.push_back(values[row * extent.x + x]);
    }
    const auto middle = faces.begin() + std::ssize(faces) / 2;
    std::ranges::nth_element(faces, middle);
    return *middle;
}

/// How far each voxel stands out from the ground. Beyond a point it stands out no further, so that any
/// contrast gives about the same shape.
std::vector<float> prominence(std::vector<float> values, float ground) {
    double sum = 0;
    double squares = 0;
    for (float& value : values) {
        value = std::abs(value - ground);
        sum += value;
        squares += value * value;
    }
    const auto enough = static_cast<float>(0.5 * squares / std::max(sum, 1e-30) + 1e-30);
    for (float& value : values)
        value = std::min(value / enough, 1.0F) * std::min(value / enough, 1.0F) + 1e-9F;
    return values;
}

}  // namespace

double finest_spacing(const Scan& scan) {
    const Vec3<double> spacing = Geometry{scan.affine}.spacing();
    return std::min({spacing.x, spacing.y, scan.extent.z > 1 ? spacing.z : spacing.x});
}

Scan at_spacing(const Target& target, const Scan& scan, double wanted) {
    const Vec3<double> spacing = Geometry{scan.affine}.spacing();
    Vec3<double> factor;
    for (int axis = 0; axis < 3; ++axis) {
        factor[axis] = std::min(wanted / spacing[axis], static_cast<double>(scan.extent[axis]) / 5);
        if (factor[axis] < 1.15) factor[axis] = 1;
    }
    return shrunk(target, scan, factor);
}

Subject::Subject(const Target& target, Scan whole)
    : scan(std::move(whole)), box(box_around(scan, around_mask(scan))) {
    const int axes = is_flat() ? 2 : 3;
    const auto mean_side = [&](const Map& map, const Point& sides) {
        double product = 1;
        for (int axis = 0; axis < axes; ++axis) product *= sides[axis] * map.linear().col(axis).norm();
        return std::pow(product, 1.0 / axes);
    };
    const Scan small = at_spacing(
        target, scan, mean_side(to_map(scan.affine), to_point(scan.extent)) / (is_flat() ? 96 : 24));
    std::vector<float> values = small.values.read().get();
    values.resize(voxel_count(small.extent));
    ground = ground_of(values, small.extent);
    const std::vector<float> weights = prominence(std::move(values), ground);
    const std::vector<std::uint8_t> flags =
        small.mask ? small.mask->read().get() : std::vector<std::uint8_t>();
    Spread all;
    Spread masked;
    Index at;
    for (std::size_t i = 0; at.z < small.extent.z; ++at.z) {
        for (at.y = 0; at.y < small.extent.y; ++at.y) {
            for (at.x = 0; at.x < small.extent.x; ++at.x, ++i) {
                if (!flags.empty() && flags[i] != 0) masked.add(at, weights[i]);
                all.add(at, weights[i]);
            }
        }
    }
    if (flags.empty()) masked = all;
    const Map to_world = to_map(small.affine);
    centre = to_world * all.mean();
    masked_centre = box * Point(0.5, 0.5, 0.5);
    size = mean_side(box, Point::Ones());
    if (masked.total == 0) return;  // the mask is finer than that grid
    masked_centre = to_world * masked.mean();
    Point sides;
    for (int axis = 0; axis < 3; ++axis)
        sides[axis] = std::sqrt(12 * std::max(masked.variance(axis), 0.0) + 1);
    size = std::clamp(mean_side(to_world, sides), size / 8, size);
}

Levels::Levels(const Target& target, const Subject& own, const Subject& other, bool is_rough)
    : target_(target), box_(own.box), ground_(own.ground) {
    const double finest = std::max(finest_spacing(own.scan), finest_spacing(other.scan));
    std::vector<double> spacings;
    for (double spacing = own.size / (own.is_flat() ? 20 : 10);; spacing /= 2) {
        spacings.push_back(spacing < 1.4 * finest ? finest : spacing);
        if (spacing < 1.4 * finest || (is_rough && spacings.size() == 3)) break;
    }
    for (auto spacing = spacings.rbegin(); spacing != spacings.rend(); ++spacing) {
        own_.insert(own_.begin(), at_spacing(target, own_.empty() ? own.scan : own_.front(), *spacing));
        other_.insert(other_.begin(),
                      at_spacing(target, other_.empty() ? other.scan : other_.front(), *spacing));
    }
}

Patches& Levels::operator[](int level) {
    const auto index = static_cast<std::size_t>(level);
    if (patches_.size() <= index) patches_.resize(index + 1);
    const int wanted = level == 0 ? 64 : level == 1 ? 256 : level == 2 ? 1024 : 4096;
    const int scale = std::min(level, last());
    if (!patches_[index]) patches_[index].emplace(target_, own_[scale], other_[scale], box_, wanted);
    return *patches_[index];
}

Patches& Levels::inner(int level) {
    const auto index = static_cast<std::size_t>(level);
    if (inner_.size() <= index) inner_.resize(index + 1);
    const int scale = std::min(level, last());
    if (!inner_[index])
        inner_[index].emplace(target_, own_[scale], other_[scale], box_, level < 2 ? 96 : 512, ground_);
    return *inner_[index];
}

}  // namespace volfilter::registration::linear
