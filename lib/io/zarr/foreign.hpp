#pragma once

#include <optional>
#include <string>
#include <vector>

namespace volfilter::io {

/// Something in a store that is neither a document of its image nor a chunk of one of its levels: labels,
/// another image, or someone's notes. `own_labels` are those that the run writes too.
std::optional<std::string> foreign_file_in_store(const std::string& path,
                                                 const std::vector<std::string>& own_labels);

}  // namespace volfilter::io
