#include "filters/registration/cut_out.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "core/affine.hpp"

namespace volfilter::registration {
namespace {

/// The smaller scan is judged in about this many cells. They are too coarse for noise, and for most of what
/// a linear fit leaves between two outlines.
constexpr double sketch_cells = 40'000;
/// Values this close are one constant, but for rounding.
constexpr float same_value = 1e-6F;
/// A cell this close to the ground holds next to nothing else.
constexpr float nearly_ground = 0.01F;
/// A scan was cut out if its ground hides this much of the other's detail, for each part that both show,
constexpr double least_hidden = 0.15;
/// and this many times as much as the other way round. Outlines that merely differ hide each other alike.
constexpr double least_imbalance = 4;

int axes_of(const Extent& extent) {
    return int{extent.x > 1} + int{extent.y > 1} + int{extent.z > 1};
}

/// The side of cubes, or squares, of which the scan would hold `count`.
double cell_side(const Scan& scan, double count) {
    const Vec3<double> spacing = Geometry::from_affine(scan.affine).spacing();
    double size = 1;
    for (int axis = 0; axis < 3; ++axis) {
        if (scan.extent[axis] > 1) size *= spacing[axis] * static_cast<double>(scan.extent[axis]);
    }
    return std::pow(size / count, 1.0 / axes_of(scan.extent));
}

/// A coarse copy of a scan, on the host.
class Sketch {
public:
    Sketch(const Target& target, const Scan& scan, double side) {
        const Vec3<double> spacing = Geometry::from_affine(scan.affine).spacing();
        const auto factor = [&](int axis) { return std::max(side / spacing[axis], 1.0); };
        const Scan coarse = shrunk(target, scan, Vec3<double>{factor(0), factor(1), factor(2)});
        extent_ = coarse.extent;
        affine_ = coarse.affine;
        values_ = coarse.values.read().get();
        values_.resize(voxel_count(extent_));
        if (coarse.mask) mask_ = coarse.mask->read().get();
        find_ground();
    }

    /// The value of most of the cells that are like their neighbour, if there are enough of those.
    std::optional<float> ground() const { return ground_; }

    /// The detail of `other` on this scan's ground, as a share of that on the rest of it.
    double hidden_of(const Sketch& other, const Affine& to_other) const {
        const std::optional<Affine> to_index = inverse(other.affine_);
        if (!ground_ || !to_index) return 0;
        const Geometry to_cell{product(*to_index, product(to_other, affine_))};
        double hidden = 0;
        double shown = 0;
        std::int64_t i = 0;
        for (double z = 0; z < static_cast<double>(extent_.z); ++z)
            for (double y = 0; y < static_cast<double>(extent_.y); ++y)
                for (double x = 0; x < static_cast<double>(extent_.x); ++x, ++i) {
                    if (!is_measured(i)) continue;
                    (std::abs(values_[i] - *ground_) < nearly_ground ? hidden : shown) +=
                        other.detail_at(to_cell.to_world({x, y, z}));
                }
        return shown > 0 ? hidden / shown : 0;
    }

private:
    bool is_measured(std::int64_t i) const { return mask_.empty() || mask_[i] != 0; }

    /// By Boyer and Moore's vote.
    void find_ground() {
        float leader = 0;
        std::int64_t lead = 0;
        for (std::int64_t i = 1; i < std::ssize(values_); ++i) {
            if (!is_measured(i) || std::abs(values_[i] - values_[i - 1]) > same_value) continue;
            if (lead == 0) leader = values_[i];
            lead += std::abs(values_[i] - leader) <= same_value ? 1 : -1;
        }
        if (100 * lead > std::ssize(values_)) ground_ = leader;
    }

    /// The squared gradient at the nearest cell, or 0 where nothing is measured.
    double detail_at(const Vec3<double>& place) const {
        const Index steps{1, extent_.x, extent_.x * extent_.y};
        Index at{0, 0, 0};
        for (int axis = 0; axis < 3; ++axis) {
            if (extent_[axis] == 1) continue;
            if (place[axis] <= -0.5 || place[axis] >= static_cast<double>(extent_[axis]) - 0.5) return 0;
            at[axis] = std::llround(place[axis]);
        }
        const std::int64_t i = at.x + at.y * steps.y + at.z * steps.z;
        if (!is_measured(i)) return 0;
        double sum = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const std::int64_t before = at[axis] > 0 ? i - steps[axis] : i;
            const std::int64_t after = at[axis] + 1 < extent_[axis] ? i + steps[axis] : i;
            const double rise = values_[after] - values_[before];
            if (is_measured(before) && is_measured(after)) sum += rise * rise;
        }
        return sum;
    }

