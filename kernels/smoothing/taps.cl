// One separable filter, times the first parameter.
#include <frameworks/floats.cl>

#define SETS 1
#define TERMS 1
constant int sets_of[TERMS][3] = {{0, 0, 0}};

INLINE Floats combine(const Floats terms[TERMS], float8 parameters) {
    return terms[0] * parameters.s0;
}

#include <frameworks/separable.cl>
