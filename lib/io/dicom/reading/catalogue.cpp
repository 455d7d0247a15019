#include "io/dicom/reading/catalogue.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/dicom/dataset/encode.hpp"
#include "io/dicom/dataset/parser.hpp"
#include "platform/threads.hpp"

namespace volfilter::io::dicom {
namespace fs = std::filesystem;
namespace {

bool is_candidate(const fs::path& path) {
    const std::string first = first_bytes(path, 132);
    return looks_like_dicom(first) ||
           (first.size() < 132 && text::lower(path.extension().string()) == ".dcm");
}

void list_files(const fs::path& folder, int depth, std::vector<fs::path>& files) {
    for (fs::path& entry : entries_of(folder)) {
        if (!is_folder(entry)) {
            files.push_back(std::move(entry));
        } else if (depth > 0) {
            list_files(entry, depth - 1, files);
        }
    }
}

/// The values of Image Type that the standard defines. Makers add their own after these three.
std::string_view standard_part(std::string_view image_type) {
    const std::vector<std::string_view> values = text::split(image_type, '\\');
    return values.size() > 3 ? image_type.substr(0, values[3].data() - 1 - image_type.data()) : image_type;
}

std::string_view type_of(const Attributes& image) {
    return image.text(image.text(tag::frame_type).empty() ? tag::image_type : tag::frame_type);
}

/// GE's images of one complex signal differ in a private attribute alone.
std::string_view component_of(const Attributes& image) {
    constexpr std::array<std::string_view, 4> names{"", "PHASE", "REAL", "IMAGINARY"};
    const std::int64_t ge = image.integer({0x0043'102F, "SS", "GEMS_PARM_01"}, 0);
    return ge > 0 && ge < 4 && image.text(tag::modality) == "MR" ? names[ge]
                                                                 : image.text(tag::complex_image_component);
}

double echo_time_of(const Attributes& image) {
    return image.number(tag::effective_echo_time, image.number(tag::echo_time, 0));
}

bool is_aside(const Attributes& image) {
    return image.holds(tag::image_type, "THUMBNAIL") ||
           (image.text(tag::modality) == "SM" &&
            std::ranges::any_of(std::array{"LABEL", "OVERVIEW", "LOCALIZER"},
                                [&](const char* flavour) { return image.holds(tag::image_type, flavour); }));
}

/// Keys sort as the list does.
std::string key_of(const Image& image) {
    const Attributes& own = image.attributes;
    std::string key =
        fmt::format("{}\n{}\n", own.text(tag::series_instance_uid), own.text(tag::series_number));
    // The levels of a slide differ in all else.
    if (is_tiled(own) && !is_aside(own) && !is_segmentation(own)) return key;
    if (is_segmentation(own))
        key += own.text(own.text(tag::concatenation_uid).empty() ? tag::sop_instance_uid
                                                                 : tag::concatenation_uid);
    return key + fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}\n{:9}\n{}", own.text(tag::frame_of_reference_uid),
                             image.rows, image.columns, own.integer(tag::samples_per_pixel, 1),
                             own.text(tag::photometric_interpretation) == "PALETTE COLOR", component_of(own),
                             standard_part(type_of(own)), own.text(tag::echo_numbers), image.part);
}

/// As one line of UTF-8.
std::string line_in(const Attributes& image, std::string_view text) {
    std::string line = to_utf8(text, image.text(tag::specific_character_set));
    std::ranges::replace_if(
        line, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
    return line;
}

SeriesSummary summary_of(const Image& image) {
    const Attributes& own = image.attributes;
    std::string kind(type_of(own));
    const auto add = [&](std::string_view more) {
        kind += fmt::format("{}{}", kind.empty() ? "" : ", ", more);
    };
    if (const std::string_view part = component_of(own); !part.empty() && part != "MAGNITUDE")
        add(text::lower(part));
    if (!own.text(tag::echo_numbers).empty()) add(fmt::format("echo {}", own.text(tag::echo_numbers)));
    if (echo_time_of(own) > 0) add(fmt::format("TE {:g} ms", echo_time_of(own)));
    if (!image.part.empty()) add(image.part);
    const bool has_number = !own.numbers(tag::series_number).empty();
    return {.number = has_number ? std::optional(own.integer(tag::series_number, 0)) : std::nullopt,
            .description = line_in(own, own.text(tag::series_description)),
            .modality = line_in(own, own.text(tag::modality)),
            .kind = line_in(own, kind),
            .uid = line_in(own, own.text(tag::series_instance_uid)),
            .columns = image.columns,
            .rows = image.rows};
}

bool same_plane(const Plane& a, const Plane& b) {
    return norm(a.along_row - b.along_row) < 1e-3 && norm(a.along_column - b.along_column) < 1e-3 &&
           std::abs(a.height - b.height) <= 1e-3 * b.height && std::abs(a.width - b.width) <= 1e-3 * b.width;
}

/// Whether none of the slices lies at one of the heights: so they are another part of one stack, and not
/// another view of one place, such as water and fat.
bool lie_apart(const std::set<double>& heights, const std::vector<Slice>& slices, const Point& normal) {
    return !heights.empty() && std::ranges::all_of(slices, [&](const Slice& slice) {
        if (!slice.position) return false;
        const double height = dot(*slice.position, normal);
        const auto next = heights.lower_bound(height - same_place);
        return next == heights.end() || *next > height + same_place;
    });
}

}  // namespace

bool any_file(const fs::path& path, int depth, const std::function<bool(const fs::path&)>& visit) {
    if (!is_folder(path)) return is_candidate(path) && visit(path);
    return depth >= 0 && std::ranges::any_of(entries_of(path), [&](const fs::path& entry) {
               return any_file(entry, depth - 1, visit);
           });
}

void Catalogue::add(const Header& header) {
    const Attributes& file = *header.attributes;
    if (!header.problem.empty() || header.pixel_tag == 0) {
        broken.push_back({std::string(file.text(tag::series_instance_uid)),
                          std::string(file.text(tag::media_storage_sop_class_uid)), header.path,
                          header.problem});
        return;
    }
    try {
        for_each_image(header, values_, [&](Image image) {
            std::ranges::move(image.slices, std::back_inserter(entry_for(image).series.slices));
        });
    } catch (const FileError& error) {
        Entry& entry = entry_for(image_of(header.frames.empty() ? file : header.frames.front()));
        entry.problem = error.what();
        entry.file_with_problem = header.path;
    }
}

void Catalogue::add_folder(const fs::path& folder, int depth) {
    std::vector<fs::path> files;
    list_files(folder, depth, files);
    constexpr std::size_t batch = 32;
    for (std::size_t first = 0; first < files.size(); first += batch) {
        std::vector<std::optional<Header>> headers(std::min(batch, files.size() - first));
        parallel_for(std::ssize(headers), [&](std::int64_t i) {
            if (is_candidate(files[first + i])) headers[i] = read_header(files[first + i]);
        });
        for (const std::optional<Header>& header : headers) {
            if (header) add(*header);
        }
    }
}

Catalogue::Entry& Catalogue::entry_for(const Image& image) {
    const Attributes& own = image.attributes;
    const bool is_slide = is_tiled(own);
    const std::string key = key_of(image);
    const std::pair variant(echo_time_of(own), std::string(is_slide ? "" : type_of(own)));
    std::vector<std::size_t>& places = places_[{key, variant}];
    for (const std::size_t place : places) {
        if (is_slide || same_plane(entries[place].series.plane, image.plane)) return entries[place];
    }
    places.push_back(entries.size());
    return entries.emplace_back(Entry{.series = {own, image.plane, {}, summary_of(image)},
                                      .key = key,
                                      .variants = {variant},
                                      .is_aside = is_aside(own)});
}

/// Image Type may change along one stack, as GE marks the slices that it has summed with ADD. So may the echo
/// time.
void Catalogue::join_parts() {
    for (auto whole = entries.begin(); whole != entries.end(); ++whole) {
        const Point normal = whole->series.plane.normal();
        std::set<double> heights;
        std::size_t counted = 0;
        for (auto part = whole + 1; part != entries.end() && part->key == whole->key; ++part) {
            if (whole->variants.empty() || part->variants.empty() ||
                !same_plane(whole->series.plane, part->series.plane))
                continue;
            std::vector<Slice>& slices = whole->series.slices;
            for (; counted < slices.size(); ++counted) {
                if (const auto& position = slices[counted].position) heights.insert(dot(*position, normal));
            }
            if (!slices.empty() && !lie_apart(heights, part->series.slices, normal)) continue;
            std::ranges::move(part->series.slices, std::back_inserter(slices));
            whole->variants.merge(std::exchange(part->variants, {}));
            if (!whole->problem.empty()) continue;
            whole->problem = part->problem;
            whole->file_with_problem = part->file_with_problem;
        }
    }
    std::erase_if(entries, [](const Entry& entry) { return entry.variants.empty(); });
}

/// Philips adds the mean over all directions to a diffusion series. It was not measured, and would spoil a
/// fit.
void Catalogue::part_traces() {
    for (std::size_t i = 0, count = entries.size(); i < count; ++i) {
        std::vector<Slice>& slices = entries[i].series.slices;
        std::set<double> shells;
        for (const Slice& slice : slices) {
            if (slice.gradient.direction != Point{} && slice.gradient.b_value > 50)
                shells.insert(slice.gradient.b_value);
        }
        const std::string_view writer = entries[i].series.attributes.text(tag::implementation_class_uid);
        if (shells.empty() || writer == implementation_uid) continue;
        const auto traces = std::stable_partition(slices.begin(), slices.end(), [&](const Slice& slice) {
            return slice.gradient.direction != Point{} || !shells.contains(slice.gradient.b_value);
        });
        if (traces == slices.end()) continue;
        std::vector<Slice> parted(std::make_move_iterator(traces), std::make_move_iterator(slices.end()));
        slices.resize(slices.size() - parted.size());
        Entry entry = entries[i];
        entry.series.slices = std::move(parted);
        entry.series.summary.kind += ", trace";
        entries.push_back(std::move(entry));
    }
}

void Catalogue::finish() {
    places_.clear();
    std::ranges::stable_sort(entries, {}, &Entry::key);
    join_parts();
    part_traces();
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
        return std::tuple(entry.is_aside, entry.series.summary.number.value_or(0), entry.key, entry.variants);
    });
    for (std::size_t i = 0; i < entries.size(); ++i) {
        Series& series = entries[i].series;
        series.summary.place = static_cast<std::int64_t>(i);
        series.summary.images = std::ssize(series.slices);
    }
}

}  // namespace volfilter::io::dicom
