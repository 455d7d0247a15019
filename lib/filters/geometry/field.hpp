#pragma once

#include <memory>
#include <string>
#include <vector>

#include "volfilter/source.hpp"

namespace volfilter {

/// A displacement field, taken apart.
struct Field {
    /// One source for each channel. They give any region, in any order.
    std::vector<std::shared_ptr<Source>> components;
    /// The bounds of each component, and of 0.
    Vec3<double> least;
    Vec3<double> most;
};

/// Reads all of `source` once: bricks cannot be planned before it is known how far a point may move. One that
/// can only be read in order is put aside in the folder `scratch` on the way. Throws if a value is not
/// finite.
Field survey_field(const std::shared_ptr<Source>& source, const std::string& scratch);

}  // namespace volfilter
