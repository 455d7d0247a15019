// The voxel types of a launch, from the macros that Launch::kernel sets: Input, Second (the last input) and
// Output; and conversions between them.
#pragma once

// Results must not depend on what a compiler chooses to fuse. Kernels say fma() where they mean it.
#pragma OPENCL FP_CONTRACT OFF

#define JOIN_EXPANDED(a, b) a##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

// The OpenCL type for (bits, signed, float).
#define TYPE_8_0_0 uchar
#define TYPE_8_1_0 char
#define TYPE_16_0_0 ushort
#define TYPE_16_1_0 short
#define TYPE_32_0_0 uint
#define TYPE_32_1_0 int
#define TYPE_32_1_1 float
#define TYPE_64_0_0 ulong  // the bits of any wide type; see <frameworks/wide.cl>
#define TYPE_EXPANDED(bits, is_signed, is_float) TYPE_##bits##_##is_signed##_##is_float
#define TYPE(bits, is_signed, is_float) TYPE_EXPANDED(bits, is_signed, is_float)

// Macros as well as typedefs: a kernel's signature then names types that the host can check.
#define INPUT TYPE(INPUT_BITS, INPUT_SIGNED, INPUT_FLOAT)
#define SECOND TYPE(SECOND_BITS, SECOND_SIGNED, SECOND_FLOAT)
#define OUTPUT TYPE(OUTPUT_BITS, OUTPUT_SIGNED, OUTPUT_FLOAT)
typedef INPUT Input;
typedef SECOND Second;
typedef OUTPUT Output;

#define OUTPUT_LOWEST (OUTPUT_SIGNED ? -(1L << (OUTPUT_BITS - 1)) : 0L)
#define OUTPUT_HIGHEST ((1L << (OUTPUT_BITS - OUTPUT_SIGNED)) - 1)

#define INLINE static inline __attribute__((always_inline))

// For the bulk of a kernel's work. POCL makes three copies of a kernel with all that is inlined into it, and one of
// a function like this. It must not ask for its work-item's place, or POCL inlines it after all.
#ifdef CPU_SCHEDULE
#define OUT_OF_LINE static __attribute__((noinline))
#else
#define OUT_OF_LINE INLINE
#endif

// Stands before a loop that is short, or seldom runs. A CPU's compiler would take long to unroll and vectorise it,
// and gain nothing. The second is for one that is worth vectors, but no more.
#if defined(CPU_SCHEDULE) && defined(__clang__)
#define PLAIN_LOOP _Pragma("clang loop vectorize(disable) unroll(disable)")
#define ROLLED_LOOP _Pragma("clang loop interleave(disable) unroll(disable)")
#else
#define PLAIN_LOOP
#define ROLLED_LOOP
#endif

// Begins a kernel whose work-groups have this size. Intel's CPU runtime would also build a form of it that runs many
// work-items in one vector. For unrolled kernels that takes minutes, and work-groups of one never use it.
#ifdef cl_intel_vec_len_hint
#define KERNEL(x, y, z) kernel __attribute__((reqd_work_group_size(x, y, z), intel_vec_len_hint(1)))
#else
#define KERNEL(x, y, z) kernel __attribute__((reqd_work_group_size(x, y, z)))
#endif

// Added to a float of under 2^22, this leaves the nearest integer, ties to even, in the low bits.
#define ROUNDER 12582912.0f

#if OUTPUT_BITS < 64

// Rounded to nearest and saturated. NaN gives 0.
INLINE Output to_output(float value) {
#if OUTPUT_FLOAT
    return value;
#elif OUTPUT_BITS == 32
    return value == value ? JOIN(JOIN(convert_, OUTPUT), _sat_rte)(value) : 0;
#else
    // Plain comparisons, because POCL does not vectorise its conversion functions.
    value = value == value ? value : 0.0f;
    value = value > (float)OUTPUT_LOWEST ? value : (float)OUTPUT_LOWEST;
    value = value < (float)OUTPUT_HIGHEST ? value : (float)OUTPUT_HIGHEST;
    return (Output)as_int(value + ROUNDER);
#endif
}

INLINE Output integer_to_output(long value) {
#if OUTPUT_FLOAT
    return (float)value;
#else
    return (Output)(value < OUTPUT_LOWEST ? OUTPUT_LOWEST : value > OUTPUT_HIGHEST ? OUTPUT_HIGHEST : value);
#endif
}

#endif

// Sets bits of a stage's flags. A work-item gathers its own first, and calls this once.
INLINE void raise_flags(global uint* flags, uint bits) {
    if (bits != 0) atomic_or(flags, bits);
}
