#include "volfilter/io.hpp"

#include <filesystem>

#include "core/mesh_format.hpp"
#include "core/text.hpp"
#include "io/common/marking_names.hpp"
#include "io/common/messages.hpp"
#include "io/common/selection.hpp"
#include "io/common/stripping.hpp"
#include "io/dicom/dicom.hpp"
#include "io/format.hpp"
#include "io/zarr/zarr.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter {
namespace fs = std::filesystem;
namespace {

const std::vector<io::Format>& formats() {
    static const std::vector<io::Format> all = [] {
        std::vector<io::Format> list = io::flat_formats();
        for (io::Format& format : io::chunked_formats()) list.push_back(std::move(format));
        for (io::Format& format : io::itk_formats()) list.push_back(std::move(format));
        return list;
    }();
    return all;
}

const io::Format* named_by(const std::string& path) {
    std::string name = path == "-" ? ".nii" : text::lower(path);
    while (name.ends_with('/')) name.pop_back();
    const io::Format* best = nullptr;
    std::size_t longest = 0;
    for (const io::Format& format : formats()) {
        for (const std::string_view extension : format.extensions) {
            if (name.ends_with(extension) && extension.size() > longest) {
                longest = extension.size();
                best = &format;
            }
        }
    }
    return best;
}

/// The format that the name implies, unless the content is plainly another's.
const io::Format& format_to_read(const std::string& path) {
    if (path == "-") return *named_by(path);
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (error) io::refuse("cannot open {}: {}", path, error.message());

    const io::Format* named = named_by(path);
    if (named != nullptr && named->open == nullptr) named = nullptr;
    // A look at a pipe would use up its first bytes.
    if (!fs::is_regular_file(status) && !fs::is_directory(status))
        return named != nullptr ? *named : *named_by("-");
    if (named != nullptr && (named->recognises == nullptr || named->recognises(path))) return *named;
    for (const io::Format& other : formats()) {
        if (&other != named && other.recognises != nullptr && other.recognises(path)) return other;
    }
    if (named != nullptr) return *named;
    if (fs::is_directory(status)) {
        io::refuse("the folder {} holds no DICOM series, numbered slices or Zarr array; name a file in it",
                   path);
    }
    io::refuse_without(
        "raw", "{} is in no format that volfilter reads; if it has no header, give --raw XxYxZ:TYPE", path);
}

}  // namespace

std::shared_ptr<Source> open(const std::string& path, const ReadOptions& options) {
    const std::string name = path == "-" ? "standard input" : path;
    const io::Format& format = options.raw ? *named_by(".raw") : format_to_read(path);
    if (options.series && !format.has_series) {
        throw ArgumentError(
            fmt::format("--series picks a series, but {} is {}, which has none", name, format.name));
    }
    if (options.series_number && format.open != io::open_dicom) {
        throw ArgumentError(
            fmt::format("--series-number picks a DICOM series, but {} is {}", name, format.name));
    }
    if (options.level && !format.has_levels) {
        throw ArgumentError(
            fmt::format("--level picks a pyramid level, but {} is {}, which has none", name, format.name));
    }
    return io::apply_selection(format.open(path, options), path, format.name, options);
}

std::vector<SeriesSummary> list_series(const std::string& path) {
    return format_to_read(path).open == io::open_dicom ? io::list_dicom(path) : std::vector<SeriesSummary>();
}

std::shared_ptr<Sink> create(const std::string& path, const WriteOptions& options) {
    const io::Format* format = named_by(path);
    if (format == nullptr && io::names_zarr_labels(path)) format = named_by(".zarr");
    if (format != nullptr && format->create != nullptr) {
        if (options.compress && !format->can_compress) {
            io::warn(options.on_warning,
                     "--compress is for NRRD, MetaImage and TIFF, and changes nothing in {}", path);
        }
        if ((options.pyramid || options.zarr_version) && format != named_by(".zarr")) {
            io::warn(options.on_warning, "{} is for OME-Zarr, and changes nothing in {}",
                     options.pyramid ? "--pyramid" : "--zarr-version", path);
        }
        std::shared_ptr<Sink> sink = format->create(path, options);
        if (io::names_labels(path)) sink = io::with_intensity_stated(std::move(sink));
        return options.strip_metadata ? io::without_metadata(std::move(sink)) : sink;
    }
    if (mesh_format_of(path))
        throw ArgumentError(fmt::format("{} is no name for a volume; {}", path, how_to_write_mesh(path)));
    std::string endings;
    for (const io::Format& other : formats()) {
        if (other.create == nullptr || other.extensions.empty()) continue;
        endings += fmt::format("{}{}", endings.empty() ? "" : ", ", other.extensions.front());
    }
    throw ArgumentError(fmt::format(
        "the name {} implies no format that volfilter writes; end it in one of {}", path, endings));
}

Volume read(const std::string& path, const ReadOptions& options) {
    return read(open(path, options));
}

void write(const Volume& volume, const std::string& path, const WriteOptions& options,
           const RunOptions& run) {
    Pipeline().run(as_source(volume), create(path, options), run);
}

}  // namespace volfilter
