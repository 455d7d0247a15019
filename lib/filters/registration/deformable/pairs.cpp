#include "filters/registration/deformable/pairs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace volfilter::registration::deformable {
namespace {

/// Every bin is given this share of the mean count, so that rare pairs pull on nothing.
constexpr double prior_share = 0.02;
constexpr double least_information = 0.015;
/// Mutual information has 1 here. But bins blur a tight relation, and scans that agree then stay put only at
/// 0.5.
constexpr double marginal_share = 0.75;
/// How far a row's curvature is drawn to the mean of all rows.
constexpr double pooled = 0.3;

/// By weights of 1, 2 and 1 along one axis.
std::vector<double> blurred_bins(const std::vector<double>& bins, int step) {
    std::vector<double> result(bins.size());
    for (int i = 0; i < pair_bins * pair_bins; ++i) {
        const int along = i / step % pair_bins;
        result[i] =
            (bins[along > 0 ? i - step : i] + 2 * bins[i] + bins[along + 1 < pair_bins ? i + step : i]) / 4;
    }
    return result;
}

}  // namespace

Translation translation_of(const std::vector<std::uint32_t>& counts, bool of_fixed) {
    std::array<double, pair_bins> totals{};
    std::array<double, pair_bins> sums{};
    double squares = 0;
    for (int i = 0; i < pair_bins * pair_bins; ++i) {
        const int own = of_fixed ? i / pair_bins : i % pair_bins;
        const double other = of_fixed ? i % pair_bins : i / pair_bins;
        totals.at(own) += counts[i];
        sums.at(own) += counts[i] * other;
        squares += counts[i] * other * other;
    }
    const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
    const double sum = std::accumulate(sums.begin(), sums.end(), 0.0);
    const double mean = sum / std::max(total, 1.0);
    Translation result;
    double between = 0;
    double own_mean = mean;
    for (int bin = 0; bin < pair_bins; ++bin) {
        // An empty bin goes on as the one before.
        if (totals.at(bin) > 0) own_mean = sums.at(bin) / totals.at(bin);
        between += totals.at(bin) * (own_mean - mean) * (own_mean - mean);
        result.table.push_back(static_cast<float>(own_mean));
    }
    const auto [least, most] = std::ranges::minmax(result.table);
    if (most - least < 1) return {};
    for (float& value : result.table) value = (value - least) / (most - least);
    result.explained = between / (squares - sum * mean);
    return result;
}

std::vector<float> wishes_of(const std::vector<std::uint32_t>& counts) {
    std::vector<double> joint = blurred_bins(blurred_bins({counts.begin(), counts.end()}, 1), pair_bins);
    const double prior =
        prior_share * std::accumulate(joint.begin(), joint.end(), 1.0) / (pair_bins * pair_bins);
    std::array<double, pair_bins> of_moving{};
    for (int i = 0; i < pair_bins * pair_bins; ++i) of_moving.at(i % pair_bins) += joint[i] += prior;

    // The score is the slope of log p(fixed | moving), and its mean square in a row is that row's curvature.
    std::vector<double> scores(joint.size());
    std::array<double, pair_bins> curvature{};
    for (int row = 0; row < pair_bins; ++row) {
        const double* own = &joint[static_cast<std::size_t>(row) * pair_bins];
        double total = 0;
        for (int column = 0; column < pair_bins; ++column) {
            const int before = std::max(column - 1, 0);
            const int after = std::min(column + 1, pair_bins - 1);
            const double score = (std::log(own[after] / own[before]) -
                                  marginal_share * std::log(of_moving.at(after) / of_moving.at(before))) /
                                 2;
            scores[row * pair_bins + column] = score;
            curvature.at(row) += own[column] * score * score;
            total += own[column];
        }
        curvature.at(row) /= total;
    }
    const double mean = std::accumulate(curvature.begin(), curvature.end(), 0.0) / pair_bins;
    std::vector<float> wishes(joint.size());
    for (int i = 0; i < pair_bins * pair_bins; ++i)
        wishes[i] =
            static_cast<float>(pair_bin_width * scores[i] /
                               (std::lerp(curvature.at(i / pair_bins), mean, pooled) + least_information));
    return wishes;
}

}  // namespace volfilter::registration::deformable
