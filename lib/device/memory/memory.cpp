#include "volfilter/memory.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "device/command.hpp"
#include "device/memory/objects.hpp"
#include "device/memory/retirement.hpp"
#include "device/memory/texels.hpp"
#include "device/memory/turns.hpp"
#include "device/transfer.hpp"
#include "platform/system.hpp"

namespace volfilter {
namespace {

using detail::MemoryState;

Region whole_of(const MemoryState& state) {
    return state.image ? state.image->whole() : Region{{}, {static_cast<std::int64_t>(state.bytes), 1, 1}};
}

const char* map_call(const MemoryState& state) {
    return state.image ? "clEnqueueMapImage" : "clEnqueueMapBuffer";
}

}  // namespace

namespace detail {

MemoryState::~MemoryState() {
    pointer = {};  // before the memory that it stands on
    // One that may still be mapped is no spare.
    if (on_release && (!unmap_failed || made_by == HostMemory::use)) on_release(*this);
    if (image && handle() != nullptr) retirement::retire(std::move(handle));
}

const char* MemoryState::objection(bool writes) const {
    const int open = mappings;
    if (unmap_failed) return "could not be unmapped, so its contents are unknown";
    if (open == mapped_for_writing) return "is mapped for writing; end that mapping first";
    if (writes && read_only) return "is read-only, and would be written";
    if (writes && open > 0) return "is mapped for reading, and would be written; end that mapping first";
    return nullptr;
}

void MemoryState::require_usable(bool writes) const {
    if (const char* why = objection(writes)) {
        throw ArgumentError(fmt::format("the {} {}", image ? "texture" : "buffer", why));
    }
}

HostMemory strategy_of(cl_mem_flags flags) {
    if ((flags & CL_MEM_USE_HOST_PTR) != 0) return HostMemory::use;
    if ((flags & CL_MEM_ALLOC_HOST_PTR) != 0) return HostMemory::alloc;
    return (flags & CL_MEM_COPY_HOST_PTR) != 0 ? HostMemory::copy : HostMemory::automatic;
}

void require_allocatable(const Device& device, std::size_t bytes) {
    if (bytes > device.info().max_allocation) {
        throw DeviceError(fmt::format("{} is more than {} allocates at once ({}); a pipeline works in bricks",
                                      text::format_bytes(bytes), device.info().name,
                                      text::format_bytes(device.info().max_allocation)));
    }
}

std::shared_ptr<MemoryState> adopted(const Device& device, cl_mem handle, cl_mem_object_type type) {
    if (handle == nullptr) throw ArgumentError("a null memory object cannot be adopted");
    constexpr const char* call = "clGetMemObjectInfo";
    auto state = std::make_shared<MemoryState>();
    state->handle = cl::Memory(handle, true);
    if (query<CL_MEM_CONTEXT>(state->handle, call)() != device.native_context()) {
        throw ArgumentError(
            "the memory object belongs to another context; make the Device with Device::adopt");
    }
    if (query<CL_MEM_TYPE>(state->handle, call) != type) {
        throw ArgumentError(fmt::format("the memory object is not a {}",
                                        type == CL_MEM_OBJECT_BUFFER ? "buffer" : "3D image"));
    }
    const cl_mem_flags flags = query<CL_MEM_FLAGS>(state->handle, call);
    state->bytes = query<CL_MEM_SIZE>(state->handle, call);
    state->read_only = (flags & CL_MEM_READ_ONLY) != 0;
    state->can_be_mapped =
        (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY)) == 0;
    state->made_by = strategy_of(flags);
    return state;
}

cl_int try_unmap(const cl::CommandQueue& queue, const cl::Memory& object, void* data, cl::Event& event) {
    if (queue.enqueueUnmapMemObject(object, data, nullptr, &event) == CL_SUCCESS) return CL_SUCCESS;
    return queue.enqueueUnmapMemObject(object, data, nullptr, &event);
}

void wait_for_map(const cl::Event& event, const char* call, const cl::CommandQueue& queue,
                  const cl::Memory& object, void* data) {
    try {
        wait_for_command(event, call);
    } catch (...) {
        cl::Event undone;
        if (try_unmap(queue, object, data, undone) == CL_SUCCESS) undone.wait();
        throw;
    }
}

VoxelSpan enqueue_map(const Memory& memory, cl_map_flags flags, const Region& region, cl::Event& event) {
    const MemoryState& state = *memory.state();
    cl_command_queue queue = memory.device().native_queue();
    const auto origin = to_sizes(region.start);
    const auto size = to_sizes(region.extent);
    VoxelSpan span =
        VoxelSpan::packed(nullptr, state.image ? state.image->type : PixelType::uint8, region.extent);
    cl_int code = CL_SUCCESS;
    span.data = static_cast<std::byte*>(
        state.image ? clEnqueueMapImage(queue, state.handle(), CL_FALSE, flags, origin.data(), size.data(),
                                        &span.row_pitch, &span.slice_pitch, 0, nullptr, &event(), &code)
                    : clEnqueueMapBuffer(queue, state.handle(), CL_FALSE, flags, origin[0], size[0], 0,
                                         nullptr, &event(), &code));
    check(code, map_call(state));
    return span;
}

cl::Event enqueue_unmap(const Memory& memory, void* data) {
    cl::Event event;
    check(try_unmap(queue_of(memory.device()), memory.state()->handle, data, event),
          "clEnqueueUnmapMemObject");
    return event;
}

cl::Event update_host(const Memory& memory) {
    cl::Event mapped;
    return enqueue_unmap(memory, enqueue_map(memory, CL_MAP_READ, whole_of(*memory.state()), mapped).data);
}

}  // namespace detail

