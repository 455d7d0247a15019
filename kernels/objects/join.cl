// Joins a cell's runs into objects by union-find, and numbers those. The kernels run in the order of this file.
//
// All workers change the one forest at once, without locks. Only a compare-and-swap gives a root a parent. Every
// other access is plain, because any value that an entry has ever held leads to the same root: a stale read, or a
// lost shortcut, costs a few steps and nothing else.
#include <objects/cell.cl>

WORD_KERNEL void number_runs(Cell cell, global uint* scratch) {
    local uint sums[WORKER_SIZE];
    const Share share = own_share(words_in(box_of(&cell)));
    uint earlier = total_of_earlier_workers(scratch + cell.totals, sums);
    for (int first = share.begin; first < share.end; first += WORKER_SIZE) {
        const int word = first + own_item();
        const uint2 runs = sums_in_worker(word < share.end ? popcount(scratch[cell.starts + word]) : 0, sums);
        if (word < share.end) scratch[cell.before + word] = earlier + runs.x;
        for (uint run = own_item(); run < runs.y; run += WORKER_SIZE)
            scratch[cell.parents + earlier + run] = earlier + run;
        earlier += runs.y;
    }
    if (is_last_of_all()) scratch[cell.totals + RUN_TOTAL] = earlier;
}

// Halves the path as it goes.
INLINE uint root_of(global uint* parents, uint run) {
    uint parent = parents[run];
    for (uint next = parents[parent]; next != parent; next = parents[parent]) {
        parents[run] = next;
        run = next;
        parent = parents[run];
    }
    return parent;
}

INLINE void join(global uint* parents, uint a, uint b) {
    for (;;) {
        a = root_of(parents, a);
        b = root_of(parents, b);
        if (a == b) return;
        const uint later = a > b ? a : b;
        b = a > b ? b : a;
        a = atomic_cmpxchg(parents + later, later, b);
        if (a == later) return;
    }
}

// A word with what lies around it.
typedef struct {
    Word word;
    uint shifted;                // the members one voxel back
    global const uchar* voxels;  // from the word's first on
} Row;

INLINE bool are_equal(global const uchar* a, global const uchar* b, int bytes) {
    if (bytes == 4) return *(global const uint*)a == *(global const uint*)b;
    return bytes == 2 ? *(global const ushort*)a == *(global const ushort*)b : *a == *b;
}

// For each bit of `contacts`, joins that voxel of `a` to the one `back` voxels before it in `b`. With a `value_bytes`
// above zero, their values must be equal.
INLINE void join_contacts(uint contacts, const Row* a, const Row* b, int back, int value_bytes,
                          global uint* parents) {
    for (; contacts != 0; contacts &= contacts - 1) {
        const int bit = lowest_bit(contacts);
        if (value_bytes == 0 ||
            are_equal(a->voxels + bit * value_bytes, b->voxels + (bit - back) * value_bytes, value_bytes))
            join(parents, run_at(a->word, bit), run_at(b->word, bit - back));
    }
}

INLINE Row row_at(global const uint* scratch, const Cell* cell, int word, int x, global const uchar* voxels) {
    const Word own = word_at(scratch, cell, word);
    return (Row){own, own.members << 1 | (x > 0 ? scratch[cell->members + word - 1] >> 31 : 0), voxels};
}

// Two runs that overlap are joined where the later one starts. So are two that meet only diagonally.
WORD_KERNEL void join_runs(global const uchar* input, Brick in, int3 start, int value_bytes, int connectivity,
                           Cell cell, global uint* scratch) {
    const int3 box = box_of(&cell);
    global uint* parents = scratch + cell.parents;
    input += offset_of(&in, start.x, start.y, start.z) * value_bytes;
    FOR_OWN_WORDS(at, box) {
        const long offset = at.x + at.y * in.row_pitch + at.z * in.slice_pitch;
        const Row own = row_at(scratch, &cell, at.word, at.x, input + offset * value_bytes);
        if ((own.word.members | own.shifted) == 0) continue;
        // The earlier rows that share a face with this one, and then those that share an edge.
        for (int i = 0; i < (connectivity == 6 ? 2 : 4); ++i) {
            const int dy = i == 1 ? 0 : i == 3 ? 1 : -1;
            const int dz = i == 0 ? 0 : -1;
            if (at.y + dy < 0 || at.y + dy == box.y || at.z + dz < 0) continue;
            const Row other = row_at(scratch, &cell, at.word + (dy + dz * box.y) * words_in_row(box), at.x,
                                     own.voxels + (dy * in.row_pitch + dz * in.slice_pitch) * value_bytes);
            const Word a = own.word;
            const Word b = other.word;
            join_contacts(a.members & b.members & (a.starts | b.starts), &own, &other, 0, value_bytes, parents);
            if (connectivity < (i < 2 ? 18 : 26)) continue;
            join_contacts(a.starts & other.shifted & (b.starts | ~b.members), &own, &other, 1, value_bytes, parents);
            join_contacts(b.starts & own.shifted & (a.starts | ~a.members), &other, &own, 1, value_bytes, parents);
        }
    }
}

// It takes no shortcuts for others, which might undo one that already leads to the root.
WORD_KERNEL void find_roots(Cell cell, global uint* scratch) {
    local uint sums[WORKER_SIZE];
    global uint* parents = scratch + cell.parents;
    const Share share = own_share(scratch[cell.totals + RUN_TOTAL]);
    uint roots = 0;
    for (int run = share.begin + own_item(); run < share.end; run += WORKER_SIZE) {
        uint root = parents[run];
        for (uint next = parents[root]; next != root; next = parents[root]) root = next;
        parents[run] = root;
        roots += root == (uint)run;
    }
    set_worker_total(roots, scratch + cell.totals, sums);
}

// Leaves the number of objects at the start of the scratch.
WORD_KERNEL void number_roots(Cell cell, global uint* scratch) {
    local uint sums[WORKER_SIZE];
    global uint* parents = scratch + cell.parents;
    const Share share = own_share(scratch[cell.totals + RUN_TOTAL]);
    uint earlier = total_of_earlier_workers(scratch + cell.totals, sums);
    for (int first = share.begin; first < share.end; first += WORKER_SIZE) {
        const int run = first + own_item();
        const bool is_root = run < share.end && parents[run] == (uint)run;
        const uint2 roots = sums_in_worker(is_root, sums);
        if (is_root) parents[run] = NUMBERED | (earlier + roots.x);
        earlier += roots.y;
    }
    if (is_last_of_all()) scratch[0] = earlier;
}
