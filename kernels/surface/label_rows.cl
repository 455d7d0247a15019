// The second half of labels.cl: a row's vertices and triangles.

INLINE uint has_three_labels(uint4 face) {
    const uint other = face.y != face.x ? face.y : face.z != face.x ? face.z : face.w;
    return ((face.z != face.x) & (face.z != other)) | ((face.w != face.x) & (face.w != other));
}

// The faces through which junctions pass. The outside counts as a label, so that the rim of a cut stays sharp.
OUT_OF_LINE uint junctions_in(uint8 labels) {
    return has_three_labels(labels.even) | has_three_labels(labels.odd) << 1 | has_three_labels(labels.s0145) << 2 |
           has_three_labels(labels.s2367) << 3 | has_three_labels(labels.lo) << 4 | has_three_labels(labels.hi) << 5;
}

// The two faces through which a cell on a junction is pulled. It stays where junctions meet, on the edges of the
// volume, and where the junction turns around a single voxel, which smoothing would cut off.
OUT_OF_LINE uint pulls_on_junction(const Sweep* s, const Beam* beam, int x, uint8 labels, uint8 real) {
    const uint outside = popcount(corners_with(real, 0));
    const uint faces = junctions_in(labels | ~real);
    if (popcount(faces) != 2 || outside > 4) return 0;
    const int one = lowest_bit(faces), other = lowest_bit(faces & (faces - 1));
    if (one / 2 == other / 2) return faces;
    const uint turns = junctions_in(corners_beyond(s, beam, x, one) | ~real) >> other |
                       junctions_in(corners_beyond(s, beam, x, other) | ~real) >> one;
    return turns & 1 ? 0 : faces;
}

// For any cell. Labels share their places, but for a nudge where one has several sheets or they have to be kept apart.
OUT_OF_LINE void write_cell(const Sweep* s, const Columns* out, const Beam* beam, int x, uint first) {
    const uint8 all = corners_at(s, beam, x);
    const uint background = corners_with(all, 0);
    const float4 centre = (float4)(x, beam->y, beam->z, 0) + 0.5f;
    uint8 labels = all;
    uint number = first, links = 0, values = background != 0;
    FOR_EACH_LABEL(label, labels) {
        const uint corners = corners_with(labels, label);
        global const NetCase* const net = case_of(s, beam, x, corners, label);
        const bool is_nudged = net->count > 1 || (s->tile.keeps_apart && (corners | background) != 255);
        PLAIN_LOOP for (int sheet = 0; sheet < net->count; ++sheet, ++number) {
            const uint nudge = is_nudged ? net->nudges[sheet] : 0;
            put_vertex(s, out, number, is_nudged && !s->tile.smooths ? nudged(&s->tile.world, centre, nudge) : centre);
            if (s->tile.smooths) out->marks[number - out->first_vertex] = nudge;
        }
        links |= net->links;
        ++values;
    }
    if (!s->tile.smooths) return;
    const uint8 real = real_corners(s, beam, x);
    const uint is_junction = values > 2 || (real.s0 & real.s7) == 0;
    const uint shape = is_junction ? pulls_on_junction(s, beam, x, all, real) : corners_with(all, greatest_of(all));
    out->marks[first - out->first_vertex] |=
        links << LINKS_AT | (number - first) << COUNT_AT | is_junction << JUNCTION_AT | shape << SHAPE_AT;
}

// A word of cells in the four rows that a row's walls reach: its own, the next along y, along z, and along both. Place
// 0 is the last cell of the word before.
typedef struct {
    uint4 firsts[33];
    uint4 counts[33];    // these and the ranks are there for knotty cells only
    uint4 ranks[4][33];
    ulong knotty[4];
} Window;

INLINE uint4 plane_in_rows(global const uint* near, global const uint* far, int pitch, int plane) {
    return (uint4)(near[plane], near[pitch + plane], far[plane], far[pitch + plane]);
}

// The vertex of the spoke at an end of a wall's edge. Of the four cells around that edge, this is the one that lies `b`
// along the next axis and `c` along the one after that. `plain` is the rank in a cell that is not knotty.
INLINE uint vertex_of(const Window* window, int place, int axis, int b, int c, int end, uint plain,
                      bool any_is_knotty) {
    const int row = axis == 0 ? b + 2 * c : axis == 1 ? 2 * b : c;
    const int at = place - (axis == 0 ? 0 : axis == 1 ? 1 - c : 1 - b);
    const uint first = ((const uint*)(window->firsts + at))[row];
    if (!any_is_knotty) return first + plain;
    const int corner = end << axis | (1 - b) << (axis + 1) % 3 | (1 - c) << (axis + 2) % 3;
    const uint rank = ((const uint*)(window->ranks[row] + at))[axis] >> 4 * corner & 15;
    return first + (window->knotty[row] >> at & 1 ? rank : plain);
}

