// Reconstruction by dilation, in place in the output. A tile is staged as keys with a halo of one voxel, spreads its
// values until it has settled, is written back, and marks the neighbours that it has changed beside.
//
// Erosion is the same with every key inverted. What nothing may spread from or into has the lowest key.
// Two voxels are neighbours if they differ by one along at most MOST_AXES axes.
#include <frameworks/rows.cl>
#include <keys.cl>

#define CHANGED 0x80000000u  // Graph::changed
#define LOWEST_KEY ((Key)(1U << (INPUT_BITS - 1)))

typedef struct {
    int size[3];
    int counts[3];
    long first_worker;
    long worker_bytes;
} Tiles;

// The words of the scratch.
#define LAST_MARK 0  // the last round in which a tile was marked
#define NEXT_TILE 1  // from which a CPU's workers take theirs
#define MARKS 2

// The output begins as the state, and every tile as marked.
ROW_KERNEL void begin(global const INPUT* restrict state, Brick in, global OUTPUT* restrict output, Brick out, int3 start,
                      int3 extent, Tiles tiles, global uint* restrict scratch) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        global const Input* from = state + offset_of(&in, first.x, first.y, first.z);
        global Output* to = output + offset_of(&out, first.x, first.y, first.z);
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) to[x] = from[x];
    }
    const int words = MARKS + tiles.counts[0] * tiles.counts[1] * tiles.counts[2];
    for (int i = get_global_id(1) * GROUP_WIDTH + FIRST_IN_ROW; i < words; i += get_global_size(1) * GROUP_WIDTH) {
        scratch[i] = i >= MARKS;
    }
}

INLINE Key key_for(Input value, int flip) {
    return value == value ? key_of(value) ^ (Key)flip : LOWEST_KEY;
}

INLINE Key higher(Key a, Key b) {
    return a > b ? a : b;
}

INLINE Key lower(Key a, Key b) {
    return a < b ? a : b;
}

INLINE bool is_within(int3 at, int3 extent) {
    return (uint)at.x < extent.x && (uint)at.y < extent.y && (uint)at.z < extent.z;
}

// The present value at any position next to the launch or within it.
INLINE Key key_at(global const Input* state, const Brick* in, global const Output* output, const Brick* out, int3 start,
                  int3 extent, int3 at, int flip) {
    if (is_within(at - start, extent)) return key_for(output[offset_of(out, at.x, at.y, at.z)], flip);
    const int3 volume = (int3)(in->volume_extent[0], in->volume_extent[1], in->volume_extent[2]);
    return is_within(at, volume) ? key_for(state[offset_of(in, at.x, at.y, at.z)], flip) : LOWEST_KEY;
}

#define FOR_EACH_NEIGHBOUR(x, y, z)                       \
    _Pragma("unroll") for (int z = -1; z <= 1; ++z)       \
        _Pragma("unroll") for (int y = -1; y <= 1; ++y)   \
            _Pragma("unroll") for (int x = -1; x <= 1; ++x) if ((x | y | z) != 0 && x * x + y * y + z * z <= MOST_AXES)

// Three bits for each axis, for the tile before, the tile itself and the one after: those that a voxel lies beside.
INLINE uint sides_of(int3 at, int3 size) {
    return 0222 | (at.x == 0) | (at.x == size.x - 1) << 2 | (at.y == 0) << 3 | (at.y == size.y - 1) << 5 |
           (at.z == 0) << 6 | (at.z == size.z - 1) << 8;
}

INLINE int number_of(int3 tile, const Tiles* tiles) {
    return (tile.z * tiles->counts[1] + tile.y) * tiles->counts[0] + tile.x;
}

INLINE void mark_neighbours(int3 tile, uint sides, const Tiles* tiles, uint round, global uint* scratch) {
    const int3 counts = (int3)(tiles->counts[0], tiles->counts[1], tiles->counts[2]);
    FOR_EACH_NEIGHBOUR(x, y, z) {
        const int3 other = tile + (int3)(x, y, z);
        if ((sides >> (1 + x) & sides >> (4 + y) & sides >> (7 + z) & 1) == 0 || !is_within(other, counts)) continue;
        atomic_xchg(scratch + MARKS + number_of(other, tiles), 1);
        atomic_xchg(scratch + LAST_MARK, round);
    }
}

// The tiles of a colour begin at `first`, and there are `own` of them along each axis.
INLINE int3 tile_of_colour(int number, int3 first, int3 own) {
    return first + 2 * (int3)(number % own.x, number / own.x % own.y, number / (own.x * own.y));
}

INLINE int3 size_of_tile(int3 corner, const Tiles* tiles, int3 extent) {
    return (int3)(lesser(tiles->size[0], extent.x - corner.x), lesser(tiles->size[1], extent.y - corner.y),
                  lesser(tiles->size[2], extent.z - corner.z));
}

#ifdef CPU_SCHEDULE
#include <growing/spread_cpu.cl>
#else
#include <growing/spread_gpu.cl>
#endif
