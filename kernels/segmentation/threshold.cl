#include <brick.cl>

// Inclusive bounds, which the host has rounded to values of the input's type; in their low bytes.
typedef struct {
    uint low;
    uint high;
} Parameters;

INLINE Input bound(uint bits) {
#if INPUT_FLOAT
    return as_float(bits);
#else
    return (Input)bits;
#endif
}

INLINE Output apply(Input value, Second second, const Parameters* parameters, uint* flags) {
    return (value >= bound(parameters->low)) & (value <= bound(parameters->high));
}

#include <skeletons/voxelwise.cl>
