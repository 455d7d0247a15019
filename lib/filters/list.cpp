#include "volfilter/filters.hpp"

namespace volfilter {
namespace {

template <class... Filters>
Catalogue catalogue_of() {
    return {{&step_info<Filters>()...}};
}

}  // namespace

Catalogue filter_catalogue() {
    // In the order of the reference, a family to a line.
    // clang-format off
    return catalogue_of<
        Gaussian, Mean, Variance, Unsharp, Convolve,
        Median, Percentile,
        Dilate, Erode, Open, Close, TopHat, BlackHat,
        Gradient, Laplacian, Sobel, Dog, Vesselness,
        Bilateral, NonLocalMeans, Diffusion, TotalVariation, Deconvolve,
        Add, Subtract, Multiply, Divide, Min, Max, Calc, Mask, Clamp, Rescale, Window, Cast,
        Resample, Transform, Warp, Jacobian, Rotate, Crop, Pad, Flip, Reorient,
        Register, MotionCorrect, N4,
        Threshold, Label, KeepLargest, RemoveSmall, ClearBorder, FillHoles, Distance, LocalMaxima, Watershed,
        Grow, Hysteresis, Reconstruct, HMaxima, ExpandLabels,
        Skeletonize, Branches, Thickness, Surface,
        Stats, Histogram, LabelStats, Compare, Project,
        Slice, Render, Colormap, Overlay,
        KernelFilter,
        TreatAs, As, Use>();
    // clang-format on
}

}  // namespace volfilter
