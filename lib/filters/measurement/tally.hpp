#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "core/tiling.hpp"
#include "volfilter/pixel_type.hpp"

namespace volfilter {

/// A record as kernels/measurement/tallies.cl makes them: some maxima, and then sums of several words each,
/// the lowest first. A word has 32 bits, and stands in an element of a `Reduction::Partial`.
using Tally = std::span<const std::uint64_t>;

struct TallyShape {
    std::size_t maxima = 0;
    std::size_t words = 0;

    /// No sum overflows its words, so all of them are added as one long number.
    void add(std::span<std::uint64_t> total, Tally more) const {
        for (std::size_t i = 0; i < maxima; ++i) total[i] = std::max(total[i], more[i]);
        std::uint64_t carried = 0;
        for (std::size_t i = maxima; i < words; ++i) {
            carried = (carried >> 32) + total[i] + more[i];
            total[i] = carried & UINT32_MAX;
        }
    }
};

/// A sum of two words.
inline double count_at(Tally tally, std::size_t first) {
    return static_cast<double>(tally[first] | tally[first + 1] << 32);
}

/// A sum of any length, to 64 bits. Rounding that to a double gives the nearest double to the sum.
long double value_of_sum(Tally sum);

/// The part of a tally that kernels/measurement/moments.cl fills.
struct MomentWords {
    static constexpr std::size_t maxima = 2;

    explicit MomentWords(PixelType type)
        : type(type), sum(2 + ceil_div(bits(), 32)), squares(2 + ceil_div(2 * bits(), 32)) {}

    std::size_t size() const { return maxima + 4 + 2 * sum + squares; }
    /// For building that kernel.
    std::string options() const;
    /// What the kernel does, for a value of a wide type. The words' carries are left to `TallyShape::add`.
    void add_wide(std::uint64_t* tally, std::uint64_t value) const;
    /// Of a magnitude, counted in the type's least step.
    std::int64_t bits() const {
        return is_integer(type) ? (is_native(type) ? 32 : 64) : is_native(type) ? 277 : 2098;
    }

    PixelType type;
    std::size_t sum;
    std::size_t squares;
};

/// Of the values that are not NaN. Infinities count as they do in NumPy. With no value, all but the counts
/// and the sum are NaN.
struct Moments {
    Moments(const MomentWords& words, Tally tally);

    double count;
    double nans;
    long double least;
    long double greatest;
    /// Exact for 64-bit integers, where it has no more bits than those.
    long double sum = 0;
    double mean;
    double deviation;
    double root_mean_square;
};

}  // namespace volfilter
