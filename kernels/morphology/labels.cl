// Gives background to labels, where the least and the greatest label of its window do not settle which. See
// of_labels.cpp.
#include <frameworks/rows.cl>

// See nearness.hpp.
typedef struct {
    long least, slope, curve;
    int y, z;
    int first, middle, last;
    int padding;
} NearRow;

// See window.hpp.
typedef struct {
    int y, z;
    int first, last;
} Row;

typedef struct {
    global const Input* voxels;
    const Brick* brick;
    int border;
    Input fill;
} Labels;

#define FOR_OWN_ROWS(row, extent) for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1))

INLINE int3 start_of_row(int3 start, int3 extent, int row) {
    return start + (int3)(0, row % extent.y, row / extent.y);
}

INLINE long offset_at(const Brick* brick, int3 at) {
    return offset_of(brick, at.x, at.y, at.z);
}

// Neither 0 nor NaN.
INLINE bool is_label(Input value) {
    return value < 0 || value > 0;
}

// Where a row at any position begins in a brick, or OUTSIDE.
INLINE long row_in(const Brick* brick, int y, int z, int border) {
    y = index_of(brick, 1, y, border);
    z = index_of(brick, 2, z, border);
    return (y | z) < 0 ? OUTSIDE : y * brick->row_pitch + z * brick->slice_pitch;
}

INLINE Input label_at(const Labels* labels, long row, int x) {
    x = index_of(labels->brick, 0, x, labels->border);
    return (row | x) < 0 ? labels->fill : labels->voxels[row + x];
}

// How far along x the nearest label is, or `reach` + 1. Each work-item has a piece of a row.
ROW_KERNEL void find_gaps(global const INPUT* input, Brick in, int border, INPUT fill, global uchar* restrict output, Brick out,
                          int3 start, int3 extent, int reach) {
    const Labels labels = {input, &in, border, fill};
    const int piece = ceil_div(extent.x, GROUP_WIDTH);
    const int begin = FIRST_IN_ROW * piece;
    const int end = lesser(begin + piece, extent.x);
    if (begin >= end) return;
    FOR_OWN_ROWS(number, extent) {
        const int3 at = start_of_row(start, extent, number);
        const long row = row_in(&in, at.y, at.z, border);
        global const Input* from = input + offset_at(&in, at);
        global uchar* to = output + offset_at(&out, at);
        int gap = 1;
        while (gap <= reach && !is_label(label_at(&labels, row, at.x + begin - gap))) ++gap;
        for (int x = begin; x < end; ++x) {
            gap = is_label(from[x]) ? 0 : gap;
            to[x] = lesser(gap++, reach + 1);
        }
        gap = 1;
        while (gap <= reach && !is_label(label_at(&labels, row, at.x + end - 1 + gap))) ++gap;
        for (int x = end - 1; x >= begin; --x) {
            gap = to[x] == 0 ? 0 : gap;
            to[x] = lesser(gap++, to[x]);
        }
    }
}

typedef struct {
    long distance;
    Input label;
} Nearest;

// Goes from a row's middle towards one of its ends, and begins `gap` voxels out.
INLINE void look_along(const Labels* labels, long line, int x, global const NearRow* row, int gap, int step, Nearest* best) {
    for (int k = gap * step; k >= row->first - row->middle && k <= row->last - row->middle; k += step) {
        const long distance = row->least + k * (row->slope + k * row->curve);
        if (distance > best->distance) return;
        const Input label = label_at(labels, line, x + k);
        if (!is_label(label)) continue;
        if (distance < best->distance || label < best->label) *best = (Nearest){distance, label};
    }
}

INLINE Input nearest_label(const Labels* labels, global const uchar* gaps, const Brick* of_gaps, int3 at,
                           global const NearRow* rows, int count) {
    Nearest best = {LONG_MAX, 0};
    for (global const NearRow* row = rows; row < rows + count && row->least <= best.distance; ++row) {
        const int3 middle = at + (int3)(row->middle, row->y, row->z);
        const long gap_row = row_in(of_gaps, middle.y, middle.z, labels->border);
        if (gap_row < 0 && !is_label(labels->fill)) continue;
        const bool has_gap = gap_row >= 0 && middle.x >= 0 && middle.x < of_gaps->volume_extent[0];
        const int gap = has_gap ? gaps[gap_row + index_within(of_gaps, 0, middle.x)] : 0;
        if (gap > greater(row->last - row->middle, row->middle - row->first)) continue;
        const long line = row_in(labels->brick, middle.y, middle.z, labels->border);
        look_along(labels, line, middle.x, row, gap, -1, &best);
        look_along(labels, line, middle.x, row, gap, 1, &best);
    }
    return best.label;
}

