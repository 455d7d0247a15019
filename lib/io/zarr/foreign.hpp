#pragma once

#include <optional>
#include <string>

namespace volfilter::io {

/// Something in a store that is neither a document of its image nor a chunk of one of its levels: labels,
/// another image, or someone's notes.
std::optional<std::string> foreign_file_in_store(const std::string& path);

}  // namespace volfilter::io
