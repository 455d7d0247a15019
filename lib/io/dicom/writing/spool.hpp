#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "core/cancelling.hpp"
#include "platform/file.hpp"
#include "volfilter/volume.hpp"

namespace volfilter::io::dicom {

/// A volume in a scratch file. Headers depend on every voxel, so the voxels wait here until all are known.
class Spool {
public:
    Spool(File file, const VolumeInfo& info)
        : file_(std::move(file)),
          slice_bytes_(info.frame_bytes() / info.extent.z),
          type_(info.type),
          extent_(info.extent),
          frames_(info.times * info.channels) {}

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

    /// What `slice_along` holds at once, besides two slices.
    static constexpr std::size_t slicing_bytes = 4 << 20;

    /// Moves the voxels to another file, in slices across x or y whose rows follow z.
    void slice_along(int axis, File other) {
        const Extent turned{extent_[1 - axis], extent_.z, extent_[axis]};
        const auto batch = std::max<std::int64_t>(1, slicing_bytes / 2 / slice_bytes_);
        const std::int64_t step = axis == 0 ? extent_.x : 1;
        const std::int64_t slice_step = axis == 0 ? 1 : extent_.x;
        visit_type(type_, [&]<class T>(T) {
            std::vector<T> slices;
            std::vector<T> rows;
            for (std::int64_t frame = 0; frame < frames_; ++frame) {
                for (std::int64_t z = 0; z < extent_.z; z += batch) {
                    CancelScope::poll();
                    const std::int64_t count = std::min(batch, extent_.z - z);
                    slices.resize(count * extent_.x * extent_.y);
                    rows.resize(count * turned.x);
                    file_.read_at((frame * extent_.z + z) * slice_bytes_,
                                  std::as_writable_bytes(std::span(slices)));
                    for (std::int64_t slice = 0; slice < turned.z; ++slice) {
                        for (std::int64_t row = 0; row < count; ++row) {
                            const T* from = &slices[row * extent_.x * extent_.y + slice * slice_step];
                            for (std::int64_t x = 0; x < turned.x; ++x)
                                rows[row * turned.x + x] = from[x * step];
                        }
                        other.write_at(((frame * turned.z + slice) * turned.y + z) * turned.x * sizeof(T),
                                       std::as_bytes(std::span(rows)));
                    }
                }
            }
        });
        file_ = std::move(other);
        extent_ = turned;
        slice_bytes_ = turned.x * turned.y * size_of(type_);
    }

private:
    File file_;
    std::size_t slice_bytes_;
    PixelType type_;
    Extent extent_;
    std::int64_t frames_;
    std::vector<std::byte> slice_;
};

}  // namespace volfilter::io::dicom
