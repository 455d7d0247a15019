// Reading and writing a volfilter Texture, for any kernel: #include <volfilter.cl>
//
// These give a voxel's own value, 0 to 255 for uint8, whether the texture is CL_R or CL_A and whether its
// texels are exact or normalized. Each uses the read function and the sampler that OpenCL allows for it. They are
// static, so that the compiler spends no time on those that a kernel does not call.
#pragma once

// The work-item's position in a 3D grid.
static int3 vf_global_position(void) {
    return (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2));
}

#ifdef __IMAGE_SUPPORT__

// The only kind of sampler that integer positions may go through.
constant sampler_t vf_voxel_sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

// The component of a texel that holds the voxel.
#define VF_CHANNEL(image, texel) (get_image_channel_order(image) == CLK_A ? (texel).w : (texel).x)

// What a float texel is multiplied by to give the voxel; 0 for integer texels.
static float vf_texel_scale(int channel_type) {
    if (channel_type == CLK_UNORM_INT8) return 255.0f;
    if (channel_type == CLK_UNORM_INT16) return 65535.0f;
    return channel_type == CLK_FLOAT ? 1.0f : 0.0f;
}

// What normalized texels hold beyond their voxels. Those of signed voxels are CL_LUMINANCE, and hold half their range.
#define VF_BIAS(image, scale) (get_image_channel_order(image) == CLK_LUMINANCE && (scale) > 1.0f ? ((int)(scale) + 1) / 2 : 0)

// The texel for a whole number: a quarter more, so that a device may round or truncate.
static float4 vf_normalized(float value, float scale) {
    return (float4)((value + 0.25f) * (1.0f / scale));
}

static bool vf_is_signed(int channel_type) {
    return channel_type == CLK_SIGNED_INT8 || channel_type == CLK_SIGNED_INT16 || channel_type == CLK_SIGNED_INT32;
}

// A voxel of an integer texture, exactly. Outside the texture, the nearest voxel.
static long vf_read_integer(read_only image3d_t image, int3 position) {
    const int type = get_image_channel_data_type(image);
    const int4 at = (int4)(position, 0);
    const float scale = vf_texel_scale(type);
    if (scale != 0.0f) {
        // A normalized read may be 1.5 ulp low, which truncating would turn into the value below.
        const float4 texel = read_imagef(image, vf_voxel_sampler, at);
        return convert_long_sat_rte(VF_CHANNEL(image, texel) * scale) - VF_BIAS(image, scale);
    }
    if (vf_is_signed(type)) {
        const int4 texel = read_imagei(image, vf_voxel_sampler, at);
        return VF_CHANNEL(image, texel);
    }
    const uint4 texel = read_imageui(image, vf_voxel_sampler, at);
    return VF_CHANNEL(image, texel);
}

// A voxel of any texture. Exact for all but 32-bit integers above 2^24.
static float vf_read(read_only image3d_t image, int3 position) {
    if (get_image_channel_data_type(image) != CLK_FLOAT) return (float)vf_read_integer(image, position);
    const float4 texel = read_imagef(image, vf_voxel_sampler, (int4)(position, 0));
    return VF_CHANNEL(image, texel);
}

// The host names the launch's sampler if the hardware cannot do what it says, for some texture: filter integers, or
// put 0 beyond biased texels. VF_SAMPLER_EDGE is in the order of Sampler::NormalizedEdge.
#ifdef VF_SAMPLER_EDGE

// The voxel that stands at a position along one axis, or -1 for the border's 0.
static int vf_fold(int position, int side) {
    if (position >= 0 && position < side) return position;
    if (VF_SAMPLER_EDGE == 0) return position < 0 ? 0 : side - 1;
    if (VF_SAMPLER_EDGE == 1) return -1;
    const int period = VF_SAMPLER_EDGE == 2 ? side : 2 * side;
    const int folded = (position % period + period) % period;
    return folded < side ? folded : period - 1 - folded;
}

