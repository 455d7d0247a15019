// Which files a path stands for, and which of their series the user means.

#include <algorithm>

#include "core/text.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/dicom.hpp"
#include "io/dicom/reading/catalogue.hpp"

namespace volfilter::io {
namespace dicom {
namespace {

using Entry = Catalogue::Entry;

/// A multi-frame file is a volume in itself, and an image with no position belongs to none.
bool stands_alone(const Header& header) {
    const Attributes& file = *header.attributes;
    if (header.pixel_tag == 0 || std::filesystem::path(header.path).filename().string().starts_with('.'))
        return true;
    if (!file.text(tag::concatenation_uid).empty() || file.holds(tag::image_type, "VFRAME")) return false;
    return file.integer(tag::number_of_frames, 1) > 1 || !header.frames.empty() || is_segmentation(file) ||
           file.text(tag::image_position_patient).empty();
}

struct Found {
    Catalogue catalogue;
    /// The name of the file that was given, if it stands for its series among the files beside it.
    std::string member;
};

Found gather_files(const std::string& path) {
    Found found;
    if (is_folder(path)) {
        found.catalogue.add_folder(path, deepest_folder);
    } else {
        const Header header = read_header(path);
        const std::filesystem::path file(path);
        const std::filesystem::path folder = file.has_parent_path() ? file.parent_path() : ".";
        if (header.attributes->text(tag::media_storage_sop_class_uid) == storage::directory)
            return gather_files(folder);
        if (stands_alone(header)) {
            found.catalogue.add(header);
        } else {
            found.catalogue.add_folder(folder, 0);
            found.member = file.filename();
        }
    }
    found.catalogue.finish();
    return found;
}

std::string listing(const std::vector<Entry>& entries) {
    std::string lines;
    for (const Entry& entry : entries) {
        const SeriesSummary& series = entry.series.summary;
        lines += fmt::format("\n  {}: number {}, \"{}\", {}{}{}, {} image(s) of {}x{}, UID {}", series.place,
                             series.number ? std::to_string(*series.number) : "none",
                             printable(series.description, 200), printable(series.modality),
                             series.kind.empty() ? "" : " ", printable(series.kind, 200), series.images,
                             series.columns, series.rows, printable(series.uid));
    }
    return lines;
}

template <class Test>
std::vector<Entry*> those_of(std::vector<Entry*> entries, Test test) {
    std::erase_if(entries, [&](const Entry* entry) { return !test(*entry); });
    return entries;
}

/// A whole number is a place. Other text is a UID, else a description, else a part of that or of the kind.
std::vector<Entry*> named_by(const std::vector<Entry*>& entries, const std::string& word) {
    const std::string wanted = text::lower(text::trim(word));
    const auto holds = [&](const std::string& text) {
        return text::lower(text).find(wanted) != std::string::npos;
    };
    const std::optional<std::int64_t> place = text::to_integer(wanted);
    std::vector<Entry*> matches = those_of(entries, [&](const Entry& entry) {
        const SeriesSummary& series = entry.series.summary;
        return place ? series.place == *place
                     : series.uid == wanted || text::lower(series.description) == wanted;
    });
    if (place || !matches.empty()) return matches;
    matches = those_of(entries, [&](const Entry& entry) { return holds(entry.series.summary.description); });
    if (!matches.empty()) return matches;
    return those_of(entries, [&](const Entry& entry) { return holds(entry.series.summary.kind); });
}

bool has_member(const Entry& entry, const std::string& name) {
    const auto is_it = [&](const std::string& path) { return path.ends_with('/' + name); };
    return is_it(entry.file_with_problem) ||
           std::ranges::any_of(entry.series.slices,
                               [&](const Slice& slice) { return is_it(slice.frame.path()); });
}

Entry& pick(Found& found, const std::string& path, const ReadOptions& options) {
    std::vector<Entry>& all = found.catalogue.entries;
    if (all.empty()) {
        for (const Catalogue::Broken& file : found.catalogue.broken) {
            if (!file.problem.empty()) throw FileError(file.problem);
        }
        refuse(
            "{} holds no DICOM image: it is a report, a plan, contours or the like, or is cut short before "
            "its pixels",
            path);
    }
    std::vector<Entry*> matches;
    matches.reserve(all.size());
    for (Entry& entry : all) {
        if (!options.series_number || entry.series.summary.number == options.series_number)
            matches.push_back(&entry);
    }
    const bool is_asked = options.series || options.series_number;
    if (options.series) matches = named_by(matches, *options.series);
    if (!is_asked && !found.member.empty()) {
        matches = those_of(matches, [&](const Entry& entry) { return has_member(entry, found.member); });
        if (matches.empty())
            throw FileError(all.front().problem.empty() ? path + " cannot be read" : all.front().problem);
    }
    if (const auto main = those_of(matches, [](const Entry& entry) { return !entry.is_aside; });
        main.size() == 1)
        matches = main;
    if (matches.size() == 1) return *matches[0];
    if (!is_asked) {
        refuse_without("series",
                       "{} holds {} series; give --series the place, description or UID of one, or give "
                       "--series-number:{}",
                       path, all.size(), listing(all));
    }
    throw ArgumentError(fmt::format(
        "{} has {} series{}{}; give --series the place of one of these:{}", path,
        matches.empty() ? "no" : "several", options.series ? fmt::format(" '{}'", *options.series) : "",
        options.series_number ? fmt::format(" of number {}", *options.series_number) : "", listing(all)));
}

/// A damaged file may be the series' first or last slice, which no gap would show.
void require_whole(const Entry& entry, const Catalogue& catalogue, const ReadOptions& options) {
    const Attributes& image = entry.series.attributes;
    if (!entry.problem.empty()) throw FileError(entry.problem);
    for (const Entry& other : catalogue.entries) {
        if (other.series.slices.empty() && other.series.summary.uid == entry.series.summary.uid &&
            other.series.summary.kind == entry.series.summary.kind) {
            throw FileError(other.problem);
        }
    }
    for (const Catalogue::Broken& file : catalogue.broken) {
        const bool same_kind = file.storage_class == image.text(tag::media_storage_sop_class_uid);
        if (!same_kind && (!file.storage_class.empty() || file.problem.empty())) continue;
        if (!file.series.empty() && file.series != image.text(tag::series_instance_uid)) continue;
        const std::string problem =
            file.problem.empty() ? file.path + " is cut short: it ends before its pixels" : file.problem;
        if (!options.lenient)
            refuse_without("lenient", "{}; --lenient reads the series without that file", problem);
        warn(options.on_warning, "{}", problem);
    }
}

}  // namespace

Series find_series(const std::string& path, const ReadOptions& options) {
    Found found = gather_files(path);
    Entry& entry = pick(found, path, options);
    require_whole(entry, found.catalogue, options);
    return std::move(entry.series);
}

}  // namespace dicom

std::vector<SeriesSummary> list_dicom(const std::string& path) {
    std::vector<SeriesSummary> list;
    for (const auto& entry : dicom::gather_files(path).catalogue.entries)
        list.push_back(entry.series.summary);
    return list;
}

bool is_dicom(const std::string& path) {
    return dicom::any_file(path, dicom::deepest_folder, [](const std::filesystem::path&) { return true; });
}

}  // namespace volfilter::io
