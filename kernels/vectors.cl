// Vectors as wide as a CPU's registers. OpenCL's own stop at 16 lanes, and POCL's vload and convert_ functions
// are slow, so clang's extensions are used where they exist.
#pragma once
#include <types.cl>

// POCL reports the processor's width, even where it was told to compile for an older one.
#if VECTOR_BYTES > 32 && defined(__AVX2__) && !defined(__AVX512F__)
#undef VECTOR_BYTES
#define VECTOR_BYTES 32
#endif

#if defined(__has_builtin) && VECTOR_BYTES > 16
#if __has_builtin(__builtin_convertvector) && __has_builtin(__builtin_elementwise_min)
#define CLANG_VECTORS
#endif
#endif

#ifdef CLANG_VECTORS

#if VECTOR_BYTES >= 64
#define LANES_OF_8_BITS 64
#define LANES_OF_16_BITS 32
#define LANES_OF_32_BITS 16
#define LANES_OF_64_BITS 8
#else
#define LANES_OF_8_BITS 32
#define LANES_OF_16_BITS 16
#define LANES_OF_32_BITS 8
#define LANES_OF_64_BITS 4
#endif

#define DEFINE_VECTOR(Name, scalar, lanes)                           \
    typedef scalar Name __attribute__((ext_vector_type(lanes)));     \
    typedef Name Unaligned##Name __attribute__((aligned(1)));        \
    INLINE Name load_##Name(global const scalar* from) {             \
        return *(global const Unaligned##Name*)from;                 \
    }                                                                \
    INLINE void store_##Name(Name value, global scalar* to) {        \
        *(global Unaligned##Name*)to = value;                        \
    }
#define CONVERT(value, Name, scalar, lanes) __builtin_convertvector(value, Name)
#define REINTERPRET(value, Name, scalar, lanes) __builtin_astype(value, Name)
#define VECTOR_MIN __builtin_elementwise_min
#define VECTOR_MAX __builtin_elementwise_max

#else

#define LANES_OF_8_BITS 16
#define LANES_OF_16_BITS 8
#define LANES_OF_32_BITS 4
#define LANES_OF_64_BITS 2

#define DEFINE_VECTOR(Name, scalar, lanes)                    \
    typedef JOIN(scalar, lanes) Name;                         \
    INLINE Name load_##Name(global const scalar* from) {      \
        return JOIN(vload, lanes)(0, from);                   \
    }                                                         \
    INLINE void store_##Name(Name value, global scalar* to) { \
        JOIN(vstore, lanes)(value, 0, to);                    \
    }
#define CONVERT(value, Name, scalar, lanes) JOIN(convert_, JOIN(scalar, lanes))(value)
#define REINTERPRET(value, Name, scalar, lanes) JOIN(as_, JOIN(scalar, lanes))(value)
#define VECTOR_MIN min
#define VECTOR_MAX max

#endif

#define LANES_OF(bits) JOIN(JOIN(LANES_OF_, bits), _BITS)

// Asks for memory that is needed soon. Parts of rows are too short for a processor to see them coming. The address
// need not be valid. POCL's own prefetch does nothing.
INLINE void fetch_ahead(global const void* start, int bytes) {
#ifdef CLANG_VECTORS
    PLAIN_LOOP for (int i = 0; i < bytes + 63; i += 64) __builtin_prefetch((const void*)((size_t)start + i));
#endif
}
