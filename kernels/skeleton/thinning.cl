// Thinning by passes, each of which peels one layer off the objects from one of six directions.
//
// A pass first marks the voxels that may go, from the state before it. It then takes those that are still simple, in
// turns by the parity of their slice, row, word and place in the word. Voxels of one turn do not touch, so topology is
// kept and the order within a turn does not matter. A worker has one slice.
#include <skeleton/simple.cl>
#include <skeleton/state.cl>

// Whole rows of the volume, in the scratch. Empty words lie around them. thinning.cpp has the same.
typedef struct {
    int start[3];
    int box[3];
    int row_pitch;    // in words; even
    int slice_pitch;  // a multiple of 8
    int list_length;
    int directions;  // those along the axes that are longer than a voxel
    // Where the parts of the scratch begin, in uint.
    long members, contacts, dirt, counts, lists;
} Bench;

// The first words of the scratch.
#define ROUNDS 0
#define HAS_WORK 1
#define LAST_MARK 2  // the number of the last pass that has marked a voxel

#define SLICE_TURNS 4
#define CHANGED 0x80000000u  // Graph::changed

// A product with this has the lowest bit of each byte in its top byte, in the order of their addresses.
#ifdef __ENDIAN_LITTLE__
#define BYTES_TO_BITS 0x0102040810204080UL
#else
#define BYTES_TO_BITS 0x8040201008040201UL
#endif

#ifdef CPU_SCHEDULE
#define SHARED
#define next_place_in(count) (count)++
#define sync_slice()
#else
#define SHARED local
#define next_place_in(count) atomic_inc(&(count))
#define sync_slice() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

// Of one slice of the bench. A word's *dirt* is the directions from which it has yet to be looked at.
typedef struct {
    global uint* members;
    global const uint* contacts;
    global uchar* dirt;
    global const Input* labels;
    int row_pitch, slice_pitch;
    long label_row_pitch, label_slice_pitch;
} Slice;

INLINE long first_word_of(const Bench* bench, int z) {
    return (long)(z + 1) * bench->slice_pitch + bench->row_pitch;
}

INLINE Slice slice_of(global uint* scratch, const Bench* bench, global const Input* labels, const Brick* in, int z) {
    const long first = first_word_of(bench, z);
    return (Slice){scratch + bench->members + first,
                   scratch + bench->contacts + first,
                   (global uchar*)(scratch + bench->dirt) + first,
                   labels + offset_of(in, 0, bench->start[1], bench->start[2] + z),
                   bench->row_pitch,
                   bench->slice_pitch,
                   in->row_pitch,
                   in->slice_pitch};
}

// The words that have marks, with those, for one turn of a slice.
INLINE global uint2* list_of(global uint* scratch, const Bench* bench, int z, int turn) {
    return (global uint2*)(scratch + bench->lists) + (long)(SLICE_TURNS * z + turn) * bench->list_length;
}

// Copies a box of the state onto the bench, which is all zero, or back. A brick with no work is left out of rounds, so
// its count of them falls behind. Wherever there is work, the greatest count is right.
WORD_KERNEL void carry(global const uint* restrict state, Brick in, global uint* restrict output, Brick out, int3 start,
                       int3 box, Bench bench, global uint* restrict scratch, int goes_back, global uint* flags) {
    const bool had_work = goes_back && scratch[HAS_WORK] != 0;
    uint notes = 0, rounds = 0;
    FOR_OWN_WORDS(at, box) {
        const int y = start.y + at.y, z = start.z + at.z;
        const long word = first_word_of(&bench, z - bench.start[2]) + (y - bench.start[1]) * bench.row_pitch + at.x / 32;
        global uchar* dirt = (global uchar*)(scratch + bench.dirt) + word;
        const Record record = *(global const Record*)record_at(state, &in, at.x / 32, y, z);
        if (goes_back) {
            const uint members = scratch[bench.members + word];
            const uint note = had_work ? (scratch[ROUNDS] + 1) << ROUND_SHIFT | (members != 0 ? *dirt : 0) : record.note;
            *(global Record*)record_at(output, &out, at.x / 32, y, z) = (Record){members, record.contacts, note};
            continue;
        }
        scratch[bench.members + word] = record.members;
        scratch[bench.contacts + word] = record.contacts;
        *dirt = record.note & DIRECTIONS;
        notes |= record.note;
        rounds = greater(rounds, record.note >> ROUND_SHIFT);
    }
    if (had_work && get_global_id(0) == 0) raise_flags(flags, CHANGED);
    if (rounds > 0) atomic_max(scratch + ROUNDS, rounds);
    raise_flags(scratch + HAS_WORK, notes & DIRECTIONS);
}

