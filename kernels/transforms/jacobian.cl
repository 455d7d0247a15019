// The determinant of the derivative of linear(position) + per_unit(a, b, c). Differences are central, and
// one-sided at the volume's ends.
#include <frameworks/rows.cl>

typedef struct {
    float linear[3][3];
    float per_unit[3][3];
} Derivative;

// One component around a row. Along x it is indexed by position.
typedef struct {
    long here, before_y, after_y, before_z, after_z;
} Rows;

INLINE Rows rows_of(const Brick* brick, int y, int z, int3 before, int3 after) {
    const int x = brick->origin[0];
    const Rows rows = {offset_of(brick, x, y, z) - x, offset_of(brick, x, before.y, z) - x,
                       offset_of(brick, x, after.y, z) - x, offset_of(brick, x, y, before.z) - x,
                       offset_of(brick, x, y, after.z) - x};
    return rows;
}

INLINE float3 differences(global const float* values, const Brick* brick, const Rows* rows, int x, int3 before,
                          int3 after) {
    // A brick that passes the volume's end goes on at its start.
    const int shift = brick->origin[0];
    const int at = index_within(brick, 0, x) + shift;
    return (float3)(values[rows->here + index_within(brick, 0, after.x) + shift] -
                        values[rows->here + index_within(brick, 0, before.x) + shift],
                    values[rows->after_y + at] - values[rows->before_y + at],
                    values[rows->after_z + at] - values[rows->before_z + at]);
}

INLINE float share_of(int distance) {
    return distance == 2 ? 0.5f : 1.0f;
}

ROW_KERNEL void jacobian(global const float* a, Brick in_a, global const float* b, Brick in_b, global const float* c,
                         Brick in_c, global float* restrict output, Brick out, int3 start, int3 extent,
                         Derivative derivative) {
    const int3 last = vload3(0, out.volume_extent) - 1;
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = start.y + row % extent.y;
        const int z = start.z + row / extent.y;
        int3 before = (int3)(0, greater(y - 1, 0), greater(z - 1, 0));
        int3 after = (int3)(0, lesser(y + 1, last.y), lesser(z + 1, last.z));
        const Rows rows_a = rows_of(&in_a, y, z, before, after);
        const Rows rows_b = rows_of(&in_b, y, z, before, after);
        const Rows rows_c = rows_of(&in_c, y, z, before, after);
        global float* to = output + offset_of(&out, start.x, y, z);
        for (int i = FIRST_IN_ROW; i < extent.x; i += GROUP_WIDTH) {
            const int x = start.x + i;
            before.x = greater(x - 1, 0);
            after.x = lesser(x + 1, last.x);
            const float3 share = (float3)(share_of(after.x - before.x), share_of(after.y - before.y), share_of(after.z - before.z));
            const float3 of_a = share * differences(a, &in_a, &rows_a, x, before, after);
            const float3 of_b = share * differences(b, &in_b, &rows_b, x, before, after);
            const float3 of_c = share * differences(c, &in_c, &rows_c, x, before, after);
            float3 m[3];
#pragma unroll
            for (int r = 0; r < 3; ++r) {
                const float* own = derivative.linear[r];
                const float* by = derivative.per_unit[r];
                m[r] = (float3)(own[0], own[1], own[2]) + (by[0] * of_a + by[1] * of_b + by[2] * of_c);
            }
            const float3 terms = m[0] * (m[1].yzx * m[2].zxy - m[1].zxy * m[2].yzx);
            to[i] = terms.x + terms.y + terms.z;
        }
    }
}
