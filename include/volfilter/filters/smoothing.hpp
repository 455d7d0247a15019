#pragma once

#include <optional>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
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

/// The mean of a box, as `scipy.ndimage.uniform_filter`.
struct Mean {
    Length radius = vox(1);
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Mean>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// The population variance of a box. Gives float32.
struct Variance {
    Length radius = vox(1);
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Variance>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Sharpens, by adding `amount` times what a Gaussian would remove.
struct Unsharp {
    Length sigma = vox(1);
    double amount = 1;
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Unsharp>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
