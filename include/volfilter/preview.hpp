#pragma once

#include <memory>
#include <optional>
#include <string>

#include "volfilter/io.hpp"
#include "volfilter/operand.hpp"
#include "volfilter/point.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A sink that draws the three central slices and a maximum projection of a volume's first frame into a PNG,
/// at true proportions and with orientation letters. It takes regions in any order, in memory that does not
/// grow with the volume, and draws on the default device.
std::shared_ptr<Sink> create_preview(const std::string& png_path, const WriteOptions& options = {});

/// The same picture as a step, which passes its volume on.
struct Preview {
    /// As for `Window`.
    struct Levels {
        double level;
        double width;
    };

    std::string file{};
    /// Labels, on any grid.
    std::optional<Operand> overlay{};
    std::optional<Levels> window{};
    /// Where the three slices meet.
    std::optional<Point> at{};
    /// So many axial slices take the place of the four pictures.
    std::optional<int> montage{};
    bool outline = false;

    static void declare(Declaration<Preview>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(Preview::Levels, "level width");

}  // namespace volfilter
#pragma GCC visibility pop
