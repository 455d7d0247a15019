#include "device/transfer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "device/command.hpp"
#include "device/command_log.hpp"
#include "device/memory/loans.hpp"
#include "device/memory/objects.hpp"
#include "device/memory/retirement.hpp"
#include "device/memory/texels.hpp"
#include "platform/recycling.hpp"

namespace volfilter::transfer {
namespace {

using detail::context_of;
using detail::Queue;
using detail::to_sizes;

/// Host memory is better returned, but for the little that a small run would take long to fault in again.
std::size_t spares_limit(const Device& device) {
    const DeviceInfo& info = device.info();
    return info.shares_host_memory ? 4 << 20 : std::min<std::size_t>(info.memory / 16, std::size_t{2} << 30);
}

/// A box of a buffer, or of host memory, as OpenCL's rectangle calls describe it.
struct Rectangle {
    std::size_t offset;
    std::size_t row_pitch;
    std::size_t slice_pitch;

    Rectangle(const Voxels& voxels, const Index& at)
        : offset(size_of(voxels.type) * voxels.offset_of(at)),
          row_pitch(size_of(voxels.type) * voxels.row_pitch),
          slice_pitch(size_of(voxels.type) * voxels.slice_pitch) {}
    explicit Rectangle(const ConstVoxelSpan& span)
        : offset(0), row_pitch(span.row_pitch), slice_pitch(span.slice_pitch) {}

