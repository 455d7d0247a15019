#pragma once

#include <cstdint>
#include <string>

#pragma GCC visibility push(default)
namespace volfilter {

/// One value per index axis. x runs fastest in memory.
template <class T>
struct Vec3 {
    T x{};
    T y{};
    T z{};

    constexpr T& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
    constexpr const T& operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

    friend constexpr bool operator==(const Vec3& a, const Vec3& b) {
        return a.x == b.x && a.y == b.y && a.z == b.z;
    }
    friend constexpr bool operator!=(const Vec3& a, const Vec3& b) { return !(a == b); }
    friend constexpr Vec3 operator+(const Vec3& a, const Vec3& b) {
        return {a.x + b.x, a.y + b.y, a.z + b.z};
    }
    friend constexpr Vec3 operator-(const Vec3& a, const Vec3& b) {
        return {a.x - b.x, a.y - b.y, a.z - b.z};
    }
};

/// The position of a voxel.
using Index = Vec3<std::int64_t>;
/// A number of voxels along each axis.
using Extent = Vec3<std::int64_t>;

constexpr std::int64_t voxel_count(const Extent& extent) {
    return extent.x * extent.y * extent.z;
}

/// A box of voxels.
struct Region {
    Index start;
    Extent extent;

    /// One past the last voxel, on each axis.
    constexpr Index end() const { return start + extent; }
    constexpr bool empty() const { return extent.x <= 0 || extent.y <= 0 || extent.z <= 0; }
    constexpr Region grown(const Extent& halo) const { return {start - halo, extent + halo + halo}; }
    bool contains(const Region& other) const;

    friend constexpr bool operator==(const Region& a, const Region& b) {
        return a.start == b.start && a.extent == b.extent;
    }
    friend constexpr bool operator!=(const Region& a, const Region& b) { return !(a == b); }
};

Region intersection(const Region& a, const Region& b);

/// "181x217x181"
std::string to_string(const Extent& extent);
/// "0:10,5:8,0:1", half-open
std::string to_string(const Region& region);

}  // namespace volfilter
#pragma GCC visibility pop
