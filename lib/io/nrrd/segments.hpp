#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "io/nrrd/nrrd.hpp"

/// 3D Slicer's segmentations. A segment is one value in one layer, and the layers are our time points.
namespace volfilter::io::flat::nrrd {

/// Sets their keys apart from the others in the metadata, and marks the labels. Returns whether it has.
bool take_segments(const std::string& file, VolumeInfo& info);
/// Gives the labels the names and colours of the segments, in all layers or in one.
void name_by_segments(std::optional<std::int64_t> layer, VolumeInfo& info);

/// A named value that stood for different segments in different layers, which only a segmentation keeps
/// apart.
std::optional<std::int64_t> value_of_several_segments(const VolumeInfo& info);

bool is_written_as_segmentation(const VolumeInfo& info, const std::string& path);

/// Finds out which segments a volume has, and where they lie.
class SegmentSurvey {
public:
    explicit SegmentSurvey(std::string path) : path_(std::move(path)) {}

    void add(std::int64_t layer, const Region& region, const ConstVoxelSpan& voxels);
    /// Takes from `info` what the keys say.
    Keys keys(VolumeInfo& info) const;

private:
    struct Box {
        Index first;
        Index last;
    };

    void add_run(std::int64_t layer, double value, const Index& first, std::int64_t count);

    std::string path_;
    /// By layer and value.
    std::map<std::pair<std::int64_t, std::int64_t>, Box> boxes_;
};

}  // namespace volfilter::io::flat::nrrd
