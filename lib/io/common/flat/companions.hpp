#pragma once

#include <optional>
#include <string>

#include "io/common/flat/flat_sink.hpp"

/// An output of two files, of which the user names one.
namespace volfilter::io::flat {

/// Throws FileError if the header would go through a link to a place where its data would not.
void require_side_by_side(const Destination& destination);

/// The other one, if it exists and the two are not a header and its own data.
std::optional<std::string> foreign_companion(const Destination& destination);

/// The earlier header's own data file, if the new one has another ending and no other header names it.
std::optional<std::string> outdated_data(const Destination& destination);

}  // namespace volfilter::io::flat
