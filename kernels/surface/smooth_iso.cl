// Smooths an iso-surface. Each vertex is a knot, and has a neighbour in each of the four faces around its edge.
#include <frameworks/words.cl>
#include <surface/smoothing.cl>

typedef struct {
    float4 home;    // w is its credit
    float4 shift;
    float4 next;    // the shift that it will have, but for this round's flow; w is the flow of the last round
    float4 normal;
    float2 load;    // the height that it asks for, and its area
    int ring[4];    // its neighbours in turn, counted from itself
} Knot;

// Of the first three parts.
INLINE float inner(float4 a, float4 b) {
    const float4 products = a * b;
    return products.x + products.y + products.z;
}

// The gradient of the volume, from the ways to the neighbours.
INLINE float4 gradient_of(const float4* spokes) {
    const float4 a = spokes[0] - spokes[2], b = spokes[1] - spokes[3];
    return (a * b.yzxw - a.yzxw * b).yzxw * 0.25f;
}

// Each slot is one triangle's to fill.
OUT_OF_LINE void link(global Knot* knots, global const uint* triangle, uint slots, uint first_knot, int mirrors) {
    const uint corners[3] = {triangle[0], triangle[1 + mirrors], triangle[2 - mirrors]};
    for (int i = 0; i < 3; ++i) {
        const uint slot = slots >> 4 * i & 15;
        if (slot != NO_SLOT) knots[corners[i] - first_knot].ring[slot] = (int)(corners[(i + 1) % 3] - corners[i]);
    }
}

OUT_OF_LINE void measure(global Knot* knot) {
    const float4 home = knot->home, shift = knot->shift;
    float4 at_home[4], now[4];
    for (int i = 0; i < 4; ++i) {
        global const Knot* const other = knot + knot->ring[i];
        at_home[i] = (float4)(other->home.xyz - home.xyz, 0);
        now[i] = at_home[i] + (other->shift - shift);
    }
    const float4 gradient = gradient_of(now);
    const float area = sqrt(inner(gradient, gradient)) + 1e-12f;
    const float4 normal = gradient / area;
    const float4 pull = (now[0] + now[1] + now[2] + now[3]) * (RATE / 4);
    const float swept = 0.5f * inner(shift, gradient_of(at_home) + gradient), flow = knot->next.w;
    const float rise = BETWEEN((home.w + flow - swept) / area, -0.5f, 0.5f);
    const float height = inner(pull, normal) - rise;
    knot->next = (float4)((shift + pull - normal * height).xyz, flow);
    knot->normal = normal;
    knot->load = (float2)(height, area);
}

OUT_OF_LINE void move(global Knot* knot, float4 far_side) {
    const float2 own = knot->load;
    float gained = 0;
    for (int i = 0; i < 4; ++i) {
        const float2 other = knot[knot->ring[i]].load;
        gained += SHARING * (own.x - other.x) * (other.y < own.y ? other.y : own.y);
    }
    const float4 home = knot->home, next = knot->next;
    const float4 shift = next + knot->normal * (gained / own.y);
    // What closes a surface at the volume's border stays in that plane.
    const int4 is_free = (home != 0.5f) & (home != far_side) & (int4)(-1, -1, -1, 0);
    knot->shift = as_float4(as_int4(BETWEEN(shift, (float4)-LEASH, (float4)LEASH)) & is_free);
    knot->next.w = next.w + gained;
    knot->home.w = home.w + next.w + gained;
}

// Does `count` knots from `first` on, or links them by as many triangles.
WORD_KERNEL void smooth(int job, int first, int count, World world, int3 size, uint first_knot, global uint* memory,
                        global float* vertices, global const uint* triangles, global const uint* slots) {
    global Knot* const knots = (global Knot*)memory;
    const Share share = own_share(count);
    PLAIN_LOOP for (long i = first + share.begin + own_item(); i < first + share.end; i += WORKER_SIZE) {
        if (job == BEGIN) {
            const float4 home = (float4)(vertices[3 * i], vertices[3 * i + 1], vertices[3 * i + 2], 0);
            knots[i] = (Knot){home, (float4)0, (float4)0, (float4)0, (float2)0, {0}};
        }
        if (job == LINK) link(knots, triangles + 3 * i, slots[i], first_knot, world.mirrors);
        if (job == MEASURE) measure(knots + i);
        if (job == MOVE) move(knots + i, (float4)(size.x, size.y, size.z, 0) + 0.5f);
        if (job == END) put_point(vertices + 3 * i, in_world(&world, knots[i].home + knots[i].shift));
    }
}
