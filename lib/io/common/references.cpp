#include "io/common/references.hpp"

#include <algorithm>
#include <filesystem>

#include "io/common/messages.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;

std::string referenced_path(const std::string& header, std::string_view name, const ReadOptions& options) {
    // The system would take the part before it for the whole.
    if (name.find('\0') != std::string_view::npos)
        refuse("{} has a bad header: '{}' is no name of a file", header, printable(name));
    const fs::path folder = fs::path(header).parent_path();
    if (options.trust_paths) return folder / name;
    if (!fs::path(name).is_absolute() && std::ranges::count(fs::path(name), "..") == 0) return folder / name;

    std::error_code ignored;
    const fs::path typed = fs::absolute(folder / ".", ignored);
    for (const fs::path& base : {fs::weakly_canonical(typed, ignored), typed.lexically_normal()}) {
        const fs::path within = (base / name).lexically_normal().lexically_relative(base);
        if (!within.empty() && *within.begin() != "..") return folder / within;
    }
    refuse("{} names {}, which lies outside its own folder; if you trust the file, give --trust-paths",
           header, printable(name, 400));
}

}  // namespace volfilter::io