// A word's 32 members, after the last one of the word before and before the first one of the next.
INLINE ulong with_neighbours(global const uint* word) {
#if defined(CPU_SCHEDULE) && defined(__ENDIAN_LITTLE__)
    typedef ulong Unaligned __attribute__((aligned(1), may_alias));
    return *(global const Unaligned*)((global const uchar*)word - 1) >> 7;
#else
    return word[-1] >> 31 | (ulong)word[0] << 1 | (ulong)word[1] << 33;
#endif
}

INLINE void read_rows(const Slice* slice, int word, ulong* rows) {
#pragma unroll
    for (int row = 0; row < 9; ++row) {
        rows[row] =
            with_neighbours(slice->members + word + (row % 3 - 1) * slice->row_pitch + (row / 3 - 1) * slice->slice_pitch);
    }
}

INLINE uint members_around(const ulong* rows, int bit) {
    uint around = 0;
#pragma unroll
    for (int row = 0; row < 9; ++row) around |= ((uint)(rows[row] >> bit) & 7) << 3 * row;
    return around;
}

INLINE int3 step_to(int neighbour) {
    return (int3)(neighbour % 3, neighbour / 3 % 3, neighbour / 9) - 1;
}

INLINE int3 position_of(const Slice* slice, int word, int bit) {
    return (int3)(word % slice->row_pitch * 32 + bit, word / slice->row_pitch, 0);
}

// Those of the members around a position that have its label. Others may lie beyond the border, and are not read.
OUT_OF_LINE uint with_own_label(const Slice* slice, int3 at, uint around) {
    global const Input* own = slice->labels + at.x + at.y * slice->label_row_pitch + at.z * slice->label_slice_pitch;
    uint same = 0;
#pragma unroll
    for (int i = 0; i < 27; ++i) {
        const int3 step = step_to(i);
        const long offset = step.x + step.y * slice->label_row_pitch + step.z * slice->label_slice_pitch;
        same |= (uint)(own[offset & -(long)(around >> i & 1)] == *own) << i;
    }
    return around & same;
}

// The end of a curve stays. A voxel that only sticks out of something thicker is none.
OUT_OF_LINE bool ends_a_curve(const Slice* slice, int3 at, int only_neighbour) {
    at += step_to(only_neighbour);
    const int word = (at.x >> 5) + at.y * slice->row_pitch + at.z * slice->slice_pitch;
    ulong rows[9];
    read_rows(slice, word, rows);
    uint around = members_around(rows, at.x & 31);
    if (slice->contacts[word] >> (at.x & 31) & 1) around = with_own_label(slice, at, around);
    return count_bits(around & NEIGHBOURS) == 2;
}

// Those voxels of a word that are bare on one side, and that have something behind them. So a plate or a curve is not
// worn down from its side, which would take the same time on every axis.
INLINE uint marks_of(const Slice* slice, int word, int direction) {
    const int axis = direction >> 1, sign = direction & 1 ? -1 : 1;
    const int stride = axis == 0 ? 1 : axis == 1 ? 3 : 9;
    const uint front = 1U << (13 + sign * stride);
    const uint behind = (axis == 0 ? FIRST_X : axis == 1 ? FIRST_Y : FIRST_Z) << (1 - sign) * stride;

    global const uint* own = slice->members + word;
    const uint covered = axis == 0 ? (uint)(with_neighbours(own) >> (1 + sign))
                                   : own[sign * (axis == 1 ? slice->row_pitch : slice->slice_pitch)];
    const uint contacts = slice->contacts[word];
    uint left = *own & (~covered | contacts);
    if (left == 0) return 0;
    ulong rows[9];
    read_rows(slice, word, rows);
    uint marks = 0;
    for (; left != 0; left &= left - 1) {
        const int bit = first_bit(left);
        uint around = members_around(rows, bit) & NEIGHBOURS;
        if (contacts >> bit & 1) around = with_own_label(slice, position_of(slice, word, bit), around);
        if ((around & front) != 0 || (around & behind) == 0) continue;
        const bool goes = count_bits(around) == 1
                              ? !ends_a_curve(slice, position_of(slice, word, bit), first_bit(around))
                              : is_simple(around);
        marks |= (uint)goes << bit;
    }
    return marks;
}

