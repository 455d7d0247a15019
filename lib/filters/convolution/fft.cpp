#include "filters/convolution/fft.hpp"

#include <fmt/core.h>

#include <clocale>
#include <deque>
#include <mutex>

#include "device/command_log.hpp"
#include "device/memory/memory_state.hpp"
#include "device/pocl.hpp"

namespace {

/// VkFFT asks for no events, without which a launch that fails on the device would go unnoticed.
cl_int enqueue_logged(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                      const size_t* size, const size_t* group, cl_uint count, const cl_event* after,
                      cl_event* /*event*/) {
    volfilter::cl::Event event;
    const cl_int code =
        clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, size, group, count, after, &event());
    if (code == CL_SUCCESS) volfilter::detail::CommandLog::note(event(), "clEnqueueNDRangeKernel");
    return code;
}

}  // namespace

#define VKFFT_BACKEND 3  // OpenCL
#define clEnqueueNDRangeKernel enqueue_logged
#include <vkFFT.h>
#undef clEnqueueNDRangeKernel

namespace volfilter::convolution {
namespace {

constexpr std::size_t kept_transforms = 6;

/// VkFFT writes its kernels with sprintf, which must not use a decimal comma. Only this thread is affected.
class PlainNumbers {
public:
    PlainNumbers() = default;
    PlainNumbers(const PlainNumbers&) = delete;
    PlainNumbers& operator=(const PlainNumbers&) = delete;
    ~PlainNumbers() {
        uselocale(before_);
        freelocale(plain_);
    }

private:
    locale_t plain_ = newlocale(LC_ALL_MASK, "C", nullptr);
    locale_t before_ = uselocale(plain_);
};

class VkFft final : public Fft {
public:
    VkFft(const Device& device, const Extent& block)
        : device_(device),
          block_(block),
          native_device_(device.native()),
          context_(device.native_context()),
          platform_(cl::Device(native_device_, true).getInfo<CL_DEVICE_PLATFORM>()),
          bytes_(bytes_for(block)) {
        // VkFFT keeps these addresses, and reads the buffer's handle at each launch.
        VkFFTConfiguration configuration{};
        configuration.platform = &platform_;
        configuration.device = &native_device_;
        configuration.context = &context_;
        configuration.buffer = &buffer_;
        configuration.bufferSize = &bytes_;
        configuration.FFTdim = block.z == 1 ? 2 : 3;
        for (int axis = 0; axis < 3; ++axis) configuration.size[axis] = block[axis];
        configuration.performR2C = 1;
        configuration.useLUT = 1;  // a device's own sines are coarse or slow
        const PlainNumbers locale;
        const detail::pocl::Building building(device.info(), "VkFFT");
        check(initializeVkFFT(&application_, configuration));
    }
    VkFft(const VkFft&) = delete;
    VkFft& operator=(const VkFft&) = delete;
    ~VkFft() override { deleteVkFFT(&application_); }

    bool serves(const Device& device, const Extent& block) const {
        return device.native() == native_device_ && device.native_context() == context_ && block == block_;
    }

    void forward(const Device& device, const RawBuffer& buffer) override { enqueue(-1, device, buffer); }
    void backward(const Device& device, const RawBuffer& buffer) override { enqueue(1, device, buffer); }

private:
    void check(VkFFTResult result) const {
        if (result == VKFFT_SUCCESS) return;
        throw DeviceError(fmt::format("an FFT of {} failed on {} with VkFFT's error {}; use --method direct",
                                      to_string(block_), device_.info().name, static_cast<int>(result)));
    }

    void enqueue(int direction, const Device& device, const RawBuffer& buffer) {
        const std::lock_guard lock(mutex_);
        cl_command_queue queue = device.native_queue();
        buffer_ = buffer.state()->handle();
        VkFFTLaunchParams launch{};
        launch.commandQueue = &queue;
        check(VkFFTAppend(&application_, direction, &launch));
    }

    Device device_;
    Extent block_;
    cl_device_id native_device_;
    cl_context context_;
    cl_platform_id platform_;
    std::uint64_t bytes_;
    cl_mem buffer_ = nullptr;
    std::mutex mutex_;
    VkFFTApplication application_{};
};

}  // namespace

std::shared_ptr<Fft> Fft::of(const Device& device, const Extent& block) {
    static std::mutex mutex;
    static auto& kept =
        *new std::deque<std::shared_ptr<VkFft>>();  // never destroyed: the driver may go first
    const std::lock_guard lock(mutex);
    for (const std::shared_ptr<VkFft>& fft : kept) {
        if (fft->serves(device, block)) return fft;
    }
    if (kept.size() == kept_transforms) kept.pop_front();
    return kept.emplace_back(std::make_shared<VkFft>(device, block));
}

}  // namespace volfilter::convolution
