#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace volfilter::io {

/// JSON as Python writes it: bare NaN and Infinity become those strings. The result is discarded if the text
/// is no JSON. Throws a FileError about `name` if it nests so deep that copying it would overflow the stack.
nlohmann::json parse_python_json(std::string_view text, const std::string& name);

}  // namespace volfilter::io
