// What the 26 neighbours of a voxel say about it. They come as bits, numbered x + 3y + 9z, with the voxel's own at 13.
// Objects are 26-connected, and the background 6-connected. topology.hpp has the same test for the host.
#pragma once
#include <types.cl>

#define CENTRE (1U << 13)
#define NEIGHBOURS (0x7ffffffU - CENTRE)
#define FACES 0x415410U
#define EDGES (0x2aaaaaaU - CENTRE)
// The first layer across each axis.
#define FIRST_X 0x1249249U
#define FIRST_Y 0x01c0e07U
#define FIRST_Z 0x00001ffU

// POCL's own counts bit by bit, and Oclgrind has only its own.
#if defined(CPU_SCHEDULE) && defined(__clang__) && !defined(__SPIR__)
#define count_bits __builtin_popcount
#define first_bit __builtin_ctz
#else
#define count_bits(bits) (int)popcount(bits)
#define first_bit(bits) (31 - (int)clz((bits) & -(bits)))
#endif

// A voxel is *simple* if taking it away changes no object, tunnel or cavity. That is so if the part of its cube's
// surface that touches no neighbour is one piece without a hole: connected, with an Euler number of 1.
INLINE bool is_simple(uint around) {
    // A face, an edge or a corner of the cube is bare if all the voxels that share it are empty.
    uint bare = ~around | CENTRE;
    bare &= (bare >> 1 & FIRST_X) * 07;
    bare &= (bare >> 3 & FIRST_Y) * 0111;
    bare &= (bare >> 9 & FIRST_Z) * 01001001;
    bare &= NEIGHBOURS;
    if (count_bits(bare) - 2 * count_bits(bare & EDGES) != 1) return false;
    // A second piece would take a ring of three faces around it.
    const uint faces = bare & FACES;
    if (count_bits(faces) < 4) return true;
    uint reached = faces & -faces;
    for (uint before = 0; reached != before;) {
        before = reached;
        reached |= bare & ((reached << 1 & ~FIRST_X) | (reached & ~FIRST_X) >> 1 | (reached << 3 & ~FIRST_Y) |
                           (reached & ~FIRST_Y) >> 3 | reached << 9 | reached >> 9);
    }
    return reached == bare;
}
