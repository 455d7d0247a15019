// LINEAR on a CPU, where every slice of the output samples one slice of the input at the same points, as a turn
// about z does.
//
// A vector then holds one voxel of LANES slices, so no load is scattered. A work-item takes a column of SIDE x SIDE
// outputs, whose points lie within FOOTPRINT voxels along x and y. The bits are those of resample.cl.
#define IN_VECTORS
#include <frameworks/resample_methods.cl>
#include <frameworks/transpose.cl>

DEFINE_VECTOR(Inputs, INPUT, LANES)

#define POINTS_OF(scalar)                                \
    union {                                              \
        scalar lane[SIDE][SIDE];                         \
        LANES_TYPE(scalar) vector[SIDE][SIDE / LANES];   \
    }

// What the slices of a column have in common.
typedef struct {
    POINTS_OF(int) inside;
    POINTS_OF(int) place;  // within the footprint
    POINTS_OF(float) weight_x;
    POINTS_OF(float) weight_y;
    int2 lowest, end;  // the footprint, in the brick
} Points;

INLINE void find_points(const Brick* in, const Sampling* sampling, int2 first, int2 size, Points* points) {
    // Indices rise or fall along each side, so the corners bound them.
    int2 lowest = (int2)(in->extent[0] - LANES, INT_MAX), highest = 0;
    for (int corner = 0; corner < 4; ++corner) {
        const Point point = point_for(sampling, first.x + corner % 2 * (size.x - 1), first.y + corner / 2 * (size.y - 1), 0);
        const Cell cell = cell_of(in, sampling, point);
        lowest = (int2)(lesser(lowest.x, cell.x.index.s0), lesser(lowest.y, cell.y.index.s0));
        highest = (int2)(greater(highest.x, cell.x.index.s0), greater(highest.y, cell.y.index.s0));
    }
    points->lowest = lowest;
    points->end = highest + 2;

    const Point to_lanes = way_to_lanes(sampling);
    for (int y = 0; y < size.y; ++y) {
        for (int i = 0; i < SIDE / LANES; ++i) {
            const Point point = moved(point_for(sampling, first.x + i * LANES, first.y + y, 0), to_lanes);
            const Cell cell = cell_of(in, sampling, point);
            points->inside.vector[y][i] = is_inside_along(sampling, 0, point.axis[0]) & is_inside_along(sampling, 1, point.axis[1]);
            // Lanes past the column's side may lie anywhere.
            points->place.vector[y][i] = clamp_lanes(cell.y.index - lowest.y, 0, highest.y - lowest.y) * FOOTPRINT +
                                         clamp_lanes(cell.x.index - lowest.x, 0, highest.x - lowest.x);
            points->weight_x.vector[y][i] = cell.x.weight;
            points->weight_y.vector[y][i] = cell.y.weight;
        }
    }
}

INLINE void stage_footprint(INPUT_MEMORY input, const Brick* in, const long slices[LANES], const Points* points, Floats* to) {
    for (int y = points->lowest.y; y < points->end.y; ++y, to += FOOTPRINT) {
        for (int next = points->lowest.x; next < points->end.x; next += LANES) {
            const int x = lesser(next, in->extent[0] - LANES);  // a whole last vector, over the one before
            global const Input* from = input + y * in->row_pitch + x;
            Floats rows[LANES];
#pragma unroll
            for (int z = 0; z < LANES; ++z) {
                rows[z] = CONVERT_LANES(load_Inputs(from + slices[z]), float);
                fetch_ahead(from + slices[z] + 3 * in->row_pitch, 1);
            }
            transpose(rows);
#pragma unroll
            for (int i = 0; i < LANES; ++i) to[x - points->lowest.x + i] = rows[i];
        }
    }
}

INLINE void write_lanes(const float* samples, const int* inside, int slice_inside, int count, Output fill,
                        global Output* restrict to) {
    for (int x = 0; x < count; ++x) {
        const Output value = finish(samples[x]);
        to[x] = (inside[x] & slice_inside) != 0 ? value : fill;
    }
}

OUT_OF_LINE void sample_tile(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 first, int3 end,
                             int3 tile, Sampling sampling) {
    const int3 left = end - first;
    const int3 size = (int3)(lesser(tile.x, left.x), lesser(tile.y, left.y), lesser(tile.z, left.z));
    const Output fill = fill_of(&sampling);
    Points points;
    find_points(&in, &sampling, first.xy, size.xy, &points);
    Floats footprint[FOOTPRINT * FOOTPRINT];

    for (int front = 0; front < size.z; front += LANES) {
        const int depth = lesser(size.z - front, LANES);
        long slices[LANES];
        int slice_inside[LANES];
        for (int z = 0; z < LANES; ++z) {
            const Coordinate coordinate = point_for(&sampling, 0, 0, first.z + front + lesser(z, depth - 1)).axis[2];
            slices[z] = interval_of(&in, &sampling, 2, coordinate).index.s0 * in.slice_pitch;
            slice_inside[z] = is_inside_along(&sampling, 2, coordinate).s0;
        }
        stage_footprint(input, &in, slices, &points, footprint);

        for (int y = 0; y < size.y; ++y) {
            for (int x = 0; x < size.x; x += LANES) {
                Floats samples[LANES];
#pragma unroll
                for (int i = 0; i < LANES; ++i) {
                    const Floats* at = footprint + points.place.lane[y][x + i];
                    const Floats weight = points.weight_y.lane[y][x + i];
                    samples[i] = blend(blend(at[0], at[FOOTPRINT], weight), blend(at[1], at[FOOTPRINT + 1], weight),
                                       points.weight_x.lane[y][x + i]);
                }
                transpose(samples);
                const int* inside = &points.inside.lane[y][x];
                global Output* to = output + offset_of(&out, first.x + x, first.y + y, first.z + front);
                for (int z = 0; z < depth; ++z, to += out.slice_pitch) {
                    fetch_ahead(to + 2 * out.row_pitch, 1);
                    // A constant count is vectorised.
                    if (size.x - x >= LANES) {
                        write_lanes((const float*)&samples[z], inside, slice_inside[z], LANES, fill, to);
                    } else {
                        write_lanes((const float*)&samples[z], inside, slice_inside[z], size.x - x, fill, to);
                    }
                }
            }
        }
    }
}

KERNEL(1, 1, 1) void resample(
    INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent, int3 tile,
    Sampling sampling) {
    const int3 first = start + (int3)((int)get_global_id(0), (int)get_global_id(1), (int)get_global_id(2)) * tile;
    sample_tile(input, in, output, out, first, start + extent, tile, sampling);
}
