// Colours a picture. With SHADED, each component of the first input has a scale, and their colours add up. With
// MARKED, the labels of the last input are drawn over that. The table holds the scales, and then the palette.
#include <frameworks/rows.cl>
#include <pictures/palette.cl>

typedef struct {
    uint whole;  // the bits of an integer near the lower end
    float unit;
    float origin;
    float gain;
    uint colours[257];  // the last is for NaN
} Scale;

INLINE global const uint* palette_in(global const uint* table) {
    return table + SHADED * INPUT_COMPONENTS * (sizeof(Scale) / sizeof(uint));
}

#if SHADED

INLINE uint shade_of(Input value, uint whole, float unit, float origin, float gain, global const uint* colours) {
#if INPUT_FLOAT
    const float offset = value * unit;
#elif INPUT_BITS == 32
    const float offset = (float)((long)value - (long)(Input)whole);
#else
    const float offset = (float)((int)value - (int)whole);
#endif
    float level = (offset - origin) * gain + 0.5f;
    level = level > 0.0f ? level : 0.0f;
    level = level < 255.0f ? level : 255.0f;
    return colours[offset == offset ? (int)level : 256];
}

// Each byte saturates.
INLINE uint sum_of(uint a, uint b) {
    const uint low = (a & 0x7f7f7fu) + (b & 0x7f7f7fu);
    const uint carries = ((a & b) | ((a | b) & low)) & 0x808080u;
    return low | ((a | b) & 0x808080u) | (carries - (carries >> 7));
}

#endif

#if MARKED

INLINE bool is_background(Second label) {
    return label == 0 || label != label;
}

// Whether a neighbour within `reach` has another label. The edge of the picture is no outline.
INLINE bool is_on_outline(global const Second* at, const Brick* brick, int3 position, int3 reach) {
    const int3 before = position > 0 ? reach : (int3)0;
    const int3 after = position + 1 < vload3(0, brick->volume_extent) ? reach : (int3)0;
    return (at[-before.x] != *at) | (at[after.x] != *at) | (at[-before.y * brick->row_pitch] != *at) |
           (at[after.y * brick->row_pitch] != *at) | (at[-before.z * brick->slice_pitch] != *at) |
           (at[after.z * brick->slice_pitch] != *at);
}

INLINE uint packed_colour_of(Second label, global const uint* table, global uint* flags) {
#if SECOND_FLOAT
    const bool is_whole = fabs(label) < 0x1p62f && (float)(long)label == label;
    raise_flags(flags, !is_whole);
    if (!is_whole) return 0;
#endif
    const uchar3 colour = colour_of_label(palette_in(table), (long)label);
    return (uint)colour.x | (uint)colour.y << 8 | (uint)colour.z << 16;
}

INLINE uint blended(uint below, uint above, float opacity) {
    uint colour = 0;
#pragma unroll
    for (int shift = 0; shift < 24; shift += 8) {
        const int from = (int)(below >> shift & 255u);
        const int to = (int)(above >> shift & 255u);
        colour |= (uint)(int)fma((float)(to - from), opacity, (float)from + 0.5f) << shift;
    }
    return colour;
}

#endif

#ifdef CPU_SCHEDULE
#define RUN 512
#else
#define RUN 1
#endif

// So many pixels of a row, at most RUN.
OUT_OF_LINE void paint_run(INPUT_MEMORY input, Brick in, global const SECOND* restrict labels, Brick of_labels,
                           OUTPUT_MEMORY output, Brick out, int3 first, int count, global const uint* restrict table,
                           float opacity, int3 reach, global uint* flags) {
    uint colours[RUN];
#if SHADED
    PLAIN_LOOP for (int component = 0; component < INPUT_COMPONENTS; ++component) {
        global const Scale* const scale = (global const Scale*)table + component;
        global const Input* const values =
            input + offset_of(&in, first.x, first.y, first.z) + component * (in.row_pitch / INPUT_COMPONENTS);
        const uint whole = scale->whole;
        const float unit = scale->unit, origin = scale->origin, gain = scale->gain;
        ROLLED_LOOP for (int x = 0; x < count; ++x) {
            const uint shade = shade_of(values[x], whole, unit, origin, gain, scale->colours);
            colours[x] = INPUT_COMPONENTS == 1 || component == 0 ? shade : sum_of(colours[x], shade);
        }
    }
#else
    for (int x = 0; x < count; ++x) colours[x] = 0;
#endif

#if MARKED
    labels += offset_of(&of_labels, first.x, first.y, first.z);
    Second last = 0;
    uint colour = 0;
    PLAIN_LOOP for (int x = 0; x < count; ++x) {
        if (is_background(labels[x])) continue;
        if (reach.x != 0 && !is_on_outline(labels + x, &of_labels, first + (int3)(x, 0, 0), reach)) continue;
        if (labels[x] != last) colour = packed_colour_of(last = labels[x], table, flags);
        colours[x] = blended(colours[x], colour, opacity);
    }
#endif

    const int3 to = (int3)(index_within(&out, 0, first.x), index_within(&out, 1, first.y), index_within(&out, 2, first.z));
#if defined(CPU_SCHEDULE) && !defined(OUTPUT_TEXTURE)
    PLAIN_LOOP for (int component = 0; component < 3; ++component) {
        global Output* const row = output + to.z * out.slice_pitch + to.y * out.row_pitch + component * (out.row_pitch / 3) + to.x;
        ROLLED_LOOP for (int x = 0; x < count; ++x) row[x] = (Output)(colours[x] >> 8 * component);
    }
#else
    for (int x = 0; x < count; ++x) write_colour(output, &out, to.x + x, to.y, to.z, unpacked_colour(colours[x]));
#endif
}

// A work-item takes some rows: on a CPU all of each, and on a GPU one pixel.
ROW_KERNEL void paint(INPUT_MEMORY input, Brick in, global const SECOND* restrict labels, Brick of_labels,
                      OUTPUT_MEMORY output, Brick out, int3 start, int3 extent, global const uint* restrict table,
                      float opacity, int3 reach, global uint* flags) {
    const int rows = extent.y * extent.z;
    const int share = ceil_div(rows, (int)get_global_size(1));
    const int first_row = (int)get_global_id(1) * share;
    for (int row = first_row; row < lesser(first_row + share, rows); ++row) {
        for (int x = (int)get_global_id(0) * RUN; x < extent.x; x += (int)get_global_size(0) * RUN) {
            paint_run(input, in, labels, of_labels, output, out, start + (int3)(x, row % extent.y, row / extent.y),
                      lesser(RUN, extent.x - x), table, opacity, reach, flags);
        }
    }
}
