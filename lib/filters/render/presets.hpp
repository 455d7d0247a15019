#pragma once

#include "filters/render/survey.hpp"
#include "volfilter/filters/render.hpp"

namespace volfilter::render {

/// Whether a preset's points are Hounsfield units. Those of the others are placed by a range.
bool is_in_hounsfield_units(Render::Preset preset);

/// `diameter` is the volume's. Where the points are placed by a range, so much of it is as opaque at any
/// scale.
Transfer transfer_of(Render::Preset preset, const Range& range, double diameter);
/// The same in one colour, and dimmed a little, since channels add up.
Transfer tinted(Transfer transfer, const Meaning::Colour& colour);
/// For the volume that `painted` makes of labels.
Transfer transfer_of_labels();

}  // namespace volfilter::render
