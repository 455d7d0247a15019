#pragma once

#include "frameworks/term.hpp"

namespace volfilter::frameworks {

/// The `value` of a term that differs between time points too.
struct FrameNumber {
    std::function<double(std::int64_t time, std::int64_t channel)> of_frame;

    double operator()(std::int64_t channel) const { return of_frame(0, channel); }
};

/// A voxel of a native `type` for each frame, which the run will find in `values`. The time may pass that of
/// the volume, where it serves a longer series.
inline Expression frame_number(PixelType type, FrameNumber number, std::vector<AnyValue> values) {
    using Kind = Expression::Term::Kind;
    // Of the kind `number`, the host would do arithmetic on it, for each channel only.
    return Expression(Expression::Term{.kind = is_integer(type) ? Kind::integer : Kind::real,
                                       .bounds = {lowest_value(type), highest_value(type)},
                                       .value = std::move(number),
                                       .values = std::move(values)});
}

}  // namespace volfilter::frameworks
