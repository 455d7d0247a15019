#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/geometry/sampling.hpp"
#include "volfilter/filters/geometry.hpp"

namespace volfilter {

void ValueText<Angle>::read(Angle& value, std::string_view text, const Catalogue& /*from*/) {
    const std::string typed = text::lower(text::trim(text));
    if (text::to_number(typed))
        throw ArgumentError(fmt::format("the angle '{0}' has no unit; write {0}deg or {0}rad", typed));
    const bool in_degrees = typed.ends_with("deg");
    const std::optional<double> number = in_degrees || typed.ends_with("rad")
                                             ? text::to_number(typed.substr(0, typed.size() - 3))
                                             : std::nullopt;
    if (!number)
        throw ArgumentError(fmt::format("'{}' is not an angle; write it like 30deg or 0.5rad", text));
    value = in_degrees ? Angle::from_degrees(*number) : Angle::from_radians(*number);
}

std::vector<std::string> ValueText<Angle>::write(const Angle& value) {
    return {fmt::format("{}deg", value.degrees())};
}

void Rotate::declare(Declaration<Rotate>& step) {
    step.name = "rotate";
    step.family = "Geometry";
    step.summary = "Turns the contents about the volume's centre";
    step.definition = std::string(
                          "A rigid rotation in millimetres about an index axis through the centre, on the "
                          "input's grid. A positive angle turns x towards y about z, y towards z about x, "
                          "and z towards x about y.") +
                      grids::interpolation_definition;
    step.effect = {Effect::Values::sampled, Effect::Anatomy::moves};
    step.wide = WideInput::exact;
    step.example = "rotate 30deg --axis z";
    step.argument("angle", &Rotate::angle, "In deg or rad");
    step.option("axis", &Rotate::axis, "The index axis to turn about");
    grids::declare_sampling(step);
}

Node Rotate::lower(Graph& graph, const Node& input) const {
    if (!std::isfinite(angle.degrees())) throw ArgumentError("the angle must be finite");
    const VolumeInfo& info = input->info;
    const Affine& to_world = info.geometry.affine;
    const Affine to_index = grids::world_to_index(info.geometry);

    // Points are sampled where the contents come from, which is the other way round.
    const double handedness = determinant(to_world) > 0 ? 1 : -1;
    const double half = -handedness * std::fmod(angle.degrees(), 360) * std::numbers::pi / 360;
    const int column = static_cast<int>(axis);
    const double scale = std::sin(half) / info.geometry.spacing()[column];
    const Affine turn = grids::rotation_of(scale * to_world[0][column], scale * to_world[1][column],
                                           scale * to_world[2][column], std::cos(half));
    Vec3<double> centre;
    for (int i = 0; i < 3; ++i) centre[i] = static_cast<double>(info.extent[i] - 1) / 2;
    const Affine to_input = grids::about(centre, product(to_index, product(turn, to_world)));
    grids::note_motion(graph, info, to_input);
    return grids::sample(graph, input, grids::Wishes(*this), {to_input}, info);
}

}  // namespace volfilter
