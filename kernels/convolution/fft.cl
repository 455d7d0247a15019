// Fourier transforms of LANES lines at once, for a CPU. A length is a power of two, or three times one.
//
// `forward` leaves the spectrum in a scrambled order, which `backward` takes. Neither normalises.
#pragma once
#include <frameworks/floats.cl>

// The roots of unity of some multiple of every length.
typedef struct {
    global const float2* restrict at;
    int count;
} Roots;

typedef struct {
    Floats real, imaginary;
} Complex;

INLINE Complex plus(Complex a, Complex b) {
    return (Complex){a.real + b.real, a.imaginary + b.imaginary};
}

INLINE Complex minus(Complex a, Complex b) {
    return (Complex){a.real - b.real, a.imaginary - b.imaginary};
}

INLINE Complex times(Complex a, Complex b) {
    return (Complex){fma(a.real, b.real, -a.imaginary * b.imaginary), fma(a.real, b.imaginary, a.imaginary * b.real)};
}

// The transform of 2, 3 or 4 values.
INLINE void butterfly(Complex v[4], int radix) {
    if (radix == 2) {
        const Complex sum = plus(v[0], v[1]);
        v[1] = minus(v[0], v[1]), v[0] = sum;
    } else if (radix == 3) {
        const Complex sum = plus(v[1], v[2]), gap = minus(v[1], v[2]);
        const Complex middle = {v[0].real - 0.5f * sum.real, v[0].imaginary - 0.5f * sum.imaginary};
        const Complex turned = {0.8660254038f * gap.imaginary, -0.8660254038f * gap.real};
        v[0] = plus(v[0], sum), v[1] = plus(middle, turned), v[2] = minus(middle, turned);
    } else {
        const Complex even = plus(v[0], v[2]), odd = plus(v[1], v[3]), gap = minus(v[0], v[2]), other = minus(v[1], v[3]);
        const Complex turned = {other.imaginary, -other.real};
        v[0] = plus(even, odd), v[1] = plus(gap, turned), v[2] = minus(even, odd), v[3] = minus(gap, turned);
    }
}

// Splits each stretch of `length` into `radix` shorter transforms or, if it `merges`, joins those.
INLINE void sweep(Floats* real, Floats* imaginary, int count, int length, int radix, bool merges, Roots roots) {
    const int part = length / radix;
    const int stride = roots.count / length;
    for (int offset = 0; offset < part; ++offset) {
        Complex turns[4];
#pragma unroll
        for (int i = 1; i < radix; ++i) turns[i] = (Complex){roots.at[i * offset * stride].x, roots.at[i * offset * stride].y};
        for (int first = offset; first < count; first += length) {
            Complex v[4];
#pragma unroll
            for (int i = 0; i < radix; ++i) {
                v[i] = (Complex){real[first + i * part], imaginary[first + i * part]};
                if (merges && i > 0) v[i] = times(v[i], turns[i]);
            }
            butterfly(v, radix);
#pragma unroll
            for (int i = 0; i < radix; ++i) {
                if (!merges && i > 0) v[i] = times(v[i], turns[i]);
                real[first + i * part] = v[i].real, imaginary[first + i * part] = v[i].imaginary;
            }
        }
    }
}

// POCL 7.1 miscompiles the loops over lines if they are inlined into a work-group of one item.
OUT_OF_LINE void forward(Floats* real, Floats* imaginary, int count, Roots roots) {
    int length = count % 3 == 0 ? count / 3 : count;
    if (length < count) sweep(real, imaginary, count, count, 3, false, roots);
    for (; length >= 4; length /= 4) sweep(real, imaginary, count, length, 4, false, roots);
    if (length == 2) sweep(real, imaginary, count, 2, 2, false, roots);
}

// The same sweeps in reverse. Exchanging the two parts makes a transform its own inverse.
OUT_OF_LINE void backward(Floats* real, Floats* imaginary, int count, Roots roots) {
    const int power = count % 3 == 0 ? count / 3 : count;
    const bool has_two = (power & 0x55555555) == 0;
    if (has_two) sweep(imaginary, real, count, 2, 2, true, roots);
    for (int length = has_two ? 8 : 4; length <= power; length *= 4) sweep(imaginary, real, count, length, 4, true, roots);
    if (power < count) sweep(imaginary, real, count, count, 3, true, roots);
}
