#pragma once

#include "filters/transforms/field_survey.hpp"

namespace volfilter::transforms {

/// A volume of float32 whose channels are the rows of a matrix, applied to each index.
class Ramp final : public Source {
public:
    Ramp(VolumeInfo info, const Affine& rows) : info_(std::move(info)), rows_(rows) {}

    const VolumeInfo& info() const override { return info_; }

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        const std::array<double, 4> row = rows_.at(frame);
        const auto start = static_cast<int>(region.start.x);
        const auto width = static_cast<int>(region.extent.x);
        for (std::int64_t z = 0; z < region.extent.z; ++z) {
            for (std::int64_t y = 0; y < region.extent.y; ++y) {
                const double first = value_at(row, {0, region.start.y + y, region.start.z + z});
                auto* to = reinterpret_cast<float*>(into.row(y, z));
                for (int x = 0; x < width; ++x) to[x] = static_cast<float>(first + row[0] * (start + x));
            }
        }
    }

private:
    VolumeInfo info_;
    Affine rows_;
};

/// One channel on the grid of `like`.
inline Node ramp(Graph& graph, const VolumeInfo& like, const std::array<double, 4>& row) {
    return graph.input(
        std::make_shared<Ramp>(VolumeInfo{like.extent, PixelType::float32, like.geometry}, Affine{row}));
}

}  // namespace volfilter::transforms
