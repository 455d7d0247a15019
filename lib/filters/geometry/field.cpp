#include "filters/geometry/field.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace volfilter {
namespace {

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

class FieldSurvey final : public HostStage {
public:
    bool reports() const override { return false; }
    void take(std::size_t /*input*/, std::int64_t frame, const Region& /*region*/,
              const ConstVoxelSpan& voxels) override {
        const auto axis = static_cast<int>(frame);
        widen_bounds(voxels, bounds.least[axis], bounds.most[axis]);
    }

    FieldBounds bounds;
};

}  // namespace

Value<FieldBounds> bounds_of_field(Graph& graph, const Node& field) {
    return graph.derive(std::mem_fn(&FieldSurvey::bounds),
                        graph.on_host(std::make_shared<FieldSurvey>(), {field}));
}

}  // namespace volfilter
