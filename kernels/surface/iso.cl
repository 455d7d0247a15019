// An iso-surface: marching cubes, row by row as in Flying Edges (Schroeder et al. 2015). A bit says whether a point is
// inside. A row of points has the vertices on its edges along x, then along y, then along z.
#define PLANES 1
#include <surface/sweep.cl>

typedef struct {
    ushort cut;  // a bit for each edge that has a vertex
    uchar triangles;
    uchar edges[15];
    ushort slots[5];
} CubeCase;

// Of one row: `low` holds a word's points, and `high` the next along x of each.
typedef struct {
    uint low, high;
} Pairs;

INLINE Input least_inside(const Sweep* s) {
#if INPUT_FLOAT
    return as_float(s->tile.limit);
#else
    return (Input)s->tile.limit;
#endif
}

INLINE uint gather_inside(global const Input* voxels, int count, Input least) {
    uint bits = 0;
    for (int i = 0; i < count; ++i) bits |= voxels[i] >= least ? 1U << i : 0;
    return bits;
}

OUT_OF_LINE void find_bits(const Sweep* s, int y, int z, int first_word, int end_word) {
    const int py = s->tile.first[0] + y, pz = s->tile.first[1] + z, width = s->tile.size[0];
    const bool has_voxels = is_voxel(s, 1, py) && is_voxel(s, 2, pz);
    global const Input* const voxels = voxels_of(s, py, pz);
    global uint* const bits = bits_of(s, y, z);
    const Input least = least_inside(s);
    for (int word = first_word; word < end_word; ++word) {
        // The words at a row's ends read 32 voxels as well, and shift out what is not theirs.
        const int from = greater(lesser(32 * word - 1, width - 32), 0);
        uint found = 0;
        if (has_voxels && width >= 32) {
            found = gather_inside(voxels + from, 32, least);
        } else if (has_voxels) {
            PLAIN_LOOP for (int i = 0; i < width; ++i) found |= voxels[i] >= least ? 1U << i : 0;
        }
        bits[word] = moved_into_word(found, from + 1, 32 * word);
    }
}

INLINE Pairs pairs_at(global const uint* bits, int word) {
    return (Pairs){bits[word], bits[word] >> 1 | bits[word + 1] << 31};
}

// The cells of a word whose corners are not all alike.
INLINE uint cut_cells(Pairs a, Pairs b, Pairs c, Pairs d) {
    return (a.low | a.high | b.low | b.high | c.low | c.high | d.low | d.high) &
           ~(a.low & a.high & b.low & b.high & c.low & c.high & d.low & d.high);
}

INLINE uint two_corners(Pairs pairs, int bit) {
    return (uint)(((ulong)(pairs.high >> 31) << 32 | pairs.low) >> bit) & 3;
}

INLINE global const CubeCase* case_at(const Sweep* s, Pairs a, Pairs b, Pairs c, Pairs d, int bit) {
    return (global const CubeCase*)s->cases +
           (two_corners(a, bit) | two_corners(b, bit) << 2 | two_corners(c, bit) << 4 | two_corners(d, bit) << 6);
}

OUT_OF_LINE uint4 count_row(const Sweep* s, int y, int z) {
    global const uint* const near = bits_of(s, y, z);
    global const uint* const far = bits_of(s, y, z + 1);
    const int words = s->tile.words;
    const bool is_own = y < s->tile.own[0] && z < s->tile.own[1];
    uint along_x = 0, along_y = 0, along_z = 0, triangles = 0;
    for (int word = 0; word < words - 1; ++word) {
        const Pairs a = pairs_at(near, word), b = pairs_at(near + words, word);
        const Pairs c = pairs_at(far, word), d = pairs_at(far + words, word);
        along_x += popcount(a.low ^ a.high);
        along_y += popcount(a.low ^ b.low);
        along_z += popcount(a.low ^ c.low);
        for (uint left = is_own ? cut_cells(a, b, c, d) : 0; left != 0; left &= left - 1)
            triangles += case_at(s, a, b, c, d, lowest_bit(left))->triangles;
    }
    return (uint4)(along_x, along_y, along_z, triangles);
}

