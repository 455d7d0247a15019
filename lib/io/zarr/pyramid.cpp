#include "io/zarr/pyramid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/cancelling.hpp"
#include "core/history.hpp"
#include "io/common/chunked/calibration.hpp"
#include "meaning/flatness.hpp"

namespace volfilter::io {
namespace {

/// A coarser voxel's centre lies between two finer ones along an axis.
struct Between {
    std::int64_t before;
    std::int64_t after;
    double weight;  ///< of the second
};

Between between(const Shrinking& how, int axis, std::int64_t index) {
    const std::int64_t unit = 2 * how.coarser[axis];
    const std::int64_t from_edge = (2 * index + 1) * how.finer[axis];
    if (how.picks) return {from_edge / unit, from_edge / unit, 0};
    const std::int64_t centre =
        std::clamp<std::int64_t>(from_edge - unit / 2, 0, (how.finer[axis] - 1) * unit);
    return {centre / unit, centre / unit + (centre % unit != 0 ? 1 : 0),
            static_cast<double>(centre % unit) / static_cast<double>(unit)};
}

template <class T>
void shrink_voxels(const ConstVoxelSpan& from, const std::array<std::vector<Between>, 3>& taps, bool picks,
                   const VoxelSpan& into) {
    using Real = std::conditional_t<sizeof(T) == 8, long double, double>;  // which holds every value
    const auto mix = [](Real a, Real b, double weight) { return a == b ? a : a * (1 - weight) + b * weight; };
    const auto row = [&](std::int64_t y, std::int64_t z) {
        return reinterpret_cast<const T*>(from.row(y, z));
    };
    for (std::int64_t number = 0; number < into.extent.y * into.extent.z; ++number) {
        const Between& y = taps[1][number % into.extent.y];
        const Between& z = taps[2][number / into.extent.y];
        const std::array rows{row(y.before, z.before), row(y.after, z.before), row(y.before, z.after),
                              row(y.after, z.after)};
        T* next = reinterpret_cast<T*>(into.row(number % into.extent.y, number / into.extent.y));
        for (const Between& x : taps[0]) {
            if (picks) {
                *next++ = rows[0][x.before];
                continue;
            }
            const auto along = [&](int i) { return mix(rows[i][x.before], rows[i][x.after], x.weight); };
            const Real value =
                mix(mix(along(0), along(1), y.weight), mix(along(2), along(3), y.weight), z.weight);
            *next++ = static_cast<T>(std::is_integral_v<T> ? std::rint(value) : value);
        }
    }
}

class Unheard final : public Messages {
public:
    void warn(const std::string& /*message*/) override {}
    void report(const Report& /*report*/) override {}
    void check() override { CancelScope::poll(); }
};

}  // namespace

std::vector<Extent> pyramid_levels(const VolumeInfo& info) {
    const PartialScale scale = PartialScale::of(info);
    const bool is_one_unit = scale.has_unit.x == scale.has_unit.y && scale.has_unit.y == scale.has_unit.z;
    const Vec3<double> step = is_one_unit ? scale.step : Vec3<double>{1, 1, 1};
    std::vector<Extent> levels{info.extent};
    for (Extent sides = info.extent; std::max({sides.x, sides.y, sides.z}) > 256;) {
        Vec3<double> spacing;
        double finest = std::numeric_limits<double>::infinity();
        for (int axis = 0; axis < 3; ++axis) {
            spacing[axis] =
                step[axis] * static_cast<double>(info.extent[axis]) / static_cast<double>(sides[axis]);
            if (sides[axis] > 1) finest = std::min(finest, spacing[axis]);
        }
        for (int axis = 0; axis < 3; ++axis) {
            if (spacing[axis] == finest || !(spacing[axis] >= 1.999 * finest))
                sides[axis] = (sides[axis] + 1) / 2;
        }
        levels.push_back(sides);
    }
    return levels;
}

Region Shrinking::needs(const Region& region) const {
    Region needed;
    for (int axis = 0; axis < 3; ++axis) {
        needed.start[axis] = between(*this, axis, region.start[axis]).before;
        needed.extent[axis] = between(*this, axis, region.end()[axis] - 1).after + 1 - needed.start[axis];
    }
    return needed;
}

void Shrinking::apply(const ConstVoxelSpan& from, const Region& region, const VoxelSpan& into) const {
    const Index first = needs(region).start;
    std::array<std::vector<Between>, 3> taps;
    for (int axis = 0; axis < 3; ++axis) {
        for (std::int64_t index = region.start[axis]; index < region.end()[axis]; ++index) {
            const auto [before, after, weight] = between(*this, axis, index);
            taps[axis].push_back({before - first[axis], after - first[axis], weight});
        }
    }
    visit_type(from.type, [&]<class T>(T) { shrink_voxels<T>(from, taps, picks, into); });
}

bool needs_picking(const VolumeInfo& info, Source& written) {
    if (info.content == Content::labels || info.content == Content::mask) return true;
    Unheard unheard;
    return info.content == Content::intensity && !info.meaning.content_is_stated &&
           !History::of(info).blended && meaning::flatness_of_labels(written, unheard).has_value();
}

}  // namespace volfilter::io
