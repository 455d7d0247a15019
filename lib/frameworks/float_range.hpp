#pragma once

#include <cmath>
#include <vector>

/// Sums and squares are kept within the range of floats by powers of two, which change no digit.
namespace volfilter::frameworks {

/// The power of two that takes a magnitude to between 1/2 and 1, as far as a float can hold it; 1 for 0.
inline double normaliser(double magnitude) {
    int exponent = 0;
    std::frexp(magnitude, &exponent);
    return std::ldexp(1.0, exponent < -126 ? 126 : exponent > 126 ? -126 : -exponent);
}

/// The most that weights can make of values up to 1.
inline double gain_of(const std::vector<double>& weights) {
    double sum = 0;
    for (const double weight : weights) sum += std::abs(weight);
    return sum;
}

}  // namespace volfilter::frameworks
