#include "filters/geometry/field.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/tiling.hpp"
#include "platform/system.hpp"
#include "stores/store.hpp"

namespace volfilter {
namespace {

/// One frame of a source.
class FieldComponent final : public Source {
public:
    FieldComponent(std::shared_ptr<Source> field, std::int64_t frame)
        : field_(std::move(field)),
          frame_(frame),
          info_{field_->info().extent, field_->info().type, field_->info().geometry} {}

    const VolumeInfo& info() const override { return info_; }
    Layout layout() const override {
        Layout layout = field_->layout();
        layout.working_memory = 0;  // counted with the field
        return layout;
    }
    void read(std::int64_t /*frame*/, const Region& region, const VoxelSpan& into) override {
        field_->read(frame_, region, into);
    }
    Loan<ConstVoxelSpan> lend(std::int64_t /*frame*/, const Region& region) override {
        return field_->lend(frame_, region);
    }

private:
    std::shared_ptr<Source> field_;
    std::int64_t frame_;
    VolumeInfo info_;
};

/// Whole chunks, or whole rows, of about a megabyte.
Extent survey_piece(const Extent& extent, const Layout& layout) {
    if (layout.access == Access::chunked) return layout.chunk;
    return {extent.x, std::min(ceil_div(1 << 18, extent.x), extent.y), 1};
}

/// Compares floats by their bits, which compilers vectorise and which puts NaN beyond infinity.
void widen_bounds(const ConstVoxelSpan& piece, double& least, double& most) {
    std::int32_t highest = 0;         // of the positive values
    std::uint32_t lowest = 1U << 31;  // of the negative ones
    visit_type(piece.type, [&]<class T>(T) {
        std::int32_t high = highest;
        std::uint32_t low = lowest;
        for (std::int64_t z = 0; z < piece.extent.z; ++z) {
            for (std::int64_t y = 0; y < piece.extent.y; ++y) {
                const auto* row = reinterpret_cast<const T*>(piece.row(y, z));
                for (std::int64_t x = 0; x < piece.extent.x; ++x) {
                    high = std::max(high, std::bit_cast<std::int32_t>(static_cast<float>(row[x])));
                    low = std::max(low, std::bit_cast<std::uint32_t>(static_cast<float>(row[x])));
                }
            }
        }
        highest = high;
        lowest = low;
    });
    const double low = std::bit_cast<float>(lowest);
    const double high = std::bit_cast<float>(highest);
    if (!std::isfinite(low) || !std::isfinite(high))
        throw VolumeError("warp: the displacement field holds values that are not finite");
    least = std::min(least, low);
    most = std::max(most, high);
}

}  // namespace

Field survey_field(const std::shared_ptr<Source>& source, const std::string& scratch) {
    const VolumeInfo& info = source->info();
    const Layout layout = source->layout();
    std::shared_ptr<Store> aside;
    if (layout.access == Access::sequential) {
        aside = file_store(info, scratch);
        aside->begin(info);
    }

    const Tiling pieces{info.whole(), survey_piece(info.extent, layout)};
    const auto memory = system::allocate(voxel_count(pieces.tile) * size_of(info.type));
    Field field;
    for (int channel = 0; channel < info.channels; ++channel) {
        for (std::int64_t i = 0; i < pieces.size(); ++i) {
            const VoxelSpan piece = VoxelSpan::packed(memory.get(), info.type, pieces[i].extent);
            source->read(channel, pieces[i], piece);
            widen_bounds(piece, field.least[channel], field.most[channel]);
            if (aside) aside->write(channel, pieces[i], piece);
        }
        field.components.push_back(std::make_shared<FieldComponent>(aside ? aside : source, channel));
    }
    return field;
}

}  // namespace volfilter
