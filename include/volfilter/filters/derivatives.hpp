#pragma once

#include <optional>
#include <vector>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

VOLFILTER_VALUE_TEXT(std::vector<Length>, "length,...");

/// The length of the gradient. With no sigma, by central differences.
struct Gradient {
    std::optional<Length> sigma{};
    /// What the derivative is taken by. Empty means millimetres, or voxels where there is no spacing.
    std::optional<Unit> unit{};
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Gradient>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// The sum of the second derivatives. With no sigma, by central differences.
struct Laplacian {
    std::optional<Length> sigma{};
    std::optional<Unit> unit{};
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Laplacian>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// The length of the gradient by `scipy.ndimage.sobel`, which is 32 times the slope, or 8 in an image.
struct Sobel {
    /// Gives the slope itself.
    bool normalize = false;
    std::optional<Unit> unit{};
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Sobel>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// The difference of two Gaussians: the first less the second.
struct Dog {
    Length first = vox(1);
    Length second = vox(2);
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Dog>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// How much like a tube each voxel's surroundings are, at the best of several scales.
///
/// Frangi et al., "Multiscale vessel enhancement filtering", 1998; Sato et al., "Three-dimensional
/// multi-scale line filter for segmentation and visualization of curvilinear structures in medical images",
/// 1998.
struct Vesselness {
    enum class Method { frangi, sato };

    std::vector<Length> sigmas{vox(1)};
    Method method = Method::frangi;
    /// Looks for dark tubes on a bright ground.
    bool dark = false;
    double alpha = 0.5;
    /// Empty means 0.5 for Frangi's measure, and 2 for Sato's.
    std::optional<double> beta{};
    /// Empty means half of the greatest norm of any Hessian, which takes a pass of its own.
    std::optional<double> gamma{};
    Border border = Border::nearest;
    double fill = 0;

    static void declare(Declaration<Vesselness>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_CHOICE_TEXT(Vesselness::Method, "frangi|sato");

}  // namespace volfilter
#pragma GCC visibility pop
