#include "stores/rolling_window.hpp"

#include <algorithm>

#include "platform/system.hpp"

namespace volfilter {
namespace {

/// Rows `first` to `end` of a box that is one slice, or whole slices that the rows do not cut.
Region rows_of(const Extent& box, std::int64_t first, std::int64_t end) {
    if (box.z == 1) return {{0, first, 0}, {box.x, end - first, 1}};
    return {{0, 0, first / box.y}, {box.x, box.y, (end - first) / box.y}};
}

class RollingWindow final : public Source {
public:
    RollingWindow(std::shared_ptr<Source> source, std::int64_t rows)
        : source_(std::move(source)),
          capacity_(rows),
          row_bytes_(info().extent.x * size_of(info().type)),
          rows_(system::allocate(rows * row_bytes_)) {}

    const VolumeInfo& info() const override { return source_->info(); }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        const RowRange wanted(region, info().extent);
        const std::int64_t count = wanted.end - wanted.first;
        const std::int64_t known = frame == frame_ ? std::max<std::int64_t>(end_ - wanted.first, 0) : 0;
        if (known > 0) {
            const Region head = rows_of(region.extent, 0, known);
            copy_voxels(kept(held_ - known, head.extent), into.part(head));
        }
        if (known < count) {
            const Region rest = rows_of(region.extent, known, count);
            source_->read(frame, {region.start + rest.start, rest.extent}, into.part(rest));
        }
        frame_ = frame;
        end_ = wanted.end;
        held_ = std::min(capacity_, count);
        const Region tail = rows_of(region.extent, count - held_, count);
        copy_voxels(into.part(tail), kept(0, tail.extent));
    }

private:
    VoxelSpan kept(std::int64_t first_row, const Extent& extent) const {
        return VoxelSpan::packed(rows_.get() + first_row * row_bytes_, info().type, extent);
    }

    std::shared_ptr<Source> source_;
    std::int64_t capacity_;
    std::size_t row_bytes_;
    std::shared_ptr<std::byte> rows_;  // the last `held_` rows before row `end_` of frame `frame_`
    std::int64_t held_ = 0;
    std::int64_t end_ = 0;
    std::int64_t frame_ = -1;
};

}  // namespace

std::shared_ptr<Source> with_rolling_window(std::shared_ptr<Source> source, std::int64_t rows) {
    return rows > 0 ? std::make_shared<RollingWindow>(std::move(source), rows) : source;
}

}  // namespace volfilter