// Anticlockwise around the axis.
INLINE uint4 corners_of_wall(const Window* window, int place, int axis, int end, uint plain, bool any_is_knotty) {
    return (uint4)(vertex_of(window, place, axis, 0, 0, end, plain, any_is_knotty),
                   vertex_of(window, place, axis, 1, 0, end, plain, any_is_knotty),
                   vertex_of(window, place, axis, 1, 1, end, plain, any_is_knotty),
                   vertex_of(window, place, axis, 0, 1, end, plain, any_is_knotty));
}

// Both sides of a wall are cut along one diagonal.
INLINE void write_side(const Columns* out, size_t at, uint label, uint4 corners, int turns_over) {
    const uint swap = (corners.y ^ corners.w) & -turns_over;
    global uint* const to = out->triangles + 3 * at;
    to[0] = to[3] = corners.x;
    to[1] = corners.y ^ swap;
    to[2] = to[4] = corners.z;
    to[5] = corners.w ^ swap;
    out->labels[at] = out->labels[at + 1] = label;
}

// Returns the next triangle's place in the columns.
INLINE size_t write_walls(const Sweep* s, const Columns* out, const Beam* beam, const Window* window, int x, int axis,
                          uint walls, size_t at, uint* greatest) {
    const ulong* const knotty = window->knotty;
    const ulong beside = knotty[0] | knotty[axis == 1 ? 2 : 1];
    const uint near_knots = axis == 0 ? (beside | knotty[2] | knotty[3]) >> 1 : beside | beside >> 1;
    for (; walls != 0; walls &= walls - 1) {
        const int bit = lowest_bit(walls), point = x + bit;
        const int before = greater(point - 1, 0), width = s->tile.size[0];
        const uint sixth = beam->rows[3][before] & beam->real.s6 & -(uint)(point > 0);
        const uint low = axis == 0   ? sixth
                         : axis == 1 ? beam->rows[2][before] & beam->real.s4
                                     : beam->rows[1][before] & beam->real.s2;
        const uint high =
            axis != 0 ? sixth : beam->rows[3][lesser(point, width - 1)] & beam->real.s6 & -(uint)(point < width);
        const int end = high > low;
        const uint more = GREATER(low, high), less = LESSER(low, high);
        uint4 of_more, of_less;
        if (near_knots >> bit & 1) {
            of_more = corners_of_wall(window, bit + 1, axis, end, 0, true);
            of_less = corners_of_wall(window, bit + 1, axis, 1 - end, 1, true);
        } else {
            of_more = corners_of_wall(window, bit + 1, axis, end, 0, false);
            of_less = of_more + 1;
        }
        // If the lesser label is the background, the other side takes its place.
        write_side(out, at, less, of_less, end == s->tile.world.mirrors);
        at += less != 0 ? 2 : 0;
        write_side(out, at, more, of_more, end != s->tile.world.mirrors);
        at += 2;
        *greatest = GREATER(*greatest, more);
    }
    return at;
}

