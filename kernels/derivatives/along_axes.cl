// A derivative along each axis, smoothed along the other two. Set 0 smooths, and set 1 differentiates.
#include <frameworks/floats.cl>
#include <frameworks/float_range.cl>

#define SETS 2
#define TERMS 3
constant int sets_of[TERMS][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

// The first parameter is 1 for the length of the three, and 0 for their sum. The second is a factor for that.
// On a sheared grid, the next three take the derivatives to directions at right angles.
INLINE Floats combine(const Floats terms[TERMS], float8 parameters) {
    if (parameters.s0 == 0.0f) return (terms[0] + terms[1] + terms[2]) * parameters.s1;
    Floats slopes[TERMS] = {terms[0], terms[1], terms[2]};
    const Floats size = normalise(slopes, TERMS);
#ifdef SHEARED
    slopes[2] += parameters.s3 * slopes[0] + parameters.s4 * slopes[1];
    slopes[1] += parameters.s2 * slopes[0];
#endif
    return sqrt(fma(slopes[2], slopes[2], fma(slopes[1], slopes[1], slopes[0] * slopes[0]))) * size * parameters.s1;
}

#include <frameworks/separable.cl>