// `point` counts voxels.
static float vf_sample_by_reading(read_only image3d_t image, float3 point) {
    const int3 sides = get_image_dim(image).xyz;
    point = clamp(VF_SAMPLER_LINEAR ? point - 0.5f : point, -0x1p30f, 0x1p30f);
    const float3 low = floor(point);
    const float3 share = point - low;
    float values[8] = {0.0f};
    for (int i = 0; i < (VF_SAMPLER_LINEAR ? 8 : 1); ++i) {
        const int3 next = convert_int3(low) + (int3)(i & 1, i >> 1 & 1, i >> 2);
        const int3 at = (int3)(vf_fold(next.x, sides.x), vf_fold(next.y, sides.y), vf_fold(next.z, sides.z));
        if ((at.x | at.y | at.z) >= 0) values[i] = (float)vf_read_integer(image, at);
    }
    if (!VF_SAMPLER_LINEAR) return values[0];
    for (int i = 0; i < 8; i += 2) values[i] += share.x * (values[i + 1] - values[i]);
    for (int i = 0; i < 8; i += 4) values[i] += share.y * (values[i + 2] - values[i]);
    return values[0] + share.z * (values[4] - values[0]);
}

#endif

// The texture at a point, through a sampler. GPUs weigh neighbours in steps of 1/256.
static float vf_sample(read_only image3d_t image, sampler_t sampler, float3 point) {
    const int type = get_image_channel_data_type(image);
    const float4 at = (float4)(point, 0.0f);
    const float scale = vf_texel_scale(type);
#ifdef VF_SAMPLER_EDGE
    const float3 sides = convert_float3(get_image_dim(image).xyz);
    const float3 in_voxels = VF_SAMPLER_NORMALIZED ? point * sides : point;
    const bool meets_zero = VF_SAMPLER_EDGE == 1 && !(all(in_voxels >= 0.5f) && all(in_voxels <= sides - 0.5f));
    if (scale == 0.0f || (meets_zero && VF_BIAS(image, scale) != 0)) return vf_sample_by_reading(image, in_voxels);
#endif
    if (scale != 0.0f) {
        const float4 texel = read_imagef(image, sampler, at);
        if (type == CLK_FLOAT) return VF_CHANNEL(image, texel);
        // A normalized read may be 1.5 ulp off, and a voxel's own value is to come back exactly.
        const float value = VF_CHANNEL(image, texel) * scale;
        return (fabs(value - rint(value)) <= value * 0x1p-22f ? rint(value) : value) - VF_BIAS(image, scale);
    }
    if (vf_is_signed(type)) {
        const int4 texel = read_imagei(image, sampler, at);
        return (float)VF_CHANNEL(image, texel);
    }
    const uint4 texel = read_imageui(image, sampler, at);
    return (float)VF_CHANNEL(image, texel);
}

// Red, green, blue and opacity of a texture of colours, from 0 to 255.
static uchar4 vf_read_colour(read_only image3d_t image, int3 position) {
    return convert_uchar4_sat_rte(read_imagef(image, vf_voxel_sampler, (int4)(position, 0)) * 255.0f);
}

static float4 vf_sample_colour(read_only image3d_t image, sampler_t sampler, float3 point) {
    return read_imagef(image, sampler, (float4)(point, 0.0f)) * 255.0f;
}

#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

// Writes a voxel, rounded to nearest and saturated. Only on devices with 3D image writes.
static void vf_write(write_only image3d_t image, int3 position, float value) {
    const int type = get_image_channel_data_type(image);
    const int4 at = (int4)(position, 0);
    const float scale = vf_texel_scale(type);
    if (type == CLK_FLOAT) {
        write_imagef(image, at, (float4)value);
    } else if (scale != 0.0f) {
        write_imagef(image, at, vf_normalized((value == value ? rint(value) : 0.0f) + VF_BIAS(image, scale), scale));
    } else if (vf_is_signed(type)) {
        write_imagei(image, at, (int4)(convert_int_sat_rte(value)));
    } else {
        write_imageui(image, at, (uint4)(convert_uint_sat_rte(value)));
    }
}

// A quarter more, so that a device may round or truncate.
static void vf_write_colour(write_only image3d_t image, int3 position, uchar4 colour) {
    write_imagef(image, (int4)(position, 0), (convert_float4(colour) + 0.25f) * (1.0f / 255));
}
#endif

#endif
