#pragma once

#include <memory>
#include <string>

#include "volfilter/sink.hpp"

/// Names that mark a file as labels, in any format: BIDS's `_dseg`, and 3D Slicer's `.seg.nrrd`.
namespace volfilter::io {

bool names_labels(const std::string& path);
bool names_segmentation(const std::string& path);

/// For an output of such a name. It states that a computed intensity is one, lest the name make labels of it.
std::shared_ptr<Sink> with_intensity_stated(std::shared_ptr<Sink> sink);

}  // namespace volfilter::io
