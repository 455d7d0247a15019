#include "device/command.hpp"
#include "device/memory/loans.hpp"
#include "device/memory/objects.hpp"
#include "device/pocl.hpp"
#include "device/transfer.hpp"

namespace volfilter::transfer {
namespace {

/// POCL's kernels work on the very memory that a mapping shows, so one look is enough. A map and an unmap in
/// each frame would each wait for a free core.
bool pointer_lasts(const Memory& texture) {
    return detail::pocl::drives(texture.device().info()) && !texture.state()->may_become_exact();
}

}  // namespace

bool has_pointer(const DeviceInfo& device, const Memory& texture) {
    const detail::MemoryState& state = *texture.state();
    return works_in_place(device) && state.image && state.can_be_mapped && !state.is_biased();
}

Texture with_pointer(Texture texture) {
    if (has_pointer(texture.device().info(), texture) && pointer_lasts(texture))
        TexturePointer(texture, false).end();
    return texture;
}

// The buffer stands on a mapping of the image. It is no loan, since the image may be one of the same memory.
TexturePointer::TexturePointer(const Memory& texture, bool writes)
    : texture_(on_upload_queue(texture)), writes_(writes) {
    const Device& device = texture.device();
    detail::MemoryState& state = *texture.state();
    const bool lasts = pointer_lasts(texture);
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
            detail::wait_for_map(event, "clEnqueueMapImage", detail::queue_of(texture_.device()),
                                 state.handle, pointer.voxels.data);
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
        writes_ = false;
        end();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the run has failed already
    }
}

void TexturePointer::end() {
    if (mapped_ == nullptr) return;
    constexpr const char* call = "clEnqueueUnmapMemObject";
    if (writes_ && voxels_) detail::wait_for_command(detail::update_host(voxels_->memory), call);
    voxels_.reset();
    detail::wait_for_command(detail::enqueue_unmap(texture_, std::exchange(mapped_, nullptr)), call);
}

}  // namespace volfilter::transfer
