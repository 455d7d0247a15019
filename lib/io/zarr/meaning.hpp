#pragma once

#include <limits>
#include <nlohmann/json.hpp>
#include <vector>

#include "io/zarr/node.hpp"

/// Content and meaning in a group's attributes: "omero" for channels, "image-label" for labels, and our own
/// key for the rest.
namespace volfilter::io {

inline constexpr const char* zarr_key_name = "volfilter-meaning";

/// The least and greatest finite value of a channel, by which viewers set their window.
struct ValueRange {
    double lowest = std::numeric_limits<double>::infinity();
    double highest = -std::numeric_limits<double>::infinity();

    void add(const ValueRange& other);
    static ValueRange of(const ConstVoxelSpan& voxels);
};

/// `finest` describes the first level, with its geometry.
void read_zarr_meaning(const ZarrNode& group, VolumeInfo& finest);

/// Whether the channels are described, which takes a range for each.
bool has_omero_channels(const VolumeInfo& info);

/// Adds to OME's own attributes, and returns our own key, or null. `is_listed` is for an image in a store's
/// labels.
nlohmann::json write_zarr_meaning(const VolumeInfo& info, const std::vector<ValueRange>& ranges,
                                  bool is_listed, nlohmann::json& ome);

}  // namespace volfilter::io
