#pragma once

// Neighbours along x that belong to a window. See window.hpp.
typedef struct {
    int x, y, z;
    int length;
    uint batch_weight;
} Run;
