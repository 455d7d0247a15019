#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

/// The tables in which other programs keep the names of labels. All that is wrong with one is a FileError.
namespace volfilter::shape {

/// Labels past 2^63 wrap around.
using Names = std::map<std::int64_t, std::string>;

/// Its form is told from its bytes.
Names parse_label_names(std::string_view bytes);
Names names_in_json(std::string_view text);

/// A spreadsheet may have written it as "7.0".
std::optional<std::int64_t> to_label(std::string_view word);
/// Throws if the label has another name already.
void add_name(Names& names, std::int64_t label, std::string_view name);

/// Whether a column with that heading may hold the labels.
bool heads_labels(std::string_view heading);
/// How likely it is to hold the names: 0 if not at all.
int heads_names(std::string_view heading);

}  // namespace volfilter::shape
