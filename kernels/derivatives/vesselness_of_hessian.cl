// <derivatives/tubes.cl> on a volume whose components are the Hessian's entries.
#include <frameworks/stencil_types.cl>
#include <derivatives/tubes.cl>

typedef struct {
    float combining[8];
} Parameters;

Floats filter(Around around, const Parameters* p) {
    Floats terms[TERMS];
#pragma unroll
    for (int i = 0; i < TERMS; ++i) terms[i] = value_at(in_component(around, i), 0, 0, 0);
    const float* c = p->combining;
    return combine(terms, (float8)(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7]));
}

#include <frameworks/stencil_each.cl>
