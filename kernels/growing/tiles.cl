// A region as tiles of bits, as in front.cpp. A tile has one word for each of its rows, with the first voxel in the
// lowest bit.
#pragma once

#define TILE_WIDTH 64
#define TILE_SIDE 16
#define TILE_ROWS (TILE_SIDE * TILE_SIDE)
