#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/kernel.hpp"

namespace volfilter::detail {

/// A file of the kernels/ folder, by its path there. Defined in a generated source.
std::optional<std::string_view> embedded_file(std::string_view path);

struct ExpandedSource {
    std::string text;
    /// False if an #include was left to the compiler, so that the text does not say all that it compiles.
    bool complete = true;
    /// Those that were read from the disk.
    std::vector<std::string> files;
};

/// Puts included files in place: `<...>` from the embedded ones, and `"..."` from beside the including file.
/// `#line` directives keep every file's own name and line numbers in the compiler's messages.
ExpandedSource expand_includes(const KernelSource& source);

/// NVIDIA's compiler ignores `#line`, and tells of "<kernel>:108:". This puts the file and line in its place.
std::string with_own_lines(std::string_view log, std::string_view expanded);

}  // namespace volfilter::detail
