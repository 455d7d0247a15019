// Grows a region from a seed, and reads only the tiles that it comes up to.
//
// In each round, workers visit the tiles on a list. A visit takes in what has been reached around the tile, fills the
// tile from there, and lists the neighbours beside which that has changed something. A tile has two versions, so one
// can be written while its neighbours read that of an earlier round.
//
// Two voxels are neighbours if they differ by one along at most MOST_AXES axes.
#include <frameworks/words.cl>
#include <growing/tiles.cl>

// What the host reads. The scratch begins with it.
typedef struct {
    uint round;      // the next, from 1
    uint listed[3];  // the tiles of each round, by its remainder
    uint reached;    // the tiles that hold a part of the region
    uint unused;
} Front;

typedef struct {
    int seed[3];
    int counts[3];   // of the tiles
    uint low, high;  // the bits of two voxels
} Growth;

typedef struct {
    uint written[2];  // the round of each version, or 0
    uint listed;      // the last round for which it was
    uint is_read;
} TileState;

// The arrays of the scratch, with a part for each tile. Only the states start with known contents.
typedef struct {
    global Front* front;
    global ulong* records;   // a spare word, and the voxels within the range
    global ulong* versions;  // the voxels that have been reached
    global uint* lists;      // for the even rounds, for the odd ones, and of the tiles that have been reached
    global TileState* states;
    int3 counts;
    int tiles;
} Arrays;

#define RECORD (1 + TILE_ROWS)
#define NONE (-1)

INLINE Arrays arrays_in(global ulong* scratch, const Growth* growth) {
    Arrays all;
    all.counts = (int3)(growth->counts[0], growth->counts[1], growth->counts[2]);
    all.tiles = all.counts.x * all.counts.y * all.counts.z;
    all.front = (global Front*)scratch;
    all.records = scratch + sizeof(Front) / sizeof(ulong);
    all.versions = all.records + all.tiles * RECORD;
    all.lists = (global uint*)(all.versions + all.tiles * 2 * TILE_ROWS);
    all.states = (global TileState*)(all.lists + 3 * all.tiles);
    return all;
}

// NONE outside the volume.
INLINE int tile_at(const Arrays* all, int3 place) {
    const bool is_within = (uint)place.x < all->counts.x && (uint)place.y < all->counts.y && (uint)place.z < all->counts.z;
    return is_within ? (place.z * all->counts.y + place.y) * all->counts.x + place.x : NONE;
}

// The place among the versions of a tile's latest from before a round, or NONE.
INLINE int version_before(const Arrays* all, int tile, uint round) {
    uint first = atomic_or(&all->states[tile].written[0], 0);
    uint second = atomic_or(&all->states[tile].written[1], 0);
    if (first == round) first = 0;
    if (second == round) second = 0;
    return (first | second) == 0 ? NONE : 2 * tile + (second > first);
}

INLINE ulong row_of(const Arrays* all, int version, int row) {
    return version == NONE ? 0 : all->versions[version * TILE_ROWS + row];
}

// POCL crashes on local memory that is handed to a function which is not inlined.
#ifdef CPU_SCHEDULE
#define STAGED private
#define pool_bits(into, bits) (*(into) |= (bits))
#define sync_items()
#else
#define STAGED local
#define pool_bits(into, bits) atomic_or(into, bits)
#define sync_items() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define FOR_OWN(i, count) for (int i = own_item(); i < (count); i += WORKER_SIZE)

// ---- Reading a tile

INLINE Input voxel_of(uint bits) {
#if INPUT_FLOAT
    return as_float(bits);
#else
    return (Input)bits;
#endif
}

INLINE uint within_range(INPUT_MEMORY input, const Brick* in, int3 at, int count, Input low, Input high) {
    uint bits = 0;
    for (int i = 0; i < count; ++i) {
        const Input value = read_input(input, in, at.x + i, at.y, at.z);
        bits |= ((value >= low) & (value <= high)) ? 1U << i : 0;
    }
    return bits;
}

// The brick is the whole volume.
INLINE ulong open_voxels(INPUT_MEMORY input, const Brick* in, int3 at, const Growth* growth) {
    if (at.y >= in->extent[1] || at.z >= in->extent[2]) return 0;
    const Input low = voxel_of(growth->low);
    const Input high = voxel_of(growth->high);
    ulong bits = 0;
    PLAIN_LOOP for (int skip = 0; skip < TILE_WIDTH; skip += 32, at.x += 32) {
        const int count = in->extent[0] - at.x;
        // A compiler makes much better code for a constant count.
        bits |= (ulong)(count >= 32 ? within_range(input, in, at, 32, low, high) : within_range(input, in, at, count, low, high))
                << skip;
    }
    return bits;
}

// ---- Filling it

#define PITCH (TILE_SIDE + 2)

