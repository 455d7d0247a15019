#include "volfilter/buffer.hpp"

#include <fmt/core.h>

#include "core/cancelling.hpp"
#include "device/command.hpp"
#include "device/memory/loans.hpp"
#include "device/memory/objects.hpp"
#include "device/memory/retirement.hpp"

namespace volfilter {
namespace {

void require_range(const RawBuffer& buffer, const void* host, std::size_t bytes) {
    if (bytes > buffer.bytes()) {
        throw ArgumentError(fmt::format("{} bytes do not fit a buffer of {}", bytes, buffer.bytes()));
    }
    if (host == nullptr && bytes > 0) throw ArgumentError("the host memory of a transfer is a null pointer");
}

/// Lent memory shows what a command wrote to its buffer once the command's future is ready.
detail::Epilogue host_update(const RawBuffer& buffer) {
    if (!buffer.state()->writes_to_host) return {};
    return [buffer] { return detail::update_host(buffer); };
}

/// A run waits for its transfers. An application is promised a future.
bool blocks_on(const Device& device) {
    return detail::retirement::must_block(device) && CancelScope::is_open();
}

}  // namespace

namespace detail {

std::shared_ptr<MemoryState> make_buffer(const Device& device, cl_mem_flags flags, std::size_t bytes,
                                         const void* host) {
    require_allocatable(device, bytes);
    auto state = std::make_shared<MemoryState>();
    state->bytes = bytes;
    if (bytes > 0) {
        state->handle = make<cl::Buffer>("clCreateBuffer", context_of(device).handle(), flags, bytes,
                                         const_cast<void*>(host));
    }
    state->made_by = strategy_of(flags);
    return state;
}

std::shared_ptr<MemoryState> lend_buffer(const Device& device, const void* data, std::size_t bytes,
                                         Owner owner, bool read_only) {
    if (bytes == 0) return make_buffer(device, 0, 0);
    if (data == nullptr) throw ArgumentError("a buffer cannot borrow a null pointer");
    const std::string shape = fmt::format("{} buffer", static_cast<void*>(device.native_context()));
    return loans::lend(device, {data, bytes, read_only, shape, std::move(owner)}, [&] {
        auto state = make_buffer(device, loans::flags_for(read_only), bytes, data);
        const Extent row{static_cast<std::int64_t>(bytes), 1, 1};
        if (read_only)
            state->const_loan =
                ConstVoxelSpan::packed(static_cast<const std::byte*>(data), PixelType::uint8, row);
        return state;
    });
}

}  // namespace detail

RawBuffer RawBuffer::allocate(const Device& device, std::size_t bytes, HostMemory strategy) {
    return {device,
            detail::make_buffer(device, strategy == HostMemory::alloc ? CL_MEM_ALLOC_HOST_PTR : 0, bytes)};
}

RawBuffer RawBuffer::copy_of(const Device& device, const void* data, std::size_t bytes) {
    return {device, detail::make_buffer(device, CL_MEM_COPY_HOST_PTR, bytes, data)};
}

RawBuffer RawBuffer::borrow(const Device& device, const void* data, std::size_t bytes, Owner owner) {
    if (auto lent = detail::lend_buffer(device, data, bytes, std::move(owner), true)) return {device, lent};
    RawBuffer copy = copy_of(device, data, bytes);
    copy.state()->read_only = true;
    return copy;
}

RawBuffer RawBuffer::borrow(const Device& device, void* data, std::size_t bytes, Owner owner) {
    const auto lent = detail::lend_buffer(device, data, bytes, std::move(owner), false);
    if (!lent) throw ArgumentError(detail::on_loan_already);
    lent->writes_to_host = bytes > 0;
    return {device, lent};
}

RawBuffer RawBuffer::adopt(const Device& device, _cl_mem* buffer) {
    return {device, detail::adopted(device, buffer, CL_MEM_OBJECT_BUFFER)};
}

Future<void> RawBuffer::zero() const {
    if (bytes() == 0) return detail::finished_future();
    state()->require_usable(true);
    constexpr const char* call = "clEnqueueFillBuffer";
    const cl_uint pattern = 0;
    cl::Event event;
    check(clEnqueueFillBuffer(device().native_queue(), state()->handle(), &pattern, bytes() % 4 == 0 ? 4 : 1,
                              0, bytes(), 0, nullptr, &event()),
          call);
    return detail::future_of(std::move(event), call, host_update(*this));
}

Future<void> RawBuffer::read_bytes(void* into, std::size_t bytes, Owner owner) const {
    require_range(*this, into, bytes);
    if (bytes == 0) return detail::finished_future();
    state()->require_usable(false);
    constexpr const char* call = "clEnqueueReadBuffer";
    const Owner crossing = detail::retirement::hold_off(device());
    cl::Event event;
    check(clEnqueueReadBuffer(device().native_queue(), state()->handle(), blocks_on(device()), 0, bytes, into,
                              0, nullptr, &event()),
          call);
    return detail::keeping(detail::keeping(detail::future_of(std::move(event), call), crossing),
                           std::move(owner));
}

Future<void> RawBuffer::write_bytes(const void* from, std::size_t bytes, Owner owner) const {
    require_range(*this, from, bytes);
    if (bytes == 0) return detail::finished_future();
    state()->require_usable(true);
    constexpr const char* call = "clEnqueueWriteBuffer";
    const Owner crossing = detail::retirement::hold_off(device());
    cl::Event event;
    check(clEnqueueWriteBuffer(device().native_queue(), state()->handle(), blocks_on(device()), 0, bytes,
                               from, 0, nullptr, &event()),
          call);
    const Future<void> written = detail::future_of(std::move(event), call, host_update(*this));
    return detail::keeping(detail::keeping(written, crossing), std::move(owner));
}

}  // namespace volfilter
