#pragma once

#include "filters/surface/store.hpp"

namespace volfilter::surface {

/// The surface of one label, or all of an iso-surface as label 0.
struct Part {
    std::uint32_t label = 0;
    Stretch vertices{};
    Stretch triangles{};
};

/// Those that occur, in rising order.
std::vector<std::uint32_t> labels_in(const MeshStore& mesh);

/// A mesh in the order of its labels, for the formats that have an object for each.
class Parts {
public:
    Parts(const MeshStore& mesh, const Allowance& allowance, Messages& messages);

    const std::vector<Part>& all() const { return parts_; }
    const Column<Vertex>& vertices() const {
        return mesh_.labels.exists() ? sorted_.vertices : mesh_.vertices;
    }
    /// They count from their part's first vertex.
    const Column<Triangle>& triangles() const {
        return mesh_.labels.exists() ? sorted_.triangles : mesh_.triangles;
    }

private:
    const MeshStore& mesh_;
    MeshStore sorted_;
    std::vector<Part> parts_;
};

}  // namespace volfilter::surface
