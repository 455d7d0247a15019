// Separable filters, several at once. The filter includes <frameworks/floats.cl>, defines these, and then
// includes this:
//
//     SETS, TERMS                    how many sets of taps each axis has, and how many filters they make
//     constant int sets_of[TERMS][3] the set that each of those takes along x, y and z
//     Floats combine(const Floats terms[TERMS], float8 parameters)
//
// Every schedule filters along x, then y, then z, and adds an output's taps in order from the lowest position,
// with fma. So all give the same bits.
#ifdef PER_ITEM
#include <frameworks/separable_march.cl>
#else
#include <frameworks/separable_rings.cl>
#endif
