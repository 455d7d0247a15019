// Where a packet's rays run, and how they pass over empty space.
//
// Sample k of a ray lies k steps from where it enters the volume, and its last sample where it leaves. So samples
// depend on neither the slab that is at hand nor on what is skipped.
#pragma once
#include <render/packets.cl>

#define MOST_PLANES 14

// The camera's own coordinates are millimetres to the right, down and ahead, from the point that it looks at.
typedef struct {
    float centre[3];                // that point, as a position
    float axes[9];                  // the change of position for a millimetre along each of the camera's axes
    float planes[4 * MOST_PLANES];  // outward normals and offsets: the volume's faces, and those that clip it
    int plane_count;
    float middle[2];  // of the picture, in pixels
    float pixel;
    float distance;  // of the eye; 0 for parallel rays
    float step;      // 0 for half a voxel
    int nearest;
    int block_shift;
    float missing;  // what a voxel that is not finite counts as
} Scene;

// The part of the work that a launch does, where the volume comes in slabs.
typedef struct {
    float low, high;  // it takes the samples from low up to high along z
    int direction;    // only of the rays along which z rises (1) or falls (-1); or of all (0)
    int resumes;      // whether earlier launches have left a state for each pixel
    int finishes;     // whether it writes the picture, rather than that state
    int width;        // of the picture
} Slab;

typedef struct {
    Triples start, step;  // positions
    Triples ahead;        // its direction for the camera
    Triples face;         // the normal of the plane through which it enters, or 0
    Floats entry;         // millimetres from the plane of the picture
    Floats millimetres;   // of a step
    Floats steps;         // from its start to its end; negative if it misses
    Floats first, last;   // the samples that this launch takes
} Rays;

// The rays end at `limit` millimetres, or before.
INLINE void aim(Rays* rays, const Scene* scene, Ints x, Ints y, Floats limit) {
    const Triples from = {(floats_of(x) - scene->middle[0]) * scene->pixel,
                          (floats_of(y) - scene->middle[1]) * scene->pixel, (Floats)0.0f};
    Triples ahead = {(Floats)0.0f, (Floats)0.0f, (Floats)1.0f};
    Floats entry = -FLT_MAX;
    if (scene->distance > 0.0f) {
        ahead = (Triples){from.x, from.y, (Floats)scene->distance};
        entry = -length_of(&ahead);
        const Floats scale = -1.0f / entry;
        ahead = (Triples){ahead.x * scale, ahead.y * scale, ahead.z * scale};
    }
    Triples face = {(Floats)0.0f, (Floats)0.0f, (Floats)0.0f};
    Floats exit = limit;
    PLAIN_LOOP for (int i = 0; i < 4 * scene->plane_count; i += 4) {
        const float nx = scene->planes[i], ny = scene->planes[i + 1], nz = scene->planes[i + 2];
        const Floats room = scene->planes[i + 3] - weighed(&from, nx, ny, nz);
        const Floats rate = weighed(&ahead, nx, ny, nz);
        const Floats crossing = room / rate;
        const Ints enters = (rate < 0.0f) & (crossing > entry);
        entry = enters ? crossing : entry;
        face = (Triples){enters ? (Floats)nx : face.x, enters ? (Floats)ny : face.y, enters ? (Floats)nz : face.z};
        exit = rate > 0.0f ? least(crossing, exit) : exit;
        exit = (rate == 0.0f) & (room < 0.0f) ? (Floats)-FLT_MAX : exit;
    }
    const Ints hits = exit > entry;
    entry = hits ? entry : (Floats)0.0f;

    const Triples start = {times_plus(entry, ahead.x, from.x), times_plus(entry, ahead.y, from.y), entry * ahead.z};
#define TURNED(v, axis) weighed(&v, scene->axes[axis], scene->axes[3 + axis], scene->axes[6 + axis])
    const Triples rate = {TURNED(ahead, 0), TURNED(ahead, 1), TURNED(ahead, 2)};
    rays->start = (Triples){TURNED(start, 0) + scene->centre[0], TURNED(start, 1) + scene->centre[1],
                            TURNED(start, 2) + scene->centre[2]};
#undef TURNED
    const Floats millimetres = scene->step > 0.0f ? (Floats)scene->step : 0.5f / length_of(&rate);
    rays->step = (Triples){rate.x * millimetres, rate.y * millimetres, rate.z * millimetres};
    rays->ahead = ahead;
    rays->face = face;
    rays->entry = entry;
    rays->millimetres = millimetres;
    rays->steps = hits ? least((exit - entry) / millimetres, 0x1p22f) : (Floats)-1.0f;
    rays->first = 0.0f;
    rays->last = whole(rays->steps);
    rays->last = rays->last < rays->steps ? rays->last + 1.0f : rays->last;
}

INLINE Triples position_at(const Rays* rays, Floats sample) {
    sample = least(sample, rays->steps);
    return (Triples){times_plus(sample, rays->step.x, rays->start.x), times_plus(sample, rays->step.y, rays->start.y),
                     times_plus(sample, rays->step.z, rays->start.z)};
}

// The first sample past a plane. Bisection finds it exactly as the samples are rounded, so each has one slab.
INLINE Floats first_past(const Rays* rays, Floats z) {
    Floats low = 0.0f, high = rays->last + 1.0f;
    while (any_of(low < high)) {
        const Floats middle = whole((low + high) * 0.5f);
        const Floats found = position_at(rays, middle).z;
        const Ints is_past = rays->step.z < 0.0f ? found < z : found >= z;
        low = (low < high) & !is_past ? middle + 1.0f : low;
        high = is_past ? least(middle, high) : high;
    }
    return high;
}

