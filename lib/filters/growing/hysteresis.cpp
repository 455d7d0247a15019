#include <fmt/core.h>

#include "filters/growing/spreading.hpp"
#include "filters/objects/objects.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/growing.hpp"

namespace volfilter {

Node growing::marked_objects(Graph& graph, const Node& mask, const objects::Marks& marks, int connectivity) {
    objects::Treatment treatment{{objects::Members::non_zeros, connectivity}, objects::Gives::voxels, marks};
    treatment.judge = [](objects::ObjectTable& table, std::int64_t frame, Messages& messages) {
        table.assign(frame, messages,
                     [](const objects::Object& object) { return object.is_marked ? 1U : 0U; });
    };
    return objects::treat_objects(graph, mask, std::move(treatment));
}

void Hysteresis::declare(Declaration<Hysteresis>& step) {
    step.name = "hysteresis";
    step.family = "Growing";
    step.summary = "A mask of what is above one level and connected to what is above another";
    step.definition =
        "Gives uint8: 1 in each connected set of voxels above LOW that holds a voxel above HIGH, and 0 "
        "elsewhere and for NaN. That equals skimage.filters.apply_hysteresis_threshold, if its levels have "
        "the volume's type: as for threshold, a float32 of 0.1 is not above 0.1.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.frames = FrameScope::apart;
    step.example = "hysteresis 125 200";
    step.argument("low", &Hysteresis::low, "What is above this may belong to an object");
    step.argument("high", &Hysteresis::high, "An object stays if it has a voxel above this");
    step.option("connectivity", &Hysteresis::connectivity, growing::neighbours_help);
}

Node Hysteresis::lower(Graph& graph, const Node& input) const {
    if (!(low <= high))
        throw ArgumentError(fmt::format("the levels go from low to high, not from {} to {}", low, high));
    const frameworks::Expression voxel(input);
    const Node levels =
        frameworks::voxelwise(graph, (voxel > low) + (voxel > high), input, PixelType::uint8, Content::mask);
    return growing::marked_objects(graph, levels, objects::AboveOne{},
                                   objects::checked_connectivity(connectivity));
}

}  // namespace volfilter
