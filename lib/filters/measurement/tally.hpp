#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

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
        : type(type), sum(is_integer(type) ? 3 : 11), squares(is_integer(type) ? 4 : 20) {}

    std::size_t size() const { return maxima + 4 + 2 * sum + squares; }
    /// For building that kernel.
    std::string options() const;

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
    double least;
    double greatest;
    double sum = 0;
    double mean;
    double deviation;
    double root_mean_square;
};

}  // namespace volfilter
