#pragma once

#include <optional>

#include "volfilter/border.hpp"
#include "volfilter/extend/choice.hpp"

namespace volfilter {

/// A GPU's dilation or erosion by a small shape. There is none for a larger one.
struct MarchingExtreme {
    bool least;
    Border border;
    double fill;

    std::optional<frameworks::Candidate> box(const Extent& reach) const;
    std::optional<frameworks::Candidate> ball(Vec3<double> radius, const Extent& volume) const;
};

}  // namespace volfilter
