#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "volfilter/extend/value.hpp"
#include "volfilter/kernel.hpp"
#include "volfilter/run_options.hpp"
#include "volfilter/source.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A device, and the way that a run's kernels read on it.
struct Target {
    Device device;
    Path path = Path::buffer;  ///< never `automatic`
    /// Whether the path was left open, on a GPU. Each stage that `samples` then reads the form that is faster
    /// for it, which its bricks tell.
    bool mixes_paths = false;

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
        std::int32_t holds_floats = 0;
    };

    Memory memory;
    PixelType type;
    Shape shape;
    /// Of each voxel. A row of the brick is one row of each component in turn, and the pitches pass them all.
    int components = 1;
};

/// One short piece of work that a stage is asked to enqueue.
struct Launch {
    /// What `kernel` does about a program that has not been compiled.
    enum class Compiling {
        waits,
        gives_up,    ///< it throws, and the engine gives the launch to the stage's `stand_in`
        ahead,       ///< a rehearsal: the program is compiled meanwhile, and the kernel launches nothing
        at_leisure,  ///< the same, for a program that may never be needed
    };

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
    Compiling compiling = Compiling::waits;

    bool is_rehearsal() const { return compiling >= Compiling::ahead; }
    /// The same with other bricks, whose types then choose the program.
    Launch with(const std::vector<Brick>& others, const Brick* into) const {
        return {target, region, time, channel, others, into, scratch, table, flags, merge, compiling};
    }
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
    /// The least box that is worth a core's while. However costly a voxel is, a launch has one for each core.
    /// Where it is empty, that is a thousand voxels of any shape.
    virtual std::optional<Extent> least_task(const Target& /*target*/) const { return std::nullopt; }
    /// Whether its inputs come as textures on the texture path. Otherwise they are always buffers.
    virtual bool samples() const { return interpolates(); }
    /// Whether it reads between voxels with `sample_input`. A run then gives it textures that a GPU filters.
    virtual bool interpolates() const { return false; }
    /// The time that a GPU saves by reading textures rather than buffers, in copies of the input. Negative if
    /// it loses time. Where paths mix, an input is copied into the other form only for more than one.
    virtual double texture_gain() const { return 0; }
    /// Whether its inputs are textures on every path, because it calls `vf_sample`. Those that a run makes of
    /// 8- and 16-bit integers are then normalized.
    virtual bool needs_textures() const { return false; }
    /// Device bytes for a launch of `extent`. It must not grow as the extent shrinks.
    virtual std::size_t scratch(const Target& /*target*/, const Extent& /*extent*/) const { return 0; }
    /// Host bytes that it takes during its pass, such as a reduction's merged value and a partial one.
    virtual std::size_t host_memory() const { return 0; }
    /// Constants for its kernels, such as weights. Asked before its pass.
    virtual std::vector<std::byte> table() const { return {}; }
    /// Asked while the run is planned, so a stage whose table depends on a value must override it.
    virtual std::size_t table_bytes() const { return table().size(); }
    /// False promises that no kernel sets a flag, which spares a pass the reading of them.
    virtual bool raises_flags() const { return true; }
    /// Called after its pass, if any launch set a flag. It may throw, and the run then leaves no output.
    virtual void on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const {}
    /// The values that it reads. They are known before its pass begins.
    virtual std::vector<AnyValue> values() const { return {}; }
    /// The components that each voxel of an input must have.
    virtual int components(std::size_t /*input*/) const { return 1; }
    /// Asks `Launch::kernel` for the kernels that it will launch, so that all programs of a run are compiled
    /// side by side. The launch has types and shapes, but no voxels, and values may not be known yet. A stage
    /// that reads no value and does nothing but launch those kernels can simply run.
    virtual void rehearse(const Launch& /*launch*/) const {}
};

/// Computes a brick of a volume from bricks of others.
class MapStage : public Stage {
public:
    virtual void run(const Launch& launch) const = 0;
    /// Whether the GPU's schedule writes through `OUTPUT_MEMORY`, so that its output may be a texture. That
    /// spares a copy where the next stage reads one, or the run ends in one.
    virtual bool writes_textures() const { return false; }
    /// Those of each voxel that it writes.
    virtual int output_components() const { return 1; }
    /// A slower stage that gives the same bits from the same table, with one program for all parameters. It
    /// serves while this one's is compiled.
    virtual const MapStage* stand_in(const Target& /*target*/) const { return nullptr; }
};

/// Finds a value in volumes, which it is given piece by piece. Once finished, it is that value.
class Finder {
public:
    virtual ~Finder() = default;

    /// Whether it is a product of the run. If not, it runs only if something reads its value.
    virtual bool reports() const { return true; }
    /// Called after the last piece.
    virtual void finish(Messages& /*messages*/) {}
    /// In the body of a loop it is called before each round, to forget all pieces so far.
    virtual void restart() {
        throw ArgumentError("the body of a loop holds a reduction or a host stage that has no restart()");
    }
};

/// Boils volumes down on a device, brick by brick.
class Reduction : public Stage, public Finder {
public:
    /// Plain words, so that it can travel between machines.
    using Partial = std::vector<std::uint64_t>;

    virtual Partial run(const Launch& launch) const = 0;
    /// Called one at a time, in any order, which must not change the outcome.
    virtual void merge(std::int64_t time, std::int64_t channel, const Partial& partial) = 0;
};

/// Work that has to go in order, and is therefore done on the host.
class HostStage : public Finder {
public:
    /// What it needs of an input's order. Unless that is random, regions come by their first voxels.
    virtual Access access(std::size_t /*input*/) const { return Access::random; }
    /// The bytes that it holds all through the run, with those on a device.
    virtual std::size_t host_memory() const { return 0; }
    /// Whether it launches kernels of its own, as a solver does that needs whole volumes on the device.
    virtual bool uses_device() const { return false; }
    /// If so, it is given the run's first device before its first piece.
    virtual void use(const Target& /*target*/) {}
    /// Given all of its first input, then all of the next, one call at a time.
    virtual void take(std::size_t input, std::int64_t frame, const Region& region,
                      const ConstVoxelSpan& voxels) = 0;
    /// If it makes a volume: fills `into` with any region of that, once it has finished.
    virtual void give(std::int64_t /*frame*/, const Region& /*region*/, const VoxelSpan& /*into*/) {
        throw ArgumentError("a stage that makes a volume on the host must override give()");
    }
};

template <class T>
std::vector<std::byte> to_table(const std::vector<T>& values) {
    const auto* bytes = reinterpret_cast<const std::byte*>(values.data());
    return {bytes, bytes + values.size() * sizeof(T)};
}

}  // namespace volfilter
#pragma GCC visibility pop
