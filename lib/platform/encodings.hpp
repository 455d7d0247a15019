#pragma once

#include <string>
#include <string_view>

namespace volfilter {

/// A text file's bytes as UTF-8, without a byte order mark. They are UTF-8, UTF-16 with its mark, or else
/// what Windows writes in the West. Throws a FileError if they are no text.
std::string decoded_text(std::string_view bytes);

}  // namespace volfilter
