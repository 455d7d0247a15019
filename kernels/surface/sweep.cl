// What both kinds of surface share. A tile of whole rows is swept three times: for a bit at each place that matters,
// to count what each row gives and, once the host has added up those counts, to write it.
//
// The volume is framed by one layer of outside. *Point* p is voxel p - 1, and *cell* c has the points c and c + 1 as
// its corners, numbered x + 2y + 4z. Define PLANES first: how many uints describe a word of 32 places along x.
#pragma once
#include <frameworks/words.cl>
#include <surface/world.cl>

#define FIND_BITS 0
#define COUNT_ROWS 1
#define WRITE_ROWS 2

typedef struct {
    World world;
    int size[3];
    int first[2];     // the tile's first row of cells, along y and z
    int own[2];       // its rows; one more each way is counted, as triangles reach into it
    int bit_rows[2];
    int words;        // in a row of bits
    uint limit;       // the bits of the least value inside, or the greatest label
    float rest;       // by how much that value passes the level
    int smooths;      // whether vertices stay among the points, and get what smoothing needs
    int keeps_apart;  // whether labels that touch get vertices of their own
} Tile;

// The columns of a mesh, from the numbers `first_vertex` and `first_triangle` on.
typedef struct {
    global float* vertices;
    global uint* marks;
    global uint* triangles;
    global uint* labels;
    global uint* slots;
    uint first_vertex;
    uint first_triangle;
} Columns;

typedef struct {
    global const Input* voxels;
    Brick brick;
    Tile tile;
    global uint4* rows;  // three counts of vertices and one of triangles; later the numbers at which they begin
    global uint* bits;
    global const uint* cases;
    global uint* flags;
} Sweep;

INLINE global uint* bits_of(const Sweep* s, int y, int z) {
    return s->bits + (long)(z * s->tile.bit_rows[0] + y) * s->tile.words * PLANES;
}

INLINE global uint4* row_of(const Sweep* s, int y, int z) {
    return s->rows + z * (s->tile.own[0] + 1) + y;
}

INLINE bool is_voxel(const Sweep* s, int axis, int point) {
    return point >= 1 && point <= s->tile.size[axis];
}

// The voxels of a row of points, or of the nearest row that has any.
INLINE global const Input* voxels_of(const Sweep* s, int y, int z) {
    return s->voxels + offset_of(&s->brick, 0, lesser(greater(y, 1), s->tile.size[1]) - 1,
                                 lesser(greater(z, 1), s->tile.size[2]) - 1);
}

// Bits that were found from place `from` on, in the word that begins at `x`.
INLINE uint moved_into_word(uint bits, int from, int x) {
    return from >= x ? bits << (from - x) : x - from < 32 ? bits >> (x - from) : 0;
}

INLINE void put_vertex(const Sweep* s, const Columns* out, uint number, float4 point) {
    global float* const to = out->vertices + 3 * (size_t)(number - out->first_vertex);
    put_point(to, s->tile.smooths ? point : in_world(&s->tile.world, point));
}

// Each kind of surface has these. Rows count from the tile's first.
OUT_OF_LINE void find_bits(const Sweep* s, int y, int z, int first_word, int end_word);
OUT_OF_LINE uint4 count_row(const Sweep* s, int y, int z);
OUT_OF_LINE void write_row(const Sweep* s, const Columns* out, int y, int z);

// Does `count` rows from `first` on. For bits, a GPU counts words instead.
WORD_KERNEL void sweep(int job, int first, int count, INPUT_MEMORY voxels, Brick brick, Tile tile, global uint* scratch,
                       global const uint* cases, global uint* flags, global float* vertices, global uint* marks,
                       global uint* triangles, global uint* labels, global uint* slots, uint first_vertex,
                       uint first_triangle) {
    const int across = tile.own[0] + 1;
    global uint* const bits = scratch + 4L * across * (tile.own[1] + 1);
    const Sweep s = {voxels, brick, tile, (global uint4*)scratch, bits, cases, flags};
    const Columns out = {vertices, marks, triangles, labels, slots, first_vertex, first_triangle};
    const Share share = own_share(count);
    for (int i = first + share.begin + own_item(); i < first + share.end; i += WORKER_SIZE) {
        if (job == FIND_BITS) {
            const int row = WORKER_SIZE == 1 ? i : i / tile.words;
            const int word = WORKER_SIZE == 1 ? 0 : i % tile.words;
            const int end = WORKER_SIZE == 1 ? tile.words : word + 1;
            find_bits(&s, row % tile.bit_rows[0], row / tile.bit_rows[0], word, end);
        } else if (job == COUNT_ROWS) {
            s.rows[i] = count_row(&s, i % across, i / across);
        } else if (i % across < tile.own[0]) {
            write_row(&s, &out, i % across, i / across);
        }
    }
}