// A tile's rows, with one more on each side.
typedef struct {
    ulong reached[PITCH * PITCH];
    ulong from_ends[PITCH * PITCH];  // the first voxel and the last, if the one beyond it has been reached
    ulong open[TILE_ROWS];
    int versions[27];  // of the tile and of those around it
    uint was_read;
    uint last_sweep;  // that has changed something
    uint sides;       // three bits for each axis: the tile before, itself and the one after, if a change lies beside it
} Staged;

INLINE int staged_row(int row) {
    return (row / TILE_SIDE + 1) * PITCH + row % TILE_SIDE + 1;
}

// The runs of `open` that hold one of its bits `seeds`. A sum carries upwards, and doubled steps go down.
INLINE ulong runs_with(ulong seeds, ulong open) {
    seeds |= ((open + seeds) ^ open) & open;
#pragma unroll
    for (int step = 1; step < TILE_WIDTH; step *= 2) {
        seeds |= seeds >> step & open;
        open &= open >> step;
    }
    return seeds;
}

INLINE ulong grown_row(STAGED const Staged* tile, int row) {
    const int at = staged_row(row);
    const ulong own = tile->reached[at];
    const ulong open = tile->open[row];
    if (own == open) return own;
    ulong near = 0;
#pragma unroll
    for (int i = 0; i < 9; ++i) {
        const int y = i % 3 - 1, z = i / 3 - 1;
        const ulong other = tile->reached[at + z * PITCH + y];
        if (y * y + z * z <= MOST_AXES) near |= other;
        if (y * y + z * z < MOST_AXES) near |= other << 1 | other >> 1 | tile->from_ends[at + z * PITCH + y];
    }
    near &= open;
    return near == own ? own : runs_with(near, open);
}

#ifdef CPU_SCHEDULE
// Rows in turn, forwards and backwards.
INLINE void fill(STAGED Staged* tile) {
    for (int flip = 0, goes_on = true; goes_on; flip ^= TILE_ROWS - 1) {
        goes_on = false;
        PLAIN_LOOP for (int i = 0; i < TILE_ROWS; ++i) {
            const ulong grown = grown_row(tile, i ^ flip);
            goes_on |= grown != tile->reached[staged_row(i ^ flip)];
            tile->reached[staged_row(i ^ flip)] = grown;
        }
    }
}
#else
// All rows at once.
INLINE void fill(STAGED Staged* tile) {
    for (uint sweep = 1, goes_on = true; goes_on; ++sweep) {
        ulong grown[TILE_ROWS / WORKER_SIZE];
#pragma unroll
        for (int i = 0; i < TILE_ROWS / WORKER_SIZE; ++i) grown[i] = grown_row(tile, i * WORKER_SIZE + own_item());
        sync_items();
#pragma unroll
        for (int i = 0; i < TILE_ROWS / WORKER_SIZE; ++i) {
            const int at = staged_row(i * WORKER_SIZE + own_item());
            if (grown[i] != tile->reached[at]) atomic_xchg(&tile->last_sweep, sweep);
            tile->reached[at] = grown[i];
        }
        sync_items();
        goes_on = tile->last_sweep == sweep;
    }
}
#endif

// ---- A visit

INLINE int3 step_to(int neighbour) {
    return (int3)(neighbour % 3, neighbour / 3 % 3, neighbour / 9) - 1;
}

// NONE also for a tile of which no voxel is a neighbour of one at `place`.
INLINE int neighbour_of(const Arrays* all, int3 place, int neighbour) {
    const int3 step = step_to(neighbour);
    return step.x * step.x + step.y * step.y + step.z * step.z <= MOST_AXES ? tile_at(all, place + step) : NONE;
}

INLINE void stage_reached(STAGED Staged* tile, const Arrays* all) {
    PLAIN_LOOP FOR_OWN(i, PITCH * PITCH) {
        const uint y = (uint)i % PITCH + TILE_SIDE - 1, z = (uint)i / PITCH + TILE_SIDE - 1;
        STAGED const int* versions = tile->versions + z / TILE_SIDE * 9 + y / TILE_SIDE * 3;
        const int row = z % TILE_SIDE * TILE_SIDE + y % TILE_SIDE;
        tile->reached[i] = row_of(all, versions[1], row);
        tile->from_ends[i] = row_of(all, versions[0], row) >> 63 | row_of(all, versions[2], row) << 63;
    }
}

INLINE uint sides_of(ulong changed, int row) {
    const int y = row % TILE_SIDE, z = row / TILE_SIDE;
    if (changed == 0) return 0;
    return 0222 | (uint)(changed & 1) | (uint)(changed >> 63) << 2 | (y == 0) << 3 | (y == TILE_SIDE - 1) << 5 |
           (z == 0) << 6 | (z == TILE_SIDE - 1) << 8;
}

INLINE void list_for(uint round, int tile, const Arrays* all) {
    if (atomic_xchg(&all->states[tile].listed, round) != round)
        all->lists[round % 2 * all->tiles + atomic_inc(all->front->listed + round % 3)] = tile;
}

