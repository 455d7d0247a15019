#pragma once

#include "device/transfer.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter {

/// A source that may have its voxels on a device, as the caller's buffers and textures do.
class MayBeResident {
public:
    virtual ~MayBeResident() = default;
    /// Null unless it is on a device.
    virtual const transfer::Voxels* voxels() const = 0;
};

/// Null unless the volume is on a device before the run begins.
inline const transfer::Voxels* resident_voxels(const Node& node) {
    const Source* source = (node->is_view ? node->inputs.front() : node)->source.get();
    const auto* resident = dynamic_cast<const MayBeResident*>(source);
    return resident != nullptr ? resident->voxels() : nullptr;
}

}  // namespace volfilter