INLINE void confine(Rays* rays, const Slab* slab) {
    if (slab->direction == 0 && slab->low == -INFINITY && slab->high == INFINITY) return;
    const Ints falls = rays->step.z < 0.0f;
    if (slab->direction != 0) rays->last = (slab->direction > 0 ? falls : !falls) ? (Floats)-1.0f : rays->last;
    rays->first = first_past(rays, falls ? (Floats)slab->high : (Floats)slab->low);
    rays->last = first_past(rays, falls ? (Floats)slab->low : (Floats)slab->high) - 1.0f;
}

// The brick at hand, which is whole slices. A *cell* is the space between eight voxels, and has the index of the first.
typedef struct {
    const Brick* brick;
    float first_slice;
    float last[3], last_cell[3];
    long row_pitch, slice_pitch;  // 0 along a side of one voxel
    bool has_pairs;               // whether rows have two voxels, and 32 bits tell all voxels apart
    bool is_nearest;
    float missing;
} Cells;

INLINE Cells cells_of(const Brick* brick, const Scene* scene) {
    const int x = brick->extent[0] - 1, y = brick->extent[1] - 1, z = brick->extent[2] - 1;
    return (Cells){brick,
                   brick->origin[2],
                   {x, y, z},
                   {greater(x - 1, 0), greater(y - 1, 0), greater(z - 1, 0)},
                   y > 0 ? brick->row_pitch : 0,
                   z > 0 ? brick->slice_pitch : 0,
                   x > 0 && brick->slice_pitch * brick->extent[2] <= INT_MAX,
                   scene->nearest,
                   scene->missing};
}

// Positions beyond the brick count as on its edge.
INLINE Floats index_along(const Cells* cells, int axis, Floats position) {
    return within(axis == 2 ? position - cells->first_slice : position, 0.0f, cells->last[axis]);
}

INLINE Ints cell_along(const Cells* cells, int axis, Floats position) {
    return truncated(within(axis == 2 ? position - cells->first_slice : position, 0.0f, cells->last_cell[axis]));
}

// What the other inputs, which are floats, come in.
#ifdef TEXTURE
#define FLOAT_MEMORY read_only image3d_t
#else
#define FLOAT_MEMORY global const float* restrict
#endif

INLINE Floats floats_at(FLOAT_MEMORY floats, int row_pitch, int slice_pitch, Ints x, Ints y, Ints z) {
#ifdef TEXTURE
    const float4 texel = read_imagef(floats, vf_voxel_sampler, (int4)(x, y, z, 0));
    return VF_CHANNEL(floats, texel);
#else
    return as_floats(words_at(floats, x + y * row_pitch + z * slice_pitch));
#endif
}

// When a ray leaves a block along one axis: after `wall * rate + offset` steps, for the block's lower wall.
typedef struct {
    Floats rate, offset;
    Ints outermost;  // the block that it never leaves
} Walls;

INLINE Walls walls_along(const Brick* brick, int axis, int shift, Floats start, Floats step) {
    // Well above the rounding of a position, so that no sample is taken for one of the block before.
    const float margin = brick->volume_extent[axis] * 0x1p-19f;
    const Ints rises = step > 0.0f;
    const Ints moves = magnitude(step) > 0x1p-40f;
    const Floats rate = moves ? 1.0f / step : (Floats)0.0f;
    const Floats wall = (float)brick->origin[axis] + (rises ? (Floats)((1 << shift) - margin) : (Floats)margin);
    return (Walls){rate * (float)(1 << shift), moves ? (wall - start) * rate : (Floats)FLT_MAX,
                   rises ? (Ints)(greater(brick->extent[axis] - 2, 0) >> shift) : (Ints)0};
}

INLINE Floats steps_to_wall(const Walls* walls, Ints block) {
    return block == walls->outermost ? (Floats)FLT_MAX : times_plus(floats_of(block), walls->rate, walls->offset);
}

// The blocks of a brick, each with a key from blocks.cl.
typedef struct {
    Walls x, y, z;
    int shift, row_pitch, slice_pitch;
} Blocks;

INLINE Blocks blocks_for(const Rays* rays, const Brick* brick, const Brick* keys, int shift) {
    return (Blocks){walls_along(brick, 0, shift, rays->start.x, rays->step.x),
                    walls_along(brick, 1, shift, rays->start.y, rays->step.y),
                    walls_along(brick, 2, shift, rays->start.z, rays->step.z),
                    shift,
                    (int)keys->row_pitch,
                    (int)keys->slice_pitch};
}

// From `sample` on, the first whose block has a key above `floor`; or one after `last`.
INLINE Floats next_to_take(FLOAT_MEMORY keys, const Blocks* blocks, const Cells* cells, const Rays* rays, Floats sample,
                           Floats last, Floats floor) {
    // The probe goes on from block to block whatever their keys say, so that it never waits for one.
    Floats probe = sample;
    for (Ints seeks = sample <= last; any_of(seeks); seeks &= probe <= last) {
        const Triples at = position_at(rays, probe);
        const Ints x = cell_along(cells, 0, at.x) >> blocks->shift;
        const Ints y = cell_along(cells, 1, at.y) >> blocks->shift;
        const Ints z = cell_along(cells, 2, at.z) >> blocks->shift;
        const Floats wall =
            least(least(steps_to_wall(&blocks->x, x), steps_to_wall(&blocks->y, y)), steps_to_wall(&blocks->z, z));
        probe = whole(within(wall, probe, last)) + 1.0f;
        seeks &= floats_at(keys, blocks->row_pitch, blocks->slice_pitch, x, y, z) <= floor;
        sample = seeks ? probe : sample;
    }
    return sample;
}