    std::array<std::size_t, 3> origin() const {
        return {offset % row_pitch, offset % slice_pitch / row_pitch, offset / slice_pitch};
    }
};

/// The size of a copy between two rectangles. Rows that adjoin in both become one, since a GPU's copy
/// engine is fast only on long runs.
std::array<std::size_t, 3> joined(Rectangle& a, Rectangle& b, PixelType type, const Extent& extent) {
    std::array<std::size_t, 3> size = to_sizes(extent);
    size[0] *= size_of(type);
    for (int pass = 0; pass < 2 && (size[1] == 1 || (a.row_pitch == size[0] && b.row_pitch == size[0]));
         ++pass) {
        size = {size[0] * size[1], size[2], 1};
        for (Rectangle* side : {&a, &b}) {
            side->row_pitch = side->slice_pitch;
            side->slice_pitch *= size[1];
        }
    }
    return size;
}

bool is_one_run(const std::array<std::size_t, 3>& size) {
    return size[1] == 1 && size[2] == 1;
}

Voxels over(const Device& device, std::shared_ptr<detail::MemoryState> state, const ConstVoxelSpan& span) {
    const auto size = static_cast<std::int64_t>(size_of(span.type));
    return {Memory(device, std::move(state)), span.type, static_cast<std::int64_t>(span.row_pitch) / size,
            static_cast<std::int64_t>(span.slice_pitch) / size};
}

/// By way of a copy, a slab at a time.
void upload_biased(const ConstVoxelSpan& from, const Memory& to, const Index& at) {
    const Tiling slabs = detail::slabs_of({from.extent, from.type}, 1);
    const auto room = recycling::allocate(voxel_count(slabs.tile) * size_of(from.type));
    for (std::int64_t i = 0; i < slabs.size(); ++i) {
        const VoxelSpan slab = VoxelSpan::packed(room.get(), from.type, slabs[i].extent);
        copy_voxels(from.part(slabs[i]), slab);
        detail::flip_bias(slab);
        upload(slab, Voxels::of(detail::as_stored(to)), at + slabs[i].start);
    }
}

}  // namespace

void commit_to_device(const Memory& memory) {
    if (memory.device().info().shares_host_memory) return;
    // clEnqueueMigrateMemObjects is made for this, but crashes NVIDIA's driver if other threads use the
    // queue.
    const PixelType type = memory.is_texture() ? memory.state()->image->type : PixelType::uint8;
    const std::array<std::byte, 8> zero{};
    upload(ConstVoxelSpan::packed(zero.data(), type, {1, 1, 1}), {memory, type, 1, 1}, {});
}

RawBuffer working_buffer(const Device& device, std::size_t bytes) {
    if (bytes == 0) return RawBuffer::allocate(device, 0);
    detail::require_allocatable(device, bytes);
    if (works_in_place(device.info()) && bytes > spares_limit(device)) {
        // Our own pages are huge ones, and the system can take them back once they are freed.
        const auto pages = recycling::allocate(bytes);
        if (auto lent = detail::lend_buffer(device, pages.get(), bytes, pages, false)) return {device, lent};
    }
    auto state = std::make_shared<detail::MemoryState>();
    if (auto spare = context_of(device).spares.take(bytes, "")) {
        state->handle = std::move(spare->object);
        state->bytes = bytes;
    } else {
        state = detail::make_buffer(device, 0, bytes);
        commit_to_device({device, state});
    }
    state->on_release = [device, bytes](const detail::MemoryState& ended) {
        device.state().context->spares.put({ended.handle, bytes}, spares_limit(device));
    };
    return {device, state};
}

Texture working_texture(const Device& device, PixelType type, const Extent& extent, Texels texels) {
    const VolumeInfo info{extent, type};
    const Texels stored = detail::stored_texels(device, type, texels, false);
    const std::string form = fmt::format("{} {} {} {}", to_string(extent), to_string(type),
                                         static_cast<int>(stored), device.info().red_textures);
    auto state = std::make_shared<detail::MemoryState>();
    if (auto spare = context_of(device).spares.take(info.bytes(), form)) {
        state->handle = std::move(spare->object);
        state->bytes = info.bytes();
        state->image = info;
        state->asked_texels = texels;
        state->texels = stored;
        state->alpha = spare->alpha;
    } else {
        state = detail::make_image(device, 0, info, texels);
        commit_to_device({device, state});
    }
    state->on_release = [device, form](const detail::MemoryState& ended) {
        device.state().context->spares.put({ended.handle, ended.bytes, form, ended.alpha},
                                           spares_limit(device));
    };
    return {device, state};
}

std::shared_ptr<std::byte> pinned_memory(const Device& device, std::size_t bytes) {
    detail::Context& context = context_of(device);
    std::optional<detail::Spares::Spare> spare = context.spares.take(bytes, "pinned");
    if (!spare) {
        const auto state = detail::make_buffer(device, CL_MEM_ALLOC_HOST_PTR, bytes);
        const cl::Buffer buffer(state->handle(), true);
        spare = {buffer, bytes, "pinned", false, nullptr, context.queue(Queue::upload)};
        cl_int code = CL_SUCCESS;
        cl::Event event;
        spare->host = static_cast<std::byte*>(spare->mapped_on.enqueueMapBuffer(
            buffer, CL_FALSE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, nullptr, &event, &code));
        check(code, "clEnqueueMapBuffer");
        detail::wait_for_map(event, "clEnqueueMapBuffer", spare->mapped_on, buffer, spare->host);
    }
    return {spare->host, [device, kept = *spare](std::byte*) {
                device.state().context->spares.put(kept, spares_limit(device));
            }};
}

void trim_spares(const Device& device, std::size_t limit) {
    context_of(device).spares.trim(limit);
}

std::optional<Voxels> lend(const Device& device, const Loan<ConstVoxelSpan>& loan,
                           std::optional<Texels> texels) {
    const ConstVoxelSpan& span = loan.voxels;
    // Results must not depend on how the voxels came to the device.
    if (texels && detail::stored_texels(device, span.type, *texels, true) !=
                      detail::stored_texels(device, span.type, *texels, false))
        return std::nullopt;
    auto state = texels ? detail::lend_image(device, loan, {span.extent, span.type}, *texels, true)
                        : detail::lend_buffer(device, span.data, span.covered_bytes(), loan.owner, true);
    if (!state) return std::nullopt;
    return texels ? Voxels::of(Texture(device, state)) : over(device, state, span);
}

std::optional<Voxels> lend(const Device& device, const Loan<VoxelSpan>& loan) {
    auto state =
        detail::lend_buffer(device, loan.voxels.data, loan.voxels.covered_bytes(), loan.owner, false);
    if (!state) return std::nullopt;
    return over(device, state, loan.voxels);
}

void await_return(const ConstVoxelSpan& span) {
    detail::loans::await_return(span.data, span.covered_bytes());
}

Voxels copy_of(const Device& device, const ConstVoxelSpan& span, std::optional<Texels> texels) {
    const VolumeInfo info{span.extent, span.type};
    const cl_mem_flags flags = CL_MEM_READ_ONLY | (span.is_packed() ? CL_MEM_COPY_HOST_PTR : 0);
    const ConstVoxelSpan host =
        span.is_packed() ? ConstVoxelSpan{span.data, span.type, span.extent} : ConstVoxelSpan{};
    Voxels copy = texels
                      ? Voxels::of(Texture(device, detail::make_image(device, flags, info, *texels, host)))
                      : Voxels::packed({device, detail::make_buffer(device, flags, info.bytes(), host.data)},
                                       span.type, span.extent);
    if (!span.is_packed()) upload(span, copy, {});
    return copy;
}

Memory on_upload_queue(const Memory& memory) {
    auto state = std::make_shared<detail::DeviceState>(memory.device().state());
    state->queue = Queue::upload;
    return {Device(state), memory.state()};
}

void upload(const ConstVoxelSpan& from, const Voxels& to, const Index& at) {
    const auto held = detail::hold_texels(to.memory);
    if (to.memory.state()->is_biased()) return upload_biased(from, to.memory, at);
    const Owner crossing = detail::retirement::hold_off(to.memory.device());
    const bool blocks = detail::retirement::must_block(to.memory.device());
    cl_command_queue queue = context_of(to.memory.device()).queue(Queue::upload)();
    cl_mem object = to.memory.state()->handle();
    cl::Event event;
    const char* call = "clEnqueueWriteImage";
    if (to.is_texture()) {
        check(clEnqueueWriteImage(queue, object, blocks, to_sizes(at).data(), to_sizes(from.extent).data(),
                                  from.row_pitch, from.slice_pitch, from.data, 0, nullptr, &event()),
              call);
        return detail::wait_for_command(event, call);
    }
    Rectangle host(from);
    Rectangle box(to, at);
    const auto size = joined(host, box, from.type, from.extent);
    call = is_one_run(size) ? "clEnqueueWriteBuffer" : "clEnqueueWriteBufferRect";
    check(is_one_run(size)
              ? clEnqueueWriteBuffer(queue, object, blocks, box.offset, size[0], from.data, 0, nullptr,
                                     &event())
              : clEnqueueWriteBufferRect(queue, object, blocks, box.origin().data(), host.origin().data(),
                                         size.data(), box.row_pitch, box.slice_pitch, host.row_pitch,
                                         host.slice_pitch, from.data, 0, nullptr, &event()),
          call);
    detail::wait_for_command(event, call);
}

void download(const Voxels& from, const Index& at, const VoxelSpan& to) {
    const auto held = detail::hold_texels(from.memory);
    const Owner crossing = detail::retirement::hold_off(from.memory.device());
    const bool blocks = detail::retirement::must_block(from.memory.device());
    cl_command_queue queue = context_of(from.memory.device()).queue(Queue::download)();
    cl_mem object = from.memory.state()->handle();
    cl::Event event;
    const char* call = "clEnqueueReadImage";
    if (from.is_texture()) {
        check(clEnqueueReadImage(queue, object, blocks, to_sizes(at).data(), to_sizes(to.extent).data(),
                                 to.row_pitch, to.slice_pitch, to.data, 0, nullptr, &event()),
              call);
        detail::wait_for_command(event, call);
        if (from.memory.state()->is_biased()) detail::flip_bias(to);
        return;
    }
    Rectangle host(to);
    Rectangle box(from, at);
    const auto size = joined(host, box, to.type, to.extent);
    call = is_one_run(size) ? "clEnqueueReadBuffer" : "clEnqueueReadBufferRect";
    check(is_one_run(size)
              ? clEnqueueReadBuffer(queue, object, blocks, box.offset, size[0], to.data, 0, nullptr, &event())
              : clEnqueueReadBufferRect(queue, object, blocks, box.origin().data(), host.origin().data(),
                                        size.data(), box.row_pitch, box.slice_pitch, host.row_pitch,
                                        host.slice_pitch, to.data, 0, nullptr, &event()),
          call);
    detail::wait_for_command(event, call);
}

void copy(const Voxels& from, const Index& from_at, const Voxels& to, const Index& to_at,
          const Extent& extent) {
    cl_command_queue queue = to.memory.device().native_queue();
    cl_mem source = from.memory.state()->handle();
    cl_mem target = to.memory.state()->handle();
    const auto size = to_sizes(extent);
    cl::Event event;
    const auto logged = [&](cl_int code, const char* call) {
        check(code, call);
        detail::CommandLog::note(event(), call);
    };
    if (from.is_texture() && to.is_texture()) {
        logged(clEnqueueCopyImage(queue, source, target, to_sizes(from_at).data(), to_sizes(to_at).data(),
                                  size.data(), 0, nullptr, &event()),
               "clEnqueueCopyImage");
    } else if (from.memory.state()->is_biased()) {
        detail::copy_from_biased(from.memory, {from_at, extent}, to.memory, to.offset_of(to_at));
    } else if (to.memory.state()->is_biased()) {
        detail::copy_into_biased(to.memory, {to_at, extent}, from.memory, from.offset_of(from_at));
    } else if (from.is_texture()) {
        logged(clEnqueueCopyImageToBuffer(queue, source, target, to_sizes(from_at).data(), size.data(),
                                          Rectangle(to, to_at).offset, 0, nullptr, &event()),
               "clEnqueueCopyImageToBuffer");
    } else if (to.is_texture()) {
        logged(clEnqueueCopyBufferToImage(queue, source, target, Rectangle(from, from_at).offset,
                                          to_sizes(to_at).data(), size.data(), 0, nullptr, &event()),
               "clEnqueueCopyBufferToImage");
    } else {
        Rectangle a(from, from_at);
        Rectangle b(to, to_at);
        const auto bytes = joined(a, b, from.type, extent);
        logged(is_one_run(bytes)
                   ? clEnqueueCopyBuffer(queue, source, target, a.offset, b.offset, bytes[0], 0, nullptr,
                                         &event())
                   : clEnqueueCopyBufferRect(queue, source, target, a.origin().data(), b.origin().data(),
                                             bytes.data(), a.row_pitch, a.slice_pitch, b.row_pitch,
                                             b.slice_pitch, 0, nullptr, &event()),
               is_one_run(bytes) ? "clEnqueueCopyBuffer" : "clEnqueueCopyBufferRect");
    }
}

Future<void> fence(const Device& device) {
    return detail::fence_in(detail::queue_of(device));
}

void drain(const Device& device) noexcept {
    device.state().context->drain();
}

bool same_queue(const Device& a, const Device& b) {
    return a.state().context == b.state().context;
}

bool is_same_object(const Memory& a, const Memory& b) {
    return a.state()->handle() == b.state()->handle();
}

bool is_alpha(const Memory& texture) {
    return texture.state()->alpha;
}

Texels texels_after(const Texture& input, PixelType result) {
    const Texels asked = input.state()->asked_texels;
    return asked == Texels::automatic || result == input.type() ? asked : Texels::exact;
}

std::shared_ptr<void> hold(const Memory& memory) {
    return detail::hold_texels(memory);
}

bool has_ptx_pairs(const Device& device) {
    // min.s16x2 needs compute capability 9 and PTX 8, which came with driver 525.
    if (device.info().platform != "NVIDIA CUDA" ||
        std::strtol(device.info().driver.c_str(), nullptr, 10) < 525)
        return false;
    cl_uint major = 0;
    check(context_of(device).device().getInfo(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major),
          "clGetDeviceInfo");
    return major >= 9;
}

VolumeInfo description_of(const Texture& texture) {
    const std::lock_guard lock(texture.state()->changing);
    return texture.info();
}

void place(const Memory& texture, const Geometry& geometry) {
    detail::MemoryState& state = *texture.state();
    const std::lock_guard lock(state.changing);
    Geometry& own = state.image->geometry;
    if (own.spacing_known == geometry.spacing_known && own.affine == geometry.affine) return;
    own = geometry;
    if (state.colours) state.colours->geometry = geometry;
}

void update_lender(const Memory& memory) {
    if (memory.state()->writes_to_host)
        detail::wait_for_command(detail::update_host(memory), "clEnqueueUnmapMemObject");
}

bool is_out_of_memory(const DeviceError& error) {
    return error.code() == CL_MEM_OBJECT_ALLOCATION_FAILURE || error.code() == CL_OUT_OF_RESOURCES ||
           error.code() == CL_OUT_OF_HOST_MEMORY;
}

bool is_refusal(const DeviceError& error) {
    return error.code() == CL_BUILD_PROGRAM_FAILURE ||
           (error.code() <= CL_INVALID_BUILD_OPTIONS && error.code() >= CL_INVALID_WORK_ITEM_SIZE);
}

}  // namespace volfilter::transfer

volfilter::Volume volfilter::Device::pinned_volume(const VolumeInfo& info) const {
    info.validate();
    const std::shared_ptr<std::byte> memory = transfer::pinned_memory(*this, info.bytes());
    return Volume::view(static_cast<void*>(memory.get()), info, memory, Storage::pinned);
}
