#pragma once

#include <optional>
#include <string>
#include <vector>

#include "volfilter/extend/common.hpp"

/// What the denoisers share.
namespace volfilter::denoising {

inline constexpr double max_level = 1e30;
inline constexpr int max_iterations = 1000;

/// A difference of values that sets a denoiser's strength, for each channel.
class Level {
public:
    /// `given`, or else `per_noise` times the noise. If neither is known, a pass is added that estimates the
    /// noise and reports it in the name of `step`.
    Level(Graph& graph, const Node& input, const std::string& step, const char* option,
          std::optional<double> given, std::optional<double> noise, double per_noise);

    /// A stage that calls `of` must list it.
    const Value<Numbers>& value() const { return values_; }
    double of(const Launch& launch) const { return factor_ * (*values_)[launch.channel]; }

private:
    Value<Numbers> values_;
    double factor_;
};

/// The quotient, or the largest float in place of a larger one. A level of 0 so turns every difference away.
float bounded_quotient(double dividend, double divisor);

/// The finest spacing over each axis's own; 0 for an axis that is one voxel long.
Vec3<double> closeness(const VolumeInfo& info);

/// `reach`, but 0 along an axis that is one voxel long.
Extent within_axes(Extent reach, const Extent& volume);

/// Checks the fill, and describes the result.
VolumeInfo result_for(const VolumeInfo& input, Border border, double fill);

/// The float volume that one iteration hands to the next.
VolumeInfo state_for(const VolumeInfo& input, const Extent& extent);

/// Whether no voxel differs by more than `tolerance` between two float volumes.
Value<bool> differ_little(Graph& graph, const Node& before, const Node& after, double tolerance);

template <class Filter>
void declare_tolerance(Declaration<Filter>& step) {
    step.option("tolerance", &Filter::tolerance,
                "Stop before --iterations once an iteration has changed no voxel by more than this")
        .within(0, max_level);
}

template <class Filter>
void declare_noise(Declaration<Filter>& step) {
    step.option("noise", &Filter::noise,
                "The standard deviation of the noise; estimated and reported if it is needed and not given")
        .within(0, max_level);
    step.template result<Numbers>("noise", "The noise, if it was estimated");
}

}  // namespace volfilter::denoising
