// What each patch adds to the shape of its label. All of it is in integers.
#include <shape/cells.cl>

// `ShapePatch` on the host.
typedef struct {
    ulong owner;
    ulong place;
    ulong area;
    ulong corners[8];
    short excess;
    ushort ends;
    ushort moments[10];
} Record;

// The table has the area of each case, with its excess of volume as a signed top byte. Then, for each row of seven
// voxels, come the sums of 1, x and x * x, in a field each.
#define ROW_SUMS 256
#define FIELD_BITS 20

INLINE void sum_cells(global Record* patch, const ulong* voxels, global const ulong* table) {
    ulong area = 0;
    int excess = 0;
    PLAIN_LOOP for (int z = 0; z < TILE; ++z) {
        for (ulong cells = surface_cells(voxels[z], voxels[z + 1], z, 0); cells != 0; cells &= cells - 1) {
            const ulong entry = table[case_of(voxels[z], voxels[z + 1], first_bit(cells))];
            area += entry;
            excess += (long)entry >> 56;
        }
    }
    patch->area = area << 8 >> 8;
    patch->excess = excess;
}

INLINE ushort field(ulong sums, int power) {
    return (ushort)(sums >> power * FIELD_BITS);
}

// Of the first seven voxels along each axis. The eighth are the next tile's.
INLINE void sum_voxels(global Record* patch, const ulong* voxels, global const ulong* table) {
    ulong plain = 0, by_y = 0, by_z = 0, by_yy = 0, by_yz = 0, by_zz = 0;
    PLAIN_LOOP for (int z = 0; z < TILE; ++z) {
        ulong slice = 0, slice_by_y = 0;
#pragma unroll
        for (int y = 0; y < TILE; ++y) {
            const ulong row = table[ROW_SUMS + (voxels[z] >> 8 * y & 0x7f)];
            slice += row;
            slice_by_y += row * y;
            by_yy += row * (y * y);
        }
        plain += slice;
        by_y += slice_by_y;
        by_z += slice * z;
        by_yz += slice_by_y * z;
        by_zz += slice * (z * z);
    }
    const ushort sums[10] = {field(plain, 0), field(plain, 1), field(by_y, 0),  field(by_z, 0),  field(plain, 2),
                             field(by_y, 1),  field(by_z, 1),  field(by_yy, 0), field(by_yz, 0), field(by_zz, 0)};
#pragma unroll
    for (int i = 0; i < 10; ++i) patch->moments[i] = sums[i];
    patch->ends = voxels[0] & (1 | 1 << TILE);
}

// The voxels that have one of `a` so many bits on, and one of `b` as many back.
INLINE ulong between(ulong a, ulong b, int bits) {
    return a >> bits & b << bits & (bits == 8 ? ULONG_MAX : 0x7e7e7e7e7e7e7e7eUL);
}

INLINE ulong between_in_plane(ulong a, ulong b) {
    return between(a, b, 1) | between(a, b, 7) | between(a, b, 8) | between(a, b, 9);
}

// A corner of the convex hull ends a run along x, and lies midway between no two other voxels.
INLINE void find_corners(global Record* patch, const ulong* voxels) {
    ROLLED_LOOP for (int z = 0; z < 8; ++z) {
        const ulong below = voxels[z - 1], own = voxels[z], above = voxels[z + 1];
        const ulong ends = (~own >> 1 & 0x7f7f7f7f7f7f7f7fUL) | (~own << 1 & 0xfefefefefefefefeUL);
        const ulong midway =
            between_in_plane(own, own) | between_in_plane(above, below) | between_in_plane(below, above) | (above & below);
        patch->corners[z] = own & ends & ~midway;
    }
}

INLINE void describe(global Record* patch, const ulong* voxels, int3 flat, global const ulong* table) {
    sum_cells(patch, voxels, table);
    sum_voxels(patch, voxels, table);
    find_corners(patch, voxels);
}

#include <shape/patches.cl>
