#pragma once

#include <optional>

#include "volfilter/extend/resample.hpp"

/// How the steps that sample heed what the values mean.
namespace volfilter::grids {

/// How the definition of every step that interpolates ends.
inline constexpr const char* interpolation_definition =
    " Values are those of ITK's ResampleImageFilter: points within half a voxel of the outermost centres are "
    "inside, and the rest get the fill. Points are within 0.001 voxel. Keeps the type, rounded to nearest "
    "once at the end; before that, linear and cubic are within 1e-5 of the input's largest magnitude.";

inline constexpr const char* fill_help = "The value beyond the edge; by default 0, and -1000 for HU";

/// What the user has said of how to sample.
struct Wishes {
    template <class Filter>
    explicit Wishes(const Filter& filter)
        : interpolation(filter.interpolation), fill(filter.fill), border(filter.border) {}

    std::optional<Interpolation> interpolation;
    std::optional<double> fill;
    Border border;
    bool antialias = false;
};

template <class Filter>
void declare_sampling(Declaration<Filter>& step) {
    step.option("interpolation", &Filter::interpolation,
                "How values between voxels are found; by default label for labels and masks, else linear");
    step.option("border", &Filter::border, "What lies beyond the edge, as in scipy.ndimage");
    step.option("fill", &Filter::fill, fill_help);
}

/// A mask in floats has room for fractions, and was most likely cast to get them.
Interpolation default_interpolation(const VolumeInfo& info);

/// The fill that was given, or else the value that stands for nothing: air in a CT.
double fill_for(const std::optional<double>& given, Border border, const VolumeInfo& info);

/// Samples the input at `points`, whose interpolation, fill and border come from the wishes and the content.
Node sample(Graph& graph, const Node& input, const Wishes& wishes, frameworks::Resampling points,
            VolumeInfo result);

}  // namespace volfilter::grids
