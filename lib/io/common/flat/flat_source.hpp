#pragma once

#include <array>
#include <memory>
#include <string>

#include "io/common/flat/body.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io::flat {

enum Axis { x_axis, y_axis, z_axis, time_axis, channel_axis };

/// The order of a file's axes, fastest first. x, y and z keep their order.
using AxisOrder = std::array<Axis, 5>;
constexpr AxisOrder planar{x_axis, y_axis, z_axis, time_axis, channel_axis};
constexpr AxisOrder interleaved{channel_axis, x_axis, y_axis, z_axis, time_axis};

/// The source for the header in `path`, which is checked against the size of its body.
std::shared_ptr<Source> flat_source(const std::string& path, VolumeInfo info, Body body,
                                    const AxisOrder& order, const ReadOptions& options);

}  // namespace volfilter::io::flat
