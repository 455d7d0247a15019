#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/dicom/meaning.hpp"
#include "io/dicom/writing/study.hpp"

namespace volfilter::io::dicom {

/// The volume's axis that runs from one of the source's images to the next. It is z if there is no such axis.
int axis_across_source(const VolumeInfo& info, const std::optional<Reference>& reference);

/// The same grid with that axis last, and the others in their order.
VolumeInfo sliced_along(int axis, VolumeInfo info);

/// The header of a binary segmentation. Where its slices are parallel to the source's, its frames are turned
/// as the source's images are, and refer to them.
class SegmentationHeader {
public:
    /// Throws if DICOM cannot describe the volume.
    SegmentationHeader(const VolumeInfo& info, const std::optional<Reference>& reference,
                       const std::string& path, const WriteOptions& options);

    /// From a frame's pixels to the voxels of a slice.
    struct Raster {
        std::int64_t columns = 0;
        std::int64_t rows = 0;
        std::int64_t first = 0;
        std::int64_t column_step = 1;
        std::int64_t row_step = 0;
    };
    const Raster& raster() const { return raster_; }

    /// With the slices for which it has frames, in their order in the file.
    void add(const Segment& segment, bool is_mask, const std::vector<std::int64_t>& slices);
    std::string encode(std::size_t pixel_bytes);

private:
    void turn_as(const Plane& plane);
    std::vector<Attributes> derivation_of(const Point& position) const;
    void refer_to_source();

    NewSeries series_;
    Stacking stacking_;
    Raster raster_;
    std::optional<SourceImages> source_;
    std::vector<Attributes> segments_;
    std::vector<Attributes> frames_;
};

}  // namespace volfilter::io::dicom
