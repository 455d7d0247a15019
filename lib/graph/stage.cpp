#include "volfilter/extend/stage.hpp"

#include <fmt/core.h>

#include "device/context.hpp"
#include "device/transfer.hpp"
#include "graph/hooks.hpp"

namespace volfilter {
namespace {

std::string type_macros(const char* role, PixelType type) {
    if (!is_native(type)) type = PixelType::uint64;  // kernels take the bits
    return fmt::format(" -D{0}_BITS={1} -D{0}_SIGNED={2:d} -D{0}_FLOAT={3:d}", role, 8 * size_of(type),
                       lowest_value(type) < 0, !is_integer(type));
}

}  // namespace

Int3 to_int3(const Index& index) {
    return {static_cast<std::int32_t>(index.x), static_cast<std::int32_t>(index.y),
            static_cast<std::int32_t>(index.z)};
}

Kernel Launch::kernel(KernelSource source, const std::string& name) const {
    const Brick& first = inputs.front();
    source.options += type_macros("INPUT", first.type) + type_macros("SECOND", inputs.back().type) +
                      type_macros("OUTPUT", output != nullptr ? output->type : first.type);
    if (first.components > 1) source.options += fmt::format(" -DINPUT_COMPONENTS={}", first.components);
    if (output != nullptr && output->components > 1)
        source.options += fmt::format(" -DOUTPUT_COMPONENTS={}", output->components);
    if (first.memory.is_texture()) {
        const Texture texture(first.memory.device(), first.memory.state());
        const bool normalized = texture.texels() == Texels::normalized;
        const bool filters =
            target.device.info().kind == DeviceKind::gpu && (normalized || first.type == PixelType::float32);
        source.options +=
            fmt::format(" -DTEXTURE -DTEXEL_NORMALIZED={:d} -DTEXEL_FILTERS={:d} -DTEXEL_CHANNEL={}",
                        normalized, filters, transfer::is_alpha(texture) ? 'w' : 'x');
    } else if (target.uses_cpu_schedule()) {
        source.options += fmt::format(" -DCPU_SCHEDULE -DVECTOR_BYTES={}", target.device.info().vector_bytes);
    }
    if (output != nullptr && output->memory.is_texture()) {
        const Texture texture(output->memory.device(), output->memory.state());
        source.options +=
            fmt::format(" -DOUTPUT_TEXTURE -DOUTPUT_NORMALIZED={:d}", texture.texels() == Texels::normalized);
    }
    detail::Programs& programs = detail::context_of(target.device).programs;
    if (compiling == Compiling::waits) return {source, name, target.device};
    if (is_rehearsal()) {
        programs.request(target.device, source,
                         compiling == Compiling::ahead ? detail::Urgency::soon : detail::Urgency::perhaps);
        return {target.device, nullptr};
    }
    auto compiled = programs.get_if_compiled(target.device, source, name);
    if (!compiled) throw NotCompiled();
    return {target.device, std::move(compiled)};
}

}  // namespace volfilter
