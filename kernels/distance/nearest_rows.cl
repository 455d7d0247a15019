// The pass of nearest.cl along x. A work-item takes a row as runs of sites, and the gaps between them.
#include <distance/nearest.cl>
#include <keys.cl>

// NaN is neither zero nor a label.
INLINE bool is_site(Input value, bool seeks_zeros) {
#if INPUT_FLOAT
    const uint magnitude = as_uint(value) & INT_MAX;
    return LABELS ? magnitude - 1 < 0x7f800000 : (magnitude == 0) == seeks_zeros;
#else
    return (value == 0) == (!LABELS && seeks_zeros);
#endif
}

// Its pointers stand at x = 0, which need not lie within the bricks.
typedef struct {
    global const Input* from;
    global Output* to;
    long key_offset;
    int first, end;  // what is written
    int reach;
    bool seeks_zeros;
} Row;

// Where a run of sites, or a gap, ends.
INLINE int end_of_run(const Row* row, int x, int end, bool of_sites) {
#ifdef CPU_SCHEDULE
    for (; x + 32 <= end; x += 32) {
        uint sites = 0;
        for (int i = 0; i < 32; ++i) sites |= is_site(row->from[x + i], row->seeks_zeros) ? 1U << i : 0;
        const uint others = of_sites ? ~sites : sites;
        if (others != 0) return x + lowest_bit(others);
    }
#endif
    while (x < end && is_site(row->from[x], row->seeks_zeros) == of_sites) ++x;
    return x;
}

INLINE void put_site(const Row* row, int x, int offset, Input label) {
    const bool is_near = offset >= -row->reach && offset <= row->reach;
#if GIVES_LABELS
    row->to[x] = is_near ? label : 0;
#else
    row->to[x] = is_near ? offset : NO_SITE(OUTPUT_BITS);
    if (LABELS) row->to[row->key_offset + x] = key_of(label);
#endif
}

INLINE void fill_gap(const Row* row, int begin, int end, int site, Input label) {
    end = lesser(end, row->end);
    ROLLED_LOOP for (int x = greater(begin, row->first); x < end; ++x) put_site(row, x, site - x, label);
}

// Further from any voxel than a side is long.
#define FAR_AWAY (1 << 30)

OUT_OF_LINE void sweep_row(Row row, int2 span) {
    for (int x = span.x; x < span.y;) {
        const int next = end_of_run(&row, x, span.y, false);
        const bool has_left = x > span.x, has_right = next < span.y;
        const Input left = has_left ? row.from[x - 1] : 0, right = has_right ? row.from[next] : 0;
        const int right_wins_tie = LABELS && key_of(right) < key_of(left);
        const int parting = !has_left ? x : !has_right ? next : (x - 1 + next - right_wins_tie) / 2 + 1;
        fill_gap(&row, x, parting, x - 1, left);
        fill_gap(&row, parting, next, has_right ? next : FAR_AWAY, right);

        x = end_of_run(&row, next, span.y, true);
        const int end = lesser(x, row.end);
        ROLLED_LOOP for (int own = greater(next, row.first); own < end; ++own) put_site(&row, own, 0, row.from[own]);
    }
}

WORD_KERNEL void sweep_rows(global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out,
                            int3 start, int3 extent, Search search) {
    const int2 span = span_of_sites(start.x, extent.x, &search, &in);
    const Share share = own_share(extent.y * extent.z);
    for (int number = share.begin + own_item(); number < share.end; number += WORKER_SIZE) {
        const int y = start.y + number % extent.y, z = start.z + number / extent.y;
        const Row row = {input + (offset_of(&in, start.x, y, z) - start.x),
                         output + (offset_of(&out, start.x, y, z) - start.x),
                         out.row_pitch / OUTPUT_COMPONENTS,
                         start.x,
                         start.x + extent.x,
                         search.reach,
                         search.seeks_zeros != 0};
        sweep_row(row, span);
    }
}
