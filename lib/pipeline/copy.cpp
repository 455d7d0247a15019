#include "pipeline/copy.hpp"

#include "core/system.hpp"
#include "core/tiling.hpp"
#include "pipeline/real_values.hpp"

namespace volfilter {

void convert(const std::shared_ptr<Source>& source, Sink& sink) {
    const auto from = sink.holds_scaling() ? source : real_values(source);
    const VolumeInfo& info = from->info();
    try {
        sink.begin(info);
        const std::int64_t depth = std::min(sink.layout().chunk.z, info.extent.z);
        const Tiling slabs{info.whole(), {info.extent.x, info.extent.y, depth}};
        const auto memory = system::allocate(voxel_count(slabs.tile) * size_of(info.type));
        for (std::int64_t frame = 0; frame < info.frames(); ++frame) {
            for (std::int64_t i = 0; i < slabs.size(); ++i) {
                const VoxelSpan voxels = VoxelSpan::packed(memory.get(), info.type, slabs[i].extent);
                from->read(frame, slabs[i], voxels);
                sink.write(frame, slabs[i], voxels);
            }
        }
        sink.commit();
    } catch (...) {
        sink.discard();
        throw;
    }
}

}  // namespace volfilter
