// One way to write a kernel for both kinds of device. A *worker* takes tiles in turn, and computes on vectors
// of LANES neighbours along x, in memory of its own (TILE_SPACE).
//
//     On a CPU it is one work-item, and a vector fills a register. Define LANE_BITS first.
//     On a GPU it is a work-group. Each of its WORKER_ROWS rows holds one vector, a lane to a work-item.
//
// So loops start at own_row() and step by WORKER_ROWS, and sync_worker() stands between writing and reading.
#pragma once
#include <brick.cl>

#ifdef TILE_IN_LOCAL_MEMORY
#define TILE_SPACE local
#else
#define TILE_SPACE global
#endif

#ifdef CPU_SCHEDULE
#include <vectors.cl>

#define LANES LANES_OF(LANE_BITS)
#define WORKER_ROWS 1
#define WORKER_KERNEL KERNEL(1, 1, 1)
#define own_row() 0
#define sync_worker()

#else

#define LANES 32
#define WORKER_ROWS GROUP_ROWS
#define WORKER_KERNEL KERNEL(32, GROUP_ROWS, 1)
#define own_row() ((int)get_local_id(1))
#define own_lane() ((int)get_local_id(0))
#define sync_worker() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)

#define DEFINE_VECTOR(Name, scalar, lanes)                          \
    typedef scalar Name;                                            \
    INLINE Name load_##Name(TILE_SPACE const scalar* from) {        \
        return from[own_lane()];                                    \
    }                                                               \
    INLINE void store_##Name(Name value, TILE_SPACE scalar* to) {   \
        to[own_lane()] = value;                                     \
    }
#define CONVERT(value, Name, scalar, lanes) ((scalar)(value))
#define REINTERPRET(value, Name, scalar, lanes) JOIN(as_, scalar)(value)
#define VECTOR_MIN min
#define VECTOR_MAX max

#endif

// The offset of a tile within a launch; its z is past the launch's depth when there are no more.
INLINE int3 offset_of_tile(int number, int3 size, int3 extent) {
    const int across = ceil_div(extent.x, size.x);
    const int down = ceil_div(extent.y, size.y);
    return (int3)(number % across, number / across % down, number / (across * down)) * size;
}

INLINE int3 clipped(int3 size, int3 most) {
    return (int3)(lesser(size.x, most.x), lesser(size.y, most.y), lesser(size.z, most.z));
}
