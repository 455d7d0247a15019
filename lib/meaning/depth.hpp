#pragma once

/// Metadata keys of a picture that shows more than the plane in which it lies. They pass through the steps
/// that follow, so that labels can be drawn through the same depth.
namespace volfilter::meaning {

/// Its voxels stand for all that lies within their thickness, as in a slab or a projection along an axis.
inline constexpr const char* folded_key = "picture.folded";
/// It is a rendering, and this holds its camera.
inline constexpr const char* camera_key = "picture.camera";

}  // namespace volfilter::meaning
