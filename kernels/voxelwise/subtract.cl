#include <brick.cl>

// A number as the sum of an integer, which is taken off integers exactly, and the rest.
typedef struct {
    long whole;
    float rest;
    float number;
} Parameters;

INLINE Output apply(Input value, Second second, const Parameters* parameters, uint* flags) {
    // A float holds every integer of 16 bits, but not of 32.
#if defined(NUMBER) && !INPUT_FLOAT && INPUT_BITS == 32
    return (float)((long)value - parameters->whole) - parameters->rest;
#elif defined(NUMBER)
    return (float)value - parameters->number;
#elif !INPUT_FLOAT && !SECOND_FLOAT && (INPUT_BITS == 32 || SECOND_BITS == 32)
    return (float)((long)value - (long)second);
#else
    return (float)value - (float)second;
#endif
}

#include <skeletons/voxelwise.cl>
