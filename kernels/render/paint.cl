// Makes labels into a volume that can be shaded. A word holds a colour, and above it a byte that passes 127.5 on a
// smooth surface between the labelled voxels and the rest.
#include <frameworks/rows.cl>
#include <pictures/palette.cl>

INLINE long label_at(INPUT_MEMORY labels, const Brick* in, int3 position) {
    const Input label = read_input(labels, in, index_of(in, 0, position.x, BORDER_NEAREST),
                                   index_of(in, 1, position.y, BORDER_NEAREST),
                                   index_of(in, 2, position.z, BORDER_NEAREST));
#if INPUT_FLOAT
    // Whatever is not 0 is labelled.
    return !(fabs(label) > 0.0f) ? 0 : fabs(label) < 1.0f || fabs(label) > 0x1p62f ? 1 : (long)label;
#else
    return label;
#endif
}

// The surface runs between voxels, so those just outside it need a colour too.
INLINE long nearest_label(INPUT_MEMORY labels, const Brick* in, int3 position) {
    long found = 0;
    int nearest = 4;
    PLAIN_LOOP for (int i = 0; i < 27; ++i) {
        const int3 offset = (int3)(i % 3, i / 3 % 3, i / 9) - 1;
        const int distance = offset.x * offset.x + offset.y * offset.y + offset.z * offset.z;
        const long label = distance < nearest ? label_at(labels, in, position + offset) : 0;
        if (label == 0) continue;
        found = label;
        nearest = distance;
    }
    return found;
}

// Keeps a voxel on its own side of the surface, and what blurring would wipe out well within it.
INLINE int kept_inside(int blurred) {
    return greater(greater(blurred, 130), 255 - blurred * 9 / 8);
}

ROW_KERNEL void paint(INPUT_MEMORY labels, Brick in, global const uchar* restrict blurred, Brick blur,
                      global uint* restrict output, Brick out, int3 start, int3 extent, global const uint* palette) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        global const uchar* const shares = blurred + offset_of(&blur, first.x, first.y, first.z);
        global uint* const words = output + offset_of(&out, first.x, first.y, first.z);
        long last_label = 0;
        uint colour = 0;
        PLAIN_LOOP for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            const int share = shares[x];
            if (share == 0) {
                words[x] = 0;
                continue;
            }
            const long own = label_at(labels, &in, first + (int3)(x, 0, 0));
            const long label = own != 0 ? own : nearest_label(labels, &in, first + (int3)(x, 0, 0));
            if (label != last_label) {
                const uchar3 parts = colour_of_label(palette, last_label = label);
                colour = label == 0 ? 0 : parts.x | parts.y << 8 | parts.z << 16;
            }
            words[x] = (uint)(own != 0 ? kept_inside(share) : 255 - kept_inside(255 - share)) << 24 | colour;
        }
    }
}
