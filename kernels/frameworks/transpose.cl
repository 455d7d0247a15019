// Exchanges lanes and vectors in a square of a CPU's `Floats`, which must be defined first.
#pragma once

INLINE void transpose(Floats* rows) {
#pragma unroll
    for (int round = 1; round < LANES; round *= 2) {
        Floats dealt[LANES];
#pragma unroll
        for (int i = 0; i < LANES / 2; ++i) {
            dealt[i] = (Floats)(rows[2 * i].even, rows[2 * i + 1].even);
            dealt[i + LANES / 2] = (Floats)(rows[2 * i].odd, rows[2 * i + 1].odd);
        }
#pragma unroll
        for (int i = 0; i < LANES; ++i) rows[i] = dealt[i];
    }
}
