// How much like a tube a voxel's Hessian is. For a framework that has defined Floats and Ints.
#include <frameworks/decay.cl>
#include <frameworks/float_range.cl>

#define TERMS 6
enum { XX, YY, ZZ, XY, XZ, YZ };

enum { SQUARED_NORM, FRANGI, SATO };

// In rising order, by the trigonometric solution of the cubic (Smith, 1961).
INLINE void eigenvalues(const Floats h[TERMS], Floats values[3]) {
    const Floats mean = (h[XX] + h[YY] + h[ZZ]) * (1.0f / 3);
    Floats m[TERMS] = {h[XX] - mean, h[YY] - mean, h[ZZ] - mean, h[XY], h[XZ], h[YZ]};
    const Floats spread = sqrt((m[XX] * m[XX] + m[YY] * m[YY] + m[ZZ] * m[ZZ]) * (1.0f / 6) +
                               (m[XY] * m[XY] + m[XZ] * m[XZ] + m[YZ] * m[YZ]) * (1.0f / 3));
    const Floats scale = spread > 0.0f ? 1.0f / spread : 0.0f;
#pragma unroll
    for (int i = 0; i < TERMS; ++i) m[i] *= scale;
    const Floats cosine = 0.5f * (m[XX] * (m[YY] * m[ZZ] - m[YZ] * m[YZ]) - m[XY] * (m[XY] * m[ZZ] - m[YZ] * m[XZ]) +
                                  m[XZ] * (m[XY] * m[YZ] - m[YY] * m[XZ]));

    // The cosine of a third of the angle solves 4c^3 - 3c = |cosine|: a parabola, then one step of Newton's.
    const Floats size = cosine < 0.0f ? -cosine : cosine;
    Floats c = 0.8660254f + size * (0.1606946f - 0.02672f * size);
    c -= (c * (4.0f * c * c - 3.0f) - size) / (12.0f * c * c - 3.0f);
    const Floats sine_squared = (1.0f - c) * (1.0f + c);
    const Floats apart = spread * sqrt(sine_squared > 0.0f ? 3.0f * sine_squared : 0.0f);
    const Floats pair = cosine < 0.0f ? spread * c : -spread * c;  // two lie about this, and one opposite
    values[0] = mean + (cosine < 0.0f ? -2.0f * pair : pair - apart);
    values[1] = mean + (cosine < 0.0f ? pair - apart : pair + apart);
    values[2] = mean + (cosine < 0.0f ? pair + apart : -2.0f * pair);
}

// The terms are a quarter of the Hessian, so that their sums have stayed within the range of floats.
INLINE Floats combine(const Floats terms[TERMS], float8 parameters) {
    const int method = parameters.s0;
    const bool flat = parameters.s1 != 0.0f;  // one axis is left out, so tubes are lines in a plane
    const float sign = parameters.s2;         // 1 for bright tubes, -1 for dark
    const float alpha = parameters.s3, beta = parameters.s4, gamma = parameters.s5;  // each as -log2(e) / (2 * value^2)
    const float unit = parameters.s6;  // a power of two, by which gamma has been multiplied, and the norm is

    Floats h[TERMS], values[3];
#pragma unroll
    for (int i = 0; i < TERMS; ++i) h[i] = terms[i] * sign;
    const Floats size = normalise(h, TERMS);
    const Floats squares = h[XX] * h[XX] + h[YY] * h[YY] + h[ZZ] * h[ZZ] +
                           2.0f * (h[XY] * h[XY] + h[XZ] * h[XZ] + h[YZ] * h[YZ]);
    const Floats in_units = size * unit * 4.0f;
    const Floats squared_norm = squares * in_units * in_units;
    if (method == SQUARED_NORM) return squared_norm;

    eigenvalues(h, values);
    // Across a bright tube the curvature is negative twice. In a plane it is so once, and one value is 0.
    const Floats strong = -values[0];
    const Floats weak = flat ? strong : -values[1];
    const Floats along = flat ? values[1] + values[2] : values[2];

    Floats measure;
    if (method == SATO) {
        const Floats ratio = along / weak;
        measure = weak > 0.0f ? weak * decay(ratio * ratio * (along > 0.0f ? (Floats)beta : alpha)) * size * 4.0f : 0.0f;
    } else {
        const Floats roundness = weak / strong;
        measure = decay(along * along / (weak * strong) * beta) *
                  (1.0f - decay(squared_norm * gamma));
        if (!flat) measure *= 1.0f - decay(roundness * roundness * alpha);
        measure = weak > 0.0f && along < weak ? measure : 0.0f;
    }
    return squares < INFINITY ? measure : NAN;
}