OUT_OF_LINE void visit(int number, uint round, INPUT_MEMORY input, const Brick* in, const Growth* growth, const Arrays* all,
                       STAGED Staged* tile) {
    const int3 place = (int3)(number % all->counts.x, number / all->counts.x % all->counts.y, number / (all->counts.x * all->counts.y));
    const int3 corner = place * (int3)(TILE_WIDTH, TILE_SIDE, TILE_SIDE);
    PLAIN_LOOP FOR_OWN(i, 27) {
        const int other = neighbour_of(all, place, i);
        tile->versions[i] = other == NONE ? NONE : version_before(all, other, round);
    }
    if (own_item() == 0) {
        tile->was_read = atomic_xchg(&all->states[number].is_read, 1);
        tile->last_sweep = tile->sides = 0;
    }
    sync_items();

    global ulong* open = all->records + number * RECORD + 1;
    PLAIN_LOOP FOR_OWN(row, TILE_ROWS) {
        if (!tile->was_read) open[row] = open_voxels(input, in, corner + (int3)(0, row % TILE_SIDE, row / TILE_SIDE), growth);
        tile->open[row] = open[row];
    }
    stage_reached(tile, all);
    sync_items();
    if (own_item() == 0 && round == 1) {
        const int row = (growth->seed[2] - corner.z) * TILE_SIDE + growth->seed[1] - corner.y;
        tile->reached[staged_row(row)] = tile->open[row] & 1UL << (growth->seed[0] - corner.x);
    }
    sync_items();
    fill(tile);

    const int before = tile->versions[13];
    const int after = before == NONE ? 2 * number : before ^ 1;
    uint sides = 0;
    PLAIN_LOOP FOR_OWN(row, TILE_ROWS) {
        const ulong reached = tile->reached[staged_row(row)];
        sides |= sides_of(reached ^ row_of(all, before, row), row);
        all->versions[after * TILE_ROWS + row] = reached;
    }
    if (sides != 0) pool_bits(&tile->sides, sides);
    sync_items();

    sides = tile->sides;
    if (own_item() == 0 && sides != 0) {
        atomic_xchg(&all->states[number].written[after & 1], round);
        if (before == NONE) all->lists[2 * all->tiles + atomic_inc(&all->front->reached)] = number;
    }
    PLAIN_LOOP FOR_OWN(i, 27) {
        const int3 step = step_to(i);
        const int other = neighbour_of(all, place, i);
        if (other != NONE && other != number && (sides >> (1 + step.x) & sides >> (4 + step.y) & sides >> (7 + step.z) & 1))
            list_for(round + 1, other, all);
    }
    sync_items();
}

// ---- The kernels

WORD_KERNEL void begin(Growth growth, global ulong* scratch) {
    const Arrays all = arrays_in(scratch, &growth);
    PLAIN_LOOP for (int i = get_global_id(0); i < all.tiles; i += get_global_size(0)) all.states[i] = (TileState){{0, 0}, 0, 0};
    if (get_global_id(0) != 0) return;
    *all.front = (Front){1, {0, 1, 0}, 0, 0};
    all.lists[all.tiles] = tile_at(&all, (int3)(growth.seed[0] / TILE_WIDTH, growth.seed[1] / TILE_SIDE, growth.seed[2] / TILE_SIDE));
}

// One round. A CPU's only worker has nobody to wait for, so it goes on with more, until a list has `crowd` tiles or it
// has made `most_visits`.
WORD_KERNEL void advance(INPUT_MEMORY input, Brick in, Growth growth, global ulong* scratch, uint round, uint crowd,
                         int most_visits) {
    STAGED Staged tile;
    const Arrays all = arrays_in(scratch, &growth);
    uint count = all.front->listed[round % 3];
    while (true) {
        for (uint i = get_group_id(0); i < count; i += get_num_groups(0))
            visit(all.lists[round % 2 * all.tiles + i], round, input, &in, &growth, &all, &tile);
        if (get_global_id(0) == 0) {
            all.front->listed[(round + 2) % 3] = 0;
            all.front->round = round + 1;
        }
#ifdef CPU_SCHEDULE
        most_visits -= count;
        if (get_num_groups(0) == 1 && most_visits > 0) {
            count = all.front->listed[++round % 3];
            if (count > 0 && count < crowd) continue;
        }
#endif
        break;
    }
}

// The records become those of the tiles that have been reached: the number of each, and its rows.
WORD_KERNEL void collect(Growth growth, global ulong* scratch) {
    const Arrays all = arrays_in(scratch, &growth);
    for (uint i = get_group_id(0); i < all.front->reached; i += get_num_groups(0)) {
        const uint tile = all.lists[2 * all.tiles + i];
        const int version = 2 * tile + (all.states[tile].written[1] > all.states[tile].written[0]);
        global ulong* record = all.records + i * RECORD;
        if (own_item() == 0) record[0] = tile;
        ROLLED_LOOP FOR_OWN(row, TILE_ROWS) record[1 + row] = all.versions[version * TILE_ROWS + row];
    }
}
