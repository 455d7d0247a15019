// A pass of the deformable solver: a separable filter of a few channels, and what is then done with each result.
// Beyond the border, the last voxel is repeated. The file that includes this defines, before it:
//
//     Work, with a `level` and `taps`      Moving, the type of the moving scan
//     channels_of(pass), radius_of(pass)   terms_at(pass, work, place), finish(pass, work, moving, place, sums)
//
// z is filtered first, straight from memory, so that only a few rows need to be kept.
#pragma once

#define FOR_CHANNELS(c, pass) _Pragma("unroll") for (int c = 0; c < channels_of(pass); ++c)
#define FOR_REACH(i, pass) _Pragma("unroll") for (int i = 1; i <= radius_of(pass); ++i)

INLINE Channels along_z(int pass, const Work* work, Place at) {
    Channels sums = terms_at(pass, work, at);
    FOR_CHANNELS(c, pass) sums.of[c] *= work->taps.along[2][0];
    FOR_REACH(i, pass) {
        const Channels before = terms_at(pass, work, beside(&work->level, at, 2, -i));
        const Channels after = terms_at(pass, work, beside(&work->level, at, 2, i));
        FOR_CHANNELS(c, pass) sums.of[c] = fused(before.of[c] + after.of[c], work->taps.along[2][i], sums.of[c]);
    }
    return sums;
}

#ifdef CPU_SCHEDULE

#define WIDEST_TILE 256
#define ROW_VECTORS (WIDEST_TILE / LANES + 4)

typedef Floats LooseFloats __attribute__((aligned(4), may_alias));

#define SWEEP(pass, work, moving)                                  \
    Floats ring[2 * MOST_RADIUS * MOST_CHANNELS * ROW_VECTORS];    \
    Floats line[MOST_CHANNELS * ROW_VECTORS];                      \
    sweep(pass, work, moving, ring, line)

// Filters row `at` along z. With the ring's rows, of which `oldest` is replaced, that gives the line of an earlier row.
INLINE void fill_line(int pass, const Work* work, Place at, int end_x, int oldest, Floats* ring, Floats* line) {
    const int radius = radius_of(pass), count = 2 * radius;
    for (; at.x < end_x; at.x += LANES, ring += count * channels_of(pass), ++line) {
        const Channels newest = along_z(pass, work, at);
        FOR_CHANNELS(c, pass) {
#define KEPT(age) ring[(oldest + (age)) % count * channels_of(pass) + c]
            Floats sum = KEPT(radius) * work->taps.along[1][0];
            FOR_REACH(i, pass) {
                const Floats after = i == radius ? newest.of[c] : KEPT(radius + i);
                sum = fused(KEPT(radius - i) + after, work->taps.along[1][i], sum);
            }
            KEPT(0) = newest.of[c];
            line[c * ROW_VECTORS] = sum;
#undef KEPT
        }
    }
}

INLINE void sweep(int pass, const Work* work, Moving moving, Floats* ring, Floats* line) {
    const Level* level = &work->level;
    const Place start = tile_start(level), end = tile_end(level);
    const int radius = radius_of(pass), width = end.x - start.x;
    // A vector to each side of the tile, where the volume has one, is its halo.
    const int first_x = greater(start.x - LANES, 0), end_x = lesser(end.x + LANES, level->extent[0]);
    const int vectors = ceil_div(end_x - first_x, LANES);
    for (int i = 0; i < vectors * 2 * radius * channels_of(pass); ++i) ring[i] = 0.0f;
    for (int i = 0; i < channels_of(pass) * ROW_VECTORS; ++i) line[i] = 0.0f;
    float* row = (float*)(line + 1);  // of the tile's own voxels
    for (int z = start.z; z < end.z; ++z) {
        for (int y = start.y - 2 * radius; y < end.y; ++y) {
            const Place ahead = {first_x, held_to_axis(level, 1, y + radius), z};
            fill_line(pass, work, ahead, end_x, (uint)(y + 2 * radius) % (2 * radius), ring, line + (start.x == 0));
            if (y < start.y) continue;
            FOR_CHANNELS(c, pass) {
                float* own = row + c * ROW_VECTORS * LANES;
                if (start.x == 0) *(LooseFloats*)(own - LANES) = own[0];
                if (end_x == level->extent[0]) *(LooseFloats*)(own + end_x - start.x) = own[end_x - start.x - 1];
            }
            for (int x = 0; x < width; x += LANES) {
                Channels sums;
                FOR_CHANNELS(c, pass) {
                    const float* own = row + c * ROW_VECTORS * LANES + x;
                    sums.of[c] = *(const LooseFloats*)own * work->taps.along[0][0];
                    FOR_REACH(i, pass) {
                        const Floats both = *(const LooseFloats*)(own - i) + *(const LooseFloats*)(own + i);
                        sums.of[c] = fused(both, work->taps.along[0][i], sums.of[c]);
                    }
                }
                finish(pass, work, moving, (Place){start.x + x, y, z}, sums);
            }
        }
    }
}

#else

#define STAGED_WIDTH(pass) (32 + 2 * radius_of(pass))
#define STAGED_ROWS(pass) (GROUP_ROWS + 2 * radius_of(pass))

#define SWEEP(pass, work, moving)                                                   \
    local float staged[channels_of(pass) * STAGED_ROWS(pass) * STAGED_WIDTH(pass)]; \
    local float lines[channels_of(pass) * GROUP_ROWS * STAGED_WIDTH(pass)];         \
    sweep(pass, work, moving, staged, lines)

INLINE float along_staged(int pass, const Work* work, int axis, local const float* centre, int step) {
    float sum = *centre * work->taps.along[axis][0];
    FOR_REACH(i, pass) sum = fused(centre[-i * step] + centre[i * step], work->taps.along[axis][i], sum);
    return sum;
}

INLINE void sweep(int pass, const Work* work, Moving moving, local float* staged, local float* lines) {
    const Level* level = &work->level;
    const Place start = tile_start(level);
    const int radius = radius_of(pass), width = STAGED_WIDTH(pass);
    const int staged_size = STAGED_ROWS(pass) * width, lines_size = GROUP_ROWS * width;
    const int own = get_local_id(1) * 32 + get_local_id(0);
    for (int i = own; i < staged_size; i += 32 * GROUP_ROWS) {
        const Place at = {held_to_axis(level, 0, start.x - radius + i % width),
                          held_to_axis(level, 1, start.y - radius + i / width), start.z};
        const Channels sums = along_z(pass, work, at);
        FOR_CHANNELS(c, pass) staged[c * staged_size + i] = sums.of[c];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = own; i < lines_size; i += 32 * GROUP_ROWS) {
        FOR_CHANNELS(c, pass) {
            local const float* centre = staged + c * staged_size + radius * width + i;
            lines[c * lines_size + i] = along_staged(pass, work, 1, centre, width);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_OWN_VECTORS(at, level) {
        local const float* centre = lines + get_local_id(1) * width + get_local_id(0) + radius;
        Channels sums;
        FOR_CHANNELS(c, pass) sums.of[c] = along_staged(pass, work, 0, centre + c * lines_size, 1);
        finish(pass, work, moving, at, sums);
    }
}

#endif
