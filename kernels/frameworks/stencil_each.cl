// A stencil whose `filter` computes one voxel's value by itself; see <frameworks/stencil_types.cl>.
INLINE void filter_batch(Around around, const Parameters* parameters, global const Tap* taps,
                         Batch* results) {
#ifdef CHECKS_REACH
    around.highest -= (int3)(0, BATCH_ROWS - 1, BATCH_DEPTH - 1);
#endif
#pragma unroll
    for (int z = 0; z < BATCH_DEPTH; ++z) {
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) {
            Around own = around;  // with the same reach, which `moved` would shift
            own.centre = moved(around, 0, y, z).centre;
            results->at[0][z][y] = filter(own, parameters);
        }
    }
}

#include <frameworks/stencil.cl>
