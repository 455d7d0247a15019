// Makes the scans that the solvers take, and their coarser copies.
#include <registration/lanes.cl>

DEFINE_VECTOR(Uchars, uchar, LANES)
DEFINE_VECTOR(Chars, char, LANES)
DEFINE_VECTOR(Ushorts, ushort, LANES)
DEFINE_VECTOR(Shorts, short, LANES)
DEFINE_VECTOR(Uints, uint, LANES)

// The part of `count` things that this work-item takes: a run on a CPU, and one of them on a GPU.
#define SHARE(count) (((count) + (long)get_global_size(0) - 1) / (long)get_global_size(0))
#define FOR_OWN(i, count)                                                                   \
    for (long i = SHARE(count) * (long)get_global_id(0), last = i + SHARE(count); i < last && i < (count); ++i)

// `type` is a PixelType.
INLINE Floats load_any(global const uchar* voxels, int type, long at) {
    switch (type) {
        case 0: return to_floats(load_Uchars(voxels + at));
        case 1: return to_floats(load_Chars((global const char*)voxels + at));
        case 2: return to_floats(load_Ushorts((global const ushort*)voxels + at));
        case 3: return to_floats(load_Shorts((global const short*)voxels + at));
        case 4: return to_floats(load_Uints((global const uint*)voxels + at));
        case 5: return to_floats(load_Ints((global const int*)voxels + at));
        default: return load_Floats((global const float*)voxels + at);
    }
}

// All buffers hold whole vectors. `unit` is a power of two, which keeps huge and tiny values in range.
KERNEL(GROUP_SIZE, 1, 1)
void scale_scan(global const uchar* voxels, int type, long count, float unit, float low, float gain,
                global float* values) {
    FOR_OWN(vector, (count + LANES - 1) / LANES) {
        const Floats value = load_any(voxels, type, vector * LANES);
        const Floats scaled = held_within((value * unit - low) * gain, -2.0f, 8.0f);
        store_Floats(value - value == 0.0f ? scaled : (Floats)0.0f, values + vector * LANES);
    }
}

// Values are interpolated between the entries of the table, and held beyond its ends.
KERNEL(GROUP_SIZE, 1, 1)
void translate_scan(global const float* from, long count, global const float* table, int entries,
                    float entries_per_unit, global float* to) {
    FOR_OWN(i, count) {
        const float wanted = from[i] * entries_per_unit, last = entries - 1;
        const float place = wanted < 0.0f ? 0.0f : wanted > last ? last : wanted;
        const int first = lesser((int)place, entries - 2);
        to[i] = table[first] + (table[first + 1] - table[first]) * (place - first);
    }
}

// One axis of a scan is smoothed and shrunk. The weights of output i apply from the input `firsts[i]` on.
typedef struct {
    int from[3];
    int to[3];
    int axis;
    int taps;
    int reads_mask;
    int writes_mask;
} Shrinking;

INLINE void shrink_voxel(global const uchar* from, global uchar* to, const Shrinking* pass,
                         global const float* weights, long source, long step, long target) {
    float sum = 0.0f;
    for (int tap = 0; tap < pass->taps; ++tap, source += step)
        sum += weights[tap] * (pass->reads_mask ? (float)from[source] : ((global const float*)from)[source]);
    if (pass->writes_mask) {
        to[target] = sum >= 0.5f;
    } else {
        ((global float*)to)[target] = sum;
    }
}

KERNEL(GROUP_SIZE, 1, 1)
void shrink_scan(global const uchar* from, global uchar* to, Shrinking pass, global const int* firsts,
                 global const float* weights) {
    const int width = pass.to[0];
    const long step = pass.axis == 0 ? 1 : pass.axis == 1 ? pass.from[0] : (long)pass.from[0] * pass.from[1];
#ifdef CPU_SCHEDULE
    FOR_OWN(row, (long)pass.to[1] * pass.to[2]) {
        int x = 0;
        const int end = width;
#else
    FOR_OWN(voxel, (long)width * pass.to[1] * pass.to[2]) {
        const long row = voxel / width;
        int x = voxel - row * width;
        const int end = x + 1;
#endif
        const int z = row / pass.to[1];
        const int y = row - (long)z * pass.to[1];
        const long source = ((long)(pass.axis == 2 ? firsts[z] : z) * pass.from[1] + (pass.axis == 1 ? firsts[y] : y)) *
                            pass.from[0];
        if (pass.axis == 0) {
            for (; x < end; ++x)
                shrink_voxel(from, to, &pass, weights + (long)x * pass.taps, source + firsts[x], 1, row * width + x);
            continue;
        }
        global const float* own = weights + (long)(pass.axis == 1 ? y : z) * pass.taps;
        // The last vector of a row overlaps the one before.
        for (; LANES > 1 && width >= LANES && !pass.writes_mask && x < end; x += LANES) {
            const int start = lesser(x, width - LANES);
            Floats sum = 0.0f;
            for (int tap = 0; tap < pass.taps; ++tap) {
                const long at = source + start + tap * step;
                sum += own[tap] * (pass.reads_mask ? to_floats(load_Uchars(from + at))
                                                   : load_Floats((global const float*)from + at));
            }
            store_Floats(sum, (global float*)to + row * width + start);
        }
        for (; x < end; ++x) shrink_voxel(from, to, &pass, own, source + x, step, row * width + x);
    }
}
