// The value of a given rank in a large window, on a CPU, at a cost that follows the window's face.
//
// The tile is sorted once, which gives each voxel a place of its own. A window is then a set of bits. As it slides
// along x, one bit for each of its rows enters and one leaves, and the answer moves only a few words.
#include <frameworks/run.cl>
#include <frameworks/tile_types.cl>

#define Entry Run

INLINE int digit_of(Key key, int shift) {
    return (((UNSIGNED_KEY)key ^ (1U << (INPUT_BITS - 1))) >> shift) & 255;
}

// A radix sort of the voxels' indices. Returns whichever of `order` and `spare` holds them.
INLINE global uint* sort_indices(global const Key* keys, uint count, global uint* order, global uint* spare) {
    for (uint i = 0; i < count; ++i) order[i] = i;
    for (int shift = 0; shift < INPUT_BITS; shift += 8) {
        uint next[256] = {0};
        for (uint i = 0; i < count; ++i) ++next[digit_of(keys[i], shift)];
        if (next[digit_of(keys[0], shift)] == count) continue;
        for (uint digit = 0, start = 0; digit < 256; ++digit) {
            const uint many = next[digit];
            next[digit] = start;
            start += many;
        }
        for (uint i = 0; i < count; ++i) spare[next[digit_of(keys[order[i]], shift)]++] = order[i];
        global uint* sorted = spare;
        spare = order;
        order = sorted;
    }
    return order;
}

typedef struct {
    global ulong* words;
    uint word;   // where the last answer was
    uint below;  // set bits in the words before that
} Places;

// Returns whether the bit counts towards `below`.
INLINE uint toggle(const Places* set, uint place) {
    set->words[place / 64] ^= 1UL << place % 64;
    return place / 64 < set->word;
}

INLINE uint place_of_rank(Places* set, uint rank) {
    while (set->below > rank) set->below -= popcount(set->words[--set->word]);
    while (set->below + popcount(set->words[set->word]) <= rank) set->below += popcount(set->words[set->word++]);
    ulong bits = set->words[set->word];
    for (uint skipped = set->below; skipped < rank; ++skipped) bits &= bits - 1;
    return set->word * 64 + popcount((bits & -bits) - 1);
}

INLINE void filter_tile(const Tile* tile, global Key* keys, global const Run* runs, int run_count, uint rank,
                        OUTPUT_MEMORY output, Written* written) {
    const uint count = tile->slice_pitch * (tile->size.z + 2 * tile->reach.z);
    global uint* room = (global uint*)(keys + tile->buffer_pitch);
    global const uint* order = sort_indices(keys, count, room, room + tile->buffer_pitch);
    global uint* places = order == room ? room + tile->buffer_pitch : room;
    // Places lie with x slowest, so that a window's face is read in order.
    const int height = tile->size.y + 2 * tile->reach.y;
    const int rows = height * (tile->size.z + 2 * tile->reach.z);
    const uint width = tile->row_pitch;
    for (uint i = 0; i < count; ++i) places[order[i] % width * rows + order[i] / width] = i;

    Places set = {(global ulong*)(room + 2 * tile->buffer_pitch), 0, 0};
    global int2* ends = (global int2*)(set.words + tile->buffer_pitch / 64);  // of each run, from the window's centre
    for (int r = 0; r < run_count; ++r) {
        const int first = runs[r].x * rows + runs[r].z * height + runs[r].y;
        ends[r] = (int2)(first, first + runs[r].length * rows);
    }

    for (Row row = first_row(tile->size); row.z < tile->size.z; row = next_row(row, tile->size)) {
        global const uint* centre = places + tile->reach.x * rows + (row.z + tile->reach.z) * height + row.y + tile->reach.y;
        global Output* to = output_row(tile, row);
        for (uint i = 0; i < (count + 63) / 64; ++i) set.words[i] = 0;
        set.below = 0;
        for (int step = 0; step <= 2 * tile->reach.x * rows; step += rows) {
            for (int r = 0; r < run_count; ++r) {
                if (ends[r].x + step < ends[r].y) set.below += toggle(&set, centre[ends[r].x + step]);
            }
        }
        for (int x = 0;; ++x, centre += rows) {
            to[x] = value_of(keys[order[place_of_rank(&set, rank)]]);
            if (x + 1 == tile->size.x) break;
            for (int r = 0; r < run_count; ++r) {
                const int2 end = ends[r];
                set.below += toggle(&set, centre[end.y]) - toggle(&set, centre[end.x]);
            }
        }
    }
}

#include <frameworks/tile.cl>
