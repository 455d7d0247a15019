// <derivatives/tubes.cl> on separable filters. Sets 0, 1 and 2 are the derivatives of that order.
#include <frameworks/floats.cl>
#include <derivatives/tubes.cl>

#define SETS 3
constant int sets_of[TERMS][3] = {{2, 0, 0}, {0, 2, 0}, {0, 0, 2}, {1, 1, 0}, {1, 0, 1}, {0, 1, 1}};

#include <frameworks/separable.cl>
