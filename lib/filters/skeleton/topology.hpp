#pragma once

#include <bit>
#include <cstdint>

#include "volfilter/region.hpp"

/// What the 26 neighbours of a voxel say about it. They come as bits, numbered x + 3y + 9z.
/// kernels/skeleton/simple.cl explains the test.
namespace volfilter::skeleton {

inline constexpr std::uint32_t all_neighbours = 0x7ffffff - (1U << 13);

constexpr Index step_to(int neighbour) {
    return {neighbour % 3 - 1, neighbour / 3 % 3 - 1, neighbour / 9 - 1};
}

constexpr Index first_step(std::uint32_t neighbours) {
    return step_to(std::countr_zero(neighbours));
}

constexpr std::uint32_t neighbour_at(const Index& step) {
    return 1U << (13 + step.x + 3 * step.y + 9 * step.z);
}

/// The part of a voxel's surface that touches no neighbour.
class BareSurface {
public:
    explicit constexpr BareSurface(std::uint32_t around) : parts_(~(around & all_neighbours)) {
        parts_ &= (parts_ >> 1 & first_x) * 07;
        parts_ &= (parts_ >> 3 & first_y) * 0111;
        parts_ &= (parts_ >> 9 & first_z) * 01001001;
        parts_ &= all_neighbours;
    }

    /// Then the voxel can go without changing an object, a tunnel or a cavity.
    constexpr bool is_simple() const {
        return std::popcount(parts_) - 2 * std::popcount(parts_ & edges) == 1 && !is_parted();
    }
    /// Then the voxel lies in a wall.
    constexpr bool is_parted() const {
        std::uint32_t reached = parts_ & -parts_;
        for (std::uint32_t before = 0; reached != before;) {
            before = reached;
            reached |=
                parts_ & ((reached << 1 & ~first_x) | (reached & ~first_x) >> 1 | (reached << 3 & ~first_y) |
                          (reached & ~first_y) >> 3 | reached << 9 | reached >> 9);
        }
        return reached != parts_;
    }

private:
    static constexpr std::uint32_t edges = 0x2aaaaaa;
    static constexpr std::uint32_t first_x = 0x1249249;
    static constexpr std::uint32_t first_y = 0x01c0e07;
    static constexpr std::uint32_t first_z = 0x00001ff;

    std::uint32_t parts_;
};

}  // namespace volfilter::skeleton
