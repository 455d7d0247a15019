#pragma once

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

enum class MorphologyOperation { dilate, erode, open, close, top_hat, black_hat };

/// Grey-scale morphology with a flat ball or box, as in `scipy.ndimage`. On masks it is binary morphology.
/// On known labels it works on each by itself, and no voxel passes from one label to another.
template <MorphologyOperation Operation>
struct Morphology {
    Length radius = vox(1);
    Border border = Border::nearest;
    double fill = 0;
    Shape shape = Shape::ball;

    static void declare(Declaration<Morphology>& step);
    Node lower(Graph& graph, const Node& input) const;
};

using Dilate = Morphology<MorphologyOperation::dilate>;
using Erode = Morphology<MorphologyOperation::erode>;
using Open = Morphology<MorphologyOperation::open>;
using Close = Morphology<MorphologyOperation::close>;
using TopHat = Morphology<MorphologyOperation::top_hat>;
using BlackHat = Morphology<MorphologyOperation::black_hat>;

}  // namespace volfilter
#pragma GCC visibility pop
