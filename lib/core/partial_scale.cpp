#include "core/partial_scale.hpp"

#include <cmath>

#include "core/affine.hpp"

namespace volfilter {

// The text is that of an affine, whose row for each axis holds its step, origin, size, and 1 if it has a
// unit.
PartialScale PartialScale::of(const VolumeInfo& info) {
    const Geometry& grid = info.geometry;
    if (grid.spacing_known)
        return {
            grid.spacing(), is_axis_aligned(grid) ? grid.to_world({}) : Vec3<double>{}, {true, true, true}};
    PartialScale scale;
    const auto found = info.metadata.find(key);
    const std::optional<Affine> rows =
        found == info.metadata.end() ? std::nullopt : parse_affine(found->second);
    for (int axis = 0; axis < 3 && rows; ++axis) {
        const auto [step, origin, size, has_unit] = (*rows)[axis];
        if (size != static_cast<double>(info.extent[axis]) || !(step > 0) || !std::isfinite(step + origin))
            continue;
        scale.step[axis] = step;
        scale.origin[axis] = origin;
        scale.has_unit[axis] = has_unit != 0;
    }
    return scale;
}

void PartialScale::store(VolumeInfo& info) const {
    if (info.geometry.spacing_known) return;
    Affine rows{};
    for (int axis = 0; axis < 3; ++axis)
        rows[axis] = {step[axis], origin[axis], static_cast<double>(info.extent[axis]),
                      has_unit[axis] ? 1.0 : 0.0};
    info.metadata[key] = affine_text(rows);
}

void place_on(const VolumeInfo& input, const Affine& to_input, VolumeInfo& result) {
    if (input.geometry.spacing_known) {
        result.geometry.affine = product(input.geometry.affine, to_input);
    } else if (input.metadata.contains(PartialScale::key)) {
        PartialScale scale = PartialScale::of(input);
        for (int axis = 0; axis < 3; ++axis) {
            scale.origin[axis] += scale.step[axis] * to_input[axis][3];
            scale.step[axis] *= to_input[axis][axis];
        }
        scale.store(result);
    }
}

void place_on(const VolumeInfo& input, const Index& first, VolumeInfo& result) {
    if (!input.geometry.spacing_known) return place_on(input, shift_by(first), result);
    result.geometry = input.geometry.starting_at(first);
}

bool is_axis_aligned(const Geometry& geometry) {
    const Vec3<double> spacing = geometry.spacing();
    for (int row = 0; row < 3; ++row) {
        for (int axis = 0; axis < 3; ++axis) {
            const double expected = row == axis ? spacing[axis] : 0;
            if (std::abs(geometry.affine[row][axis] - expected) > 1e-6 * spacing[axis]) return false;
        }
    }
    return true;
}

}  // namespace volfilter
