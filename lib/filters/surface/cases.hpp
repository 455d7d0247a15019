#pragma once

#include <array>
#include <cstdint>
#include <vector>

/// What a cell gives for each of the 256 sets of corners that may be inside. One rule makes both tables: on
/// each face, a line cuts off each run of corners that are inside. The lines close into loops, and a loop is
/// the rim of one sheet. So neighbours agree on their face, and corners that meet only across it stay apart.
namespace volfilter::surface {

/// As in kernels/surface/iso.cl.
struct CubeCase {
    std::uint16_t cut;
    std::uint8_t triangles;
    std::array<std::uint8_t, 15> edges;
    std::array<std::uint16_t, 5> slots;
};

/// As in kernels/surface/labels.cl.
struct NetCase {
    std::array<std::uint32_t, 4> sheets;
    std::array<std::uint16_t, 4> nudges;
    std::uint16_t count;
    std::uint16_t links;
    std::uint16_t pinched_face;
    std::uint16_t if_pinched;
};

const std::vector<CubeCase>& cube_cases();
/// After the 256 come those that stand in where two cells would pinch a surface.
const std::vector<NetCase>& net_cases();

}  // namespace volfilter::surface