// How far from a to b the level lies. Half way, where one of them is no number to go by.
INLINE float crossing(const Sweep* s, Input a, Input b) {
#if INPUT_FLOAT
    // Halves cannot overflow.
    const float rise = 0.5f * least_inside(s) - 0.5f * a - 0.5f * s->tile.rest, span = 0.5f * b - 0.5f * a;
    if (!(span != 0 && span < INFINITY && span > -INFINITY)) return 0.5f;
#elif INPUT_BITS == 32
    const float rise = (float)((long)least_inside(s) - a) - s->tile.rest, span = (float)((long)b - a);
#else
    const float rise = (float)(least_inside(s) - a) - s->tile.rest, span = (float)(b - a);
#endif
    // Vertices that met in a voxel at the level would be merged by readers. Smoothing needs more room still.
    const float least = s->tile.smooths && s->tile.world.gap < 0x1p-5f ? 0x1p-5f : s->tile.world.gap;
    const float share = rise / span;
    const float raised = share > least ? share : least;
    return raised < 1 - least ? raised : 1 - least;
}

INLINE void write_vertices(const Sweep* s, const Columns* out, int y, int z, int axis, uint number) {
    const int py = s->tile.first[0] + y, pz = s->tile.first[1] + z;
    const int dx = axis == 0, dy = axis == 1, dz = axis == 2;
    global const uint* const bits = bits_of(s, y, z);
    global const uint* const next_bits = bits_of(s, y + dy, z + dz);
    global const Input* const voxels = voxels_of(s, py, pz);
    global const Input* const next_voxels = voxels_of(s, py + dy, pz + dz);
    const bool has_voxels =
        is_voxel(s, 1, py) && is_voxel(s, 1, py + dy) && is_voxel(s, 2, pz) && is_voxel(s, 2, pz + dz);
    const float4 step = (float4)(dx, dy, dz, 0);
    for (int word = 0; word < s->tile.words - 1; ++word) {
        for (uint left = bits[word] ^ (dx ? pairs_at(bits, word).high : next_bits[word]); left != 0; left &= left - 1) {
            const int x = 32 * word + lowest_bit(left);
            const bool is_within = has_voxels && is_voxel(s, 0, x) && is_voxel(s, 0, x + dx);
            const float share = is_within ? crossing(s, voxels[x - 1], next_voxels[x - 1 + dx]) : 0.5f;
            put_vertex(s, out, number++, (float4)(x, py, pz, 0) + step * share);
        }
    }
}

OUT_OF_LINE void write_row(const Sweep* shared, const Columns* columns, int y, int z) {
    const uint4 own = *row_of(shared, y, z), beside = *row_of(shared, y + 1, z);
    if (own.w == beside.w) return;
    // No store can change these copies, so they may stay in registers.
    const Sweep sweep = *shared, *const s = &sweep;
    const Columns to = *columns, *const out = &to;
    write_vertices(s, out, y, z, 0, own.x);
    write_vertices(s, out, y, z, 1, own.y);
    write_vertices(s, out, y, z, 2, own.z);

    const uint4 above = *row_of(s, y, z + 1);
    // The next vertex on each of a cell's edges: along x at y + 2z, along y at z + 2x, and along z at x + 2y.
    uint vertex[12] = {own.x, beside.x, above.x, row_of(s, y + 1, z + 1)->x,
                       0, 0, own.y, above.y, 0, own.z, 0, beside.z};
    global uint* triangles = out->triangles + 3 * (size_t)(own.w - out->first_triangle);
    global uint* slots = out->slots + (s->tile.smooths ? own.w - out->first_triangle : 0);
    const int mirrors = s->tile.world.mirrors;
    global const uint* const near = bits_of(s, y, z);
    global const uint* const far = bits_of(s, y, z + 1);
    const int words = s->tile.words;
    for (int word = 0; word < words - 1; ++word) {
        const Pairs a = pairs_at(near, word), b = pairs_at(near + words, word);
        const Pairs c = pairs_at(far, word), d = pairs_at(far + words, word);
        for (uint left = cut_cells(a, b, c, d); left != 0; left &= left - 1) {
            global const CubeCase* const cube = case_at(s, a, b, c, d, lowest_bit(left));
            const uint cut = cube->cut;
            vertex[6] = (vertex[4] = vertex[6]) + (cut >> 4 & 1);
            vertex[7] = (vertex[5] = vertex[7]) + (cut >> 5 & 1);
            vertex[9] = (vertex[8] = vertex[9]) + (cut >> 8 & 1);
            vertex[11] = (vertex[10] = vertex[11]) + (cut >> 10 & 1);
            const int count = cube->triangles;
            PLAIN_LOOP for (int i = 0; i < count; ++i) {
                global const uchar* const edges = cube->edges + 3 * i;
                triangles[0] = vertex[edges[0]];
                triangles[1] = vertex[edges[1 + mirrors]];
                triangles[2] = vertex[edges[2 - mirrors]];
                triangles += 3;
                if (s->tile.smooths) *slots++ = cube->slots[i];
            }
            for (int edge = 0; edge < 4; ++edge) vertex[edge] += cut >> edge & 1;
        }
    }
}
