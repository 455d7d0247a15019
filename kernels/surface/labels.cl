// The surfaces of all labels: a surface net (Gibson 1998). Each face between two voxels that differ is a *wall*, and
// gives two triangles to either label. A cell whose corners differ has a vertex for each sheet of each label that
// passes it, the greatest label first, so that every label's surface is a manifold.
#define PLANES 8
#include <surface/sweep.cl>

// What a word of cells has: bits in all but the last two.
#define MIXED 0
#define TWICE 1    // two labels, and so two vertices, unless it is knotty
#define KNOTTY 2   // three values, or several sheets. Only these cells need the table.
#define WALLS 3    // across the edge from corner 6 along x, y and z
#define COUNTS 6   // of vertices in the low half, and of triangles in the high one
#define KEPT_AT 7  // where the ranks of its knotty cells begin among the kept ones; or NOT_KEPT

#define NOT_KEPT UINT_MAX

#define NO_LABEL_FLAG 1

// One label's part in a cell. A *spoke* is an edge from a corner that has the label to one that has not, and has 4 bits
// at that corner's place in the word for its axis.
typedef struct {
    uint4 sheets;  // of each spoke, its sheet; w has a 1 at each corner
    ushort nudges[4];
    ushort count;
    ushort links;
    ushort pinched_face;  // that one sheet passes twice, from 1
    ushort if_pinched;    // the case that stands in if the next cell's does so too
} NetCase;

// The four rows of voxels around a row of cells.
typedef struct {
    global const Input* rows[4];
    uint8 real;  // all bits, for the corners that are voxels
    int y, z;
} Beam;

INLINE Beam beam_at(const Sweep* s, int y, int z) {
    const uint y0 = -(uint)is_voxel(s, 1, y), y1 = -(uint)is_voxel(s, 1, y + 1);
    const uint z0 = -(uint)is_voxel(s, 2, z), z1 = -(uint)is_voxel(s, 2, z + 1);
    return (Beam){{voxels_of(s, y, z), voxels_of(s, y + 1, z), voxels_of(s, y, z + 1), voxels_of(s, y + 1, z + 1)},
                  (uint8)(y0, y0, y1, y1, y0, y0, y1, y1) & (uint8)(z0, z0, z0, z0, z1, z1, z1, z1),
                  y,
                  z};
}

INLINE uint8 real_corners(const Sweep* s, const Beam* beam, int x) {
    const uint x0 = -(uint)(x > 0), x1 = -(uint)(x < s->tile.size[0]);
    return beam->real & (uint8)(x0, x1, x0, x1, x0, x1, x0, x1);
}

INLINE uint8 corners_at(const Sweep* s, const Beam* beam, int x) {
    const int a = greater(x - 1, 0), b = lesser(x, s->tile.size[0] - 1);
    const uint8 labels = (uint8)(beam->rows[0][a], beam->rows[0][b], beam->rows[1][a], beam->rows[1][b],
                                 beam->rows[2][a], beam->rows[2][b], beam->rows[3][a], beam->rows[3][b]);
    return labels & real_corners(s, beam, x);
}

// Of the next cell through a face.
OUT_OF_LINE uint8 corners_beyond(const Sweep* s, const Beam* beam, int x, int face) {
    const int axis = face / 2, step = face % 2 * 2 - 1;
    if (axis == 0) return corners_at(s, beam, x + step);
    const Beam next = beam_at(s, beam->y + (axis == 1) * step, beam->z + (axis == 2) * step);
    return corners_at(s, &next, x);
}

INLINE uint corners_with(uint8 labels, uint label) {
    const uint8 bits = as_uint8(labels == (uint8)label) & (uint8)(1, 2, 4, 8, 16, 32, 64, 128);
    const uint4 four = bits.lo | bits.hi;
    const uint2 two = four.lo | four.hi;
    return two.x | two.y;
}

#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

INLINE uint greatest_of(uint8 labels) {
    const uint4 four = GREATER(labels.lo, labels.hi);
    const uint2 two = GREATER(four.lo, four.hi);
    return GREATER(two.x, two.y);
}

// Two cells whose sheets both pass their common face twice would be joined by one edge with four sides. So there the
// label's corners count as connected, which parts each sheet in two.
INLINE global const NetCase* case_of(const Sweep* s, const Beam* beam, int x, uint corners, uint label) {
    global const NetCase* const cases = (global const NetCase*)s->cases;
    global const NetCase* const net = cases + corners;
    if (net->pinched_face == 0) return net;
    const uint next = corners_with(corners_beyond(s, beam, x, net->pinched_face - 1), label);
    return cases[next].pinched_face != 0 ? cases + net->if_pinched : net;
}

