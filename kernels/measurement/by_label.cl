// Gathers a tally for each label of the first input. A kernel defines TALLY_WORDS, a work-item's `State`, and
//
//     State begin(void)
//     void add_run(State*, const Run*, global uint* tally)
//     void flush(State*, global uint* tally, const Brick* labels, int parameter)
//
// and then includes this. A work-item follows lines of voxels, and keeps its state in registers until it meets
// another label. Tallies stand in a hash table, each after its label: one table for each work-item on a CPU, and
// one for all on a GPU. A work-item that finds no room notes where it is and stops. The host then empties the
// tables and launches again, so any number of labels pass through tables of any size.

// The words before the tables; `Header` on the host.
#define STOPPED 0
#define HAS_WRONG_LABEL 1
#define WRONG_LABEL 2  // its bits as a float
#define HEADER_WORDS 3

#define SLOT_WORDS (1 + TALLY_WORDS)
#define PROBES 16

#ifdef CPU_SCHEDULE
#include <vectors.cl>
#define GROUP_WIDTH 1
#else
#define GROUP_WIDTH 32
#define LINE_LENGTH 64
#endif

// Labels are compared by their bits, so that a NaN equals itself.
typedef TYPE(INPUT_BITS, 0, 0) LabelBits;

INLINE bool is_label(Input value) {
#if INPUT_FLOAT
    return value >= 0 && value < 0x1p32f && (float)(uint)value == value;
#else
    return !INPUT_SIGNED || (int)value >= 0;
#endif
}

// The slot of a label, which it takes if it has none yet; or -1.
INLINE int find_slot(global uint* table, int slot_bits, uint label) {
    const uint home = label * 0x9e3779b1U >> (32 - slot_bits);
    for (int probe = 0; probe < PROBES; ++probe) {
        const int slot = (home + probe) & ((1 << slot_bits) - 1);
        global uint* owner = table + slot * SLOT_WORDS;
#ifdef CPU_SCHEDULE
        const uint before = *owner;
        if (before == 0) *owner = label;
#else
        const uint before = atomic_cmpxchg(owner, 0, label);
#endif
        if (before == 0 || before == label) return slot;
    }
    return -1;
}

#ifdef CPU_SCHEDULE
DEFINE_VECTOR(Sixteen, TYPE(INPUT_BITS, 0, 0), 16)

// A bit for each of 32 voxels that differs from the one before it.
INLINE uint changes_in(global const LabelBits* labels) {
    uint bits = 0;
#pragma unroll
    for (int i = 0; i < 32; i += 16) {
        const char16 differ = CONVERT(load_Sixteen(labels + i) != load_Sixteen(labels + i - 1), char16, char, 16);
#if defined(CLANG_VECTORS) && defined(__SSE2__)
        bits |= (uint)__builtin_ia32_pmovmskb128(differ) << i;
#else
        // The product gathers a bit of each byte in the top one.
        const ulong2 halves = (as_ulong2(differ) & 0x8040201008040201UL) * 0x0101010101010101UL >> 56;
        bits |= (uint)(halves.x | halves.y << 8) << i;
#endif
    }
    return bits;
}
#endif

// What is known of a line: a bit for each of the 32 voxels before `end` that begins a run and is still to come.
typedef struct {
    uint begins;
    int end;
} Ahead;

// The runs of a line are asked for in turn.
INLINE int end_of_run(global const LabelBits* labels, long step, int at, int length, Ahead* ahead) {
#ifdef CPU_SCHEDULE
    if (length > 32) {
        while (ahead->begins == 0) {
            const int from = greater(ahead->end, at + 1);
            if (from >= length) return length;
            // The last block overlaps the one before it.
            const int first = lesser(from, length - 32);
            ahead->begins = changes_in(labels + first) >> (from - first) << (from - first);
            ahead->end = first + 32;
        }
        const uint lowest = ahead->begins & -ahead->begins;
        ahead->begins ^= lowest;
        return ahead->end - 32 + (int)popcount(lowest - 1);
    }
#endif
    const LabelBits label = labels[at * step];
    for (++at; at < length && labels[at * step] == label;) ++at;
    return at;
}

KERNEL(GROUP_WIDTH, GROUP_ROWS, 1) void tally_labels(
    global const INPUT* restrict input, Brick in, global const SECOND* restrict second, Brick second_in, int3 start,
    int3 extent, int parameter, int slot_bits, int resumes, int first_cursor, global uint* restrict words) {
    const int item = get_global_id(1) * GROUP_WIDTH + get_local_id(0);
    const int items = get_global_size(1) * GROUP_WIDTH;
#ifdef CPU_SCHEDULE
    global uint* table = words + HEADER_WORDS + (item * SLOT_WORDS << slot_bits);
    const int end = (long)extent.y * extent.z * (item + 1) / items;
    int line = (long)extent.y * extent.z * item / items;
    const int line_step = 1;
    const long step = 1;
    const long second_step = 1;
#else
    global uint* table = words + HEADER_WORDS;
    const int strips = ceil_div(extent.y, LINE_LENGTH);
    const int end = extent.x * strips * extent.z;
    int line = item;
    const int line_step = items;
    const long step = in.row_pitch;
    const long second_step = second_in.row_pitch;
#endif
    global uint* cursor = words + first_cursor + 2 * item;
    int at = 0;
    if (resumes) {
        line = cursor[0];
        at = cursor[1];
    }
    input += offset_of(&in, start.x, start.y, start.z);
    second += offset_of(&second_in, start.x, start.y, start.z);

    State state = begin();
    uint current = 0;
    global uint* tally = table;
    bool is_full = false;
    for (; line < end; line += line_step, at = 0) {
#ifdef CPU_SCHEDULE
        const int3 from = (int3)(0, line % extent.y, line / extent.y);
        const int3 along = (int3)(1, 0, 0);
        const int length = extent.x;
#else
        const int3 from = (int3)(line % extent.x, line / extent.x % strips * LINE_LENGTH, line / extent.x / strips);
        const int3 along = (int3)(0, 1, 0);
        const int length = lesser(LINE_LENGTH, extent.y - from.y);
#endif
        global const Input* labels = input + from.x + from.y * in.row_pitch + from.z * in.slice_pitch;
        global const Second* values = second + from.x + from.y * second_in.row_pitch + from.z * second_in.slice_pitch;
#ifdef CPU_SCHEDULE
        fetch_ahead(labels + 2 * in.row_pitch, lesser(length * sizeof(Input), 2048));
        fetch_ahead(values + 2 * second_in.row_pitch, lesser(length * sizeof(Second), 2048));
#endif
        Ahead ahead = {0, 0};
        for (int next; at < length; at = next) {
            const Input value = labels[at * step];
            next = end_of_run((global const LabelBits*)labels, step, at, length, &ahead);
            if (value == 0) continue;
            if (!is_label(value)) {
                atomic_or(words + HAS_WRONG_LABEL, 1);
                atomic_max(words + WRONG_LABEL, as_uint((float)value));
                continue;
            }
            if ((uint)value != current) {
                const int slot = find_slot(table, slot_bits, (uint)value);
                is_full = slot < 0;
                if (is_full) break;
                if (current != 0) flush(&state, tally, &in, parameter);
                current = (uint)value;
                tally = table + slot * SLOT_WORDS + 1;
            }
            const Run run = {start + from + at * along, next - at, current, values + at * second_step, second_step};
            add_run(&state, &run, tally);
        }
        if (is_full) break;
    }
    if (current != 0) flush(&state, tally, &in, parameter);
    if (is_full) atomic_or(words + STOPPED, 1);
    cursor[0] = line;
    cursor[1] = at;
}
