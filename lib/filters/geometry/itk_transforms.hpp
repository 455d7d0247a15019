#pragma once

#include <string>
#include <vector>

#include "volfilter/geometry.hpp"

namespace volfilter {

/// One transform, as ITK's files hold it.
struct ItkTransform {
    std::string kind;  ///< such as "AffineTransform_double_3_3"
    std::vector<double> parameters{};
    std::vector<double> fixed{};
};

/// What the transforms of the file `path` do together, in LPS. One of 2D leaves z alone. Throws FileError.
Affine affine_of(const std::vector<ItkTransform>& transforms, const std::string& path);

}  // namespace volfilter
