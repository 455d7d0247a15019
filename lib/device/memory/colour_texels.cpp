#include "device/memory/colour_texels.hpp"

#include "device/memory/objects.hpp"

namespace volfilter::detail {
namespace {

constexpr std::int64_t texel_bytes = 4;

}  // namespace

void describe_as_colours(MemoryState& image, const VolumeInfo& colours) {
    image.colours = colours;
    image.image = texels_of(colours);
    image.bytes = image.image->bytes();
    image.texels = Texels::normalized;
}

/// Every device with images has this format.
std::shared_ptr<MemoryState> make_colour_image(const Device& device, std::uint64_t flags,
                                               const VolumeInfo& colours) {
    require_texture_fits(device, texels_of(colours));
    const auto size = to_sizes(colours.extent);
    auto state = std::make_shared<MemoryState>();
    state->handle =
        make<cl::Image3D>("clCreateImage", context_of(device).handle(), flags,
                          cl::ImageFormat(CL_RGBA, CL_UNORM_INT8), size[0], size[1], size[2], 0, 0, nullptr);
    state->made_by = strategy_of(flags);
    describe_as_colours(*state, colours);
    return state;
}

Texture colour_texture(const Device& device, const Volume& colours, HostMemory strategy) {
    Texture texture = Texture::allocate(device, colours.info(), strategy);
    const Extent& extent = colours.extent();
    RawMapping mapping(texture, MapMode::discard, colours.info().whole());
    for (std::int64_t channel = 0; channel < texel_bytes; ++channel) {
        const bool is_given = channel < colours.info().channels;
        const ConstVoxelSpan from = colours.frame(is_given ? channel : 0);
        for (std::int64_t z = 0; z < extent.z; ++z) {
            for (std::int64_t y = 0; y < extent.y; ++y) {
                const std::byte* values = from.row(y, z);
                std::byte* texels = mapping.span().row(y, z) + channel;
                for (std::int64_t x = 0; x < extent.x; ++x)
                    texels[x * texel_bytes] = is_given ? values[x] : std::byte{255};
            }
        }
    }
    mapping.unmap();
    return texture;
}

void pick_channel(const ConstVoxelSpan& texels, std::int64_t channel, const VoxelSpan& into) {
    for (std::int64_t z = 0; z < into.extent.z; ++z) {
        for (std::int64_t y = 0; y < into.extent.y; ++y) {
            const std::byte* from = texels.row(y, z) + channel;
            std::byte* values = into.row(y, z);
            for (std::int64_t x = 0; x < into.extent.x; ++x) values[x] = from[x * texel_bytes];
        }
    }
}

Volume colours_of(const Volume& texels, const VolumeInfo& colours) {
    Volume result(colours);
    for (std::int64_t channel = 0; channel < colours.channels; ++channel)
        pick_channel(texels.frame(0), channel, result.mutable_frame(channel));
    return result;
}

}  // namespace volfilter::detail
