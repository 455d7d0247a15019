#pragma once

#include <memory>

#include "volfilter/source.hpp"

namespace volfilter {

/// For a source whose voxels are not at hand while a pipeline is lowered.
struct CanBeSampled {
    /// The same volume, from where a few pieces can be had all the same; or null.
    std::shared_ptr<Source> samples{};
};

}  // namespace volfilter
