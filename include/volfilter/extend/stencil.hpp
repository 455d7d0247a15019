#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "volfilter/extend/common.hpp"

#pragma GCC visibility push(default)
namespace volfilter::frameworks {

/// `Tap` in stencil_types.cl.
struct Tap {
    std::int32_t x = 0, y = 0, z = 0;
    float weight = 0;
};

/// A filter that computes in float from the neighbours of each voxel. The framework owns types, borders,
/// bricks and the schedule of each device.
struct Stencil {
    /// The outputs along y and z that a work-item computes together. Each divides 8.
    struct Batch {
        std::int64_t rows = 4;
        std::int64_t depth = 1;
    };

    /// It is written as <frameworks/stencil_types.cl> says.
    KernelSource source;
    /// How far it reads.
    Extent reach{};
    Border border = Border::nearest;
    /// For the first component. The others have 0.
    double fill = 0;
    /// As `Stage::cost`.
    double cost = 8;
    Batch cpu_batch{};
    Batch gpu_batch{};
    int input_components = 1;
    int output_components = 1;
    /// What its parameters and its taps read.
    std::vector<AnyValue> values{};
    /// The stage's table, which has `tap_count` entries.
    std::function<std::vector<Tap>()> taps{};
    std::size_t tap_count = 0;
    /// Whether a read beyond the reach fails the run. That costs nothing much where the offsets are
    /// constants.
    bool checks_reach = true;
    /// Further options for the compiler, where those depend on its values.
    std::function<std::string(const Launch&)> options{};
};

namespace untyped {

/// The kernel's `Parameters`, whatever their type.
struct StencilParameters {
    std::size_t bytes;
    std::function<void(const Launch&, void* into)> write;
};

std::shared_ptr<const MapStage> stencil_stage(Stencil stencil, const Extent& volume,
                                              StencilParameters parameters);

}  // namespace untyped

/// The stage for a volume of that extent. `parameters` is the host's own struct for the kernel's
/// `Parameters`, or a function that gives one for a `Launch`.
template <class Parameters>
std::shared_ptr<const MapStage> stencil_stage(Stencil stencil, const Extent& volume, Parameters parameters) {
    if constexpr (std::is_invocable_v<Parameters, const Launch&>) {
        using Struct = std::invoke_result_t<Parameters, const Launch&>;
        static_assert(std::is_class_v<Struct> && std::is_trivially_copyable_v<Struct>, "give a plain struct");
        const auto write = [parameters](const Launch& launch, void* into) {
            new (into) Struct(parameters(launch));
        };
        return untyped::stencil_stage(std::move(stencil), volume, {sizeof(Struct), write});
    } else {
        return stencil_stage(std::move(stencil), volume, [parameters](const Launch&) { return parameters; });
    }
}

/// Applies a stencil once, and rounds to `type`.
template <class Parameters>
Node stencil(Graph& graph, const Node& input, Stencil stencil, Parameters parameters, PixelType type) {
    require_fill(stencil.border, stencil.fill, input->info.type, false);
    return graph.map(stencil_stage(std::move(stencil), input->info.extent, std::move(parameters)), {input},
                     with_values(input->info, type));
}

}  // namespace volfilter::frameworks
#pragma GCC visibility pop
