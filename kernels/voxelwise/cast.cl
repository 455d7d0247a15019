#include <brick.cl>

#define SATURATED 1
#define HAD_NAN 2

typedef int Parameters;  // none

INLINE Output apply(Input value, Second second, const Parameters* parameters, uint* flags) {
#if OUTPUT_FLOAT
    return (float)value;
#elif INPUT_FLOAT
    // Beyond these, the nearest integer is out of range. The lowest value is even, so a tie goes to it.
    const bool saturated = value < (float)OUTPUT_LOWEST - 0.5f || value >= (float)OUTPUT_HIGHEST + 0.5f;
    *flags |= (saturated ? SATURATED : 0) | (value != value ? HAD_NAN : 0);
    return to_output(value);
#else
    const Output result = integer_to_output(value);
    *flags |= (long)result != (long)value ? SATURATED : 0;
    return result;
#endif
}

#include <skeletons/voxelwise.cl>
