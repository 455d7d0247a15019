// A derivative along each axis, smoothed along the other two. Set 0 smooths, and set 1 differentiates.
#include <frameworks/floats.cl>

#define SETS 2
#define TERMS 3
constant int sets_of[TERMS][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

// The first parameter is 1 for the length of the three, and 0 for their sum.
INLINE Floats combine(const Floats terms[TERMS], float8 parameters) {
    if (parameters.s0 == 0.0f) return terms[0] + terms[1] + terms[2];
    return sqrt(fma(terms[2], terms[2], fma(terms[1], terms[1], terms[0] * terms[0])));
}

#include <frameworks/separable.cl>
