// Smooths the surfaces of labels. All vertices of a cell are one knot, so walls stay shared, and its neighbours are in
// the six cells around it. Credit flows within the wall between two labels, so each label keeps its volume. A junction
// is smoothed as a line, by steps in and out in turn (Taubin 1995), and the walls beside it make up for what it sweeps.
//
// A worker has one layer, whose knots lie in a block of their own, field by field.
#define LANE_BITS 32
#include <surface/smoothing.cl>
#include <worker.cl>

DEFINE_VECTOR(Ints, int, LANES)
DEFINE_VECTOR(Floats, float, LANES)
#define as_floats(value) CONVERT(value, Floats, float, LANES)
#define bits_of(value) REINTERPRET(value, Ints, int, LANES)
#define floats_in(value) REINTERPRET(value, Floats, float, LANES)

#ifdef CPU_SCHEDULE
#define own_item() 0
#define WORKER_ITEMS 1
#else
#define own_item() (own_row() * LANES + own_lane())
#define WORKER_ITEMS (LANES * WORKER_ROWS)
#endif

enum {
    MARK,
    LINKS,               // four fields: the place in its own layer of the neighbour at -y, +y, -z and +z; or 0
    SHIFT = LINKS + 4,   // 10 signed bits for each axis, in 1024ths, and a bit for a junction
    LOAD,                // the height that it asks for, in 65536ths, above 12 bits of its area, in 1024ths
    NEXT,                // the shift that it will have, but for this round's flow
    NORMAL,              // half of it, as a shift
    FLOW,
    CREDIT,
    FIELDS
};
#define ON_JUNCTION (1 << 30)
// At a quarter of a voxel, three corners of a wall could come to lie on one straight junction.
#define JUNCTION_LEASH 0.22f
// So many knots are made harmless after the last.
#define SPARE 32

typedef struct {
    global int* fields;
    long room;  // of each field. The last two places of MARK count the knots, and those with a neighbour at +z.
} Layer;

typedef struct {
    Floats x, y, z;
} Vectors;

#define field(layer, which) ((layer).fields + (which) * (layer).room)
#define knots_in(layer) field(layer, MARK)[(layer).room - 1]
#define risers_in(layer) field(layer, MARK)[(layer).room - 2]

INLINE Ints gather(global const int* values, global const int* places) {
#ifdef CPU_SCHEDULE
    Ints found;
#pragma unroll
    for (int lane = 0; lane < LANES; ++lane) ((int*)&found)[lane] = values[places[lane]];
    return found;
#else
    return values[load_Ints(places)];
#endif
}

// One field of the six neighbours. It is some number where there is none.
INLINE void read_around(Layer below, Layer own, Layer above, int which, int i, Ints* around) {
#ifdef CPU_SCHEDULE
    // A processor does not see gathers coming, nor so many streams.
    fetch_ahead(field(above, which) + i + 512, 1);
    for (int ahead = 0; ahead < FIELDS; ++ahead) fetch_ahead(field(own, ahead) + i + 128, 1);
#endif
    around[0] = load_Ints(field(own, which) + i - 1);
    around[1] = load_Ints(field(own, which) + i + 1);
    around[2] = gather(field(own, which), field(own, LINKS) + i);
    around[3] = gather(field(own, which), field(own, LINKS + 1) + i);
    around[4] = gather(field(below, which), field(own, LINKS + 2) + i);
    around[5] = gather(field(above, which), field(own, LINKS + 3) + i);
}

INLINE Floats bit_in(Ints bits, int place) {
    return as_floats(bits >> place & 1);
}

INLINE Floats between(Floats value, Floats most) {
    const Floats raised = value > -most ? value : -most;
    return raised < most ? raised : most;
}

INLINE Ints rounded(Floats value) {
    return bits_of(value + ROUNDER) - as_int(ROUNDER);
}

INLINE Vectors unpacked(Ints bits) {
    return (Vectors){as_floats(bits << 22 >> 22) * 0x1p-10f, as_floats(bits << 12 >> 22) * 0x1p-10f,
                     as_floats(bits << 2 >> 22) * 0x1p-10f};
}

INLINE Ints packed(Vectors v, Floats most) {
    return (rounded(between(v.x, most) * 1024) & 1023) | (rounded(between(v.y, most) * 1024) & 1023) << 10 |
           (rounded(between(v.z, most) * 1024) & 1023) << 20;
}

