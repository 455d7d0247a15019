// Copies between a packed buffer and a texture of signed voxels whose texels are normalized, which OpenCL's own copies
// would leave biased. A work-item takes a column along z.
#include <volfilter.cl>

#define COLUMN 8
#define SCALE (sizeof(VOXEL) == 1 ? 255.0f : 65535.0f)
#define BIAS (sizeof(VOXEL) == 1 ? 128 : 32768)

static long packed_offset(int3 at, int3 extent) {
    return ((long)at.z * extent.y + at.y) * extent.x + at.x;
}

kernel void from_texture(read_only image3d_t texture, int3 start, int3 extent, global VOXEL* buffer, long first) {
#pragma unroll
    for (int z = 0; z < COLUMN; ++z) {
        const int3 at = vf_global_position() * (int3)(1, 1, COLUMN) + (int3)(0, 0, z);
        const float texel = read_imagef(texture, vf_voxel_sampler, (int4)(start + at, 0)).x;
        if (all(at < extent)) buffer[first + packed_offset(at, extent)] = (VOXEL)((int)(texel * SCALE + 0.5f) - BIAS);
    }
}

kernel void into_texture(write_only image3d_t texture, int3 start, int3 extent, global const VOXEL* restrict buffer,
                         long first) {
#pragma unroll
    for (int z = 0; z < COLUMN; ++z) {
        const int3 at = vf_global_position() * (int3)(1, 1, COLUMN) + (int3)(0, 0, z);
        if (any(at >= extent)) return;
        write_imagef(texture, (int4)(start + at, 0), vf_normalized(buffer[first + packed_offset(at, extent)] + BIAS, SCALE));
    }
}
