#include "filters/smoothing/round_gaussian.hpp"

#include <algorithm>
#include <cmath>

#include "filters/smoothing/taps.hpp"
#include "frameworks/float_range.hpp"
#include "frameworks/margin.hpp"
#include "volfilter/extend/stencil.hpp"

namespace volfilter {
namespace {

/// A ball that is so much wider than a box leaves out less of a Gaussian, and of its derivatives.
constexpr double ball_per_box = 1.25;

/// Gives float32. Taps that `cancel` sum to 0, and then give exactly that on a constant.
Node weighted_sum(Graph& graph, const Node& input, const leaning::Taps& all, bool cancel, Border border,
                  double fill) {
    const Extent& volume = input->info.extent;
    const double scale = frameworks::normaliser(frameworks::gain_of(all.weights));
    std::vector<frameworks::Tap> taps;
    Extent reach;
    for (std::size_t i = 0; i < all.offsets.size(); ++i) {
        Index offset;
        for (int axis = 0; axis < 3; ++axis) {
            offset[axis] = fold_offset(all.offsets[i][axis], volume[axis], border);
            reach[axis] = std::max(reach[axis], std::abs(offset[axis]));
        }
        const Int3 at = to_int3(offset);
        taps.push_back({at[0], at[1], at[2], static_cast<float>(all.weights[i] * scale)});
    }
    const struct {
        std::int32_t first_tap;
        std::int32_t tap_count;
        float gain;
    } parameters{0, static_cast<std::int32_t>(taps.size()), static_cast<float>(1 / scale)};
    return frameworks::stencil(
        graph, input,
        {.source = frameworks::embedded("convolution/direct.cl", cancel ? "-DTAPS_CANCEL" : ""),
         .reach = reach,
         .border = border,
         .fill = fill,
         .cost = 16 + static_cast<double>(taps.size()),
         .cpu_batch = {8, 1},
         .taps = [taps] { return taps; },
         .tap_count = taps.size(),
         .checks_reach = false},
        parameters, PixelType::float32);
}

}  // namespace

RoundGaussian::RoundGaussian(Graph& graph, const Node& input, const Spread& spread, Border border,
                             double fill, double truncate)
    : graph_(graph),
      floats_(frameworks::with_values(input->info, PixelType::float32)),
      spread_(spread),
      border_(border),
      fill_(fill),
      truncate_(truncate),
      begun_(input),
      rest_(spread.covariance()) {
    for (int axis = 0; axis < 3; ++axis) {
        if (!spread.leans(axis)) rest_[axis][axis] = 0;
    }
    const Vec3<double> sigma = leaning::split_off_axes(rest_);
    if (sigma == Vec3<double>{}) return;
    const frameworks::SeparableTaps taps = gaussian_taps(sigma, truncate);
    // The second step must find the smoothed border beyond the edge. With these two, that is not the border
    // of the smoothed volume.
    if (border == Border::nearest || border == Border::constant) {
        Extent margin = leaning::reach_of(rest_, ball_per_box * truncate);
        for (int axis = 0; axis < 3; ++axis)
            margin[axis] = std::min(margin[axis], std::ssize(taps[axis]) / 2);
        begun_ = frameworks::with_margin(graph, input, margin, border, fill);
    }
    begun_ = frameworks::separable(graph, begun_, taps, border, fill,
                                   frameworks::with_values(begun_->info, PixelType::float32));
}

Node RoundGaussian::among_leaning_axes(const std::vector<Vec3<double>>& directions) const {
    const double radius = ball_per_box * truncate_;
    const leaning::Taps taps = directions.empty() ? leaning::gaussian(rest_, radius)
                                                  : leaning::derivative(rest_, radius, directions);
    const Node sum = weighted_sum(graph_, begun_, taps, !directions.empty(), border_, fill_);
    return sum->info.extent == floats_.extent ? sum : frameworks::without_margin(graph_, sum, floats_);
}

Node RoundGaussian::smoothed(PixelType type) const {
    frameworks::SeparableTaps taps;
    for (int axis = 0; axis < 3; ++axis)
        taps[axis] = gaussian_taps(spread_.leans(axis) ? 0 : spread_.sigma[axis], truncate_);
    return frameworks::separable(graph_, among_leaning_axes({}), taps, border_, fill_,
                                 frameworks::with_values(floats_, type));
}

Node RoundGaussian::derivative(const std::vector<Vec3<double>>& directions) const {
    int upright = 0;
    while (upright < 3 && spread_.leans(upright)) ++upright;
    if (upright == 3) return among_leaning_axes(directions);

    std::vector<Vec3<double>> leaning_ones;
    double factor = 1;
    for (const Vec3<double>& direction : directions) {
        if (direction[upright] == 0) {
            leaning_ones.push_back(direction);
        } else {
            factor *= direction[upright];
        }
    }
    frameworks::SeparableTaps taps;
    taps[upright] = derivative_taps(spread_.sigma)[directions.size() - leaning_ones.size()][upright];
    const double scale = frameworks::normaliser(frameworks::gain_of(taps[upright]));
    for (double& tap : taps[upright]) tap *= scale;
    // The derivative of a constant border is 0.
    return frameworks::separable(graph_, among_leaning_axes(leaning_ones), taps, border_,
                                 leaning_ones.empty() ? fill_ : 0, floats_,
                                 static_cast<float>(factor / scale));
}

Node gaussian_smoothed(Graph& graph, const Node& input, const Spread& spread, Border border, double fill,
                       PixelType type) {
    if (spread.leans()) return RoundGaussian(graph, input, spread, border, fill).smoothed(type);
    return frameworks::separable(graph, input, gaussian_taps(spread.sigma, 4), border, fill,
                                 frameworks::with_values(input->info, type));
}

}  // namespace volfilter