INLINE Vectors times(Vectors a, Floats factor) {
    return (Vectors){a.x * factor, a.y * factor, a.z * factor};
}

INLINE Vectors plus(Vectors a, Vectors b, Floats factor) {
    return (Vectors){fma(b.x, factor, a.x), fma(b.y, factor, a.y), fma(b.z, factor, a.z)};
}

INLINE Floats inner(Vectors a, Vectors b) {
    return fma(a.x, b.x, fma(a.y, b.y, a.z * b.z));
}

INLINE Vectors plus_cross(Vectors sum, Vectors a, Vectors b) {
    return (Vectors){fma(a.y, b.z, fma(-a.z, b.y, sum.x)), fma(a.z, b.x, fma(-a.x, b.z, sum.y)),
                     fma(a.x, b.y, fma(-a.y, b.x, sum.z))};
}

// The nth knot with a neighbour at +y has it in the nth with one at -y, and so it is along z. NEXT, NORMAL and LOAD
// hold those lists meanwhile.
OUT_OF_LINE void begin(Layer own, global const uint* marks, uint vertices) {
    int count = 0;
    for (uint vertex = 0; vertex < vertices; ++vertex) {
        field(own, MARK)[count] = marks[vertex];
        count += (marks[vertex] >> COUNT_AT & 15) != 0;
    }
    PLAIN_LOOP for (int i = count; i < count + SPARE; ++i) field(own, MARK)[i] = 0;
    ROLLED_LOOP for (int i = 0; i < count + SPARE; ++i)
        field(own, SHIFT)[i] = (field(own, MARK)[i] >> JUNCTION_AT & 1) * ON_JUNCTION;
    const int cleared[] = {LINKS, LINKS + 1, LINKS + 2, LINKS + 3, CREDIT};
    PLAIN_LOOP for (int which = 0; which < 5; ++which) {
        ROLLED_LOOP for (int i = 0; i < count + SPARE; ++i) field(own, cleared[which])[i] = 0;
    }
    int back = 0, forth = 0, down = 0, up = 0;
    PLAIN_LOOP for (int i = 0; i < count; ++i) {
        const int links = field(own, MARK)[i] >> LINKS_AT;
        field(own, FLOW)[back] = field(own, NEXT)[forth] = field(own, LOAD)[down] = field(own, NORMAL)[up] = i;
        back += links >> 2 & 1;
        forth += links >> 3 & 1;
        down += links >> 4 & 1;
        up += links >> 5 & 1;
    }
    PLAIN_LOOP for (int n = 0; n < forth; ++n) {
        const int low = field(own, NEXT)[n], high = field(own, FLOW)[n];
        field(own, LINKS)[high] = low;
        field(own, LINKS + 1)[low] = high;
    }
    ROLLED_LOOP for (int i = 0; i < count + SPARE; ++i) field(own, FLOW)[i] = 0;
    knots_in(own) = count;
    risers_in(own) = up;
}

OUT_OF_LINE void link(Layer own, Layer above) {
    const int count = risers_in(own);
    PLAIN_LOOP for (int n = own_item(); n < count; n += WORKER_ITEMS) {
        const int low = field(own, NORMAL)[n], high = field(above, LOAD)[n];
        field(above, LINKS + 2)[high] = low;
        field(own, LINKS + 3)[low] = high;
    }
}

// 1 if the wall across an edge of the cell faces along `axis`, -1 if it faces back, and 0 if there is none. The edge
// lies at side `b` along the next axis, and at side `c` along the one after that.
INLINE Floats wall_at(Ints corners, int axis, int b, int c) {
    const int low = b << (axis + 1) % 3 | c << (axis + 2) % 3;
    return bit_in(corners, low) - bit_in(corners, low | 1 << axis);
}

