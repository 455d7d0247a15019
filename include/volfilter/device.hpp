#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/volume.hpp"

// What OpenCL's handles point to: `_cl_mem*` is `cl_mem`, with no OpenCL header included.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct _cl_command_queue;
struct _cl_context;
struct _cl_device_id;
struct _cl_event;
struct _cl_kernel;
struct _cl_mem;
// NOLINTEND(bugprone-reserved-identifier)

#pragma GCC visibility push(default)
namespace volfilter {
namespace detail {
struct DeviceState;
}

enum class DeviceKind { cpu, gpu, other };

/// How voxels in host memory reach the object that kernels read.
enum class HostMemory {
    automatic,  ///< `use` where the device shares the host's memory, else through a pinned staging buffer
    use,        ///< CL_MEM_USE_HOST_PTR: the memory is lent to the device
    alloc,      ///< CL_MEM_ALLOC_HOST_PTR, filled through map and unmap
    copy,       ///< CL_MEM_COPY_HOST_PTR
};

struct DeviceInfo {
    std::string name;
    std::string platform;
    std::string version;
    std::string driver;
    DeviceKind kind = DeviceKind::other;
    int compute_units = 1;
    int clock_mhz = 0;
    int vector_bytes = 4;  ///< the width of a vector register
    std::size_t max_group_size = 1;
    std::size_t memory = 0;  ///< bytes, as are the next two
    std::size_t max_allocation = 0;
    std::size_t local_memory = 0;
    bool shares_host_memory = false;
    bool rounds_division = false;  ///< whether it offers correctly rounded division and square roots
    Extent max_texture;            ///< zero if the device has no 3D images
    bool red_textures = false;     ///< whether textures may be CL_R, and not only CL_A
    bool writes_textures = false;  ///< whether kernels can write 3D images
};

/// Whether a device and its driver compute rightly.
struct Verdict {
    enum class Outcome {
        tested,  ///< this release was tested on them
        passed,  ///< they gave the known answers
        failed,
    };

    Outcome outcome = Outcome::tested;
    std::string reason{};  ///< why they failed
};

/// An OpenCL device with a context and an in-order queue. Copies share them, and any thread may use one.
class Device {
public:
    /// Every device of every platform; none if there is no driver.
    static std::vector<Device> all();
    /// The devices that "INDEX", a part of a name, "cpu", "gpu" or "all" stands for. With no text:
    /// VOLFILTER_DEVICE, else the best GPU, else the CPU. Those whose `verdict` is a failure are passed
    /// over. Throws rather than return none.
    static std::vector<Device> select(std::string_view choice = {});
    /// The first of `select()`.
    static Device get_default();
    /// Works in the application's own in-order queue, and so in its context. Retains them.
    static Device adopt(_cl_command_queue* queue);
    /// Works in the application's own context, with a queue of its own.
    static Device adopt(_cl_context* context, _cl_device_id* device);

    const DeviceInfo& info() const;
    /// The same device and queue, treated as `info` describes it: to hold back memory for other work, or to
    /// try code against smaller limits or another kind of device.
    Device with_info(DeviceInfo info) const;

    /// A device or driver that this release was not tested on is first tried on known answers, through each
    /// kind of kernel. That takes some seconds, once: the verdict is cached. Pipelines refuse a device that
    /// fails. Kernels that read textures have a verdict of their own.
    Verdict verdict(bool with_textures = false) const;

    /// A volume in page-locked memory, which a GPU reads and writes at the full speed of the bus.
    /// Its voxels start undefined.
    Volume pinned_volume(const VolumeInfo& info) const;

    /// Waits for everything enqueued so far.
    void finish() const;

    /// Valid for as long as this device is.
    _cl_device_id* native() const;
    _cl_context* native_context() const;
    _cl_command_queue* native_queue() const;

    explicit Device(std::shared_ptr<detail::DeviceState> state) : state_(std::move(state)) {}
    detail::DeviceState& state() const { return *state_; }

private:
    std::shared_ptr<detail::DeviceState> state_;
};

std::string_view to_string(DeviceKind kind);
std::string_view to_string(HostMemory strategy);

}  // namespace volfilter
#pragma GCC visibility pop
