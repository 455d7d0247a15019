// What a filter on <frameworks/march.cl> works with. The host sets HALO_X, HALO_Y and HALO_Z, the most that a
// window reaches, and PER_ITEM, the rows of output that a work-item owns. march.cpp has the same sizes.
#pragma once
#include <brick.cl>

#define WIDTH 32
#define HEIGHT (GROUP_ROWS * PER_ITEM)
#define GROUP_SIZE (WIDTH * GROUP_ROWS)
#define STAGED_WIDTH (WIDTH + 2 * HALO_X)
#define STAGED_HEIGHT (HEIGHT + 2 * HALO_Y)

// Neighbours along x that one work-item filters: as few as will leave no part of a slice over.
#define RUNS_PER_ROW (GROUP_SIZE / STAGED_HEIGHT)
#define RUN ((WIDTH + RUNS_PER_ROW - 1) / RUNS_PER_ROW)

// Odd pitches keep work-items that walk different rows in different banks. A plane has room for whole runs.
#define STAGED_PITCH (STAGED_WIDTH + 1)
#define PLANE_PITCH ((WIDTH + RUN - 1) / RUN * RUN | 1)
#define PLANE_SIZE (STAGED_HEIGHT * PLANE_PITCH)

// A GPU keeps an array in registers only if every loop over it is unrolled. A CPU that stands in for one would
// only take longer to compile.
#if defined(__x86_64__) || defined(__aarch64__)
#define UNROLLED _Pragma("nounroll")
#else
#define UNROLLED _Pragma("unroll")
#endif
