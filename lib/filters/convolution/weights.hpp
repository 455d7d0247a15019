#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "volfilter/extend/graph.hpp"
#include "volfilter/operand.hpp"

namespace volfilter::convolution {

/// A kernel volume on the host.
struct Weights {
    /// Checks or changes one frame, whose values are finite.
    using Prepare = std::function<void(std::span<float>)>;

    /// A file or an array is read at once. A volume of the same run takes a pass.
    /// Throws unless its frames can serve `input`'s.
    static std::shared_ptr<const Weights> fetch(Graph& graph, const Operand& operand, const VolumeInfo& input,
                                                const std::string& step, Prepare prepare = {});

    std::int64_t frame_for(const Launch& launch) const {
        return launch.channel % info.channels * info.times + launch.time % info.times;
    }

    std::string step;
    VolumeInfo info;
    Value<std::vector<float>> values;
};

/// How the grids are known to differ, in words that follow "the kernel's".
std::optional<std::string> grid_mismatch(const VolumeInfo& kernel, const VolumeInfo& input);

/// Weights as they apply to one volume: by the offset of the voxel that each multiplies, and merged where two
/// offsets read the same voxels.
class Footprint {
public:
    /// It convolves, or with `correlates` does the adjoint.
    Footprint(std::shared_ptr<const Weights> all, bool correlates, Border border, const Extent& volume);

    /// The box of all offsets.
    Extent size() const { return reach + reach + Extent{1, 1, 1}; }
    /// That box for each frame, from the lowest offset on.
    std::vector<float> values() const;

    std::shared_ptr<const Weights> weights;
    Border border;
    Extent volume;
    Extent reach;

private:
    Vec3<std::vector<std::int64_t>> offsets_;
};

}  // namespace volfilter::convolution
