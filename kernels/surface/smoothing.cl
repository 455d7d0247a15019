// Smoothing that keeps volumes. In each round a *knot* is pulled toward the middle of its neighbours. It follows that
// pull along the surface. Across the surface it goes only as far as its *credit* allows: the volume that it may have
// swept since it began. Credit flows between neighbours, to those that are pulled outward most, so all of it adds up to
// zero. The flow keeps its speed from round to round, which smooths wide terraces in few rounds.
//
// A round is two passes, as each reads what the neighbours wrote in the other.
#pragma once
#include <surface/world.cl>

#define BEGIN 0
#define LINK 1
#define MEASURE 2
#define MOVE 3
#define END 4

// The share of the way to the neighbours' middle. More overshoots, and less takes more rounds.
#define RATE 0.5f
// Of a difference between neighbours, so much flows in a round.
#define SHARING 0.125f
// In voxels along each axis: how far a knot may stray.
#define LEASH 0.45f

#define BETWEEN(value, least, most) ((value) < (least) ? (least) : (value) > (most) ? (most) : (value))
