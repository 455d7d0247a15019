#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "volfilter/device.hpp"
#include "volfilter/future.hpp"
#include "volfilter/results.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// How kernels read a neighbourhood.
enum class Path {
    automatic,  ///< on a GPU, the faster for each stage, given where its input lies; else `buffer`
    texture,    ///< from an `image3d_t`, through a sampler
    buffer,     ///< from a buffer, with the device's own schedule
};

/// Which run a device serves first.
enum class Priority {
    normal,
    /// For a frame that someone waits to see. It overtakes the normal runs of the process, which work in
    /// launches of a few milliseconds from the first such frame on.
    interactive,
};

struct Progress {
    double fraction = 0;  ///< 0 to 1; it never goes down, and a run that succeeds ends on 1
    std::chrono::duration<double> elapsed{};
    std::optional<std::chrono::duration<double>> remaining{};  ///< empty until there is a basis for it
    /// The run waits for the driver's compiler, as it does once for each new kind of kernel.
    bool compiling = false;
};

/// The callbacks are called one at a time, on the calling thread or one of the library's. If one throws,
/// the run fails with that exception; except in the last `on_progress`, which comes once the outputs are in
/// place.
struct RunOptions {
    /// They share the bricks. None means `Device::select()`, or the device of an input texture.
    std::vector<Device> devices{};
    Path path = Path::automatic;
    HostMemory host_memory = HostMemory::automatic;

    /// The most bytes that voxels and tables may take, on the host and the devices together. The caller's own
    /// input and result do not count. 0 means half of what is available.
    std::size_t memory = 0;
    /// The folder for what does not fit. Empty means TMPDIR, else /var/tmp, which is also where formats
    /// put channels that they have to sort.
    std::string scratch{};

    /// Computes only this part of the result, such as one slice for a viewer. A texture, buffer or
    /// volume of the whole result's size takes the part in its place, and keeps its other voxels.
    std::optional<Region> region{};
    /// The memory to write into, for the calls that return a Volume. Those that return a Texture fill it too.
    std::optional<Volume> output{};
    /// The command's `--force`. It lets a sink replace a file that the run reads, or one that the sink's name
    /// does not stand for, such as someone's labels in a store. Nothing is replaced until the result is
    /// whole.
    bool may_replace_input = false;

    std::function<void(const Progress&)> on_progress{};
    /// Runs `on_progress`, if given.
    Executor executor{};
    /// Asked between launches. Once it returns true, the run throws Cancelled and leaves no output.
    std::function<bool()> should_cancel{};
    std::function<void(const Report&)> on_report{};
    MessageHandler on_warning{};
    /// Told of devices, paths, bricks and timings.
    MessageHandler on_log{};
    /// Promises that `on_report` reads only rows. A step then leaves out what no row shows and nothing else
    /// asks for, such as the inverse of a deformable registration.
    bool reads_only_rows = false;
    Priority priority = Priority::normal;
};

}  // namespace volfilter
#pragma GCC visibility pop
