#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "volfilter/kernel.hpp"
#include "volfilter/run_options.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A device, and the way that a run's kernels read on it.
struct Target {
    Device device;
    Path path = Path::buffer;  ///< never `automatic`

    /// Wide vectors and one work-item per core, rather than tiles and work-groups.
    bool uses_cpu_schedule() const { return path == Path::buffer && device.info().kind == DeviceKind::cpu; }
};

/// A position or extent as kernels take it: `int3`.
using Int3 = std::array<std::int32_t, 3>;
Int3 to_int3(const Index& index);

/// The part of one frame of a volume that is on the device.
struct Brick {
    /// `Brick` in brick.cl.
    struct Shape {
        std::int64_t row_pitch;  ///< voxels; 0 for a texture
        std::int64_t slice_pitch;
        /// The brick's first voxel in the volume. A brick that passes the volume's end goes on at its start.
        Int3 origin;
        Int3 extent;
        Int3 volume_extent;
        std::int32_t padding = 0;
    };

    Memory memory;
    PixelType type;
    Shape shape;
};

/// One short piece of work that a stage is asked to enqueue.
struct Launch {
    const Target& target;
    /// The voxels to compute, or to reduce, in the volume's coordinates. It lies within the volume.
    Region region;
    std::int64_t time;
    std::int64_t channel;
    const std::vector<Brick>& inputs;
    /// Holds `region`. Null for a reduction.
    const Brick* output;
    /// As large as `Stage::scratch` asked for, with undefined contents.
    const RawBuffer& scratch;
    /// What `Stage::table` gave.
    const RawBuffer& table;
    /// One `uint`, in which kernels may set bits for `Stage::on_flags`.
    const RawBuffer& flags;
    /// Merges a partial value at once, for a reduction that finds more than it may hold. Null for a map.
    const std::function<void(const std::vector<std::uint64_t>&)>* merge = nullptr;

    /// Builds `source` with the macros that `<brick.cl>` needs for this launch's types, path and schedule.
    Kernel kernel(KernelSource source, const std::string& name) const;
};

/// How a stage speaks to the user.
class Messages {
public:
    virtual ~Messages() = default;
    virtual void warn(const std::string& message) = 0;
    virtual void report(const Report& report) = 0;
    /// Throws Cancelled if the caller has asked for that. For long work on the host.
    virtual void check() = 0;
    /// False if the run computes only a part of the result, so that nothing can be said of all its voxels.
    virtual bool covers_all() const { return true; }
};

class Reduction;

/// What a filter lowers to. Its results must not depend on how the volume is cut into bricks and launches,
/// and several devices may run one stage at once.
class Stage {
public:
    virtual ~Stage() = default;

    /// Roughly, arithmetic operations per voxel. It shapes bricks and keeps launches short.
    virtual double cost(const Target& /*target*/) const { return 8; }
    /// The region of an input that `output` depends on. Whatever lies outside the volume wraps around.
    virtual Region needs(std::size_t /*input*/, const Region& output) const { return output; }
    /// The cells, such as whole lines, that it computes only as a whole. They tile the volume from its
    /// origin. A map is launched on a box of them, and a reduction on one.
    virtual Extent grain() const { return {1, 1, 1}; }
    /// Whether that grain follows `Room::cell`. No other can run on a cluster.
    virtual bool takes_any_cell() const { return false; }
    /// The least box that is worth a core's while. However costly a voxel is, a launch has one for each core.
    /// Where it is empty, that is a thousand voxels of any shape.
    virtual std::optional<Extent> least_task(const Target& /*target*/) const { return std::nullopt; }
    /// Whether its inputs come as textures on the texture path. Otherwise they are always buffers.
    virtual bool samples() const { return false; }
    /// Whether they come as textures on every path, because it relies on the sampler's own filter. Those
    /// that a run makes of `uint8` and `uint16` are then normalized.
    virtual bool needs_textures() const { return false; }
    /// Device bytes for a launch of `extent`. It must not grow as the extent shrinks.
    virtual std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const { return 0; }
    /// Host bytes that it takes during its pass, such as a reduction's merged value and a partial one.
    virtual std::size_t host_memory() const { return 0; }
    /// Constants for its kernels, such as weights. Asked once for the size, and again before its pass.
    virtual std::vector<std::byte> table() const { return {}; }
    /// Called after its pass, if any launch set a flag. It may throw, and the run then leaves no output.
    virtual void on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const {}
    /// The reductions whose values it reads. Those that report need not be listed.
    virtual std::vector<const Reduction*> relies_on() const { return {}; }
};

/// Computes a brick of a volume from bricks of others.
class MapStage : public Stage {
public:
    virtual void run(const Launch& launch) const = 0;
    /// Whether the GPU's schedule can write into a texture, which spares a run that ends in one a copy.
    virtual bool writes_textures() const { return false; }
};

/// Boils volumes down to a value, brick by brick.
class Reduction : public Stage {
public:
    /// Plain words, so that it can travel between machines.
    using Partial = std::vector<std::uint64_t>;

    /// Whether its value is a product of the run. If not, it runs only for a stage that `relies_on` it.
    virtual bool reports() const { return true; }
    virtual Partial run(const Launch& launch) const = 0;
    /// Called one at a time, in any order, which must not change the outcome.
    virtual void merge(std::int64_t time, std::int64_t channel, const Partial& partial) = 0;
    /// Called before any stage that was added to the graph later runs.
    virtual void finish(Messages& /*messages*/) {}

    // On a cluster, each process merges and finishes for itself. These keep what travels small.

    /// Partial values that are given the same number here have one length, and `add` makes one of two.
    virtual std::optional<std::int64_t> sum_for(std::int64_t /*time*/, std::int64_t /*channel*/) const {
        return std::nullopt;
    }
    virtual void add(std::uint64_t* sum, const Partial& partial) const {
        for (const std::uint64_t count : partial) *sum++ += count;
    }
    /// May shorten some of one frame's partial values, as long as merging all of them gives the same.
    virtual void condense(std::vector<Partial>& /*partials*/) const {}
    /// Whether one process merges instead, and gives each cell of the stages that rely on it its own share.
    virtual bool has_shares() const { return false; }
    virtual Partial share_for(std::int64_t /*time*/, std::int64_t /*channel*/, const Region& /*cell*/) {
        return {};
    }
    virtual void take_share(std::int64_t /*time*/, std::int64_t /*channel*/, const Region& /*cell*/,
                            const Partial& /*share*/) {}
};

template <class T>
std::vector<std::byte> to_table(const std::vector<T>& values) {
    const auto* bytes = reinterpret_cast<const std::byte*>(values.data());
    return {bytes, bytes + values.size() * sizeof(T)};
}

}  // namespace volfilter
#pragma GCC visibility pop
