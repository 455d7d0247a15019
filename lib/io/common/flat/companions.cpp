#include "io/common/flat/companions.hpp"

#include <algorithm>
#include <filesystem>

#include "io/common/flat/common.hpp"
#include "io/common/flat/input.hpp"
#include "io/common/messages.hpp"

namespace volfilter::io::flat {
namespace fs = std::filesystem;
namespace {

/// Where a file really is, less its endings.
fs::path real_stem(const std::string& file) {
    std::error_code ignored;
    const fs::path path = fs::weakly_canonical(fs::absolute(file), ignored);
    const std::string name = path.filename();
    return path.parent_path() / name.substr(0, name.find('.', 1));
}

/// A header that cannot be read has no data. Nor is a link its own if that leads to some other name or place,
/// since an output replaces what a link names.
bool is_own_data(const std::string& header, const std::string& data) {
    if (!file_exists(header) || !file_exists(data) || real_stem(header) != real_stem(data)) return false;
    std::error_code ignored;
    const fs::path real_data = fs::canonical(data, ignored);
    try {
        return std::ranges::any_of(
            open(header, {.trust_paths = true, .form = NiftiForm::sform, .lenient = true})->files(),
            [&](const std::string& file) { return fs::canonical(file, ignored) == real_data; });
    } catch (const FileError&) {
        return false;
    } catch (const ArgumentError&) {
        return false;
    }
}

}  // namespace

void require_side_by_side(const Destination& destination) {
    const std::string& header = destination.path;
    if (destination.data_path.empty() || !fs::is_symlink(header) || !file_exists(header)) return;
    if (real_stem(header) == real_stem(destination.data_path)) return;
    refuse("cannot write {}: it is a link to {}, which would be parted from its data; remove the link",
           header, fs::canonical(header).string());
}

std::optional<std::string> foreign_companion(const Destination& destination) {
    const std::string& companion = destination.is_named_by_data ? destination.path : destination.data_path;
    if (!file_exists(companion) || is_own_data(destination.path, destination.data_path)) return std::nullopt;
    return companion;
}

std::optional<std::string> outdated_data(const Destination& destination) {
    const std::string& header = destination.path;
    const bool is_nrrd = has_extension(header, ".nhdr");
    if (!is_nrrd && !has_extension(header, ".mhd")) return std::nullopt;
    const auto ending_in = [&](std::string_view ending) {
        return replace_extension(header, is_nrrd ? 5 : 4, ending);
    };
    for (const std::string& data : {ending_in(".raw"), ending_in(is_nrrd ? ".raw.gz" : ".zraw")}) {
        if (data != destination.data_path && is_own_data(header, data) &&
            !is_own_data(ending_in(is_nrrd ? ".mhd" : ".nhdr"), data)) {
            return data;
        }
    }
    return std::nullopt;
}

}  // namespace volfilter::io::flat
