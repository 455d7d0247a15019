#include "device/memory/texels.hpp"

#include <fmt/core.h>

#include "core/tiling.hpp"
#include "device/command_log.hpp"
#include "device/memory/objects.hpp"
#include "device/transfer.hpp"
#include "volfilter/kernel.hpp"

namespace volfilter::detail {
namespace {

template <class Bits>
void flip_rows(const VoxelSpan& voxels) {
    constexpr Bits highest = 1U << (8 * sizeof(Bits) - 1);
    const std::int64_t width = voxels.extent.x;
    for (std::int64_t z = 0; z < voxels.extent.z; ++z) {
        for (std::int64_t y = 0; y < voxels.extent.y; ++y) {
            auto* row = reinterpret_cast<Bits*>(voxels.row(y, z));
            for (std::int64_t x = 0; x < width; ++x) row[x] ^= highest;
        }
    }
}

void copy_biased(const char* name, const Memory& texture, const Region& region, const Memory& buffer,
                 std::int64_t first) {
    const Device& device = buffer.device();
    const char* type = texture.state()->image->type == PixelType::int8 ? "char" : "short";
    const Kernel kernel(
        {.text = "#include <biased.cl>", .options = fmt::format("-DVOXEL={}", type), .compiles_once = true},
        name, device);
    const auto as_int3 = [](const Index& index) {
        return std::array{static_cast<int>(index.x), static_cast<int>(index.y), static_cast<int>(index.z)};
    };
    constexpr std::int64_t column = 8;  // COLUMN in biased.cl
    const auto rows = std::clamp<std::int64_t>(static_cast<std::int64_t>(kernel.max_group_size()) / 32, 1, 4);
    const Extent& extent = region.extent;
    kernel(Grid(extent.x, extent.y, ceil_div(extent.z, column)).rounded_up_to({32, rows, 1}), texture,
           as_int3(region.start), as_int3(extent), buffer, first);
}

}  // namespace

Texels stored_texels(const Device& device, PixelType type, Texels asked, bool is_lent) {
    const DeviceInfo& info = device.info();
    const bool is_short = is_integer(type) && size_of(type) <= 2;
    if (asked == Texels::normalized && !is_short) {
        throw ArgumentError(
            fmt::format("normalized texels are for 8- and 16-bit integers, not {}", to_string(type)));
    }
    if (asked == Texels::exact || !is_short) return Texels::exact;
    const bool is_signed = lowest_value(type) < 0;
    if (asked == Texels::normalized && !is_signed) return Texels::normalized;
    // A CPU only emulates samplers, and reads the voxels' own bytes through a pointer.
    if (is_lent || info.kind != DeviceKind::gpu) return Texels::exact;
    if (!is_signed) return Texels::normalized;
    const cl::ImageFormat biased(CL_LUMINANCE, size_of(type) == 1 ? CL_UNORM_INT8 : CL_UNORM_INT16);
    return info.writes_textures && context_of(device).supports(biased, CL_MEM_READ_WRITE) ? Texels::normalized
                                                                                          : Texels::exact;
}

void flip_bias(const VoxelSpan& voxels) {
    size_of(voxels.type) == 1 ? flip_rows<std::uint8_t>(voxels) : flip_rows<std::uint16_t>(voxels);
}

Texture as_stored(const Memory& texture) {
    const MemoryState& own = *texture.state();
    auto state = std::make_shared<MemoryState>();
    state->handle = own.handle;
    state->bytes = own.bytes;
    state->image = own.image;
    return {texture.device(), state};
}

void copy_from_biased(const Memory& texture, const Region& region, const Memory& buffer, std::int64_t first) {
    copy_biased("from_texture", texture, region, buffer, first);
}

void copy_into_biased(const Memory& texture, const Region& region, const Memory& buffer, std::int64_t first) {
    copy_biased("into_texture", texture, region, buffer, first);
}

std::shared_ptr<void> hold_texels(const Memory& memory) {
    const std::shared_ptr<MemoryState>& state = memory.state();
    if (!state->may_become_exact()) return nullptr;
    {
        const std::lock_guard lock(state->changing);
        ++state->holders;
    }
    return {state.get(), [state](void*) {
                const std::lock_guard lock(state->changing);
                if (--state->holders == 0) state->let_go.notify_all();
            }};
}

void make_exact(const Memory& memory) {
    MemoryState& state = *memory.state();
    if (!state.may_become_exact()) return;
    // The run that this thread works for holds the texture, and has compiled its kernels for these texels.
    if (CommandLog::current()) {
        throw ArgumentError(
            "a stage reads or writes a texture as integers, and this one is normalized; use read_input and "
            "write_output, or load it with Texels::exact");
    }
    std::unique_lock lock(state.changing);
    state.let_go.wait(lock, [&] { return state.holders == 0; });
    if (!state.may_become_exact()) return;

    const Device& device = memory.device();
    const VolumeInfo& info = *state.image;
    const Texture exact = Texture::allocate(device, info, state.made_by, Texels::exact);
    const Texture normalized = as_stored(memory);
    device.finish();
    const Tiling slabs = slabs_of(info, 1);
    Volume room(slabs.tile, info.type);
    for (std::int64_t i = 0; i < slabs.size(); ++i) {
        const VoxelSpan slab = room.mutable_frame(0).part({{}, slabs[i].extent});
        transfer::download(transfer::Voxels::of(normalized), slabs[i].start, slab);
        if (state.is_biased()) flip_bias(slab);
        transfer::upload(slab, transfer::Voxels::of(exact), slabs[i].start);
    }
    state.handle = exact.state()->handle;
    state.alpha = exact.state()->alpha;
    state.texels = Texels::exact;
}

}  // namespace volfilter::detail
