#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "io/chunked/zarr/metadata.hpp"

namespace volfilter::io {

/// A group or array, whichever version of Zarr it is in.
struct ZarrNode {
    explicit ZarrNode(std::filesystem::path path);

    bool is_array() const { return document.contains("shape"); }
    /// OME-Zarr 0.5 has its attributes under "ome"; earlier versions have them at the top.
    const nlohmann::json& ome() const { return attributes.contains("ome") ? attributes["ome"] : attributes; }
    /// Throws FileError for what volfilter cannot read, and nlohmann's exceptions for a wrong structure.
    ZarrArray array() const;

    std::filesystem::path folder;
    int version = 2;
    nlohmann::json document = nlohmann::json::object();
    nlohmann::json attributes = nlohmann::json::object();
};

}  // namespace volfilter::io
