#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "platform/file.hpp"
#include "volfilter/volume.hpp"

namespace volfilter::io::dicom {

/// A volume in a scratch file. Headers depend on every voxel, so the voxels wait here until all are known.
class Spool {
public:
    Spool(File file, const VolumeInfo& info)
        : file_(std::move(file)), slice_bytes_(info.frame_bytes() / info.extent.z), type_(info.type) {}

    /// Appends whole rows, and shows them to `look` as spans of their type.
    template <class Look>
    void add(const ConstVoxelSpan& voxels, Look look) {
        const std::int64_t rows = voxels.row_pitch == voxels.row_bytes() ? voxels.extent.y : 1;
        for (std::int64_t z = 0; z < voxels.extent.z; ++z) {
            for (std::int64_t y = 0; y < voxels.extent.y; y += rows) {
                visit_type(voxels.type, [&]<class T>(T) {
                    const std::span run(reinterpret_cast<const T*>(voxels.row(y, z)), rows * voxels.extent.x);
                    look(z, run);
                    file_.write(std::as_bytes(run));
                });
            }
        }
    }

    /// Shows a slice, counted through all frames, to `look` in the same way.
    template <class Look>
    void visit(std::int64_t slice, Look look) {
        slice_.resize(slice_bytes_);
        file_.read_at(slice * slice_bytes_, slice_);
        visit_type(type_, [&]<class T>(T) {
            look(std::span(reinterpret_cast<const T*>(slice_.data()), slice_bytes_ / sizeof(T)));
        });
    }

private:
    File file_;
    std::size_t slice_bytes_;
    PixelType type_;
    std::vector<std::byte> slice_;
};

}  // namespace volfilter::io::dicom
