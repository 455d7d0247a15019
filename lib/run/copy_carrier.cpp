#include "platform/system.hpp"
#include "run/carrier.hpp"

namespace volfilter {
namespace {

/// Reads straight into a sink's memory, or writes straight from a source's, where there is such memory.
class CopyCarrier final : public Carrier {
public:
    CopyCarrier(const Pass& pass, const Plan& plan)
        : pass_(pass),
          from_memory_(pass.nodes[0].layout.is_in_memory()),
          into_memory_(pass.sink_layout.is_in_memory()) {
        if (!from_memory_ && !into_memory_) {
            memory_ =
                system::allocate(voxel_count(plan.survey.nodes[0].rows) * size_of(pass.result_info().type));
        }
    }

    void read(const Load& load, const std::vector<std::shared_ptr<Source>>& sources) override {
        Source& source = *sources[0];
        const std::int64_t frame = pass_.frame_of(0, load.frame);
        const Region rows = pass_.result().rows_of(load.brick);
        if (from_memory_) {
            voxels_ = source.lend(frame, rows);
        } else if (!into_memory_) {
            const VoxelSpan span = VoxelSpan::packed(memory_.get(), pass_.result_info().type, rows.extent);
            source.read(frame, rows, span);
            voxels_ = {span, nullptr};
        } else {
            // Here the sink is called in this phase alone, so its calls still come one at a time.
            const Loan<VoxelSpan> loan = pass_.sink->lend_for_writing(load.frame, pass_.in_sink(load.brick));
            source.read(frame, rows, loan.voxels);
        }
    }

    double process(const Load& /*load*/, std::mutex& /*sink_turn*/, const DeviceRun::Pulse& /*pulse*/,
                   const DeviceRun::Merge& /*merge*/) override {
        return 0;
    }

    void write(const Load& load) override {
        if (voxels_.voxels.data != nullptr)
            pass_.sink->write(load.frame, pass_.in_sink(load.brick), voxels_.voxels);
    }

    void let_go() override { voxels_ = {}; }

private:
    const Pass& pass_;
    bool from_memory_;
    bool into_memory_;
    std::shared_ptr<std::byte> memory_;
    Loan<ConstVoxelSpan> voxels_;
};

}  // namespace

std::unique_ptr<Carrier> copy_carrier(const Pass& pass, const Plan& plan) {
    return std::make_unique<CopyCarrier>(pass, plan);
}

}  // namespace volfilter