ROW_KERNEL void dilate_labels(global const INPUT* input, Brick in, int border, INPUT fill, global INPUT* restrict output, Brick out,
                       int3 start, int3 extent, int count, global const NearRow* rows, global const INPUT* least, Brick of_least,
                       global const INPUT* greatest, Brick of_greatest, global const uchar* gaps, Brick of_gaps) {
    const Labels labels = {input, &in, border, fill};
    FOR_OWN_ROWS(number, extent) {
        const int3 at = start_of_row(start, extent, number);
        global const Input* own = input + offset_at(&in, at);
        global const Input* low = least + offset_at(&of_least, at);
        global const Input* high = greatest + offset_at(&of_greatest, at);
        global Input* to = output + offset_at(&out, at);
        int is_contested = 0;
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            const Input label = own[x], lowest = low[x], highest = high[x];
            to[x] = label != 0 ? label : lowest == highest ? lowest : 0;
            is_contested |= (label == 0) & (lowest < highest);
        }
        for (int x = FIRST_IN_ROW; is_contested && x < extent.x; x += GROUP_WIDTH) {
            if (own[x] == 0 && low[x] < high[x]) to[x] = nearest_label(&labels, gaps, &of_gaps, at + (int3)(x, 0, 0), rows, count);
        }
    }
}

// The position within the volume whose value stands at any other. It is not for beyond a constant border.
INLINE int folded(const Brick* brick, int axis, int position, int border) {
    const int side = brick->volume_extent[axis];
    return position < 0 || position >= side ? fold_position(position, side, border) : position;
}

INLINE Input least_from(Input label, Input wanted, Input found) {
    const Input allowed = (label >= wanted) & (label != 0) ? label : found;
    return allowed < found ? allowed : found;
}

// The least label from `first` to `last` of a row that is not below `wanted`, or else `found`.
INLINE Input least_in_row(const Labels* labels, long line, int first, int last, Input wanted, Input found) {
    const int index = first - labels->brick->origin[0];
    if (line >= 0 && index >= 0 && last < labels->brick->volume_extent[0]) {
        global const Input* voxels = labels->voxels + line + index;
        for (int x = 0; x <= last - first; ++x) found = least_from(voxels[x], wanted, found);
        return found;
    }
    for (int x = first; x <= last; ++x) found = least_from(label_at(labels, line, x), wanted, found);
    return found;
}

// Where the search for a label last ended well. A neighbour's window most likely has it in the same row, or in one nearby.
typedef struct {
    int row;
    int ahead;  // for how many more steps along x that voxel stays in the window
} Witness;

// The least label of a window that is not below `wanted`. It is known to be at most `found`.
INLINE Input least_label_from(const Labels* labels, int3 at, Input wanted, Input found, global const Row* rows, int count,
                              Witness* witness) {
    for (int i = 0; i < count; ++i) {
        int number = witness->row + (i % 2 == 0 ? i / 2 : -(i + 1) / 2);
        number += number < 0 ? count : number >= count ? -count : 0;
        const Row row = rows[number];
        const long line = row_in(labels->brick, at.y + row.y, at.z + row.z, labels->border);
        found = least_in_row(labels, line, at.x + row.first, at.x + row.last, wanted, found);
        if (found != wanted) continue;
        int x = row.last;
        while (label_at(labels, line, at.x + x) != wanted) --x;
        *witness = (Witness){number, x - row.first};
        break;
    }
    return found;
}

// A window that holds no label from `label` up to `next`, or at all if that is 0. So none of those claims a voxel in it.
typedef struct {
    Input label, next;
    int row;
    int until;  // the last x of a voxel for which it is still in that row
} Lack;

// Neighbours along x are mostly refused by the same windows, so a work-item remembers so many of them.
#define LACKS 8

