#pragma once

#pragma GCC visibility push(default)
namespace volfilter {

/// How a value between voxels is found.
enum class Interpolation {
    linear,
    nearest,
    cubic,     ///< the interpolating B-spline
    label,     ///< the value that has the most linear weight among the eight neighbours
    hardware,  ///< the sampler's own linear filter, with weights in steps of 1/256
};

}  // namespace volfilter
#pragma GCC visibility pop
