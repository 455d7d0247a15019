// Turns 64-bit values of WIDE_TYPE into codes or, if DECODES, back. dictionary.hpp says what a code is.
#include <frameworks/rows.cl>
#include <frameworks/wide.cl>
#ifdef CPU_SCHEDULE
#include <vectors.cl>
#endif

// `Header` in codes.cpp. The entries' magnitudes follow it, then their codes, and then for each bucket of keys, and
// for their end, the last entry before it.
typedef struct {
    ulong first_key;  // but that of entry 0, which is zero
    uint entries;
    uint buckets;
    uint bucket_bits;
    uint padding;
} Header;

#if WIDE_TYPE == WIDE_FLOAT
#define LEAST_PLAIN 0x1f800000U
#define END_OF_PLAIN 0x5f800000U

INLINE uint plain_code(ulong magnitude) {
    const long bits = (long)(magnitude >> 29) - ((long)WIDER_BIAS << 23);
    return magnitude == 0 ? 0 : bits < LEAST_PLAIN ? LEAST_PLAIN - 1 : bits < END_OF_PLAIN ? (uint)bits : END_OF_PLAIN;
}

INLINE ulong plain_magnitude(uint code) {
    return code == 0 ? 0 : (code + ((ulong)WIDER_BIAS << 23)) << 29;
}
#else
INLINE uint plain_code(ulong magnitude) {
    return magnitude < 1U << 30 ? (uint)magnitude : 1U << 30;
}

INLINE ulong plain_magnitude(uint code) {
    return code;
}
#endif

typedef struct {
    Header header;
    global const ulong* magnitudes;
    global const uint* codes;
} Dictionary;

// What entries are looked up by: the magnitude of a code, or of a value.
INLINE ulong key_of(Input value) {
#if DECODES
    return WIDE_TYPE == WIDE_FLOAT ? as_uint(value) & 0x7fffffff : as_int(value) < 0 ? -as_uint(value) : as_uint(value);
#else
    return wide_magnitude(value, WIDE_TYPE);
#endif
}

// The first and the last entry that a key may belong to.
INLINE global const uint* bounds_for(const Dictionary* d, ulong key) {
    const ulong bucket = key < d->header.first_key ? 0 : (key - d->header.first_key) >> d->header.bucket_bits;
    return d->codes + d->header.entries + (bucket < d->header.buckets ? bucket : d->header.buckets - 1);
}

// The last whose key is at most this one.
INLINE uint entry_for(const Dictionary* d, ulong key) {
    global const uint* bounds = bounds_for(d, key);
    uint low = bounds[0];
    for (uint left = bounds[1] - low + 1; left > 1; left -= left / 2) {
        const uint middle = low + left / 2;
        low = (DECODES ? d->codes[middle] : d->magnitudes[middle]) <= key ? middle : low;
    }
    return low;
}

// A large dictionary misses the cache twice for each voxel, so a CPU asks early for what later ones will read.
INLINE void look_ahead(const Dictionary* d, global const Input* row, int x, int length) {
#ifdef CPU_SCHEDULE
    if (d->header.entries < 1 << 16) return;
    fetch_ahead(bounds_for(d, key_of(row[lesser(x + 16, length - 1)])), 1);
    global const uint* bounds = bounds_for(d, key_of(row[lesser(x + 8, length - 1)]));
    const int count = lesser(bounds[1] - bounds[0] + 1, 32);
    fetch_ahead(d->codes + bounds[0], count * sizeof(uint));
    fetch_ahead(d->magnitudes + bounds[0], count * sizeof(ulong));
#endif
}

#if DECODES

INLINE Output recoded(Input value, const Dictionary* d, bool searches) {
    const bool is_negative = as_int(value) < 0;
    const uint code = (uint)key_of(value);
    ulong magnitude = plain_magnitude(code);
    if (searches) {
        const uint entry = entry_for(d, code);
        const uint further = code - d->codes[entry];
        magnitude = d->magnitudes[entry];
        if (further > 0) magnitude = plain_magnitude(plain_code(magnitude) + further);
    }
    if (WIDE_TYPE == WIDE_FLOAT && code >= 0x7f800000) magnitude = WIDE_INFINITY | (ulong)code << 29;
    return wide_with_sign(magnitude, is_negative, WIDE_TYPE);
}

#else

INLINE Output recoded(Input value, const Dictionary* d, bool searches) {
    const ulong magnitude = key_of(value);
    const bool is_negative = wide_is_negative(value, WIDE_TYPE);
    uint code = plain_code(magnitude);
    if (searches) {
        const uint entry = entry_for(d, magnitude);
        code += d->codes[entry] - plain_code(d->magnitudes[entry]);
    }
#if WIDE_TYPE == WIDE_FLOAT
    if (magnitude >= WIDE_INFINITY) code = magnitude > WIDE_INFINITY ? 0x7fc00000 : 0x7f800000;
    return as_float(code | (uint)is_negative << 31);
#else
    return (Output)(is_negative ? -code : code);
#endif
}

#endif

ROW_KERNEL void recode(global const INPUT* restrict input, Brick in, global OUTPUT* restrict output, Brick out,
                       int3 start, int3 extent, global const ulong* restrict table) {
    Dictionary d;
    d.header = *(global const Header*)table;
    d.magnitudes = table + sizeof(Header) / sizeof(ulong);
    d.codes = (global const uint*)(d.magnitudes + d.header.entries);
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = start.y + row % extent.y;
        const int z = start.z + row / extent.y;
        global const Input* from = input + offset_of(&in, start.x, y, z);
        global Output* to = output + offset_of(&out, start.x, y, z);
        // Apart, so that the usual case is vectorised.
        if (d.header.entries == 1) {
            for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) to[x] = recoded(from[x], &d, false);
        } else {
            for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
                look_ahead(&d, from, x, extent.x);
                to[x] = recoded(from[x], &d, true);
            }
        }
    }
}
