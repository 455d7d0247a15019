#pragma once

#include <functional>
#include <string>
#include <vector>

#include "frameworks/common.hpp"

namespace volfilter::frameworks {

/// `Tap` in stencil_types.cl.
struct Tap {
    std::int32_t x = 0, y = 0, z = 0;
    float weight = 0;
};

/// A filter that computes in float from the neighbours of each voxel.
struct Stencil {
    /// The outputs along y and z that a work-item computes together. Each divides 8.
    struct Block {
        std::int64_t rows = 4;
        std::int64_t depth = 1;
    };

    /// Under kernels/; it includes <frameworks/stencil.cl>.
    std::string file;
    /// In voxels, however many fields there are.
    Extent volume;
    Extent reach;
    Border border = Border::nearest;
    /// For the first field. The others have 0.
    double fill = 0;
    /// As Stage::cost().
    double cost = 8;
    /// For the kernel's compiler.
    std::string options{};
    Block cpu_block{};
    Block gpu_block{};
    /// A volume of several fields holds a row of each in turn, so it is that many times as high.
    std::int64_t input_fields = 1;
    std::int64_t output_fields = 1;
    /// The stage's table.
    std::function<std::vector<Tap>()> taps{};
};

/// All of a stencil's stage but its `Parameters`.
class StencilStage : public MapStage {
public:
    explicit StencilStage(Stencil stencil) : stencil_(std::move(stencil)) {}

    std::optional<Extent> least_task(const Target& target) const override;
    double cost(const Target& /*target*/) const override {
        return stencil_.cost / static_cast<double>(stencil_.output_fields);
    }
    bool samples() const override { return true; }
    std::vector<std::byte> table() const override;
    Region needs(std::size_t input, const Region& output) const override;
    std::size_t scratch(const Target& target, const Extent& extent) const override;

protected:
    template <class Parameters>
    void enqueue(const Launch& launch, const Parameters& parameters) const {
        const Work work = work_for(launch.target, voxels_of(launch.region).extent);
        const Brick& in = launch.inputs.front();
        const auto with = [&](const auto& staging) {
            kernel_for(launch, work)(work.grid, in.memory, in.shape, launch.output->memory,
                                     launch.output->shape, to_int3(launch.region.start),
                                     to_int3(launch.region.extent), to_int3(stencil_.reach), stencil_.border,
                                     static_cast<float>(stencil_.fill), parameters, launch.table, work.tile,
                                     staging);
        };
        if (work.local_floats > 0) return with(local_memory<float>(work.local_floats));
        with(launch.scratch);
    }

private:
    /// `Tile` in stencil.cl.
    struct Tile {
        std::int32_t width, height, depth;
        std::int32_t row_pitch, slice_pitch, field_pitch;
        std::int64_t worker_pitch;
    };

    /// Tiles are staged in local memory or in scratch, so one of those sizes is 0.
    struct Work {
        Grid grid;
        Tile tile;
        std::size_t local_floats;
        std::size_t scratch_floats;
    };

    /// So much so that a tile would outlast a launch, and staging a halo for each block is nothing beside it.
    bool is_costly() const { return stencil_.cost > 2e5; }
    Region voxels_of(Region rows) const;
    Tile tile_of(const Extent& extent) const;
    Extent gpu_tile(const Target& target) const;
    Work work_for(const Target& target, const Extent& voxels) const;
    Kernel kernel_for(const Launch& launch, const Work& work) const;

    Stencil stencil_;
};

/// `parameters` takes a Launch, and gives the kernel's `Parameters` for it.
template <class MakeParameters>
std::shared_ptr<const MapStage> stencil_stage(Stencil stencil, MakeParameters parameters) {
    class Stage final : public StencilStage {
    public:
        Stage(Stencil stencil, MakeParameters parameters)
            : StencilStage(std::move(stencil)), parameters_(std::move(parameters)) {}
        void run(const Launch& launch) const override { enqueue(launch, parameters_(launch)); }

    private:
        MakeParameters parameters_;
    };
    return std::make_shared<Stage>(std::move(stencil), std::move(parameters));
}

}  // namespace volfilter::frameworks
