#include "device/command.hpp"
#include "device/memory/loans.hpp"
#include "device/memory/objects.hpp"
#include "device/pocl.hpp"
#include "device/transfer.hpp"

namespace volfilter::transfer {

bool has_pointer(const DeviceInfo& device, const Memory& texture) {
    const detail::MemoryState& state = *texture.state();
    return works_in_place(device) && state.image && !state.is_biased();
}

// The buffer stands on a mapping of the image. It is no loan, since the image may be one of the same memory.
TexturePointer::TexturePointer(const Memory& texture, bool writes)
    : texture_(on_upload_queue(texture)), writes_(writes) {
    const Device& device = texture.device();
    detail::MemoryState& state = *texture.state();
    // POCL's kernels work on the very memory that a mapping shows, so one look is enough. A map and an unmap
    // in each frame would each wait for a free core.
    const bool lasts = detail::pocl::drives(device.info()) && !state.may_become_exact();
    const std::lock_guard lock(state.changing);
    detail::MemoryState::Pointer pointer = state.pointer;
    if (!pointer.buffer) {
        if (const ConstVoxelSpan& lent = state.const_loan; lent.data != nullptr) {
            pointer.voxels = {const_cast<std::byte*>(lent.data), lent.type, lent.extent, lent.row_pitch,
                              lent.slice_pitch};
        } else {
            cl::Event event;
            pointer.voxels = detail::enqueue_map(texture_, writes ? CL_MAP_READ | CL_MAP_WRITE : CL_MAP_READ,
                                                 state.image->whole(), event);
            detail::wait_for_map(event, "clEnqueueMapImage", detail::queue_of(texture_.device()), state.handle,
                                 pointer.voxels.data);
            mapped_ = pointer.voxels.data;
        }
        try {
            const bool read_only = lasts ? state.read_only : !writes;
            pointer.buffer = detail::make_buffer(device, detail::loans::flags_for(read_only),
                                                 pointer.voxels.covered_bytes(), pointer.voxels.data);
            if (lasts) end();
        } catch (...) {
            end();
            throw;
        }
        if (lasts) state.pointer = pointer;
    }
    const VoxelSpan& span = pointer.voxels;
    const auto size = static_cast<std::int64_t>(size_of(span.type));
    voxels_ = {Memory(device, pointer.buffer), span.type, static_cast<std::int64_t>(span.row_pitch) / size,
               static_cast<std::int64_t>(span.slice_pitch) / size};
}

TexturePointer::~TexturePointer() {
    try {
        writes_ = false;  // the run has failed
        end();
    } catch (...) {  // recorded in `unmap_failed`
    }
}

void TexturePointer::end() {
    if (mapped_ == nullptr) return;
    constexpr const char* call = "clEnqueueUnmapMemObject";
    if (writes_ && voxels_) detail::wait_for_command(detail::update_host(voxels_->memory), call);
    voxels_.reset();
    try {
        detail::wait_for_command(detail::enqueue_unmap(texture_, std::exchange(mapped_, nullptr)), call);
    } catch (...) {
        texture_.state()->unmap_failed = true;
        throw;
    }
}

}  // namespace volfilter::transfer
