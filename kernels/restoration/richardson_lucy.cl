// The two voxel-by-voxel halves of a Richardson-Lucy iteration, and the first estimate. `value` is the
// observed volume for the first two, and the estimate for the third.
#include <brick.cl>

// The order of `Part` and the flags in deconvolve.cpp.
#define FIRST_ESTIMATE 0
#define RATIO 1
#define CORRECTION 2
#define SAW_NEGATIVE 1
#define SAW_NON_FINITE 2

// Where the volume is all but zero, a blurred estimate is the FFT's rounding error, of either sign.
#define MAX_RATIO 65536.0f

typedef int Parameters;

INLINE Output apply(Input value, Second second, const Parameters* part, uint* flags) {
    const float own = (float)value;
    const float other = (float)second;
    if (*part == FIRST_ESTIMATE) {
        *flags |= (own < 0.0f ? SAW_NEGATIVE : 0) | (own - own == 0.0f ? 0 : SAW_NON_FINITE);
        return own > 0.0f && own - own == 0.0f ? own : 0.0f;
    }
    const float ratio = own / other;
    const float result = *part == CORRECTION ? own * other : ratio < MAX_RATIO ? ratio : MAX_RATIO;
    return own > 0.0f && other > 0.0f ? result : 0.0f;
}

#include <skeletons/voxelwise.cl>
