#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "itk/protocol.hpp"

namespace volfilter {

using ItkTransform = itk_module::Member;

/// What one transform of the file `path` does, if it is of the common linear kinds. One of 2D leaves z alone.
/// Throws FileError.
std::optional<Affine> affine_of(const ItkTransform& transform, const std::string& path);

/// One of two dimensions leaves out z.
ItkTransform as_itk_transform(const Affine& affine, int dimensions = 3);

/// The transforms of a MINC .xfm file as ITK takes them: with their numbers as they are, and the last to be
/// applied first.
std::vector<ItkTransform> minc_transforms(std::string_view content, const std::string& path);

}  // namespace volfilter
