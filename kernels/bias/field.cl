// Writes the bias field, or the second input divided by it. The first input holds the control points of a cubic
// B-spline, which is the field's logarithm to the base 2.
#include <frameworks/rows.cl>
#include <registration/lanes.cl>

#ifdef CPU_SCHEDULE
#define AS_FLOATS(value) REINTERPRET(value, Floats, float, LANES)
#define AS_INTS(value) REINTERPRET(value, Ints, int, LANES)
#else
#define AS_FLOATS as_float
#define AS_INTS as_int
#endif
#include <frameworks/decay.cl>

DEFINE_VECTOR(Seconds, SECOND, LANES)

// A voxel lies `origin + position * scale` spans along the spline.
typedef struct {
    float origin[3];
    float scale[3];
} Placement;

INLINE float place_of(const Placement* placement, int axis, int position) {
    return fma((float)position, placement->scale[axis], placement->origin[axis]);
}

INLINE int span_at(const Brick* lattice, int axis, float place) {
    return lesser((int)place, lattice->volume_extent[axis] - 4);
}

INLINE float4 basis_at(float t) {
    const float s = 1.0f - t;
    const float second = (3.0f * t - 6.0f) * t * t + 4.0f, third = (3.0f * s - 6.0f) * s * s + 4.0f;
    return (float4)(s * s * s, second, third, t * t * t) * (1.0f / 6);
}

INLINE float weighted(float4 values, float4 weights) {
    const float4 parts = values * weights;
    return (parts.x + parts.y) + (parts.z + parts.w);
}

// One control point of the spline along a row.
INLINE float control_of_row(global const float* first, const Brick* lattice, float4 along_y, float4 along_z) {
    const long row = lattice->row_pitch;
    const float weight[4] = {along_z.x, along_z.y, along_z.z, along_z.w};
    float4 sum = 0.0f;
    for (int z = 0; z < 4; ++z, first += lattice->slice_pitch)
        sum += (float4)(first[0], first[row], first[2 * row], first[3 * row]) * weight[z];
    return weighted(sum, along_y);
}

INLINE Floats along_span(float4 c, Floats t) {
    Floats sum = fma(t, (Floats)(c.w - c.x + 3.0f * (c.y - c.z)), (Floats)(3.0f * (c.x + c.z) - 6.0f * c.y));
    sum = fma(sum, t, (Floats)(3.0f * (c.z - c.x)));
    return fma(sum, t, (Floats)(c.x + 4.0f * c.y + c.z)) * (1.0f / 6);
}

ROW_KERNEL void apply_field(global const float* restrict controls, Brick lattice, global const SECOND* restrict input,
                            Brick in, global float* restrict output, Brick out, int3 start, int3 extent,
                            Placement placement, int divides) {
    union {
        Ints all;
        int lane[LANES];
    } lanes;
    for (int lane = 0; lane < LANES; ++lane) lanes.lane[lane] = lane;
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        const float y = place_of(&placement, 1, first.y), z = place_of(&placement, 2, first.z);
        const int span_y = span_at(&lattice, 1, y), span_z = span_at(&lattice, 2, z);
        const float4 along_y = basis_at(y - span_y), along_z = basis_at(z - span_z);
        global const float* const own = controls + offset_of(&lattice, 0, span_y, span_z);
        global const SECOND* const from = input + (divides ? offset_of(&in, first.x, first.y, first.z) : 0);
        global float* const to = output + offset_of(&out, first.x, first.y, first.z);

        float4 four = 0.0f;
        int held = -4;  // the span whose control points those are
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH * LANES) {
            const Floats place =
                fma(to_floats(lanes.all + first.x + x), (Floats)placement.scale[0], (Floats)placement.origin[0]);
            const int last = span_at(&lattice, 0, place_of(&placement, 0, first.x + x + LANES - 1));
            Floats power = 0.0f;
            for (int span = span_at(&lattice, 0, place_of(&placement, 0, first.x + x)); span <= last; ++span) {
                for (held = greater(held, span - 4); held < span; ++held)
                    four = (float4)(four.yzw, control_of_row(own + held + 4, &lattice, along_y, along_z));
                power = place >= (float)span ? along_span(four, place - (float)span) : power;
            }
            const union {
                Floats all;
                float lane[LANES];
            } field = {decay(held_within(power, -60.0f, 60.0f))};
            if (x + LANES <= extent.x) {
                store_Floats(divides ? to_floats(load_Seconds(from + x)) / field.all : field.all, to + x);
                continue;
            }
#pragma nounroll
            for (int i = x; i < extent.x; ++i) to[i] = divides ? (float)from[i] / field.lane[i - x] : field.lane[i - x];
        }
    }
}
