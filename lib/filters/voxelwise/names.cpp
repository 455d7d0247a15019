#include "volfilter/filters/names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "filters/voxelwise/naming.hpp"
#include "filters/voxelwise/parser.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter {

void require_name(const std::string& name) {
    const auto is_allowed = [](char c) { return is_name_character(c) || c == '-'; };
    if (name.empty() || name[0] == '-' || !std::ranges::all_of(name, is_allowed)) {
        throw ArgumentError(fmt::format("'{}' is not a name; use letters, digits, _ and -{}", name,
                                        name.starts_with('@') ? ", and @ only to refer to it" : ""));
    }
    if (name == "input") throw ArgumentError("@input is always the first volume; choose another name");
}

void As::declare(Declaration<As>& step) {
    step.name = "as";
    step.family = "Names and files";
    step.summary = "Name the volume so far";
    step.definition =
        "Passes its volume on. In later steps, @NAME stands for it wherever a volume may. A name has "
        "letters, digits, _ and -, and may be given again.";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "gaussian 1mm as fine gaussian 3mm subtract @fine";
    step.argument("name", &As::name, "The name, without @");
}

Node As::lower(Graph& graph, const Node& input) const {
    require_name(name);
    graph.set_name(name, input);
    return input;
}

void Use::declare(Declaration<Use>& step) {
    step.name = "use";
    step.family = "Names and files";
    step.summary = "Go on from another volume";
    step.definition =
        "The next step takes this volume, which may lie on any grid. Steps whose result is then not saved, "
        "measured or used are not run.";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "threshold otsu as head use @input mask @head";
    step.argument("volume", &Use::volume, "@NAME, @input or a file").type = "volume";
}

Node Use::lower(Graph& graph, const Node& /*input*/) const {
    return volume.exact_volume(graph);
}

void TreatAs::declare(Declaration<TreatAs>& step) {
    step.name = "treat-as";
    step.family = "Names and files";
    step.summary = "Say what the values are";
    step.definition =
        "Changes no voxel. Later steps and the output take the volume for this content, as --content does "
        "for "
        "the input. Vectors have three channels, or two in an image, which are their components in LPS. "
        "Colour "
        "has three or four.";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "window 120 240 --high 4 cast uint16 treat-as labels";
    step.argument("kind", &TreatAs::content, "The content");
}

Node TreatAs::lower(Graph& graph, const Node& input) const {
    return graph.described_as(input, input->info.treated_as(content));
}

}  // namespace volfilter
