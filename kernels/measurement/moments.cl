// The count, the extremes, and the exact sums of some values and of their squares. The host sets VALUE_BITS,
// VALUE_SIGNED and VALUE_FLOAT. A kernel defines a type `Values` and
//
//     Value value_at(const Values*, int i)
//     bool is_taken(const Values*, int i)
//
// and then includes this.
//
// A float is an integer times 2^-149, so it is summed as one, in a number wide enough for any. Registers hold
// a window of that number, which moves when a value falls outside it.
#include <measurement/tallies.cl>

// Where each lies in a tally; `MomentWords` on the host. The first two are maxima.
#define SUM_WORDS (VALUE_FLOAT ? 11 : 3)
#define INVERTED_LEAST 0
#define GREATEST 1
#define COUNT 2
#define NANS 4
#define POSITIVE 6
#define NEGATIVE (POSITIVE + SUM_WORDS)
#define SQUARES (NEGATIVE + SUM_WORDS)
#define MOMENT_WORDS (SQUARES + (VALUE_FLOAT ? 20 : 4))

// A term has two halves. CHUNK of them, or of the products of their halves, fit 63 bits.
#define HALF_BITS 26
#define CHUNK 2048
// The exponents that a window holds above its base, and how many of them a new window leaves free.
#define WINDOW (2 * HALF_BITS - 24)
#define HEADROOM 4

typedef struct {
    uint inverted_least;
    uint greatest;
    uint count;
    uint nans;
    int terms;  // since the sums were last flushed
    int base;
    long sum;
    ulong low_low;
    ulong high_low;
    ulong high_high;
} Moments;

INLINE Moments no_moments(void) {
    const Moments none = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    return none;
}

INLINE void flush_sums(Moments* m, global uint* tally) {
    if (m->terms == 0) return;
    add_shifted(tally + (m->sum < 0 ? NEGATIVE : POSITIVE), m->sum < 0 ? -m->sum : m->sum, m->base);
    add_shifted(tally + SQUARES, m->low_low, 2 * m->base);
#if VALUE_BITS == 32
    add_shifted(tally + SQUARES, m->high_low, 2 * m->base + HALF_BITS + 1);
    add_shifted(tally + SQUARES, m->high_high, 2 * m->base + 2 * HALF_BITS);
#endif
    m->terms = 0;
    m->sum = 0;
    m->low_low = m->high_low = m->high_high = 0;
}

INLINE void flush_moments(Moments* m, global uint* tally) {
    flush_sums(m, tally);
    if (m->count != 0) {
        raise_to(tally + INVERTED_LEAST, m->inverted_least);
        raise_to(tally + GREATEST, m->greatest);
    }
    add_word(tally + COUNT, m->count);
    add_word(tally + NANS, m->nans);
    *m = no_moments();
}

INLINE void add_extremes(Moments* m, Value value, bool taken) {
#if VALUE_FLOAT
    const uint rank = rank_of_float(value);
    m->nans += taken & (value != value);
    taken &= value == value;
#else
    const uint rank = (uint)value + ((uint)VALUE_SIGNED << (VALUE_BITS - 1));
#endif
    m->count += taken;
    m->inverted_least = larger(m->inverted_least, taken ? ~rank : 0);
    m->greatest = larger(m->greatest, taken ? rank : 0);
}

INLINE void add_term(Moments* m, ulong size, bool negative) {
    const ulong low = size & ((1 << HALF_BITS) - 1);
    const ulong high = size >> HALF_BITS & ((1 << HALF_BITS) - 1);
    m->sum += negative ? -size : size;
    m->low_low += low * low;
    m->high_low += high * low;
    m->high_high += high * high;
}

#if VALUE_FLOAT

// Of a float without its sign: it is its mantissa times 2^(exponent - 149).
INLINE int exponent_of(uint bits) {
    return larger(bits >> 23, 1) - 1;
}

INLINE void add_chunk(Moments* m, const Values* values, int first, int end, global uint* tally) {
    // The largest and, negated, the smallest size of the finite values that are not 0.
    uint largest = 0;
    uint negated_smallest = 0;
    ONE_VECTOR_AT_A_TIME
    for (int i = first; i < end; ++i) {
        const float value = value_at(values, i);
        const bool taken = is_taken(values, i);
        add_extremes(m, value, taken);
        const uint size = as_uint(value) & 0x7fffffff;
        const uint summed = (taken & (size < 0x7f800000)) ? size : 0;
        largest = larger(largest, summed);
        negated_smallest = larger(negated_smallest, -summed);
    }
    if (largest == 0) return;
    // Nearly always, one window holds them all.
    for (int top = exponent_of(largest); top >= exponent_of(-negated_smallest); top = m->base - 1) {
        if (top < m->base || top > m->base + WINDOW || m->terms + end - first > CHUNK) {
            flush_sums(m, tally);
            m->base = greater(top + HEADROOM - WINDOW, 0);
        }
        m->terms += end - first;
        ONE_VECTOR_AT_A_TIME
        for (int i = first; i < end; ++i) {
            const uint bits = as_uint(value_at(values, i));
            const int exponent = exponent_of(bits & 0x7fffffff);
            const uint shift = exponent - m->base;
            const bool summed = is_taken(values, i) & (shift <= (uint)(top - m->base));
            const uint mantissa = summed ? (bits & 0x7fffffff) - (exponent << 23) : 0;
            add_term(m, (ulong)mantissa << (shift & 31), (int)bits < 0);
        }
    }
}

#elif VALUE_BITS == 32

INLINE void add_chunk(Moments* m, const Values* values, int first, int end, global uint* tally) {
    if (m->terms + end - first > CHUNK) flush_sums(m, tally);
    m->terms += end - first;
    ONE_VECTOR_AT_A_TIME
    for (int i = first; i < end; ++i) {
        const Value value = value_at(values, i);
        const bool taken = is_taken(values, i);
        add_extremes(m, value, taken);
        const bool negative = VALUE_SIGNED && (int)value < 0;
        add_term(m, !taken ? 0 : negative ? -(uint)value : (uint)value, negative);
    }
}

#else

// The sums of a whole launch fit their registers, and those of a chunk fit narrower ones.
INLINE void add_chunk(Moments* m, const Values* values, int first, int end, global uint* tally) {
    int sum = 0;
    uint low_squares = 0;
    uint high_squares = 0;
    ONE_VECTOR_AT_A_TIME
    for (int i = first; i < end; ++i) {
        const Value value = value_at(values, i);
        const bool taken = is_taken(values, i);
        add_extremes(m, value, taken);
        const int term = taken ? value : 0;
        const uint square = (uint)term * (uint)term;
        sum += term;
        low_squares += square & 0xffff;
        high_squares += square >> 16;
    }
    m->terms = 1;
    m->sum += sum;
    m->low_low += low_squares + ((ulong)high_squares << 16);
}

#endif

INLINE void add_values(Moments* m, const Values* values, int count, global uint* tally) {
    for (int first = 0; first < count; first += CHUNK) add_chunk(m, values, first, lesser(first + CHUNK, count), tally);
}
