// One component of a B-spline transform, or its slope along an axis, as ITK defines it: zero wherever a point
// lacks any of its coefficients.
#include <frameworks/rows.cl>

typedef struct {
    float to_index[3][4];  // from a voxel's position to its point among the coefficients
    float per_unit[3][3];  // how far the three inputs move that point on
    int side[3];
    int order[3];    // 0 along an axis that the spline does not depend on
    int slope_axis;  // or -1
} Spline;

// A point on the very edge is inside, whichever way it was rounded.
#define EDGE 1e-5f

// Of the coefficients from the one at t = 0 on.
INLINE float4 weights_at(float t, int order) {
    const float u = 1.0f - t;
    if (order == 3) return (float4)(u * u * u, (3.0f * t - 6.0f) * t * t + 4.0f, (3.0f * u - 6.0f) * u * u + 4.0f, t * t * t) * (1.0f / 6.0f);
    if (order == 2) return (float4)(0.5f * u * u, 0.5f + t * u, 0.5f * t * t, 0.0f);
    return order == 1 ? (float4)(u, t, 0.0f, 0.0f) : (float4)(1.0f, 0.0f, 0.0f, 0.0f);
}

// A spline's slope is the difference of two of the order below.
INLINE float4 slope_weights_at(float t, int order) {
    const float4 lower = weights_at(t, order - 1);
    return (float4)(0.0f, lower.xyz) - lower;
}

INLINE float value_at(global const float* coefficients, const Spline* spline, float3 position, float3 moved) {
    union {
        float4 all;
        float each[4];
    } weights[3];
    int first[3];
    for (int axis = 0; axis < 3; ++axis) {
        const float* row = spline->to_index[axis];
        const float* by = spline->per_unit[axis];
        const int order = spline->order[axis];
        const float at = row[0] * position.x + row[1] * position.y + row[2] * position.z + row[3] +
                         (by[0] * moved.x + by[1] * moved.y + by[2] * moved.z) - 0.5f * (order - 1);
        const int cells = spline->side[axis] - order;
        if (!(at >= -EDGE && at <= cells * (1.0f + EDGE))) return 0.0f;
        first[axis] = lesser((int)at, cells - 1);
        const float t = at - first[axis];
        weights[axis].all = axis == spline->slope_axis ? slope_weights_at(t, order) : weights_at(t, order);
    }
    float4 sum = 0.0f;
    for (int z = 0; z <= spline->order[2]; ++z) {
        float4 slice = 0.0f;
        for (int y = 0; y <= spline->order[1]; ++y) {
            const int row = (first[2] + z) * spline->side[1] + first[1] + y;
            slice += weights[1].each[y] * vload4(0, coefficients + row * spline->side[0] + first[0]);
        }
        sum += weights[2].each[z] * slice;
    }
    sum *= weights[0].all;
    return (sum.x + sum.y) + (sum.z + sum.w);
}

ROW_KERNEL void spline_at(global const float* a, Brick in_a, global const float* b, Brick in_b, global const float* c,
                          Brick in_c, global float* restrict output, Brick out, int3 start, int3 extent,
                          global const float* coefficients, Spline spline) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        global const float* from_a = a + offset_of(&in_a, first.x, first.y, first.z);
        global const float* from_b = b + offset_of(&in_b, first.x, first.y, first.z);
        global const float* from_c = c + offset_of(&in_c, first.x, first.y, first.z);
        global float* to = output + offset_of(&out, first.x, first.y, first.z);
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            const float3 position = (float3)((float)(first.x + x), (float)first.y, (float)first.z);
            to[x] = value_at(coefficients, &spline, position, (float3)(from_a[x], from_b[x], from_c[x]));
        }
    }
}
