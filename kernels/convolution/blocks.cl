// What overlap-save does around the FFT. `scratch` holds a block, which is transformed where it lies, and then
// the spectrum of the weights. A block's rows have two floats more than its width, for half a spectrum.
#include <frameworks/rows.cl>

INLINE global float* block_row(global float* scratch, int3 block, int row) {
    return scratch + (long)row * (block.x + 2);
}

// The weights fill a box of `size` in the block's corner.
ROW_KERNEL void place_weights(global const float* restrict table, long first, int3 size, int3 block,
                                     global float* restrict scratch) {
    for (int row = get_global_id(1); row < block.y * block.z; row += get_global_size(1)) {
        const int y = row % block.y, z = row / block.y;
        const int width = y < size.y && z < size.z ? size.x : 0;
        global float* to = block_row(scratch, block, row);
        for (int x = FIRST_IN_ROW; x < block.x + 2; x += GROUP_WIDTH) {
            to[x] = x < width ? table[first + ((long)z * size.y + y) * size.x + x] : 0.0f;
        }
    }
}

// `scale` makes up for the transforms, which do not normalise.
ROW_KERNEL void keep_spectrum(float scale, int3 block, global float* scratch) {
    for (int row = get_global_id(1); row < block.y * block.z; row += get_global_size(1)) {
        global const float* from = block_row(scratch, block, row);
        global float* to = block_row(scratch, block, block.y * block.z + row);
        for (int x = FIRST_IN_ROW; x < block.x + 2; x += GROUP_WIDTH) to[x] = from[x] * scale;
    }
}

// The input from `corner` on fills a box of `size`, and zeros the rest.
ROW_KERNEL void place_input(INPUT_MEMORY input, Brick in, int3 corner, int3 size, int border, float fill,
                                   int3 block, global float* restrict scratch) {
    for (int row = get_global_id(1); row < block.y * block.z; row += get_global_size(1)) {
        const int y = row % block.y, z = row / block.y;
        const int width = y < size.y && z < size.z ? size.x : 0;
        global float* to = block_row(scratch, block, row);
        for (int x = FIRST_IN_ROW; x < block.x + 2; x += GROUP_WIDTH) {
            to[x] = x < width ? read_anywhere(input, &in, corner + (int3)(x, y, z), border, fill) : 0.0f;
        }
    }
}

// By the conjugate, which correlates: the outputs then begin in the block's corner.
ROW_KERNEL void multiply(int3 block, global float* scratch) {
    for (int row = get_global_id(1); row < block.y * block.z; row += get_global_size(1)) {
        global float* restrict values = block_row(scratch, block, row);
        global const float* restrict weights = block_row(scratch, block, block.y * block.z + row);
        for (int x = FIRST_IN_ROW; x <= block.x / 2; x += GROUP_WIDTH) {
            const float real = values[2 * x], imaginary = values[2 * x + 1];
            values[2 * x] = real * weights[2 * x] + imaginary * weights[2 * x + 1];
            values[2 * x + 1] = imaginary * weights[2 * x] - real * weights[2 * x + 1];
        }
    }
}

// Raises a flag for a value that is not finite: one such input spoils the whole block.
ROW_KERNEL void take_output(global float* restrict output, Brick out, int3 start, int3 extent, int3 block,
                                   global float* restrict scratch, global uint* flags) {
    output += offset_of(&out, start.x, start.y, start.z);
    uint raised = 0;
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = row % extent.y, z = row / extent.y;
        global const float* from = block_row(scratch, block, z * block.y + y);
        global float* to = output + y * out.row_pitch + z * out.slice_pitch;
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            to[x] = from[x];
            raised |= from[x] - from[x] != 0.0f;
        }
    }
    raise_flags(flags, raised);
}