// What the walls around a knot have swept by bending, which the mean of two gradients misses. It is a few hundredths of
// a small object, and only the last round needs it.
OUT_OF_LINE void charge_for_bending(Layer below, Layer own, Layer above, int i) {
    Ints around[6];
    read_around(below, own, above, SHIFT, i, around);
    const Ints mark = load_Ints(field(own, MARK) + i), corners = mark >> SHAPE_AT & ((mark >> JUNCTION_AT & 1) - 1);
    const Vectors shift = unpacked(load_Ints(field(own, SHIFT) + i)), zero = {(Floats)0, (Floats)0, (Floats)0};
    Floats sum = 0;
#pragma unroll
    for (int edge = 0; edge < 12; ++edge) {
        const int axis = edge / 4, b = (axis + 1) % 3, c = (axis + 2) % 3, side_b = edge % 2, side_c = edge / 2 % 2;
        const Vectors cross = plus_cross(zero, plus(unpacked(around[2 * b + side_b]), shift, -1),
                                         plus(unpacked(around[2 * c + side_c]), shift, -1));
        const Floats parts[3] = {cross.x, cross.y, cross.z};
        const float way_b = 2 * side_b - 1, way_c = 2 * side_c - 1;
        sum += wall_at(corners, axis, side_b, side_c) * (way_b * way_c) *
            (way_b * parts[b] + way_c * parts[c] + inner(shift, cross));
    }
    store_Ints(bits_of(floats_in(load_Ints(field(own, CREDIT) + i)) + sum * (1.0f / 24)), field(own, CREDIT) + i);
}

OUT_OF_LINE void measure(Layer below, Layer own, Layer above, float junction_rate, bool is_last) {
    const int count = knots_in(own);
    for (int i = own_row() * LANES; i < count; i += WORKER_ROWS * LANES) {
        if (is_last) charge_for_bending(below, own, above, i);
        Ints around[6];
        read_around(below, own, above, SHIFT, i, around);
        const Ints mark = load_Ints(field(own, MARK) + i);
        const Ints is_junction = -(mark >> JUNCTION_AT & 1);
        const Ints corners = mark >> SHAPE_AT & ~is_junction;
        const Ints pulls = (mark >> SHAPE_AT & is_junction) | (mark >> LINKS_AT & ~is_junction);
        const Vectors shift = unpacked(load_Ints(field(own, SHIFT) + i)), zero = {(Floats)0, (Floats)0, (Floats)0};

        Vectors spokes[6], sum = zero, share = shift;
        Floats pulling = 1e-9f;
#pragma unroll
        for (int face = 0; face < 6; ++face) {
            const Vectors other = unpacked(around[face]);
            const float way = face % 2 * 2 - 1;
            spokes[face] = (Vectors){other.x - shift.x, other.y - shift.y, other.z - shift.z};
            if (face / 2 == 0) spokes[face].x += way;
            if (face / 2 == 1) spokes[face].y += way;
            if (face / 2 == 2) spokes[face].z += way;
            const Floats weight = bit_in(pulls, face);
            sum = plus(sum, spokes[face], weight);
            pulling += weight;
            // A knot on a junction has about half as much of this wall around it.
            share = plus(share, other, weight * bit_in(around[face], 30) * 0.5f);
        }

        // Four times the volume's gradient, as it is and as it was: a term for the wall across each of the cell's
        // edges.
        Vectors gradient = zero;
        Floats at_home[3];
#pragma unroll
        for (int axis = 0; axis < 3; ++axis) {
            const int b = (axis + 1) % 3, c = (axis + 2) % 3;
            at_home[axis] = 0;
#pragma unroll
            for (int side = 0; side < 2; ++side) {
                const Floats first = wall_at(corners, axis, side, 0), second = wall_at(corners, axis, side, 1);
                const Vectors across = plus(times(spokes[2 * c + 1], second), spokes[2 * c], -first);
                gradient = side ? plus_cross(gradient, spokes[2 * b + 1], across)
                                : plus_cross(gradient, across, spokes[2 * b]);
                at_home[axis] += first + second;
            }
        }
        const Floats area = 0.25f * sqrt(inner(gradient, gradient)), per_area = 1 / (area + 1e-3f);
        const Vectors normal = times(gradient, 0.25f * per_area);
        const Vectors pull = times(sum, (is_junction != 0 ? (Floats)junction_rate : (Floats)RATE) / pulling);
        const Floats swept =
            0.125f * (inner(share, gradient) + inner(share, (Vectors){at_home[0], at_home[1], at_home[2]}));
        const Floats credit = floats_in(load_Ints(field(own, CREDIT) + i)) + floats_in(load_Ints(field(own, FLOW) + i));
        const Floats height = inner(pull, normal) - between((credit - swept) * per_area, 1);
        store_Ints(packed(plus(plus(shift, pull, 1), normal, -height), 0.499f), field(own, NEXT) + i);
        store_Ints(packed(times(normal, 0.5f), 0.499f), field(own, NORMAL) + i);
        store_Ints(rounded(height * 65536) << 12 | rounded(between(area, 3.99f) * 1024), field(own, LOAD) + i);
    }
}

