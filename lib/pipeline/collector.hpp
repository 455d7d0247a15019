#pragma once

#include <memory>
#include <string>
#include <utility>

#include "volfilter/sink.hpp"

namespace volfilter {

/// A sink through which a step takes a volume to the host, for work that has to go in order. The step then
/// adds `result` to the graph as an input. If nothing reads that, the sink's pass is dropped.
///
/// Unless its access is random, it is given its regions in the order of their first voxels.
class Collector : public Sink {
public:
    Collector(std::string step, std::shared_ptr<const Source> result)
        : step_(std::move(step)), result_(std::move(result)) {}

    const std::string& step() const { return step_; }
    const Source* result() const { return result_.get(); }

private:
    std::string step_;
    std::shared_ptr<const Source> result_;
};

}  // namespace volfilter
