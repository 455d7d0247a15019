// Between colours and the texels of an RGBA texture, which in a buffer are four bytes: red, green, blue and opacity.
#include <frameworks/rows.cl>

#if OUTPUT_BITS == 32

ROW_KERNEL void pack_colours(global const uchar* restrict input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start,
                             int3 extent) {
    const long apart = in.row_pitch / INPUT_COMPONENTS;
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        global const uchar* const red = input + offset_of(&in, first.x, first.y, first.z);
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            const uint4 colour = (uint4)(red[x], red[x + apart], red[x + 2 * apart],
                                         INPUT_COMPONENTS == 4 ? red[x + 3 * apart] : 255);
#ifdef OUTPUT_TEXTURE
            const int3 origin = (int3)(out.origin[0], out.origin[1], out.origin[2]);
            vf_write_colour(output, first - origin + (int3)(x, 0, 0), convert_uchar4(colour));
#else
            output[offset_of(&out, first.x, first.y, first.z) + x] =
                colour.x | colour.y << 8 | colour.z << 16 | colour.w << 24;
#endif
        }
    }
}

#else

ROW_KERNEL void unpack_channel(global const uint* restrict input, Brick in, int channel, global uchar* restrict output,
                               Brick out, int3 start, int3 extent) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        const long read = offset_of(&in, first.x, first.y, first.z);
        const long written = offset_of(&out, first.x, first.y, first.z);
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) output[written + x] = input[read + x] >> 8 * channel;
    }
}

#endif
