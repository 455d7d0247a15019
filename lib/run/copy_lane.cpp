#include "platform/system.hpp"
#include "run/lane.hpp"

namespace volfilter {
namespace {

/// Reads straight into a sink's memory, or writes straight from a source's, where there is such memory.
class CopyLane final : public Lane {
public:
    CopyLane(const Pass& pass, const Plan& plan)
        : pass_(pass),
          from_memory_(pass.nodes[0].layout.is_in_memory()),
          into_memory_(pass.sink_layout.is_in_memory()) {
        if (!from_memory_ && !into_memory_) {
            memory_ = system::allocate(voxel_count(plan.bricks.tile) * size_of(pass.result_info().type));
        }
    }

    void read(const Work& work, const std::vector<std::shared_ptr<Source>>& sources) override {
        Source& source = *sources[0];
        if (from_memory_) {
            voxels_ = source.lend(work.frame, work.brick);
        } else if (!into_memory_) {
            const VoxelSpan span =
                VoxelSpan::packed(memory_.get(), pass_.result_info().type, work.brick.extent);
            source.read(work.frame, work.brick, span);
            voxels_ = {span, nullptr};
        } else {
            // Here the sink is called in this phase alone, so its calls still come one at a time.
            const Loan<VoxelSpan> loan = pass_.sink->lend_for_writing(work.frame, pass_.in_sink(work.brick));
            source.read(work.frame, work.brick, loan.voxels);
        }
    }

    double process(const Work& /*work*/, std::mutex& /*sink_turn*/, const Engine::Pulse& /*pulse*/,
                   const Engine::Merge& /*merge*/) override {
        return 0;
    }

    void write(const Work& work) override {
        if (voxels_.voxels.data != nullptr)
            pass_.sink->write(work.frame, pass_.in_sink(work.brick), voxels_.voxels);
    }

private:
    const Pass& pass_;
    bool from_memory_;
    bool into_memory_;
    std::shared_ptr<std::byte> memory_;
    Loan<ConstVoxelSpan> voxels_;
};

}  // namespace

std::unique_ptr<Lane> copy_lane(const Pass& pass, const Plan& plan) {
    return std::make_unique<CopyLane>(pass, plan);
}

}  // namespace volfilter