#define FOR_EACH_LABEL(label, labels) \
    for (uint label; (label = greatest_of(labels)) != 0; labels &= as_uint8(labels != (uint8)label))

// Each spoke's vertex, counted from the cell's first; and in w how many there are.
OUT_OF_LINE uint4 ranks_in(const Sweep* s, const Beam* beam, int x) {
    uint8 labels = corners_at(s, beam, x);
    uint4 ranks = 0;
    uint count = 0;
    FOR_EACH_LABEL(label, labels) {
        global const NetCase* const net = case_of(s, beam, x, corners_with(labels, label), label);
        ranks += net->sheets + count * net->sheets.w;
        count += net->count;
    }
    return (uint4)(ranks.xyz, count);
}

// Four rows need each cell's ranks, so those are kept after the bits while there is room: for as many cells as there
// are words. Until the rows are counted, the first of them counts the places that were asked for.
INLINE global uint4* kept_ranks(const Sweep* s) {
    return (global uint4*)bits_of(s, 0, s->tile.bit_rows[1]);
}

INLINE uint room_for_ranks(const Sweep* s, uint count) {
    if (count == 0) return NOT_KEPT;
    const uint first = atomic_add((global uint*)s->rows, count);
    return first + count <= (uint)s->tile.words * s->tile.bit_rows[0] * s->tile.bit_rows[1] ? first : NOT_KEPT;
}

// A cell's bit for each plane, and above those the number of its walls that have two sides. It has no branch, and
// nothing wider than a voxel, so that a CPU does a word of cells at once.
INLINE uchar kind_of(Input a, Input b, Input c, Input d, Input e, Input f, Input g, Input h) {
    const Input values[8] = {a, b, c, d, e, f, g, h};
    Input least = a, most = a;
#pragma unroll
    for (int i = 1; i < 8; ++i) {
        least = LESSER(least, values[i]);
        most = GREATER(most, values[i]);
    }
    uchar corners = 0;  // that differ from the first
    bool has_third = false;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        corners |= values[i] != a ? 1 << i : 0;
        has_third |= (values[i] != least) & (values[i] != most);
    }
    const uchar x = corners ^ corners >> 1, y = corners ^ corners >> 2, z = corners ^ corners >> 4;
    const uchar chequered = (x & x >> 2 & y & 0x11) | (x & x >> 4 & z & 0x05) | (y & y >> 4 & z & 0x03);
    const bool are_opposite = (corners == 0x7e) | (corners == 0x42) | (corners == 0x24) | (corners == 0x18);
    const uchar two_sided = g == 0 ? 0 : ((g != h) & (h != 0)) + ((g != e) & (e != 0)) + ((g != c) & (c != 0));
    return (least != most ? 1 << MIXED : 0) | (((least != most) & (least != 0)) ? 1 << TWICE : 0) |
           ((has_third | (chequered != 0) | are_opposite) ? 1 << KNOTTY : 0) | (g != h ? 1 << WALLS : 0) |
           (g != e ? 2 << WALLS : 0) | (g != c ? 4 << WALLS : 0) | two_sided << 6;
}

OUT_OF_LINE uint8 planes_of_cell(const Sweep* s, const Beam* beam, int x) {
    const uint8 v = corners_at(s, beam, x);
    if (greatest_of(v) == 0) return 0;
    const uint kind = kind_of(v.s0, v.s1, v.s2, v.s3, v.s4, v.s5, v.s6, v.s7);
    return ((uint8)kind >> (uint8)(0, 1, 2, 3, 4, 5, 6, 7) & 1) << x % 32;
}