INLINE void write_vertices(const Sweep* s, const Columns* out, const Beam* beam, const Window* window, int x,
                           global const uint* planes) {
    const bool is_on_border = (beam->real.s0 & beam->real.s7) == 0;
    const uint ends = (x == 0) | (s->tile.size[0] - x < 32 ? 1U << (s->tile.size[0] - x) : 0);
    const uint mixed = planes[MIXED], twice = planes[TWICE];
    const uint special = planes[KNOTTY] | (s->tile.keeps_apart ? twice : 0) |
                         (s->tile.smooths ? mixed & (is_on_border ? ~0U : ends) : 0);
    const float4 row = (float4)(0, beam->y, beam->z, 0) + 0.5f;
    for (uint left = mixed & ~special; left != 0; left &= left - 1) {
        const int bit = lowest_bit(left);
        const uint first = window->firsts[bit + 1].x, second = first + (twice >> bit & 1);
        const float4 centre = row + (float4)(1, 0, 0, 0) * (float)(x + bit);
        put_vertex(s, out, first, centre);
        put_vertex(s, out, second, centre);
        if (!s->tile.smooths) continue;
        const int a = x + bit - 1;
        const uint8 labels = (uint8)(beam->rows[0][a], beam->rows[0][a + 1], beam->rows[1][a], beam->rows[1][a + 1],
                                     beam->rows[2][a], beam->rows[2][a + 1], beam->rows[3][a], beam->rows[3][a + 1]);
        const uint corners = corners_with(labels, greatest_of(labels));
        out->marks[second - out->first_vertex] = 0;
        out->marks[first - out->first_vertex] = (uint)((global const NetCase*)s->cases)[corners].links << LINKS_AT |
                                                (second - first + 1) << COUNT_AT | corners << SHAPE_AT;
    }
    for (uint left = special; left != 0; left &= left - 1)
        write_cell(s, out, beam, x + lowest_bit(left), window->firsts[lowest_bit(left) + 1].x);
}

OUT_OF_LINE void write_row(const Sweep* shared, const Columns* columns, int y, int z) {
    uint4 next = (uint4)(row_of(shared, y, z)->x, row_of(shared, y + 1, z)->x, row_of(shared, y, z + 1)->x,
                         row_of(shared, y + 1, z + 1)->x);
    if (next.x == next.y) return;
    // No store can change these copies, so they may stay in registers.
    const Sweep sweep = *shared, *const s = &sweep;
    const Columns out = *columns;
    const int cy = s->tile.first[0] + y, cz = s->tile.first[1] + z, pitch = s->tile.words * PLANES;
    const Beam beams[4] = {beam_at(s, cy, cz), beam_at(s, cy + 1, cz), beam_at(s, cy, cz + 1),
                           beam_at(s, cy + 1, cz + 1)};
    global const uint* near = bits_of(s, y, z);
    global const uint* far = bits_of(s, y, z + 1);
    size_t at = row_of(s, y, z)->w - out.first_triangle;
    uint greatest = 0;
    Window window;
    for (int row = 0; row < 4; ++row) window.knotty[row] = 0;
    for (int x = 0; x <= s->tile.size[0]; x += 32, near += PLANES, far += PLANES) {
        uint4 firsts = next;
        next += plane_in_rows(near, far, pitch, COUNTS) & 0xffff;
        if (near[MIXED] == 0) continue;
        window.firsts[0] = window.firsts[32];
#pragma unroll
        for (int row = 0; row < 4; ++row) {
            global const uint* const planes = (row < 2 ? near : far) + row % 2 * pitch;
            const uint knotty = planes[KNOTTY], kept_at = planes[KEPT_AT];
            window.knotty[row] = window.knotty[row] >> 32 | (ulong)knotty << 1;
            window.ranks[row][0] = window.ranks[row][32];
            for (uint left = knotty, n = kept_at; left != 0; left &= left - 1, ++n) {
                const int bit = lowest_bit(left);
                const uint4 ranks = kept_at != NOT_KEPT ? kept_ranks(s)[n] : ranks_in(shared, beams + row, x + bit);
                window.ranks[row][bit + 1] = ranks;
                ((uint*)(window.counts + bit))[row] = ranks.w;
            }
        }
        const uint4 mixed = plane_in_rows(near, far, pitch, MIXED), twice = plane_in_rows(near, far, pitch, TWICE);
        const uint4 knotty = plane_in_rows(near, far, pitch, KNOTTY);
        for (uint left = mixed.x | mixed.y | mixed.z | mixed.w; left != 0; left &= left - 1) {
            const int bit = lowest_bit(left);
            window.firsts[bit + 1] = firsts;
            const uint4 is_knotty = -(knotty >> bit & 1);
            firsts += (window.counts[bit] & is_knotty) | (((mixed >> bit & 1) + (twice >> bit & 1)) & ~is_knotty);
        }
        write_vertices(s, &out, beams, &window, x, near);
        at = write_walls(s, &out, beams, &window, x, 0, near[WALLS], at, &greatest);
        at = write_walls(s, &out, beams, &window, x, 1, near[WALLS + 1], at, &greatest);
        at = write_walls(s, &out, beams, &window, x, 2, near[WALLS + 2], at, &greatest);
    }
    raise_flags(s->flags, greatest > s->tile.limit ? NO_LABEL_FLAG : 0);
}
