#pragma once

#include <optional>

#include "volfilter/step.hpp"

namespace volfilter {

/// Gaussian smoothing, as `scipy.ndimage.gaussian_filter`. Give either `sigma` or `fwhm`.
struct Gaussian {
    std::optional<Length> sigma{};
    Border border = Border::nearest;
    double fill = 0;
    double truncate = 4;
    std::optional<Length> fwhm{};

    static void declare(Declaration<Gaussian>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
