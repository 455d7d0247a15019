#pragma once

#include <string_view>

namespace volfilter {

/// Of the library that is linked: "MAJOR.MINOR.PATCH".
std::string_view version();

}  // namespace volfilter
