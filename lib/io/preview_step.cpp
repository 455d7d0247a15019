#include <fmt/core.h>

#include "core/text.hpp"
#include "volfilter/extend/graph.hpp"
#include "volfilter/preview.hpp"

namespace volfilter {

void Preview::declare(Declaration<Preview>& step) {
    step.name = "preview";
    step.family = "Measurement";
    step.summary = "Draw three slices and a maximum projection";
    step.definition =
        "Draws the first time point and channel at true proportions, with orientation letters, in a window "
        "that leaves out the lowest value and half a percent at each end. Passes its volume on.";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "preview look.png";
    step.argument("file", &Preview::file, "The PNG file to write");
}

Node Preview::lower(Graph& graph, const Node& input) const {
    if (!text::lower(file).ends_with(".png"))
        throw ArgumentError(fmt::format("{} does not end in .png", file));
    graph.write(input, create_preview(file, {std::bind_front(&Messages::warn, &graph.messages())}));
    return input;
}

}  // namespace volfilter
