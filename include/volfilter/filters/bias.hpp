#pragma once

#include <optional>

#include "volfilter/destination.hpp"
#include "volfilter/operand.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Divides a volume by the smooth field that has shaded it, and gives float32. The field is the cubic
/// B-spline that most sharpens the histogram, as in ITK's N4BiasFieldCorrectionImageFilter (Tustison et al.
/// 2010). Each channel has its own field, which serves all of its time points.
struct N4 {
    /// Without one, the field is fitted to the voxels that stand out from the background.
    std::optional<Operand> mask{};
    std::optional<Destination> save_field{};
    /// Between the voxels that the fit looks at.
    std::optional<Length> resolution{};
    /// Between the spline's knots at the first level. Each further level halves it.
    std::optional<Length> distance{};
    int levels = 4;
    /// At most, in each level.
    int iterations = 50;
    double convergence = 0.001;
    /// Of the Gaussian by which the bias is taken to have blurred the histogram of the logarithms.
    double fwhm = 0.15;

    static void declare(Declaration<N4>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
