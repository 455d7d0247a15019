#pragma once

#include <string>
#include <string_view>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// The path of what a header, in whichever format, calls `name`. That is relative to the header's folder, and
/// is refused if it leads out of it, unless the options trust paths. Only the text is judged: a link is the
/// doing of whoever laid out the folder.
std::string referenced_path(const std::string& header, std::string_view name, const ReadOptions& options);

}  // namespace volfilter::io
