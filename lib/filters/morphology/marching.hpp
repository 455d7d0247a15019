#pragma once

#include <memory>

#include "volfilter/border.hpp"
#include "volfilter/stage.hpp"

namespace volfilter {

/// A GPU's dilation or erosion by a small shape. Other devices, and larger shapes, take `otherwise`.
struct MarchingExtreme {
    bool least;
    Border border;
    double fill;

    std::shared_ptr<MapStage> box(const Extent& reach, std::shared_ptr<MapStage> otherwise) const;
    std::shared_ptr<MapStage> ball(Vec3<double> radius, const Extent& volume,
                                   std::shared_ptr<MapStage> otherwise) const;
};

}  // namespace volfilter
