#include "filters/segmentation/levels.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace volfilter {
namespace {

/// Two bins or more, of which the first and the last hold something.
struct OccupiedBins {
    std::span<const std::uint64_t> counts;
    std::span<const double> levels;

    std::size_t size() const { return counts.size(); }

    /// For each bin, the sum of `term` over it and those before it.
    template <class Term>
    std::vector<long double> running(Term term) const {
        std::vector<long double> sums(size());
        long double sum = 0;
        for (std::size_t bin = 0; bin < size(); ++bin)
            sums[bin] = sum += term(static_cast<long double>(counts[bin]), levels[bin] - levels.front());
        return sums;
    }

    /// The level of the first bin, short of the last, with the greatest score. Rounding breaks no tie.
    template <class Score>
    double best(Score score) const {
        std::size_t chosen = 0;
        long double most = score(0);
        for (std::size_t bin = 1; bin + 1 < size(); ++bin) {
            if (const long double own = score(bin); own > most + 1e-17L * std::abs(most)) {
                most = own;
                chosen = bin;
            }
        }
        return levels[chosen];
    }
};

/// The voxels up to and with a bin, and those above it. Means count from the lowest level.
class TwoClasses {
public:
    explicit TwoClasses(const OccupiedBins& bins)
        : counts_(bins.running([](long double count, double /*height*/) { return count; })),
          sums_(bins.running([](long double count, double height) { return count * height; })) {}

    long double count_below(std::size_t bin) const { return counts_[bin]; }
    long double count_above(std::size_t bin) const { return counts_.back() - counts_[bin]; }
    long double mean_below(std::size_t bin) const { return sums_[bin] / counts_[bin]; }
    long double mean_above(std::size_t bin) const { return (sums_.back() - sums_[bin]) / count_above(bin); }

private:
    std::vector<long double> counts_;
    std::vector<long double> sums_;
};

/// The greatest variance between the classes (Otsu 1979).
double otsu_level(const OccupiedBins& bins) {
    const TwoClasses classes(bins);
    return bins.best([&](std::size_t bin) {
        const long double gap = classes.mean_above(bin) - classes.mean_below(bin);
        return classes.count_below(bin) * classes.count_above(bin) * gap * gap;
    });
}

/// The greatest correlation within the classes (Yen, Chang and Chang 1995).
double yen_level(const OccupiedBins& bins) {
    const std::vector<long double> counts = bins.running([](long double count, double) { return count; });
    // From the top, because a tail's squares would vanish in a difference from the background's.
    std::vector<long double> squares_above(bins.size());
    const auto square = [&](std::size_t bin) {
        return bins.counts[bin] * static_cast<long double>(bins.counts[bin]);
    };
    for (std::size_t bin = bins.size() - 1; bin > 0; --bin)
        squares_above[bin - 1] = squares_above[bin] + square(bin);
    long double squares_below = 0;
    return bins.best([&](std::size_t bin) {
        squares_below += square(bin);
        const long double pairs = counts[bin] * (counts.back() - counts[bin]);
        return pairs * pairs / (squares_below * squares_above[bin]);
    });
}

/// The least cross entropy (Li and Tam 1998): from the mean, the level moves to the logarithmic mean of the
/// classes' means, until a move is within `tolerance`.
double li_level(const OccupiedBins& bins, double tolerance) {
    const TwoClasses classes(bins);
    const double lowest = bins.levels.front();
    long double level = classes.mean_below(bins.size() - 1);
    // It moves one way only, and by a bin at least until its last move.
    for (std::size_t moves = 0; moves <= bins.size(); ++moves) {
        const auto above = std::upper_bound(bins.levels.begin() + 1, bins.levels.end() - 1, lowest + level);
        const std::size_t bin = above - bins.levels.begin() - 1;
        const long double low = classes.mean_below(bin);
        const long double high = classes.mean_above(bin);
        if (low == 0) break;
        const long double before = std::exchange(level, (high - low) / std::log(high / low));
        if (std::abs(level - before) <= tolerance) break;
    }
    return static_cast<double>(lowest + level);
}

/// The bin that lies furthest below the line from the peak to the foot of the longer tail (Zack, Rogers and
/// Latt 1977). Of equals, the one nearest to the foot.
double triangle_level(const OccupiedBins& bins) {
    const std::size_t last = bins.size() - 1;
    const std::size_t peak = std::max_element(bins.counts.begin(), bins.counts.end()) - bins.counts.begin();
    const std::size_t width = std::max(peak, last - peak);
    const auto from_foot = [&](std::size_t steps) { return width == peak ? steps : last - steps; };
    const auto depth = [&](std::size_t steps) {
        return static_cast<long double>(bins.counts[peak]) * steps -
               static_cast<long double>(bins.counts[from_foot(steps)]) * width;
    };
    std::size_t deepest = 0;
    for (std::size_t steps = 1; steps < width; ++steps)
        deepest = depth(steps) > depth(deepest) ? steps : deepest;
    return bins.levels[from_foot(deepest)];
}

}  // namespace

std::optional<double> choose_level(Threshold::Method method, const LevelCounts& histogram, PixelType type) {
    std::size_t first = 0;
    std::size_t end = histogram.counts.size();
    while (first < end && histogram.counts[first] == 0) ++first;
    while (first < end && histogram.counts[end - 1] == 0) --end;
    if (first == end) return std::nullopt;
    if (first + 1 == end) return histogram.levels[first];

    const OccupiedBins bins{std::span(histogram.counts).subspan(first, end - first),
                            std::span(histogram.levels).subspan(first, end - first)};
    if (method == Threshold::Method::yen) return yen_level(bins);
    if (method == Threshold::Method::triangle) return triangle_level(bins);
    if (method != Threshold::Method::li) return otsu_level(bins);
    const double level = li_level(bins, is_integer(type) ? 0.5 : 0);
    return type == PixelType::float32 ? static_cast<float>(level) : level;
}

}  // namespace volfilter
