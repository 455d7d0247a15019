#pragma once

#include <functional>
#include <memory>
#include <string>

#include "volfilter/sink.hpp"
#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Where a step writes a second volume: a sink, such as `create("field.nii.gz")`. As a word it is a file,
/// which is written as `save` would write it.
class Destination {
public:
    Destination(std::shared_ptr<Sink> sink = {});

    /// The volume is committed with the run's other outputs, or not at all.
    void write(Graph& graph, const Node& volume) const { write_(graph, volume); }

private:
    friend struct ValueText<Destination>;

    std::function<void(Graph&, const Node&)> write_;
    std::string path_;
};

VOLFILTER_VALUE_TEXT(Destination, "file");

}  // namespace volfilter
#pragma GCC visibility pop
