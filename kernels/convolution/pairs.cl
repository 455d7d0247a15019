// Overlap-save on a CPU. The weights are real, so two pieces of the volume go through one complex transform: one as
// its real part, and one as its imaginary part.
//
// `scratch` holds those two blocks, and then the two of the weights' spectrum. A work-item takes a slice, or a row of
// every slice. Once a slice is transformed, each band of LANES rows lies transposed.
#include <convolution/fft.cl>
#include <frameworks/staging.cl>
#include <frameworks/transpose.cl>

#define ONE_ITEM KERNEL(1, 1, 1)

// pairs.cpp has the same.
typedef struct {
    int sides[3];
    int root_count;
    long slice_pitch;
    long first_root;  // in the table, counted in floats
} FftBox;

typedef struct {
    int start[2][3];
    int extent[2][3];
} Pieces;

typedef struct {
    Floats parts[2][LONGEST_SIDE];
} Lines;

INLINE Roots roots_of(const FftBox* block, global const float* table) {
    return (Roots){(global const float2*)(table + block->first_root), block->root_count};
}

INLINE global float* slice_of(global float* scratch, const FftBox* block, int part, int z) {
    return scratch + (part * block->sides[2] + z) * block->slice_pitch;
}

// `first` lies in the real part.
OUT_OF_LINE void load_lines(const FftBox* block, global const float* first, long stride, int count, Lines* lines) {
    for (int part = 0; part < 2; ++part, first += block->sides[2] * block->slice_pitch) {
        for (int i = 0; i < count; ++i) lines->parts[part][i] = load_Floats(first + i * stride);
    }
}

OUT_OF_LINE void store_lines(const FftBox* block, const Lines* lines, int count, global float* first, long stride) {
    for (int part = 0; part < 2; ++part, first += block->sides[2] * block->slice_pitch) {
        for (int i = 0; i < count; ++i) store_Floats(lines->parts[part][i], first + i * stride);
    }
}

INLINE void transform_slice(global float* scratch, const FftBox* block, int z, Roots roots) {
    const int width = block->sides[0], height = block->sides[1];
    global float* slice = slice_of(scratch, block, 0, z);
    Lines lines;
    for (int x = 0; x < width; x += LANES) {
        load_lines(block, slice + x, width, height, &lines);
        forward(lines.parts[0], lines.parts[1], height, roots);
        store_lines(block, &lines, height, slice + x, width);
    }
    for (int y = 0; y < height; y += LANES) {
        for (int part = 0; part < 2; ++part) {
            for (int x = 0; x < width; x += LANES) {
                Floats* square = lines.parts[part] + x;
#pragma unroll
                for (int i = 0; i < LANES; ++i) square[i] = load_Floats(slice_of(scratch, block, part, z) + (y + i) * width + x);
                transpose(square);
            }
        }
        forward(lines.parts[0], lines.parts[1], width, roots);
        store_lines(block, &lines, width, slice + y * width, LANES);
    }
}

// The input around each piece fills a box in its block's corner, and zeros the rest. For a `first_weight` from 0, the
// first box holds those weights instead.
ONE_ITEM void begin_slices(INPUT_MEMORY input, Brick in, Pieces boxes, int border, float fill, long first_weight,
                           global const float* restrict table, FftBox block, global float* scratch) {
    const int z = get_global_id(0);
    for (int part = 0; part < 2; ++part) {
        const int* start = boxes.start[part];
        const int* extent = boxes.extent[part];
        for (int y = 0; y < block.sides[1]; ++y) {
            global float* to = slice_of(scratch, &block, part, z) + y * block.sides[0];
            const int width = y < extent[1] && z < extent[2] ? extent[0] : 0;
            if (first_weight >= 0) {
                for (int x = 0; x < width; ++x) to[x] = table[first_weight + ((long)z * extent[1] + y) * width + x];
            } else if (width > 0) {
                stage_row(input, &in, start[0], width, start[1] + y, start[2] + z, border, fill, to);
            }
            for (int x = width; x < block.sides[0]; ++x) to[x] = 0.0f;
        }
    }
    transform_slice(scratch, &block, z, roots_of(&block, table));
}

// It multiplies by the conjugate of the weights' spectrum, which correlates: the outputs then begin in the block's
// corner. A `scale` above 0 makes that conjugate instead, in the order in which it is read.
ONE_ITEM void along_z(float scale, global const float* restrict table, FftBox block, global float* scratch) {
    const Roots roots = roots_of(&block, table);
    const int depth = block.sides[2];
    Lines lines;
    for (int x = 0; x < block.sides[0]; x += LANES) {
        const long offset = get_global_id(0) * block.sides[0] + x;
        global float* spectrum = slice_of(scratch, &block, 2, 0) + 2 * offset * depth;
        load_lines(&block, scratch + offset, block.slice_pitch, depth, &lines);
        forward(lines.parts[0], lines.parts[1], depth, roots);
        for (int z = 0; z < depth; ++z, spectrum += 2 * LANES) {
            const Complex own = {lines.parts[0][z], lines.parts[1][z]};
            if (scale > 0.0f) {
                store_Floats(own.real * scale, spectrum);
                store_Floats(own.imaginary * -scale, spectrum + LANES);
            } else {
                const Complex product = times(own, (Complex){load_Floats(spectrum), load_Floats(spectrum + LANES)});
                lines.parts[0][z] = product.real, lines.parts[1][z] = product.imaginary;
            }
        }
        if (scale > 0.0f) continue;
        backward(lines.parts[0], lines.parts[1], depth, roots);
        store_lines(&block, &lines, depth, scratch + offset, block.slice_pitch);
    }
}

// Raises a flag for a value that is not finite: one such input spoils both blocks.
ONE_ITEM void end_slices(global float* restrict output, Brick out, Pieces pieces, global const float* restrict table,
                         FftBox block, global float* scratch, global uint* flags) {
    const Roots roots = roots_of(&block, table);
    const int z = get_global_id(0);
    const int width = block.sides[0], height = block.sides[1];
    global float* slice = slice_of(scratch, &block, 0, z);
    Lines lines;
    for (int y = 0; y < height; y += LANES) {
        load_lines(&block, slice + y * width, LANES, width, &lines);
        backward(lines.parts[0], lines.parts[1], width, roots);
        for (int part = 0; part < 2; ++part) {
            for (int x = 0; x < width; x += LANES) {
                Floats* square = lines.parts[part] + x;
                transpose(square);
#pragma unroll
                for (int i = 0; i < LANES; ++i) store_Floats(square[i], slice_of(scratch, &block, part, z) + (y + i) * width + x);
            }
        }
    }
    for (int x = 0; x < greater(pieces.extent[0][0], pieces.extent[1][0]); x += LANES) {
        load_lines(&block, slice + x, width, height, &lines);
        backward(lines.parts[0], lines.parts[1], height, roots);
        store_lines(&block, &lines, height, slice + x, width);
    }

    uint raised = 0;
    for (int part = 0; part < 2; ++part) {
        const int* start = pieces.start[part];
        const int* extent = pieces.extent[part];
        for (int y = 0; y < extent[1] && z < extent[2]; ++y) {
            global const float* from = slice_of(scratch, &block, part, z) + y * width;
            global float* to = output + offset_of(&out, start[0], start[1] + y, start[2] + z);
            fetch_ahead(to + 4 * out.row_pitch, extent[0] * sizeof(float));
            for (int x = 0; x < extent[0]; ++x) {
                to[x] = from[x];
                raised |= from[x] - from[x] != 0.0f;
            }
        }
    }
    raise_flags(flags, raised);
}
