#include <fmt/core.h>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"
#include "frameworks/rearrange.hpp"
#include "volfilter/filters/geometry.hpp"

namespace volfilter {

void Flip::declare(Declaration<Flip>& step) {
    step.name = "flip";
    step.family = "Geometry";
    step.summary = "Mirrors the voxels along an axis";
    step.definition =
        "Reverses the voxels along an index axis and leaves the affine, so the contents are mirrored in the "
        "world. Exact; keeps the type.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::moves};
    step.wide = WideInput::exact;
    step.example = "flip x";
    step.argument("axis", &Flip::axis, "The index axis to reverse");
}

Node Flip::lower(Graph& graph, const Node& input) const {
    const int reversed = static_cast<int>(axis);
    frameworks::Rearrangement how;
    how.first[reversed] = input->info.extent[reversed] - 1;
    how.direction[reversed] = -1;
    Affine mirror = shift_by(how.first);
    mirror[reversed][reversed] = -1;
    grids::note_motion(graph, input->info, mirror);
    return frameworks::rearrange(graph, input, how, input->info);
}

void Reorient::declare(Declaration<Reorient>& step) {
    step.name = "reorient";
    step.family = "Geometry";
    step.summary = "Swaps and reverses axes to point the given ways";
    step.definition =
        "Swaps and reverses the index axes until each points as nearly as it can to its letter, and changes "
        "the affine to match, so nothing moves in the world. An oblique volume stays oblique. Exact; keeps "
        "the type.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "reorient RAS";
    step.argument("orientation", &Reorient::orientation,
                  "Where x, y and z point to: R or L, A or P, and S or I, in any order");
}

Node Reorient::lower(Graph& graph, const Node& input) const {
    // A letter's place in here, divided by two, is its axis of the world.
    constexpr std::string_view letters = "rlapsi";
    const auto place_of_letter_for = [&](const std::string& word, std::size_t world_axis) {
        return word.find_first_of(letters.substr(2 * world_axis, 2));
    };
    const std::string wanted = text::lower(orientation);
    for (std::size_t world_axis = 0; world_axis < 3; ++world_axis) {
        if (wanted.size() == 3 && place_of_letter_for(wanted, world_axis) != std::string::npos) continue;
        throw ArgumentError(fmt::format(
            "'{}' is not an orientation; give one each of R or L, A or P, and S or I, such as RAS",
            orientation));
    }
    const VolumeInfo& info = input->info;
    grids::require_placed(info, "the input");
    const std::string present = text::lower(info.geometry.orientation());

    VolumeInfo result = info;
    frameworks::Rearrangement how;
    Affine to_input{};
    for (int i = 0; i < 3; ++i) {
        const auto axis = static_cast<int>(place_of_letter_for(present, letters.find(wanted[i]) / 2));
        const bool reversed = present[axis] != wanted[i];
        result.extent[i] = info.extent[axis];
        how.axis[i] = axis;
        how.direction[i] = reversed ? -1 : 1;
        how.first[i] = reversed ? info.extent[axis] - 1 : 0;
        to_input[axis][i] = how.direction[i];
        to_input[axis][3] = static_cast<double>(how.first[i]);
    }
    result.geometry.affine = product(info.geometry.affine, to_input);
    return frameworks::rearrange(graph, input, how, std::move(result));
}

}  // namespace volfilter
