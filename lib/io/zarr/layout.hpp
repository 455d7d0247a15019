#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/common/chunked/calibration.hpp"
#include "io/zarr/labels.hpp"
#include "io/zarr/meaning.hpp"

namespace volfilter::io {

/// Files by their paths within a store.
using ZarrDocuments = std::map<std::string, std::string>;

/// All of a store that is to be written, but for its chunks. One machine and a cluster both write by it. A
/// store has an axis of time or channels only where that is longer than 1.
class ZarrLayout {
public:
    /// For a store of its own. Messages call it `name`.
    ZarrLayout(VolumeInfo info, const WriteOptions& options, const std::string& name);
    /// For the labels of an image, whose version, levels and unit they take.
    ZarrLayout(VolumeInfo info, const WriteOptions& options, const std::string& name,
               const ZarrLayout& image);
    /// Of an image that exists, as far as its labels need it.
    static ZarrLayout of_existing(const std::filesystem::path& image, const WriteOptions& options);

    const VolumeInfo& info() const { return info_; }
    int zarr_version() const { return zarr_version_; }
    const std::vector<Extent>& levels() const { return levels_; }

    /// A chunk's path is this, and then its place along each axis with slashes between.
    std::string chunk_prefix(std::size_t level) const;
    ZarrDocuments array_documents(std::size_t level, const Extent& chunk) const;
    /// `ranges` are those of the first time point of the last level, and are needed if `has_omero_channels`.
    ZarrDocuments group_documents(const std::vector<ValueRange>& ranges) const;

private:
    ZarrLayout() = default;

    VolumeInfo info_;
    int zarr_version_ = 2;
    std::vector<Extent> levels_;
    /// Empty unless the voxels have a length.
    std::string unit_;
    bool is_listed_ = false;
};

}  // namespace volfilter::io
