#include "device/programs/image_use.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "core/text.hpp"
#include "device/memory/texels.hpp"
#include "device/programs/includes.hpp"

namespace volfilter::detail {
namespace {

/// The lines that no embedded file has supplied, without the comments that end them.
std::string own_text(std::string_view expanded) {
    std::string own;
    bool is_embedded = false;
    for (const std::string_view line : text::split(expanded, '\n')) {
        if (line.starts_with("#line ")) {
            const std::size_t open = line.find("\"<");
            is_embedded = open != std::string_view::npos && line.ends_with(">\"") &&
                          embedded_file(line.substr(open + 2, line.size() - open - 4));
        } else if (!is_embedded) {
            // Within a block comment, slashes may come before its end.
            own.append(line.find("*/") == std::string_view::npos ? line.substr(0, line.find("//")) : line) +=
                '\n';
        }
    }
    return own;
}

/// How often `word` stands in the text, other than before `unless`.
int occurrences(std::string_view text, std::string_view word, char unless = '\0') {
    int count = 0;
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1))
        count += text.substr(at + word.size()).starts_with(unless) ? 0 : 1;
    return count;
}

/// Whether `stem` is followed by "i" or "ui", or by whatever a macro pastes to it.
bool names_integer_form(const std::string& text, const std::string& stem) {
    for (std::size_t at = text.find(stem); at != std::string::npos; at = text.find(stem, at + 1)) {
        const auto next = static_cast<unsigned char>(text[at + stem.size()]);
        if (next == 'i' || next == 'u' || (std::isalnum(next) == 0 && next != '_')) return true;
    }
    return false;
}

void add_samplers(std::string_view statement, std::vector<Sampler>& samplers) {
    using enum Sampler::NormalizedEdge;
    const auto has = [&](std::string_view word) { return occurrences(statement, word, '_') > 0; };
    const int count = std::max(occurrences(statement, "CLK_FILTER_"), occurrences(statement, "CLK_ADDRESS_"));
    if (count == 0) return;
    const auto filter = has("CLK_FILTER_LINEAR") ? Sampler::Filter::linear : Sampler::Filter::nearest;
    const auto edge = has("CLK_ADDRESS_CLAMP")             ? zero
                      : has("CLK_ADDRESS_REPEAT")          ? wrap
                      : has("CLK_ADDRESS_MIRRORED_REPEAT") ? reflect
                                                           : nearest;
    const Sampler in_voxels =
        Sampler::in_voxels(filter, edge == zero ? Sampler::Edge::zero : Sampler::Edge::nearest);
    const bool is_normalized = has("CLK_NORMALIZED_COORDS_TRUE");
    // Of several in one statement we know only that they may differ.
    if (is_normalized || count > 1) samplers.push_back(Sampler::normalized(filter, edge));
    if (!is_normalized || count > 1) samplers.push_back(in_voxels);
}

std::string macros_for(const Sampler& sampler) {
    return fmt::format(" -DVF_SAMPLER_LINEAR={:d} -DVF_SAMPLER_NORMALIZED={:d} -DVF_SAMPLER_EDGE={}",
                       sampler.filter() == Sampler::Filter::linear, sampler.is_normalized(),
                       static_cast<int>(sampler.edge()));
}

/// Whether the hardware would give other values than the sampler stands for.
bool is_beyond_hardware(const MemoryState& texture, const Sampler& sampler) {
    if (texture.is_biased()) return sampler.edge() == Sampler::NormalizedEdge::zero;
    return sampler.filter() == Sampler::Filter::linear && texture.asked_texels != Texels::exact &&
           texture.texels == Texels::exact && is_integer(texture.image->type);
}

Texture copy_in_floats(const Texture& texture) {
    const Volume voxels = texture.read().get();
    Volume floats(texture.extent(), PixelType::float32);
    visit_type(texture.type(), [&]<class T>(T) {
        std::copy_n(voxels.data<T>(), voxel_count(texture.extent()), floats.mutable_data<float>());
    });
    return {texture.device(), floats};
}

}  // namespace

ImageUse ImageUse::of(const KernelSource& source) {
    const ExpandedSource expanded = expand_includes(source);
    const std::string text = own_text(expanded.text) + source.options;
    ImageUse use;
    use.reads_integers = !expanded.complete || names_integer_form(text, "read_image");
    use.writes_integers = !expanded.complete || names_integer_form(text, "write_image");
    use.samples = !expanded.complete || occurrences(text, "vf_sample") > 0;
    for (const std::string_view statement : text::split(text, ';')) add_samplers(statement, use.samplers);
    return use;
}

TextureFit::TextureFit(const CompiledKernel& kernel, const Argument* arguments, std::size_t count)
    : arguments_(arguments, arguments + count) {
    const ImageUse& use = kernel.image_use;
    const auto memory = [&](std::size_t i) -> const Memory& {
        return *static_cast<const Memory*>(arguments[i].object);
    };
    std::vector<Sampler> samplers = use.samplers;
    std::vector<std::size_t> textures;
    for (std::size_t i = 0; i < count; ++i) {
        if (arguments[i].kind == Argument::Kind::sampler)
            samplers.push_back(*static_cast<const Sampler*>(arguments[i].object));
        if (arguments[i].kind != Argument::Kind::texture) continue;
        textures.push_back(i);
        if (kernel.signature[i].written ? use.writes_integers : use.reads_integers) make_exact(memory(i));
    }
    for (const std::size_t i : textures) held_.push_back(hold_texels(memory(i)));

    for (const std::size_t i : textures) {
        const MemoryState& state = *memory(i).state();
        if (!use.samples || kernel.signature[i].written ||
            std::ranges::none_of(samplers,
                                 [&](const Sampler& one) { return is_beyond_hardware(state, one); }))
            continue;
        const std::string first = macros_for(samplers.front());
        if (std::ranges::all_of(samplers, [&](const Sampler& one) { return macros_for(one) == first; })) {
            options_ = first;
        } else if (!use.reads_integers && size_of(state.image->type) <= 2) {
            const Memory& copy =
                copies_.emplace_back(copy_in_floats({memory(i).device(), memory(i).state()}));
            arguments_[i].object = &copy;
        }
    }
}

}  // namespace volfilter::detail
