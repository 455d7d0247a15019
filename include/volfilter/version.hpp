#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace volfilter {

/// Of the library that is linked: "MAJOR.MINOR.PATCH".
std::string_view version();

}  // namespace volfilter
#pragma GCC visibility pop