    Extent extent_;
    Affine affine_{};
    std::vector<float> values_;
    std::vector<std::uint8_t> mask_;
    std::optional<float> ground_;
};

/// Less every voxel that has a neighbour outside.
std::vector<std::uint8_t> eroded(const std::vector<std::uint8_t>& inside, const Extent& extent) {
    std::vector<std::uint8_t> result = inside;
    const std::uint8_t* from = inside.data();
    std::uint8_t* to = result.data();
    std::int64_t step = 1;
    for (int axis = 0; axis < 3; step *= extent[axis++]) {
        const std::int64_t run = step * extent[axis];
        for (std::int64_t first = 0; first < std::ssize(inside); first += run) {
            for (std::int64_t i = first; i < first + run - step; ++i) to[i] &= from[i + step];
            for (std::int64_t i = first + step; i < first + run; ++i) to[i] &= from[i - step];
        }
    }
    return result;
}

/// The voxels beside the ground go with it, since gradients and interpolation see the cut from there. False
/// for a thin or a plain shape, which has nothing but its outline to go by.
bool mask_ground(const Target& target, Scan& scan, float ground) {
    std::vector<float> values = scan.values.read().get();
    std::vector<std::uint8_t> object(voxel_count(scan.extent));
    for (std::size_t i = 0; i < object.size(); ++i)
        object[i] = std::abs(values[i] - ground) > 4 * same_value ? 1 : 0;
    std::vector<std::uint8_t> inside = eroded(object, scan.extent);
    if (2 * std::ranges::count(inside, 1) < std::ranges::count(object, 1)) return false;
    double rim_sum = 0;
    double rim_count = 0;
    for (std::size_t i = 0; i < object.size(); ++i) {
        if (object[i] == inside[i]) continue;
        rim_sum += values[i];
        ++rim_count;
    }
    if (scan.mask) std::ranges::transform(inside, scan.mask->read().get(), inside.begin(), std::bit_and{});
    float least = HUGE_VALF;
    float most = -HUGE_VALF;
    for (std::size_t i = 0; i < inside.size(); ++i) {
        if (inside[i] == 0) continue;
        least = std::min(least, values[i]);
        most = std::max(most, values[i]);
    }
    if (least >= most) return false;
    scan.mask.emplace(inside, target.device);
    // Coarse copies blur the ground into the mask, so it should make no edge.
    const auto rim = static_cast<float>(rim_sum / std::max(rim_count, 1.0));
    for (std::size_t i = 0; i < object.size(); ++i) values[i] = object[i] != 0 ? values[i] : rim;
    scan.values = Buffer<float>(values, target.device);  // copies of the scan keep theirs
    return true;
}

}  // namespace

bool mask_cut_out(const Target& target, Scan& fixed, Scan& moving, const Affine& linear) {
    const std::optional<Affine> back = inverse(linear);
    if (!back) return false;
    // How much larger the anatomy is in the moving scan.
    const double scale = std::pow(std::abs(determinant(linear)), 1.0 / axes_of(fixed.extent));
    const auto voxel_side = [](const Scan& scan) {
        return cell_side(scan, static_cast<double>(voxel_count(scan.extent)));
    };
    // A picture has as many cells a side as a volume.
    const double cells = std::pow(sketch_cells, axes_of(fixed.extent) / 3.0);
    const double side = std::max({std::min(cell_side(fixed, cells), cell_side(moving, cells) / scale),
                                  2 * voxel_side(fixed), 2 * voxel_side(moving) / scale});
    const Sketch of_fixed(target, fixed, side);
    const Sketch of_moving(target, moving, side * scale);
    const double by_fixed = of_fixed.hidden_of(of_moving, linear);
    const double by_moving = of_moving.hidden_of(of_fixed, *back);
    if (by_fixed > std::max(least_hidden, least_imbalance * by_moving))
        return mask_ground(target, fixed, of_fixed.ground().value());
    if (by_moving > std::max(least_hidden, least_imbalance * by_fixed))
        return mask_ground(target, moving, of_moving.ground().value());
    return false;
}

}  // namespace volfilter::registration