// Of 32 cells from `x` on, which have voxels on both sides.
INLINE uint8 planes_from(const Beam* beam, int x) {
    global const Input *const a = beam->rows[0] + x, *const b = beam->rows[1] + x;
    global const Input *const c = beam->rows[2] + x, *const d = beam->rows[3] + x;
    const Input ka = beam->real.s0, kb = beam->real.s2, kc = beam->real.s4, kd = beam->real.s6;
    Input differences = 0;
    ROLLED_LOOP for (int i = 0; i < 32; ++i) {
        const Input one = a[i] & ka & kd;
        differences |= (a[i - 1] ^ one) | (a[i] ^ one) | (b[i - 1] ^ one) | (b[i] ^ one) | (c[i - 1] ^ one) |
                       (c[i] ^ one) | (d[i - 1] ^ one) | (d[i] ^ one);
    }
    if (differences == 0) return 0;
    union {
        uchar bytes[32];
        ulong4 eights;
    } kinds;
    ROLLED_LOOP for (int i = 0; i < 32; ++i) {
        kinds.bytes[i] = kind_of(a[i - 1] & ka, a[i] & ka, b[i - 1] & kb, b[i] & kb, c[i - 1] & kc, c[i] & kc,
                                 d[i - 1] & kd, d[i] & kd);
    }
    // Each eight bytes are a square of bits, which three swaps mirror at its diagonal.
    ulong4 squares = kinds.eights;
    ulong4 swapped = (squares ^ squares >> 7) & 0x00aa00aa00aa00aaUL;
    squares ^= swapped ^ swapped << 7;
    swapped = (squares ^ squares >> 14) & 0x0000cccc0000ccccUL;
    squares ^= swapped ^ swapped << 14;
    swapped = (squares ^ squares >> 28) & 0x00000000f0f0f0f0UL;
    squares ^= swapped ^ swapped << 28;
    const uchar16 low = as_uchar16(squares.lo), high = as_uchar16(squares.hi);
    return (uint8)(as_uint4((uchar16)(low.s08, high.s08, low.s19, high.s19, low.s2a, high.s2a, low.s3b, high.s3b)),
                   as_uint4((uchar16)(low.s4c, high.s4c, low.s5d, high.s5d, low.s6e, high.s6e, low.s7f, high.s7f)));
}

OUT_OF_LINE void find_bits(const Sweep* s, int y, int z, int first_word, int end_word) {
    const int width = s->tile.size[0];
    const Beam beam = beam_at(s, s->tile.first[0] + y, s->tile.first[1] + z);
    const bool is_beyond = beam.y > s->tile.size[1] || beam.z > s->tile.size[2];
    global uint4* const words = (global uint4*)bits_of(s, y, z);
    for (int word = first_word; word < end_word; ++word) {
        const int x = 32 * word;
        uint8 planes = 0;
        if (!is_beyond && x <= width && width > 32) {
            // The words at a row's ends do 32 cells as well, and shift out what is not theirs.
            const int from = greater(lesser(x, width - 32), 1);
            if (x - from < 32) planes = planes_from(&beam, from);
            planes = from > x ? planes << 1 : planes >> (x - from);
            if (x == 0) planes |= planes_of_cell(s, &beam, 0);
            if (width - x < 32) planes |= planes_of_cell(s, &beam, width);
        } else if (!is_beyond) {
            PLAIN_LOOP for (int i = x; i < x + 32 && i <= width; ++i) planes |= planes_of_cell(s, &beam, i);
        }
        const uint triangles = 2 * (popcount(planes.s3) + popcount(planes.s4) + popcount(planes.s5) +
                                    popcount(planes.s6) + 2 * popcount(planes.s7));
        uint vertices = popcount(planes.s0 & ~planes.s2) + popcount(planes.s1 & ~planes.s2);
        const uint kept_at = room_for_ranks(s, popcount(planes.s2));
        for (uint left = planes.s2, at = kept_at; left != 0; left &= left - 1, ++at) {
            const uint4 ranks = ranks_in(s, &beam, x + lowest_bit(left));
            if (kept_at != NOT_KEPT) kept_ranks(s)[at] = ranks;
            vertices += ranks.w;
        }
        words[2 * word] = planes.lo;
        words[2 * word + 1] = (uint4)(planes.s45, triangles << 16 | vertices, kept_at);
    }
}

OUT_OF_LINE uint4 count_row(const Sweep* s, int y, int z) {
    global const uint* const words = bits_of(s, y, z);
    uint vertices = 0, triangles = 0;
    PLAIN_LOOP for (int word = 0; word < s->tile.words - 1; ++word) {
        vertices += words[PLANES * word + COUNTS] & 0xffff;
        triangles += words[PLANES * word + COUNTS] >> 16;
    }
    return (uint4)(vertices, 0, 0, y < s->tile.own[0] && z < s->tile.own[1] ? triangles : 0);
}

#include <surface/label_rows.cl>
