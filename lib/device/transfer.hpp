#pragma once

#include <memory>
#include <optional>

#include "volfilter/buffer.hpp"
#include "volfilter/texture.hpp"

/// Moving boxes of voxels between the host, buffers and textures: what a pipeline needs of a device beyond
/// the public interface. Nothing here exposes OpenCL's own types.
namespace volfilter::transfer {

/// Voxels in a buffer or a texture. Offset and pitches count voxels, and describe buffers only.
struct Voxels {
    Memory memory;
    PixelType type;
    std::int64_t row_pitch = 0;
    std::int64_t slice_pitch = 0;

    static Voxels packed(const RawBuffer& buffer, PixelType type, const Extent& extent) {
        return {buffer, type, extent.x, extent.x * extent.y};
    }
    static Voxels of(const Texture& texture) { return {texture, texture.type()}; }

    bool is_texture() const { return memory.is_texture(); }
    std::int64_t offset_of(const Index& at) const { return at.x + at.y * row_pitch + at.z * slice_pitch; }
};

/// Drivers allocate at first use. This makes them do it, or fail, now. The contents are lost.
void commit_to_device(const Memory& memory);

/// Memory that kernels work in. It may have been used before, so all commands on it must have ended before
/// it is dropped. The device has really provided it by the time this returns.
RawBuffer working_buffer(const Device& device, std::size_t bytes);
Texture working_texture(const Device& device, PixelType type, const Extent& extent, Texels texels);
/// Page-locked host memory: a CL_MEM_ALLOC_HOST_PTR buffer that stays mapped.
std::shared_ptr<std::byte> pinned_memory(const Device& device, std::size_t bytes);
/// Frees what is kept from earlier runs, down to `limit` bytes.
void trim_spares(const Device& device, std::size_t limit);

/// An object over the span's own memory, or nothing if that is on loan already in another form. With
/// `texels` it is a texture, here and in `copy_of`.
std::optional<Voxels> lend(const Device& device, const Loan<ConstVoxelSpan>& loan,
                           std::optional<Texels> texels);
std::optional<Voxels> lend(const Device& device, const Loan<VoxelSpan>& loan);

/// Whether a device's kernels can take a texture's own memory for a buffer, as a CPU's can.
bool has_pointer(const DeviceInfo& device, const Memory& texture);

/// Makes that buffer for a new texture at once, where it lasts, so that no frame has to.
Texture with_pointer(Texture texture);

/// That buffer. Any number may exist at once, and none keeps kernels from reading the texture.
class TexturePointer {
public:
    TexturePointer(const Memory& texture, bool writes);
    TexturePointer(const TexturePointer&) = delete;
    TexturePointer& operator=(const TexturePointer&) = delete;
    ~TexturePointer();

    const Voxels& voxels() const { return *voxels_; }
    /// Once the commands on the buffer have ended. The texture then holds what they wrote.
    void end();

private:
    Memory texture_;
    bool writes_;
    std::optional<Voxels> voxels_;
    std::byte* mapped_ = nullptr;
};

/// Waits a moment for the driver to let go of a span whose object has been dropped.
void await_return(const ConstVoxelSpan& span);
/// A CL_MEM_COPY_HOST_PTR object, or one filled by an upload if the span has gaps.
Voxels copy_of(const Device& device, const ConstVoxelSpan& span, std::optional<Texels> texels);

/// The same object, with its mappings on the queue of uploads, where they do not wait for kernels.
Memory on_upload_queue(const Memory& memory);

/// These block, on queues of their own: the caller sees to it that no kernel is using the voxels.
void upload(const ConstVoxelSpan& from, const Voxels& to, const Index& at);
void download(const Voxels& from, const Index& at, const VoxelSpan& to);

/// Enqueues a copy behind the kernels. One between a buffer and a texture needs whole rows and slices of the
/// buffer, as OpenCL has no pitches for it.
void copy(const Voxels& from, const Index& from_at, const Voxels& to, const Index& to_at,
          const Extent& extent);

/// Ready when everything enqueued on the device so far has ended.
Future<void> fence(const Device& device);
/// Waits for all of the device's queues, whatever goes wrong.
void drain(const Device& device) noexcept;
/// Whether lent memory is sure to be used where it lies. A GPU that shares the host's memory does so only at
/// best: Intel's copies images, read-only pages, and whatever does not begin and end on a cache line.
inline bool works_in_place(const DeviceInfo& device) {
    return device.shares_host_memory && device.kind == DeviceKind::cpu;
}

/// Whether both are handles of one device and queue.
bool same_queue(const Device& a, const Device& b);
bool is_same_object(const Memory& a, const Memory& b);
/// Whether a texture is CL_A.
bool is_alpha(const Memory& texture);
/// What to ask for, for a texture that is computed from `input`.
Texels texels_after(const Texture& input, PixelType result);
/// While the result lives, a texture keeps its texels.
std::shared_ptr<void> hold(const Memory& memory);
/// Whether kernels may take the minima of two 16-bit integers at once through NVIDIA's assembly language.
bool has_ptx_pairs(const Device& device);
/// A texture's `info`, and a new place for it. Any threads may call these at once.
VolumeInfo description_of(const Texture& texture);
void place(const Memory& texture, const Geometry& geometry);
/// If the object stands on the caller's own array, waits until that holds what was written.
void update_lender(const Memory& memory);

bool is_out_of_memory(const DeviceError& error);
/// Whether the driver takes a program or a launch for invalid, as it then will each time.
bool is_refusal(const DeviceError& error);

}  // namespace volfilter::transfer
