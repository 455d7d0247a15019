#pragma once

#include <memory>
#include <string>
#include <utility>

#include "volfilter/border.hpp"
#include "volfilter/stage.hpp"

namespace volfilter::frameworks {

/// A kernel that includes <frameworks/march.cl>: the GPU's schedule for a small window.
struct March {
    std::string file;
    std::string options{};
    /// What it is compiled for.
    Extent halo;
    /// How far before the first output it begins to stage, and how many slices its results are behind.
    Extent lead;
    std::int64_t lag = 0;
    /// What its pass along x leaves in local memory.
    std::int64_t planes = 1;
    /// The registers that it keeps from slice to slice for each of a work-item's rows, and besides.
    std::int64_t state_per_row = 0;
    std::int64_t state = 0;
    /// A work-item's rows, where the device has room. More share a wide halo; fewer let more groups run.
    std::int64_t most_rows = 4;
    /// Whether it takes two voxels of up to 16 bits at once.
    bool pairs = false;
    /// Whether the fill is a float, and not of the input's type.
    bool in_floats = false;
    Border border = Border::nearest;
    double fill = 0;

    /// False on the CPU's schedule, and where registers or local memory would not do.
    bool suits(const Target& target) const { return rows_per_item(target) > 0; }

    template <class Parameters>
    void run(const Launch& launch, const Parameters& parameters) const {
        const Enqueued work = prepare(launch);
        const Brick& in = launch.inputs[0];
        visit_type(in_floats ? PixelType::float32 : in.type, [&]<class T>(T) {
            work.kernel(work.grid, in.memory, in.shape, launch.output->memory, launch.output->shape,
                        to_int3(launch.region.start), to_int3(launch.region.extent), to_int3(lead), lag,
                        work.tile_depth, border, static_cast<T>(fill), parameters, launch.flags,
                        local_memory<std::byte>(work.local_bytes));
        });
    }

private:
    struct Enqueued {
        Kernel kernel;
        Grid grid;
        std::int64_t tile_depth;
        std::size_t local_bytes;
    };

    std::int64_t rows_per_item(const Target& target) const;
    std::size_t local_bytes(const Target& target, std::int64_t rows) const;
    Enqueued prepare(const Launch& launch) const;
};

/// Marches where that suits the device, and is `otherwise` elsewhere. Both must give the same bits.
template <class Parameters>
class MarchingStage final : public MapStage {
public:
    MarchingStage(March march, const Parameters& parameters, double cost, std::shared_ptr<MapStage> otherwise)
        : march_(std::move(march)), parameters_(parameters), cost_(cost), otherwise_(std::move(otherwise)) {}

    double cost(const Target& target) const override {
        return march_.suits(target) ? cost_ : otherwise_->cost(target);
    }
    bool samples() const override { return true; }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        return march_.suits(target) ? 0 : otherwise_->scratch(target, extent);
    }
    std::vector<std::byte> table() const override { return otherwise_->table(); }
    Region needs(std::size_t input, const Region& output) const override {
        return otherwise_->needs(input, output);
    }
    void run(const Launch& launch) const override {
        if (march_.suits(launch.target)) return march_.run(launch, parameters_);
        otherwise_->run(launch);
    }

private:
    March march_;
    Parameters parameters_;
    double cost_;
    std::shared_ptr<MapStage> otherwise_;
};

}  // namespace volfilter::frameworks
