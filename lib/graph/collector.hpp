#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "volfilter/sink.hpp"

namespace volfilter {

/// A sink through which a step takes a volume to the host, for work that has to go in order. The step then
/// adds `result` to the graph as an input. If nothing reads that, the sink's pass is dropped.
///
/// Unless its access is random, it is given its regions in the order of their first voxels.
class Collector : public Sink {
public:
    Collector(std::string step, std::shared_ptr<Source> result)
        : step_(std::move(step)), result_(std::move(result)) {}

    const std::string& step() const { return step_; }
    Source* result() const { return result_.get(); }

    /// If each voxel of the result comes from one line: its axis, of x, y, z, time and channel. Bundles of
    /// lines can then be worked on apart.
    virtual std::optional<int> line_axis() const { return std::nullopt; }
    /// From now on it takes only the lines of that region of one frame of the result, and keeps what it
    /// knows of them in `state`, which starts empty.
    virtual void narrow_to(const Region& /*lines*/, std::vector<std::byte>& /*state*/) {}

private:
    std::string step_;
    std::shared_ptr<Source> result_;
};

}  // namespace volfilter