typedef struct {
    Labels labels, least, greatest;
    global const Row* rows;
    int count;
} Closing;

// Whether every window around a voxel holds the label of `lack`, which it fills in otherwise. It begins with the row of
// that. With `only_last`, all but the last of each row are known to.
INLINE bool claims(const Closing* closing, int3 at, bool only_last, Lack* lack) {
    const Input label = lack->label;
    const int border = closing->labels.border;
    const Brick* brick = closing->labels.brick;
    Witness witness = {closing->count / 2, 0};
    for (int i = 0; i < closing->count; ++i, lack->row = lack->row + 1 == closing->count ? 0 : lack->row + 1) {
        const Row row = closing->rows[lack->row];
        const long low_line = row_in(closing->least.brick, at.y + row.y, at.z + row.z, border);
        const long high_line = row_in(closing->greatest.brick, at.y + row.y, at.z + row.z, border);
        // The last comes first, as it stays in the window for longest.
        for (int k = 0; k <= (only_last ? 0 : row.last - row.first); ++k) {
            const int x = at.x + (k == 0 ? row.last : row.first + k - 1);
            const Input lowest = label_at(&closing->least, low_line, x);
            const Input highest = label_at(&closing->greatest, high_line, x);
            if (label == lowest || label == highest) continue;
            lack->next = label > highest ? 0 : lowest;
            lack->until = x - row.first;
            if (label > highest || label < lowest) return false;
            const int3 centre = {folded(brick, 0, x, border), folded(brick, 1, at.y + row.y, border),
                                 folded(brick, 2, at.z + row.z, border)};
            lack->next = least_label_from(&closing->labels, centre, label, highest, closing->rows, closing->count, &witness);
            if (lack->next != label) return false;
            if (k > 0 && centre.x == x) k += lesser(witness.ahead, brick->volume_extent[0] - 1 - x);
        }
    }
    return true;
}

// The lowest from `label` on that claims a voxel, or 0. `before` is one that claims the voxel before it, or 0.
INLINE Input claimant(const Closing* closing, int3 at, Input label, Input before, Lack* lacks, uint* noted) {
    while (label != 0) {
        const Input tried = label;
        Lack lack = {label, 0, lacks[(*noted - 1) % LACKS].row, 0};
        for (int i = 0; i < LACKS && label == tried; ++i) {
            if (label < lacks[i].label || (label >= lacks[i].next && lacks[i].next != 0)) continue;
            if (at.x <= lacks[i].until) label = lacks[i].next;
            if (label == lacks[i].label) lack.row = lacks[i].row;
        }
        if (label != tried) continue;
        if (claims(closing, at, label == before, &lack)) break;
        lacks[(*noted)++ % LACKS] = lack;
        label = lack.next;
    }
    return label;
}

// `first` is the lowest label that may claim a voxel, or 0. Where it is a label, no window around the voxel is empty.
ROW_KERNEL void close_labels(global const INPUT* input, Brick in, int border, INPUT fill, global INPUT* restrict output, Brick out,
                      int3 start, int3 extent, int count, global const Row* rows, global const INPUT* least, Brick of_least,
                      global const INPUT* greatest, Brick of_greatest, global const INPUT* first, Brick of_first) {
    const Closing closing = {
        {input, &in, border, fill}, {least, &of_least, border, fill}, {greatest, &of_greatest, border, fill}, rows, count};
    FOR_OWN_ROWS(number, extent) {
        const int3 at = start_of_row(start, extent, number);
        global const Input* own = input + offset_at(&in, at);
        global const Input* lowest = first + offset_at(&of_first, at);
        global Input* to = output + offset_at(&out, at);
        int is_claimed = 0;
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            to[x] = own[x];
            is_claimed |= (own[x] == 0) & (lowest[x] != 0);
        }
        if (!is_claimed) continue;
        Lack lacks[LACKS];
        for (int i = 0; i < LACKS; ++i) lacks[i] = (Lack){0, 0, 0, -1};
        uint noted = 0;
        Input owner = 0;
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            const Input before = GROUP_WIDTH == 1 ? owner : 0;
            owner = own[x] == 0 ? claimant(&closing, at + (int3)(x, 0, 0), lowest[x], before, lacks, &noted) : 0;
            if (owner != 0) to[x] = owner;
        }
    }
}
