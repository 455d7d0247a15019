#include "volfilter/texture.hpp"

#include <fmt/core.h>

#include "device/command.hpp"
#include "device/memory/colour_texels.hpp"
#include "device/memory/loans.hpp"
#include "device/memory/objects.hpp"
#include "device/memory/retirement.hpp"
#include "device/memory/texels.hpp"
#include "device/memory/texture_loading.hpp"
#include "device/transfer.hpp"

namespace volfilter {
namespace {

struct ChannelType {
    cl_channel_type code;
    PixelType type;
    Texels texels;

    bool is_biased() const { return texels == Texels::normalized && lowest_value(type) < 0; }
};

// The last two are biased, and CL_LUMINANCE; see texels.hpp.
constexpr std::array<ChannelType, 11> channel_types{{
    {CL_UNSIGNED_INT8, PixelType::uint8, Texels::exact},
    {CL_SIGNED_INT8, PixelType::int8, Texels::exact},
    {CL_UNSIGNED_INT16, PixelType::uint16, Texels::exact},
    {CL_SIGNED_INT16, PixelType::int16, Texels::exact},
    {CL_UNSIGNED_INT32, PixelType::uint32, Texels::exact},
    {CL_SIGNED_INT32, PixelType::int32, Texels::exact},
    {CL_FLOAT, PixelType::float32, Texels::exact},
    {CL_UNORM_INT8, PixelType::uint8, Texels::normalized},
    {CL_UNORM_INT16, PixelType::uint16, Texels::normalized},
    {CL_UNORM_INT8, PixelType::int8, Texels::normalized},
    {CL_UNORM_INT16, PixelType::int16, Texels::normalized},
}};

cl::ImageFormat format_for(const Device& device, PixelType type, Texels texels) {
    for (const ChannelType& channel : channel_types) {
        if (channel.type != type || channel.texels != texels) continue;
        if (channel.is_biased()) return {CL_LUMINANCE, channel.code};
        for (const cl_channel_order order : {CL_R, CL_A}) {
            const cl::ImageFormat format(order, channel.code);
            if (order == CL_R && !device.info().red_textures) continue;
            if (detail::context_of(device).supports(format)) return format;
        }
    }
    throw DeviceError(fmt::format("{} has no one-channel 3D images of {}; use --path buffer",
                                  device.info().name, to_string(type)));
}

detail::TextureContents contents_of(const Volume& volume) {
    const ConstVoxelSpan voxels = volume.frame(0);
    return {volume.info(),
            [voxels](const Region& region, const VoxelSpan& into) { copy_voxels(voxels.part(region), into); },
            [voxels, owner = volume.owner()] {
                return Loan<ConstVoxelSpan>{voxels, owner};
            }};
}

}  // namespace

namespace detail {

void require_texture_fits(const Device& device, const VolumeInfo& info) {
    info.validate();
    if (info.frames() != 1) {
        throw ArgumentError(
            fmt::format("a texture holds one frame, not {}; pick a time point and a channel", info.frames()));
    }
    if (!is_native(info.type) || !info.scaling.is_identity()) {
        throw ArgumentError("a texture holds unscaled voxels of up to 32 bits; load_texture converts others");
    }
    const DeviceInfo& limits = device.info();
    if (limits.max_texture == Extent{}) throw DeviceError(fmt::format("{} has no 3D images", limits.name));
    if (!Region{{}, limits.max_texture}.contains(info.whole())) {
        throw DeviceError(
            fmt::format("{} is larger than the largest texture of {}, {}; a pipeline works in bricks",
                        to_string(info.extent), limits.name, to_string(limits.max_texture)));
    }
    require_allocatable(device, info.bytes());
}

std::shared_ptr<MemoryState> make_image(const Device& device, cl_mem_flags flags, const VolumeInfo& info,
                                        Texels texels, const ConstVoxelSpan& host) {
    require_texture_fits(device, info);
    const auto size = to_sizes(info.extent);
    auto state = std::make_shared<MemoryState>();
    state->bytes = info.bytes();
    state->made_by = strategy_of(flags);
    state->image = info;
    state->asked_texels = texels;
    state->texels = stored_texels(device, info.type, texels, state->made_by == HostMemory::use);
    const cl::ImageFormat format = format_for(device, info.type, state->texels);
    state->alpha = format.image_channel_order == CL_A;
    const bool fills_later = state->is_biased() && host.data != nullptr;
    const ConstVoxelSpan given = fills_later ? ConstVoxelSpan{} : host;
    state->handle = make<cl::Image3D>("clCreateImage", context_of(device).handle(),
                                      fills_later ? flags & ~cl_mem_flags{CL_MEM_COPY_HOST_PTR} : flags,
                                      format, size[0], size[1], size[2], given.row_pitch, given.slice_pitch,
                                      const_cast<std::byte*>(given.data));
    if (fills_later) {
        // A span that is packed may leave its pitches to the driver.
        transfer::upload(
            host.row_pitch == 0 ? ConstVoxelSpan::packed(host.data, host.type, host.extent) : host,
            transfer::Voxels::of({device, state}), {});
    }
    return state;
}

std::shared_ptr<MemoryState> lend_image(const Device& device, const Loan<ConstVoxelSpan>& loan,
                                        const VolumeInfo& info, Texels texels, bool read_only) {
    const ConstVoxelSpan& host = loan.voxels;
    const std::string shape =
        fmt::format("{} {} {} {} {}", static_cast<void*>(device.native_context()), to_string(info.extent),
                    to_string(info.type), static_cast<int>(texels), device.info().red_textures);
    auto state = loans::lend(device, {host.data, host.covered_bytes(), read_only, shape, loan.owner}, [&] {
        auto made = make_image(device, loans::flags_for(read_only), info, texels, host);
        if (read_only) made->const_loan = host;
        return made;
    });
    // A shared texture would answer with the first volume's geometry.
    const bool same = state && state->image->geometry.affine == info.geometry.affine &&
                      state->image->geometry.spacing_known == info.geometry.spacing_known;
    return same ? state : nullptr;
}

}  // namespace detail

Texture::Texture(const Device& device, const Volume& volume, HostMemory strategy, Texels texels)
    : Texture(detail::has_colour_texels(volume.info())
                  ? detail::colour_texture(device, volume, strategy)
                  : detail::make_texture(device, contents_of(volume), strategy, texels)) {}

Texture Texture::allocate(const Device& device, const VolumeInfo& info, HostMemory strategy, Texels texels) {
    const cl_mem_flags flags = strategy == HostMemory::alloc ? CL_MEM_ALLOC_HOST_PTR : 0;
    return transfer::with_pointer({device, detail::has_colour_texels(info)
                                               ? detail::make_colour_image(device, flags, info)
                                               : detail::make_image(device, flags, info, texels)});
}

Texture Texture::borrow(const Device& device, Volume& volume, Texels texels) {
    const auto lent =
        detail::lend_image(device, {volume.mutable_frame(0), volume.owner()}, volume.info(), texels, false);
    if (!lent) throw ArgumentError(detail::on_loan_already);
    lent->writes_to_host = true;
    return transfer::with_pointer({device, lent});
}

Texture Texture::adopt(const Device& device, _cl_mem* image, const Geometry& geometry) {
    const auto state = detail::adopted(device, image, CL_MEM_OBJECT_IMAGE3D);
    const auto get = [&](cl_image_info name, auto value) {
        check(clGetImageInfo(image, name, sizeof value, &value, nullptr), "clGetImageInfo");
        return value;
    };
    const auto side = [&](cl_image_info name) { return static_cast<std::int64_t>(get(name, std::size_t{})); };
    const cl_image_format format = get(CL_IMAGE_FORMAT, cl_image_format{});
    if (format.image_channel_order == CL_RGBA && format.image_channel_data_type == CL_UNORM_INT8) {
        detail::describe_as_colours(*state,
                                    {{side(CL_IMAGE_WIDTH), side(CL_IMAGE_HEIGHT), side(CL_IMAGE_DEPTH)},
                                     PixelType::uint8,
                                     geometry,
                                     1,
                                     4,
                                     0,
                                     {},
                                     Content::colour});
        return {device, state};
    }
    const bool one_channel = format.image_channel_order == CL_R || format.image_channel_order == CL_A;
    for (const ChannelType& channel : channel_types) {
        const bool in_order = channel.is_biased() ? format.image_channel_order == CL_LUMINANCE : one_channel;
        if (!in_order || channel.code != format.image_channel_data_type) continue;
        state->image = {
            {side(CL_IMAGE_WIDTH), side(CL_IMAGE_HEIGHT), side(CL_IMAGE_DEPTH)}, channel.type, geometry};
        state->bytes = state->image->bytes();
        state->texels = state->asked_texels = channel.texels;
        state->alpha = format.image_channel_order == CL_A;
        return {device, state};
    }
    throw ArgumentError(
        "the image must be CL_R or CL_A, of integers, floats or 8- or 16-bit UNORM; or CL_RGBA of 8-bit "
        "UNORM");
}

const VolumeInfo& Texture::info() const {
    return state()->colours ? *state()->colours : state()->image.value();
}

Texels Texture::texels() const {
    return state()->texels;
}

Future<Volume> Texture::read() const {
    state()->require_usable(false);
    const VolumeInfo described = transfer::description_of(*this);
    const auto slot = detail::make_slot<Volume>();
    std::byte* into =
        slot->emplace(state()->colours ? detail::texels_of(described) : described).mutable_frame(0).data;
    constexpr const char* call = "clEnqueueReadImage";
    const auto held = detail::hold_texels(*this);
    const Owner crossing = detail::retirement::hold_off(device());
    cl::Event event;
    check(
        clEnqueueReadImage(device().native_queue(), state()->handle(), CL_FALSE, detail::to_sizes({}).data(),
                           detail::to_sizes(extent()).data(), 0, 0, into, 0, nullptr, &event()),
        call);
    const Future<void> read = detail::keeping(detail::future_of(std::move(event), call), crossing);
    Future<Volume> texels(detail::keeping(read, slot).completion(), slot);
    if (state()->is_biased()) {
        return texels.then([slot](const Volume& /*biased*/) {
            detail::flip_bias((*slot)->mutable_frame(0));
            return **slot;
        });
    }
    if (!state()->colours) return texels;
    return texels.then([described](const Volume& all) { return detail::colours_of(all, described); });
}

RawMapping Texture::map(MapMode mode, const Region& region, PixelType type) const {
    if (type != state()->image->type) {
        throw ArgumentError(fmt::format("the texture holds {}{}, not {}",
                                        state()->colours ? "colours as " : "",
                                        to_string(state()->image->type), to_string(type)));
    }
    return {*this, mode, region};
}

}  // namespace volfilter
