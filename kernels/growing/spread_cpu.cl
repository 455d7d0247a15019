// A CPU's worker settles a tile as Vincent (1993) does: a scan each way if many voxels rise, and then a queue of the
// voxels that have risen. That takes a time in proportion to the tile, however its paths wind.
#include <vectors.cl>

// Staged rows have room for whole vectors. Past the tile's end their limits are the lowest key, as in the halo.
#define LANES 16
DEFINE_VECTOR(Keys, KEY, LANES)

INLINE Keys keys_for(global const Input* values, int flip) {
    const Keys bits = load_Keys((global const Key*)values);
#if INPUT_FLOAT
    return (bits & 0x7fffffff) > 0x7f800000 ? (Keys)LOWEST_KEY : FLIP_NEGATIVE(bits) ^ flip;
#else
    return BITS_TO_KEY(bits) ^ (Key)flip;
#endif
}

INLINE bool is_any(Keys keys) {
    union {
        Keys all;
        ulong words[sizeof(Keys) / 8];
    } parts = {keys};
    ulong any = 0;
#pragma unroll
    for (int i = 0; i < sizeof(Keys) / 8; ++i) any |= parts.words[i];
    return any != 0;
}

INLINE void stage_keys(global const Input* from, int count, int flip, global Key* to) {
    if (count < LANES) {
        for (int x = 0; x < count; ++x) to[x] = key_for(from[x], flip);
        return;
    }
    for (int x = 0; x < count - LANES; x += LANES) store_Keys(keys_for(from + x, flip), to + x);
    store_Keys(keys_for(from + count - LANES, flip), to + count - LANES);  // may overlap the one before
}

INLINE void stage_lowest(int count, global Key* to) {
    for (int x = 0; x < count; x += LANES) store_Keys((Keys)LOWEST_KEY, to + x);
}

typedef struct {
    global Key* values;
    global Key* limits;     // the lowest key in the halo, which therefore never rises
    global ushort* queue;   // a ring, with a place for every voxel
    global uchar* is_queued;
    int row_pitch, slice_pitch, capacity;
    int3 size;
} Staged;

INLINE int first_of_row(const Staged* tile, int y, int z) {
    return (z + 1) * tile->slice_pitch + (y + 1) * tile->row_pitch + 1;
}

// Carries values along `step`, which is 1 or -1 on every axis.
INLINE void scan(const Staged* tile, int step) {
    const int rows = tile->size.y * tile->size.z;
    for (int i = 0; i < rows; ++i) {
        const int row = step > 0 ? i : rows - 1 - i;
        const int first = first_of_row(tile, row % tile->size.y, row / tile->size.y);
        global Key* values = tile->values + first;
        global const Key* limits = tile->limits + first;
        for (int x = 0; x < tile->size.x; x += LANES) {
            Keys most = LOWEST_KEY;
            FOR_EACH_NEIGHBOUR(dx, dy, dz) {
                if (3 * dz + dy >= 0) continue;
                most = VECTOR_MAX(most, load_Keys(values + x + dx + step * (dy * tile->row_pitch + dz * tile->slice_pitch)));
            }
            most = VECTOR_MIN(most, load_Keys(limits + x));
            store_Keys(VECTOR_MAX(most, load_Keys(values + x)), values + x);
        }
        Key carried = values[step > 0 ? -1 : tile->size.x];
        for (int j = 0; j < tile->size.x; ++j) {
            const int x = step > 0 ? j : tile->size.x - 1 - j;
            values[x] = carried = higher(values[x], lower(carried, limits[x]));
        }
    }
}

// Raises the voxels that a neighbour can raise, and gives how many those are. They begin the queue.
INLINE int begin_queue(const Staged* tile) {
    int count = 0;
    for (int z = 0; z < tile->size.z; ++z) {
        for (int y = 0; y < tile->size.y; ++y) {
            const int first = first_of_row(tile, y, z);
            global Key* values = tile->values + first;
            global const Key* limits = tile->limits + first;
            for (int x = 0; x < tile->size.x; x += LANES) {
                Keys most = LOWEST_KEY;
                FOR_EACH_NEIGHBOUR(dx, dy, dz) {
                    most = VECTOR_MAX(most, load_Keys(values + x + dx + dy * tile->row_pitch + dz * tile->slice_pitch));
                }
                most = VECTOR_MIN(most, load_Keys(limits + x));
                const Keys before = load_Keys(values + x);
                union {
                    Keys all;
                    Key lanes[LANES];
                } rises = {most > before};
                if (!is_any(rises.all)) continue;
                store_Keys(VECTOR_MAX(most, before), values + x);
                for (int lane = 0; lane < LANES; ++lane) {
                    tile->is_queued[first + x + lane] = rises.lanes[lane];
                    tile->queue[count] = first + x + lane;
                    count -= rises.lanes[lane];  // a comparison of vectors gives -1
                }
            }
        }
    }
    return count;
}

