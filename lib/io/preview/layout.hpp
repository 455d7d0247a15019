#pragma once

#include <optional>
#include <string>
#include <vector>

#include "volfilter/filters/pictures.hpp"

namespace volfilter::io::preview {

/// One of the pictures of a preview. It shows a plane of the volume's own voxels, or their projection.
struct Panel {
    Region voxels;
    /// Those, reduced to cells that are no smaller than a pixel, in their true place.
    VolumeInfo cells;
    /// From the cells to the pixels.
    Slice slice;
    /// Where they go in the whole picture.
    Region pixels;
};

/// A letter, or a line that marks a point, centred on a pixel.
struct Sign {
    std::int64_t x;
    std::int64_t y;
    char letter;
};

/// What goes where in a preview.
struct PageLayout {
    /// The slices meet in the middle, or `at` a point. A montage has so many slices, or as many as there are.
    PageLayout(const VolumeInfo& volume, const std::optional<Point>& at, std::optional<int> montage);

    Extent extent;
    std::vector<Panel> panels;
    /// Whether the last is a projection.
    bool projects;
    std::vector<Sign> signs;
};

}  // namespace volfilter::io::preview
