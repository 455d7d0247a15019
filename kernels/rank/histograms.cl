// The value of a given rank in a box of 8-bit voxels, on a CPU, at a cost that follows the box's side. It is
// Perreault and Hébert's method (2007), with one more axis.
//
// Each x has the histogram of the box's face there, which gains one line and loses one as the box moves along y.
// The box's own histogram gains and loses a face as it moves along x. A value's high four bits choose one of 16
// groups. Counts are cumulative, of the groups and within each, so finding a rank takes two comparisons.
#include <frameworks/run.cl>
#include <frameworks/tile_types.cl>

#define Entry Run

#define GROUPS 16

// Matches rank.cpp, which makes room for it.
typedef struct {
    ushort16 groups;
    ushort16 within[GROUPS];
} Face;

#define STEP(at) (ushort16)(at <= 0, at <= 1, at <= 2, at <= 3, at <= 4, at <= 5, at <= 6, at <= 7, at <= 8, at <= 9, \
                            at <= 10, at <= 11, at <= 12, at <= 13, at <= 14, 1)
// What one value adds to cumulative counts.
constant ushort16 steps[GROUPS] = {STEP(0), STEP(1), STEP(2),  STEP(3),  STEP(4),  STEP(5),  STEP(6),  STEP(7),
                                   STEP(8), STEP(9), STEP(10), STEP(11), STEP(12), STEP(13), STEP(14), STEP(15)};

#define WIDENED(counts) CONVERT(counts, int16, int, 16)

INLINE int bin_of(Key key) {
    return key + 128;
}

// How many of the counts are at most `rank`.
INLINE int count_up_to(int16 counts, int rank) {
    const ulong2 lanes = REINTERPRET(CONVERT(counts <= rank, char16, char, 16), ulong2, ulong, 2) & 0x0101010101010101UL;
    return (lanes.x + lanes.y) * 0x0101010101010101UL >> 56;
}

// Adds the line along z that starts at `entering`, and takes away that at `leaving` unless it is null.
INLINE void exchange_line(global Face* face, global const Key* entering, global const Key* leaving, int length, long pitch) {
    ushort16 groups = face->groups;
    for (int z = 0; z < length; ++z) {
        const int in = bin_of(entering[z * pitch]);
        groups += steps[in >> 4];
        face->within[in >> 4] += steps[in & 15];
        if (leaving == 0) continue;
        const int out = bin_of(leaving[z * pitch]);
        groups -= steps[out >> 4];
        face->within[out >> 4] -= steps[out & 15];
    }
    face->groups = groups;
}

INLINE void filter_row(global const Face* faces, int side, int width, int rank, global Output* to) {
    union {
        int16 all;
        int lane[GROUPS];
    } groups = {0};
    // A group's counts are brought up to date only when the answer falls into it.
    int16 within[GROUPS];
    int dates[GROUPS];
    for (int group = 0; group < GROUPS; ++group) dates[group] = -side;
    for (int x = 0; x < side - 1; ++x) groups.all += WIDENED(faces[x].groups);

    for (int x = 0; x < width; ++x) {
        groups.all += WIDENED(faces[x + side - 1].groups);
        const int group = count_up_to(groups.all, rank);
        int16 counts = 0;
        if (2 * (x - dates[group]) > side) {
            for (int i = x; i < x + side; ++i) counts += WIDENED(faces[i].within[group]);
        } else {
            counts = within[group];
            for (int i = dates[group]; i < x; ++i) counts += WIDENED(faces[i + side].within[group]) - WIDENED(faces[i].within[group]);
        }
        within[group] = counts;
        dates[group] = x;
        const int below = group == 0 ? 0 : groups.lane[group - 1];
        to[x] = value_of((Key)(16 * group + count_up_to(counts, rank - below) - 128));
        groups.all -= WIDENED(faces[x].groups);
    }
}

INLINE void filter_tile(const Tile* tile, global Key* keys, global const Run* runs, int run_count, uint rank,
                        OUTPUT_MEMORY output, Written* written) {
    global Face* faces = (global Face*)(keys + tile->buffer_pitch);
    const int3 side = 2 * tile->reach + 1;
    for (int z = 0; z < tile->size.z; ++z) {
        for (int i = 0; i < tile->row_pitch * (GROUPS + 1); ++i) ((global ushort16*)faces)[i] = 0;
        for (int y = 0; y < tile->size.y + side.y - 1; ++y) {
            global const Key* entering = keys + staged_row(tile, (Row){y, z});
            global const Key* leaving = entering - side.y * tile->row_pitch;
            for (int x = 0; x < tile->row_pitch && y < side.y; ++x) exchange_line(faces + x, entering + x, 0, side.z, tile->slice_pitch);
            for (int x = 0; x < tile->row_pitch && y >= side.y; ++x)
                exchange_line(faces + x, entering + x, leaving + x, side.z, tile->slice_pitch);
            if (y >= side.y - 1) filter_row(faces, side.x, tile->size.x, rank, output_row(tile, (Row){y - side.y + 1, z}));
        }
    }
}

#include <frameworks/tile.cl>
