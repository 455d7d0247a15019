// For each surface cell of some patches, the squared distance to the nearest cell of others, which stand in a tree of
// boxes. On a CPU, neighbouring cells go down the tree together, as the lanes of a vector. On a GPU, a work-group
// takes a patch, and each work-item a cell at a time.
//
// A box's square is rounded as those of its cells are, so it is never more than theirs. The result is therefore the
// least of all, whatever the tree.
#include <shape/cells.cl>

// `Branch` on the host.
typedef struct {
    float least[3];
    int child;  // the first of two; or for a leaf, the complement of its patch
    float most[3];
    int axis;  // along which its children lie
} Branch;

// `Query` on the host.
typedef struct {
    int origin[3];
    int root;  // or -1
    int twin;  // the patch of the other surface in the same tile, or -1
    int first_result;
} Query;

#ifdef CPU_SCHEDULE
#define LANES 16
#define SHARERS 1
typedef float16 Lanes;

INLINE bool any_below(const Lanes* a, const Lanes* b) {
    const int16 is_below = *a < *b;
    const int8 eight = is_below.lo | is_below.hi;
    const long2 two = as_long2(eight.lo | eight.hi);
    return (two.x | two.y) != 0;
}
#else
#define LANES 1
#define SHARERS 32
typedef float Lanes;

INLINE bool any_below(const Lanes* a, const Lanes* b) {
    return *a < *b;
}
#endif

// Macros, since a CPU without such wide registers cannot pass these vectors.
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))

#define MOST_PACKETS ((TILE * TILE * TILE - 1) / (LANES * SHARERS) + 1)

typedef union {
    Lanes lanes;
    float each[LANES];
} Values;

typedef struct {
    Values at[3];
    Values best;
} Packet;

typedef struct {
    global const SurfacePatch* patches;
    global const Branch* branches;
    float weights[3];
    int3 flat;
} Surface;

INLINE void square_to_box(Lanes* squares, const Packet* packet, global const Branch* box, const Surface* surface) {
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const Lanes at = packet->at[axis].lanes;
        const Lanes raised = MOST(at, (Lanes)box->least[axis]);
        const Lanes step = at - LEAST(raised, (Lanes)box->most[axis]);
        squares[axis] = step * step * surface->weights[axis];
    }
}

// `to_box` has the squares along each axis.
INLINE void search_patch(Packet* packet, global const Branch* leaf, const Lanes* to_box, const Surface* surface) {
    global const SurfacePatch* patch = surface->patches + ~leaf->child;
    Lanes squares[2][TILE];
#pragma unroll
    for (int axis = 0; axis < 2; ++axis) {
        const Lanes from = packet->at[axis].lanes - (leaf->least[axis] - patch->least[axis]);
#pragma unroll
        for (int i = 0; i < TILE; ++i) squares[axis][i] = (from - (float)i) * (from - (float)i) * surface->weights[axis];
    }
    const Lanes from = packet->at[2].lanes - (leaf->least[2] - patch->least[2]);
    const Lanes across = to_box[0] + to_box[1];
    Lanes best = packet->best.lanes;
    PLAIN_LOOP for (int z = patch->least[2]; z <= patch->most[2]; ++z) {
        const Lanes up = (from - (float)z) * (from - (float)z) * surface->weights[2];
        const Lanes bound = across + up;
        if (!any_below(&bound, &best)) continue;
        Lanes nearest = INFINITY;
        for (ulong cells = surface_cells(patch->voxels[z], patch->voxels[z + 1], z, surface->flat); cells != 0;
             cells &= cells - 1) {
            const int cell = first_bit(cells);
            const Lanes square = squares[0][cell & 7] + squares[1][cell >> 3];
            nearest = LEAST(square, nearest);
        }
        nearest += up;
        best = LEAST(nearest, best);
    }
    packet->best.lanes = best;
}

OUT_OF_LINE void search_tree(Packet* packet, int root, const Surface* surface) {
    int waiting[64];  // each level parts its tiles by another bit of their places
    waiting[0] = root;
    for (int count = 1; count > 0;) {
        global const Branch* branch = surface->branches + waiting[--count];
        Lanes squares[3];
        square_to_box(squares, packet, branch, surface);
        const Lanes bound = squares[0] + squares[1] + squares[2];
        if (!any_below(&bound, &packet->best.lanes)) continue;
        if (branch->child < 0) {
            search_patch(packet, branch, squares, surface);
            continue;
        }
        const int nearer = packet->at[branch->axis].each[LANES / 2] > surface->branches[branch->child].most[branch->axis];
        waiting[count++] = branch->child + 1 - nearer;
        waiting[count++] = branch->child + nearer;
    }
}

OUT_OF_LINE void answer(global const Query* query, global const SurfacePatch* patch, const Surface* surface, int sharer,
                        bool resumes, global float* squares, global uchar* cases) {
    // Only the cells that the other surface does not pass through need a search.
    Packet packets[MOST_PACKETS];
    ushort results[MOST_PACKETS * LANES];
    int sought = 0;
    int result = 0;
    global const ulong* twin = surface->patches[greater(query->twin, 0)].voxels;
    PLAIN_LOOP for (int z = 0; z < TILE; ++z) {
        const ulong lower = patch->voxels[z], upper = patch->voxels[z + 1];
        const ulong common = query->twin < 0 ? 0 : surface_cells(twin[z], twin[z + 1], z, surface->flat);
        for (ulong cells = surface_cells(lower, upper, z, surface->flat); cells != 0; cells &= cells - 1, ++result) {
            if (result % SHARERS != sharer) continue;
            const int cell = first_bit(cells);
            const float known = resumes ? squares[result] : INFINITY;
            const int is_open = ~common >> cell & 1;
            squares[result] = is_open ? known : 0;
            cases[result] = case_of(lower, upper, cell);
            Packet* packet = packets + (uint)sought / LANES;
            const uint lane = (uint)sought % LANES;
            packet->at[0].each[lane] = query->origin[0] + (cell & 7);
            packet->at[1].each[lane] = query->origin[1] + (cell >> 3);
            packet->at[2].each[lane] = query->origin[2] + z;
            packet->best.each[lane] = known;
            results[sought] = result;
            sought += is_open & (known > 0);
        }
    }
    if (query->root < 0) return;
    for (int first = 0; first < sought; first += LANES) {
        Packet* packet = packets + first / LANES;
        const int used = lesser(sought - first, LANES);
        PLAIN_LOOP for (int lane = used; lane < LANES; ++lane) {
            for (int axis = 0; axis < 3; ++axis) packet->at[axis].each[lane] = packet->at[axis].each[0];
            packet->best.each[lane] = 0;
        }
        search_tree(packet, query->root, surface);
        PLAIN_LOOP for (int lane = 0; lane < used; ++lane) squares[results[first + lane]] = packet->best.each[lane];
    }
}

// A work-group for each query from `first`. If it `resumes`, the squares hold what other trees have given.
KERNEL(SHARERS, 1, 1) void nearest_cells(global const Query* restrict queries, global const SurfacePatch* restrict asking,
                                         global const SurfacePatch* restrict patches,
                                         global const Branch* restrict branches, float x_weight, float y_weight,
                                         float z_weight, int3 flat, int first, int resumes,
                                         global float* restrict squares, global uchar* restrict cases) {
    const Surface surface = {patches, branches, {x_weight, y_weight, z_weight}, flat};
    const int number = first + get_group_id(0);
    const int results = queries[number].first_result;
    answer(queries + number, asking + number, &surface, SHARERS == 1 ? 0 : get_local_id(0), resumes, squares + results,
           cases + results);
}
