#pragma once

#include <cstddef>
#include <optional>

#include "filters/registration/scan.hpp"

namespace volfilter::registration {

/// What `deform` finds. A field takes a point p to p + field(p), in LPS millimetres, and includes the linear
/// part. It holds packed floats, and each of its rows is a row of each of the three components in turn. Its
/// buffer may be longer, and every command on that must have ended before it is dropped.
struct Deformation {
    /// On the fixed grid, to the moving scan. It folds nowhere.
    RawBuffer field;
    /// On the moving grid, to the fixed scan.
    std::optional<RawBuffer> inverse;
    /// The moving scan on the fixed grid, to measure the fit by. Its mask leaves out what is out of view.
    Scan warped;
};

/// Bends `moving` onto `fixed`. It starts from `linear`, which takes a fixed point to a moving one in RAS.
/// The device has finished when it returns.
Deformation deform(const Target& target, const Scan& fixed, const Scan& moving, const Affine& linear,
                   Metric metric, bool wants_inverse, Messages& messages);

void compile_deformable_ahead(const Target& target, const Extent& moving);

/// The most that `deform` holds at once, with its result but without the two scans.
std::size_t deformable_bytes(const Extent& fixed, const Extent& moving, bool wants_inverse);

}  // namespace volfilter::registration