OUT_OF_LINE void move(Layer below, Layer own, Layer above) {
    const int count = knots_in(own);
    for (int i = own_row() * LANES; i < count; i += WORKER_ROWS * LANES) {
        Ints around[6];
        read_around(below, own, above, LOAD, i, around);
        const Ints mark = load_Ints(field(own, MARK) + i), load = load_Ints(field(own, LOAD) + i);
        const Ints area = load & 4095;
        Floats gained = 0;
#pragma unroll
        for (int face = 0; face < 6; ++face) {
            const Ints other = around[face] & 4095;
            const Ints common = (other < area ? other : area) & -(mark >> (LINKS_AT + face) & 1);
            gained += as_floats((load >> 12) - (around[face] >> 12)) * as_floats(common);
        }
        gained *= SHARING * 0x1p-26f;
        const Floats flow = floats_in(load_Ints(field(own, FLOW) + i)) + gained;
        store_Ints(bits_of(flow), field(own, FLOW) + i);
        store_Ints(bits_of(floats_in(load_Ints(field(own, CREDIT) + i)) + flow), field(own, CREDIT) + i);
        const Vectors half_normal = unpacked(load_Ints(field(own, NORMAL) + i));
        const Vectors shift =
            plus(unpacked(load_Ints(field(own, NEXT) + i)), half_normal, 2048 * gained / as_floats(area + 1));
        const Ints on_junction = (mark >> JUNCTION_AT & 1) * ON_JUNCTION;
        const Floats leash = on_junction != 0 ? (Floats)JUNCTION_LEASH : (Floats)LEASH;
        store_Ints(packed(shift, leash) | on_junction, field(own, SHIFT) + i);
    }
}

OUT_OF_LINE void end(Layer own, World world, global float* vertices, global const uint* marks) {
    const int knots = knots_in(own);
    PLAIN_LOOP for (int i = 0; i < knots; ++i) {
        const int count = field(own, MARK)[i] >> COUNT_AT & 15;
        const int shift = field(own, SHIFT)[i];
        const int4 parts = (int4)(shift << 22, shift << 12, shift << 2, 0) >> 22;
        const float4 point = (float4)(vertices[0], vertices[1], vertices[2], 0) +
                             (float4)((float)parts.x, (float)parts.y, (float)parts.z, (float)parts.w) * 0x1p-10f;
        if (count <= 2 && ((marks[0] | marks[count - 1]) & NUDGE_BITS) == 0) {
            put_point(vertices, in_world(&world, point));
            put_point(vertices + 3 * (count - 1), in_world(&world, point));
        } else {
            PLAIN_LOOP for (int n = 0; n < count; ++n)
                put_point(vertices + 3 * n, in_world(&world, nudged(&world, point, marks[n])));
        }
        vertices += 3 * count;
        marks += count;
    }
}

// `starts` has each layer's first vertex and first knot.
INLINE Layer layer_at(global uint* memory, global const uint* starts, int z, int lowest) {
    return (Layer){(global int*)memory + (long)(starts[2 * z + 1] - starts[2 * lowest + 1]) * FIELDS,
                   starts[2 * z + 3] - starts[2 * z + 1]};
}

// The buffers hold the layers from `lowest` up to `beyond`.
WORKER_KERNEL void smooth(int job, int round, int rounds, int first, int lowest, int beyond, World world,
                          global const uint* starts, global uint* memory, global float* vertices,
                          global const uint* marks) {
    const int z = first + get_group_id(0);
    const Layer own = layer_at(memory, starts, z, lowest);
    const Layer below = layer_at(memory, starts, greater(z - 1, lowest), lowest);
    const Layer above = layer_at(memory, starts, lesser(z + 1, beyond - 1), lowest);
    const size_t vertex = starts[2 * z] - starts[2 * lowest];
    // Three pairs of steps, as more would shrink small loops. The leash cuts the step in short, so that out is less.
    const bool has_pair = (round | 1) < lesser(rounds, 6);
    const float junction_rate = has_pair ? (round % 2 == 0 ? 0.44f : -0.36f) : 0;
    if (job == BEGIN && own_item() == 0) begin(own, marks + vertex, starts[2 * z + 2] - starts[2 * z]);
    if (job == LINK) link(own, above);
    if (job == MEASURE) measure(below, own, above, junction_rate, round == rounds - 1);
    if (job == MOVE) move(below, own, above);
    if (job == END && own_item() == 0) end(own, world, vertices + 3 * vertex, marks + vertex);
}