std::size_t Memory::bytes() const {
    return state_->bytes;
}

bool Memory::is_texture() const {
    return state_->image.has_value();
}

bool Memory::is_read_only() const {
    return state_->read_only;
}

HostMemory Memory::host_memory() const {
    return state_->made_by;
}

_cl_mem* Memory::native() const {
    detail::make_exact(*this);
    state_->is_exposed = true;
    return state_->handle();
}

RawMapping::RawMapping(const Memory& memory, MapMode mode, const Region& region)
    : memory_(memory), mode_(mode) {
    MemoryState& state = *memory.state();
    if (!whole_of(state).contains(region)) {
        throw ArgumentError(fmt::format("the region {} to map does not lie within {}", to_string(region),
                                        to_string(whole_of(state).extent)));
    }
    span_.extent = {0, 1, 1};
    if (region.empty()) return;

    constexpr std::array<cl_map_flags, 3> flags{CL_MAP_READ, CL_MAP_READ | CL_MAP_WRITE,
                                                CL_MAP_WRITE_INVALIDATE_REGION};
    turns::begin_mapping(state, mode);
    try {
        if (state.const_loan.data != nullptr) {
            check(detail::queue_of(memory.device()).finish(), "clFinish");
            const ConstVoxelSpan part = state.const_loan.part(region);
            span_ = {const_cast<std::byte*>(part.data), part.type, part.extent, part.row_pitch,
                     part.slice_pitch};
            return;
        }
        if (state.is_biased() || state.may_become_exact()) {
            memory.device().finish();
            start_ = region.start;
            decoded_ = system::allocate(voxel_count(region.extent) * size_of(state.image->type));
            span_ = VoxelSpan::packed(decoded_.get(), state.image->type, region.extent);
            if (mode != MapMode::discard) transfer::download({memory, span_.type}, start_, span_);
            return;
        }
        const Owner crossing = detail::retirement::hold_off(memory.device());
        cl::Event event;
        span_ = detail::enqueue_map(memory, flags.at(static_cast<std::size_t>(mode)), region, event);
        detail::wait_for_map(event, map_call(state), detail::queue_of(memory.device()), state.handle,
                             span_.data);
    } catch (...) {
        turns::end_mapping(state, mode);
        throw;
    }
}

RawMapping::RawMapping(RawMapping&& other) noexcept
    : memory_(std::move(other.memory_)),
      mode_(other.mode_),
      span_(std::exchange(other.span_, {})),
      decoded_(std::move(other.decoded_)),
      start_(other.start_) {}

RawMapping::~RawMapping() {
    try {
        unmap();
    } catch (...) {  // recorded in `unmap_failed`
    }
}

void RawMapping::unmap() {
    if (span_.data == nullptr) return;
    MemoryState& state = *memory_.state();
    const VoxelSpan span = span_;
    span_.data = nullptr;
    try {
        if (const auto decoded = std::move(decoded_)) {
            if (mode_ != MapMode::read) transfer::upload(span, {memory_, span.type}, start_);
        } else if (state.const_loan.data == nullptr) {
            const Owner crossing = detail::retirement::hold_off(memory_.device());
            detail::wait_for_command(detail::enqueue_unmap(memory_, span.data), "clEnqueueUnmapMemObject");
        }
    } catch (...) {
        state.unmap_failed = true;
        throw;
    }
    turns::end_mapping(state, mode_);
}

}  // namespace volfilter