// Directions are numbered +x, -x, +y and so on.
WORD_KERNEL void mark(global const INPUT* restrict labels, Brick in, Bench bench, global uint* scratch, int direction,
                      uint pass) {
    SHARED int counts[SLICE_TURNS];
    const int z = get_group_id(0);
    const Slice slice = slice_of(scratch, &bench, labels, &in, z);
    for (int turn = own_item(); turn < SLICE_TURNS; turn += WORKER_SIZE) counts[turn] = 0;
    sync_slice();

    // Dirt is read eight words at a time, from the empty row before the slice on.
    global ulong* dirt = (global ulong*)(slice.dirt - slice.row_pitch);
    const ulong asked = 0x0101010101010101UL << direction;
    for (int eight = own_item(); eight < bench.slice_pitch / 8; eight += WORKER_SIZE) {
        const ulong due = dirt[eight] & asked;
        if (due == 0) continue;
        dirt[eight] ^= due;
        for (uint left = (due >> direction) * BYTES_TO_BITS >> 56; left != 0; left &= left - 1) {
            const int word = 8 * eight + first_bit(left) - slice.row_pitch;
            const uint marks = slice.members[word] != 0 ? marks_of(&slice, word, direction) : 0;
            if (marks == 0) continue;
            const int turn = ((bench.start[1] + word / slice.row_pitch) & 1) * 2 + (word & 1);
            list_of(scratch, &bench, z, turn)[next_place_in(counts[turn])] = (uint2)(word, marks);
        }
    }
    sync_slice();
    for (int turn = own_item(); turn < SLICE_TURNS; turn += WORKER_SIZE) {
        scratch[bench.counts + SLICE_TURNS * z + turn] = counts[turn];
        if (counts[turn] > 0) atomic_max(scratch + LAST_MARK, pass);
    }
}

// Workers of one launch may write the same dirt, but only with the same value.
INLINE void soil(const Slice* slice, int word, uchar directions) {
#pragma unroll
    for (int row = 0; row < 9; ++row)
        slice->dirt[word + (row % 3 - 1) * slice->row_pitch + (row / 3 - 1) * slice->slice_pitch] = directions;
}

INLINE void peel_word(const Slice* slice, int word, uint marks, uchar directions) {
    ulong rows[9];
    read_rows(slice, word, rows);
    const uint contacts = slice->contacts[word];
    uint gone = 0;
    PLAIN_LOOP for (int parity = 0; parity < 2; ++parity) {
        for (uint left = marks & 0x55555555U << parity; left != 0; left &= left - 1) {
            const int bit = first_bit(left);
            uint around = members_around(rows, bit);
            if (contacts >> bit & 1) around = with_own_label(slice, position_of(slice, word, bit), around);
            gone |= (uint)is_simple(around) << bit;
        }
        rows[4] &= ~((ulong)gone << 1);
    }
    if (gone == 0) return;
    slice->members[word] &= ~gone;
    soil(slice, word, directions);
    if (gone & 1) soil(slice, word - 1, directions);
    if (gone >> 31) soil(slice, word + 1, directions);
}

// Every other slice, from `first` on.
WORD_KERNEL void peel(global const INPUT* restrict labels, Brick in, Bench bench, global uint* scratch, int first) {
    const int z = first + 2 * get_group_id(0);
    const Slice slice = slice_of(scratch, &bench, labels, &in, z);
    PLAIN_LOOP for (int turn = 0; turn < SLICE_TURNS; ++turn) {
        global const uint2* list = list_of(scratch, &bench, z, turn);
        const int count = scratch[bench.counts + SLICE_TURNS * z + turn];
        for (int i = own_item(); i < count; i += WORKER_SIZE) peel_word(&slice, list[i].x, list[i].y, bench.directions);
        sync_slice();
    }
}
