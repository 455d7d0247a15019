#pragma once

#include <memory>
#include <string>
#include <utility>

#include "volfilter/border.hpp"
#include "volfilter/extend/choice.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::frameworks {

/// A kernel that includes <frameworks/march.cl>: the GPU's schedule for a small window.
struct March {
    KernelSource source;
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
        const Enqueued work = prepare(launch, sizeof(Parameters));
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
    Enqueued prepare(const Launch& launch, std::size_t parameter_bytes) const;
};

/// The candidate that marches where that suits the device.
template <class Parameters>
Candidate marching(const March& march, const Parameters& parameters, double cost) {
    class Stage final : public MapStage {
    public:
        Stage(March march, const Parameters& parameters, double cost)
            : march_(std::move(march)), parameters_(parameters), cost_(cost) {}

        double cost(const Target& /*target*/) const override { return cost_; }
        bool writes_textures() const override { return true; }
        void rehearse(const Launch& launch) const override { run(launch); }
        void run(const Launch& launch) const override { march_.run(launch, parameters_); }

    private:
        March march_;
        Parameters parameters_;
        double cost_;
    };
    return {std::make_shared<Stage>(march, parameters, cost), std::bind_front(&March::suits, march)};
}

}  // namespace volfilter::frameworks