INLINE void drain_queue(const Staged* tile, int count) {
    for (int head = 0, tail = count; head != tail; head = head + 1 == tile->capacity ? 0 : head + 1) {
        const int at = tile->queue[head];
        const Key value = tile->values[at];
        tile->is_queued[at] = 0;
        FOR_EACH_NEIGHBOUR(dx, dy, dz) {
            const int next = at + dx + dy * tile->row_pitch + dz * tile->slice_pitch;
            const Key raised = lower(value, tile->limits[next]);
            if (raised <= tile->values[next]) continue;
            tile->values[next] = raised;
            if (tile->is_queued[next]) continue;
            tile->is_queued[next] = 1;
            tile->queue[tail] = next;
            tail = tail + 1 == tile->capacity ? 0 : tail + 1;
        }
    }
}

INLINE void stage_tile(const Staged* tile, global const Input* state, const Brick* in, global const Output* output,
                       const Brick* out, global const Input* limits, const Brick* limit, int3 start, int3 extent,
                       int3 corner, int flip) {
    const int3 size = tile->size;
    for (int z = -1; z <= size.z; ++z) {
        for (int y = -1; y <= size.y; ++y) {
            const int3 at = corner + (int3)(0, y, z);
            const int first = first_of_row(tile, y, z);
            global Key* to = tile->values + first;
            global Key* bounds = tile->limits + first;
            stage_lowest(size.x, to);
            stage_lowest(size.x, bounds);
            bounds[-1] = bounds[size.x] = LOWEST_KEY;
            if ((uint)at.y < in->volume_extent[1] && (uint)at.z < in->volume_extent[2]) {
                stage_keys(is_within(at - start, extent) ? output + offset_of(out, at.x, at.y, at.z)
                                                         : state + offset_of(in, at.x, at.y, at.z),
                           size.x, flip, to);
            }
            if ((uint)y < size.y && (uint)z < size.z) stage_keys(limits + offset_of(limit, at.x, at.y, at.z), size.x, flip, bounds);
            to[-1] = key_at(state, in, output, out, start, extent, at - (int3)(1, 0, 0), flip);
            to[size.x] = key_at(state, in, output, out, start, extent, at + (int3)(size.x, 0, 0), flip);
        }
    }
}

// Gives the sides on which something has changed, or 0 if nothing has.
INLINE uint write_tile(const Staged* tile, global Output* output, const Brick* out, int3 corner, int flip) {
    const int3 size = tile->size;
    uint sides = 0;
    for (int z = 0; z < size.z; ++z) {
        for (int y = 0; y < size.y; ++y) {
            global const Key* restrict from = tile->values + first_of_row(tile, y, z);
            global Output* restrict to = output + offset_of(out, corner.x, corner.y + y, corner.z + z);
            for (int x = 0; x < size.x; x += LANES) {
                if (x + LANES <= size.x && !is_any(load_Keys(from + x) ^ keys_for(to + x, flip))) continue;
                for (int i = x; i < lesser(x + LANES, size.x); ++i) {
                    if (from[i] == key_for(to[i], flip)) continue;
                    to[i] = value_of(from[i] ^ (Key)flip);
                    sides |= sides_of((int3)(i, y, z), size);
                }
            }
        }
    }
    return sides;
}

KERNEL(1, 1, 1) void spread(global const INPUT* state, Brick in, global OUTPUT* output, Brick out, int3 start, int3 extent,
                            Tiles tiles, global uint* scratch, global const INPUT* limits, Brick limit, int3 first,
                            int3 own, int flip, uint round, global uint* flags) {
    Staged tile;
    tile.row_pitch = ceil_div(tiles.size[0], LANES) * LANES + 2;
    tile.slice_pitch = tile.row_pitch * (tiles.size[1] + 2);
    tile.capacity = tiles.worker_bytes / (2 * sizeof(Key) + 3);
    tile.values = (global Key*)((global uchar*)scratch + tiles.first_worker + get_global_id(0) * tiles.worker_bytes);
    tile.limits = tile.values + tile.capacity;
    tile.queue = (global ushort*)(tile.limits + tile.capacity);
    tile.is_queued = (global uchar*)(tile.queue + tile.capacity);
    for (int i = 0; i < tile.capacity; ++i) tile.is_queued[i] = 0;

    // Each worker ends by drawing one number too many, and the last of them sets the count back.
    const uint count = own.x * own.y * own.z;
    uint number;
    while ((number = atomic_inc(scratch + NEXT_TILE)) < count) {
        const int3 place = tile_of_colour(number, first, own);
        if (atomic_xchg(scratch + MARKS + number_of(place, &tiles), 0) == 0) continue;
        const int3 skip = place * (int3)(tiles.size[0], tiles.size[1], tiles.size[2]);
        tile.size = size_of_tile(skip, &tiles, extent);
        stage_tile(&tile, state, &in, output, &out, limits, &limit, start, extent, start + skip, flip);
        int rising = begin_queue(&tile);
        if (rising == 0) continue;
        if (16 * rising > tile.size.x * tile.size.y * tile.size.z) {
            for (int i = 0; i < rising; ++i) tile.is_queued[tile.queue[i]] = 0;
            scan(&tile, 1);
            scan(&tile, -1);
            rising = begin_queue(&tile);
        }
        drain_queue(&tile, rising);
        mark_neighbours(place, write_tile(&tile, output, &out, start + skip, flip), &tiles, round, scratch);
        atomic_or(flags, CHANGED);
    }
    if (number == count + get_global_size(0) - 1) atomic_xchg(scratch + NEXT_TILE, 0);
}
