// The state of a thinning: a record for each word of the mask. Its brick counts in uint, three to a record.
#pragma once
#include <frameworks/words.cl>

// thinning.hpp has the same.
typedef struct {
    uint members;
    uint contacts;  // the members that touch another label
    uint note;      // the directions from which the word has yet to be looked at, and the rounds so far above those
} Record;

#define DIRECTIONS 0x3f
#define ROUND_SHIFT 8

#define record_at(state, brick, word, y, z) ((state) + offset_of(brick, 3 * (word), y, z))

INLINE Input label_of(Input voxel, uint magnitude) {
    return is_non_zero(voxel, magnitude) ? voxel : 0;
}

// Among `count` voxels of a row. The least label is kept less one, which makes zero the greatest.
OUT_OF_LINE uint contacts_of(global const Input* input, const Brick* in, int3 at, int count, uint magnitude) {
    Input greatest[34], least[34];
    for (int i = 0; i < 34; ++i) greatest[i] = 0, least[i] = ~(Input)0;
    const int begin = at.x > 0 ? 0 : 1;
    const int end = lesser(count + 2, in->volume_extent[0] - at.x + 1);
    PLAIN_LOOP for (int row = 0; row < 9; ++row) {
        const int y = at.y + row % 3 - 1, z = at.z + row / 3 - 1;
        if ((uint)y >= in->volume_extent[1] || (uint)z >= in->volume_extent[2]) continue;
        global const Input* voxels = input + offset_of(in, at.x, y, z) - 1;
        ROLLED_LOOP for (int i = begin; i < end; ++i) {
            const Input label = label_of(voxels[i], magnitude), less = label - 1;
            greatest[i] = label > greatest[i] ? label : greatest[i];
            least[i] = less < least[i] ? less : least[i];
        }
    }
    global const Input* own = input + offset_of(in, at.x, at.y, at.z);
    uint contacts = 0;
    ROLLED_LOOP for (int i = 0; i < count; ++i) {
        const Input label = own[i], less = label - 1;
        const bool differs = (greatest[i] > label) | (greatest[i + 1] > label) | (greatest[i + 2] > label) |
                             (least[i] < less) | (least[i + 1] < less) | (least[i + 2] < less);
        contacts |= differs ? 1U << i : 0;
    }
    return contacts;
}

// For whole rows.
WORD_KERNEL void pack(global const INPUT* restrict input, Brick in, global uint* restrict state, Brick out, int3 start,
                      int3 box, uint magnitude, int by_value, uint directions) {
    FOR_OWN_WORDS(at, box) {
        const int3 first = start + (int3)(at.x, at.y, at.z);
        const int count = lesser(box.x - at.x, 32);
        const uint members = non_zeros(input + offset_of(&in, first.x, first.y, first.z), count, magnitude);
        const uint contacts = by_value && members != 0 ? members & contacts_of(input, &in, first, count, magnitude) : 0;
        *(global Record*)record_at(state, &out, at.x >> 5, first.y, first.z) =
            (Record){members, contacts, members != 0 ? directions : 0};
    }
}

// Gives the input's voxels where they are members. The box begins with a word.
WORD_KERNEL void unpack(global const INPUT* restrict input, Brick in, global const uint* restrict state, Brick kept,
                        global INPUT* restrict output, Brick out, int3 start, int3 box) {
    FOR_OWN_WORDS(at, box) {
        const int3 first = start + (int3)(at.x, at.y, at.z);
        global const Input* from = input + offset_of(&in, first.x, first.y, first.z);
        global Input* to = output + offset_of(&out, first.x, first.y, first.z);
        if (box.x - at.x >= 32) {
            for (int i = 0; i < 32; ++i) to[i] = 0;
        } else {
            PLAIN_LOOP for (int i = 0; i < box.x - at.x; ++i) to[i] = 0;
        }
        for (uint left = *record_at(state, &kept, first.x >> 5, first.y, first.z); left != 0; left &= left - 1)
            to[lowest_bit(left)] = from[lowest_bit(left)];
    }
}
