// A stencil whose `filter` computes one voxel's value by itself; see <frameworks/stencil_types.cl>.
INLINE void filter_batch(Around around, const Parameters* parameters, global const Tap* taps, Batch* results) {
#pragma unroll
    for (int z = 0; z < BATCH_DEPTH; ++z) {
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) results->at[0][z][y] = filter(moved(around, 0, y, z), parameters);
    }
}

#include <frameworks/stencil.cl>
