#include "device/memory/colour_texels.hpp"
#include "device/memory/texture_loading.hpp"
#include "graph/real_values.hpp"
#include "volfilter/on_device.hpp"

namespace volfilter {

Texture load_texture(const Device& device, const std::shared_ptr<Source>& source, HostMemory strategy,
                     Texels texels) {
    if (!source) throw ArgumentError("the source is a null pointer");
    if (detail::has_colour_texels(source->info())) return {device, read(source), strategy};
    const std::shared_ptr<Source> native = native_values(source);
    const Layout layout = native->layout();
    detail::TextureContents contents{
        native->info(), [&](const Region& region, const VoxelSpan& into) { native->read(0, region, into); },
        nullptr, layout.chunk.z};
    if (layout.lending != Lending::none)
        contents.lend = [&] { return native->lend(0, native->info().whole()); };
    return detail::make_texture(device, contents, strategy, texels);
}

}  // namespace volfilter
