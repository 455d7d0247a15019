// From the points of the framed volume to the world, and what a vertex tells the smoothing about itself.
#pragma once
#include <types.cl>

typedef struct {
    float axes[16];  // the steps along x, y and z, and then point 0
    float gap;       // so much of a voxel is sure to change a position in floats
    int mirrors;
} World;

INLINE float4 axis_of(const World* world, int axis) {
    const float* parts = world->axes + 4 * axis;
    return (float4)(parts[0], parts[1], parts[2], parts[3]);
}

INLINE float4 in_world(const World* world, float4 point) {
    return axis_of(world, 0) * point.x + axis_of(world, 1) * point.y + axis_of(world, 2) * point.z + axis_of(world, 3);
}

INLINE void put_point(global float* to, float4 point) {
    to[0] = point.x;
    to[1] = point.y;
    to[2] = point.z;
}

// The *mark* of a label's vertex. All but the nudge is in the first of each cell only.
//   bits 0 to 11   its nudge, which keeps it off the other vertices of its cell: 4 signed bits for each axis
//   bits 12 to 17  the faces through which the net goes on to the next cell: -x, +x, -y and so on
//   bits 18 to 21  the number of vertices in the cell
//   bit 22         whether it lies on a *junction*, where three labels meet, or on the volume's border
//   bits 23 to 30  if so, the two faces through which it is pulled, or none; if not, the corners of the greater label
#define NUDGE_BITS 0xfffu
#define LINKS_AT 12
#define COUNT_AT 18
#define JUNCTION_AT 22
#define SHAPE_AT 23

INLINE float4 nudged(const World* world, float4 point, uint mark) {
    const float4 nudge = (float4)((int)(mark << 28) >> 28, (int)(mark << 24) >> 28, (int)(mark << 20) >> 28, 0);
    return point + nudge * (world->gap * (2.0f / 7));
}

// The *slots* of an iso-surface's triangle have 4 bits for each corner: the place of the next corner among that
// vertex's four neighbours. They go anticlockwise among the points. A side that crosses a cell joins no neighbours.
#define NO_SLOT 15u
