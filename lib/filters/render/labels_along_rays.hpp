#pragma once

#include "filters/render/camera.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter::render {

/// The greatest label on each ray of a camera. The labels lie on the grid of its subject.
Node labels_along_rays(Graph& graph, const Node& labels, const Camera& camera);

}  // namespace volfilter::render
