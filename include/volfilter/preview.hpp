#pragma once

#include <memory>
#include <string>

#include "volfilter/io.hpp"
#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A sink that draws the three central slices and a maximum projection of a volume's first frame into a PNG,
/// at true proportions and with orientation letters. It takes regions in any order, in memory that does not
/// grow with the volume.
std::shared_ptr<Sink> create_preview(const std::string& png_path, const WriteOptions& options = {});

/// The same picture as a step, which passes its volume on.
struct Preview {
    std::string file{};

    static void declare(Declaration<Preview>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
