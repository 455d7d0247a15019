#include "io/zarr/foreign.hpp"

#include <algorithm>

#include "io/common/chunked/folder.hpp"
#include "io/zarr/node.hpp"
#include "io/zarr/zarr.hpp"

namespace volfilter::io {
namespace fs = std::filesystem;
namespace {

bool is_document(const std::string& name) {
    return std::ranges::count(zarr_documents, name) > 0;
}

/// "3", "0.2.1", "c" or "c.0.2.1": a chunk's key, or a folder on the way to one.
bool is_chunk_name(const std::string& name) {
    return name.find_first_not_of("0123456789.", name.starts_with('c') ? 1 : 0) == std::string::npos;
}

std::optional<std::string> foreign_file_in_array(const fs::path& folder) {
    return find_in_folder(folder, [](const fs::directory_entry& entry) -> std::optional<std::string> {
        const std::string name = entry.path().filename();
        if (!is_document(name) && !is_chunk_name(name)) return entry.path();
        return is_real_folder(entry) ? foreign_file_in_array(entry) : std::nullopt;
    });
}

std::optional<std::string> foreign_labels(const fs::path& group, const std::vector<std::string>& own) {
    return find_in_folder(group, [&](const fs::directory_entry& entry) -> std::optional<std::string> {
        const std::string name = entry.path().filename();
        if (is_document(name) || std::ranges::count(own, name) > 0) return std::nullopt;
        return entry.path();
    });
}

}  // namespace

std::optional<std::string> foreign_file_in_store(const std::string& path,
                                                 const std::vector<std::string>& own_labels) {
    if (!is_zarr(path)) return std::nullopt;
    std::vector<std::string> parts;
    try {
        const ZarrNode root(path);
        if (root.is_array()) return foreign_file_in_array(path);
        parts = root.parts();
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): a damaged store vouches for nothing in it
    } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch)
    }
    return find_in_folder(path, [&](const fs::directory_entry& entry) -> std::optional<std::string> {
        if (is_document(entry.path().filename())) return std::nullopt;
        if (entry.path().filename() == "labels" && !own_labels.empty() && is_real_folder(entry))
            return foreign_labels(entry, own_labels);
        if (std::ranges::count(parts, entry.path().string()) == 0) return entry.path();
        return is_real_folder(entry) ? foreign_file_in_array(entry) : std::nullopt;
    });
}

}  // namespace volfilter::io
