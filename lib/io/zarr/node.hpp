#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "io/zarr/metadata.hpp"

namespace volfilter::io {

inline constexpr std::array<std::string_view, 5> zarr_documents{"zarr.json", ".zgroup", ".zarray", ".zattrs",
                                                                ".zmetadata"};

/// A group or array, whichever version of Zarr it is in.
struct ZarrNode {
    explicit ZarrNode(std::filesystem::path path);

    bool is_array() const { return document.contains("shape"); }
    /// OME-Zarr 0.5 has its attributes under "ome"; earlier versions have them at the top.
    const nlohmann::json& ome() const { return attributes.contains("ome") ? attributes["ome"] : attributes; }
    /// Whether it has a copy of the metadata of all that is in it.
    bool is_consolidated() const;
    /// Throws FileError for what volfilter cannot read, and nlohmann's exceptions for a wrong structure.
    ZarrArray array() const;
    std::filesystem::path attributes_file() const {
        return folder / (version == 3 ? "zarr.json" : ".zattrs");
    }
    /// What is its own. Of an array, that is its folder. Of a group, it is each document that one may have,
    /// and the arrays within it that are the levels of its image.
    std::vector<std::string> parts() const;

    std::filesystem::path folder;
    int version = 2;
    nlohmann::json document = nlohmann::json::object();
    nlohmann::json attributes = nlohmann::json::object();
};

/// The files of a group that has these attributes, by their names.
std::map<std::string, std::string> zarr_group_documents(const nlohmann::json& attributes, int version);

}  // namespace volfilter::io
