// Finds the DICOM files under a path, and groups their images into series.

#include "io/dicom/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <set>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/dicom/dicom.hpp"
#include "platform/threads.hpp"

namespace volfilter::io {
namespace dicom {
namespace fs = std::filesystem;
namespace {

constexpr int deepest_folder = 8;
constexpr std::string_view dicomdir_class = "1.2.840.10008.1.3.10";

bool is_candidate(const fs::path& path) {
    const std::string first = first_bytes(path, 132);
    return looks_like_dicom(first) ||
           (first.size() < 132 && text::lower(path.extension().string()) == ".dcm");
}

/// Stops, and returns true, once `visit` does.
bool any_file(const fs::path& folder, int depth, const std::function<bool(const fs::path&)>& visit) {
    return std::ranges::any_of(entries_of(folder), [&](const fs::path& entry) {
        return is_folder(entry) ? depth > 0 && any_file(entry, depth - 1, visit)
                                : is_candidate(entry) && visit(entry);
    });
}

/// From "YYYYMMDD" and "HHMMSS.FFFFFF", or ACR-NEMA's "YYYY.MM.DD" and "HH:MM:SS". Either may be missing.
double seconds_of(std::string_view date_text, std::string_view time_text) {
    std::string date(date_text);
    std::string time(time_text.substr(0, time_text.find_first_of("+-")));
    std::erase(date, '.');
    std::erase(time, ':');
    const auto part = [](std::string_view text, std::size_t at, std::size_t count) {
        return text.substr(std::min(at, text.size()), count);
    };
    const auto whole = [&](std::string_view text, std::size_t at, std::size_t count) {
        return static_cast<int>(text::to_integer(part(text, at, count)).value_or(0));
    };
    const std::chrono::year_month_day day{std::chrono::year(whole(date, 0, 4)),
                                          std::chrono::month(whole(date, 4, 2)),
                                          std::chrono::day(whole(date, 6, 2))};
    const double days = day.ok() ? std::chrono::sys_days(day).time_since_epoch().count() : 0;
    return (days * 24 + whole(time, 0, 2)) * 3600 + whole(time, 2, 2) * 60 +
           text::to_number(part(time, 4, 9)).value_or(0);
}

/// Header text as one line of UTF-8.
std::string printable(std::string_view text, std::string_view character_set) {
    std::string line;
    for (const unsigned char letter : text) {
        if (letter < 0x80 || character_set == "ISO_IR 192") {
            line += letter < ' ' ? ' ' : static_cast<char>(letter);
        } else if (character_set.empty() || character_set.ends_with("IR 100")) {  // Latin-1
            line += {static_cast<char>(0xC0 | letter >> 6), static_cast<char>(0x80 | (letter & 0x3F))};
        } else {
            line += '?';
        }
    }
    return line;
}

struct Entry {
    Series series;
    std::string key;
    std::set<std::string> image_types;
    std::string problem;  ///< raised only if the series is picked
};

/// The values of Image Type that the standard defines. Makers add their own after these three.
std::string_view standard_part(std::string_view image_type) {
    const std::vector<std::string_view> values = text::split(image_type, '\\');
    return values.size() > 3 ? image_type.substr(0, values[3].data() - 1 - image_type.data()) : image_type;
}

bool same_plane(const Series& a, const Series& b) {
    const double pixel = b.attributes.number(tag::pixel_spacing, 0);
    return norm(a.along_row - b.along_row) < 1e-3 && norm(a.along_column - b.along_column) < 1e-3 &&
           std::abs(a.attributes.number(tag::pixel_spacing, 0) - pixel) <= 1e-3 * std::abs(pixel);
}

/// Whether the two are parts of one stack, and not two views of one place such as water and fat.
bool lie_apart(const Series& a, const Series& b) {
    const Point normal = cross(a.along_row, a.along_column);
    const auto apart = [&](const Slice& one, const Slice& other) {
        return one.position && other.position &&
               std::abs(dot(*one.position - *other.position, normal)) > same_place;
    };
    return std::ranges::all_of(a.slices, [&](const Slice& one) {
        return std::ranges::all_of(b.slices, [&](const Slice& other) { return apart(one, other); });
    });
}

std::string echo_of(const Attributes& image) {
    return std::string(image.text(image.text(tag::effective_echo_time).empty() ? tag::echo_numbers
                                                                               : tag::effective_echo_time));
}

class Catalogue {
public:
    void add(const Header& header) {
        const std::string_view storage = header.attributes.text(tag::media_storage_sop_class_uid);
        if (!header.problem.empty() || header.pixel_tag == 0) {
            broken_.push_back({std::string(header.attributes.text(tag::series_instance_uid)),
                               std::string(storage), header.path, header.problem});
            return;
        }
        const auto count = static_cast<std::size_t>(
            std::clamp(header.attributes.number(tag::number_of_frames, 1), 1.0, 0x1p31));
        const std::vector<double> offsets = header.attributes.numbers(tag::grid_frame_offset_vector);
        for (std::size_t number = 0; number < count; ++number) {
            const bool own_groups = number < header.frames.size();
            Attributes image = own_groups ? header.frames[number] : Attributes{};
            const bool own_position = !image.text(tag::image_position_patient).empty();
            image.values.insert(header.attributes.values.begin(), header.attributes.values.end());
            Entry& entry = entry_for(image);
            try {
                entry.series.slices.push_back(slice_of(header, image, static_cast<std::int64_t>(number)));
            } catch (const FileError& error) {
                entry.problem = error.what();
                return;
            }
            // Older multi-frame objects give the first frame's position, and the distances to the others.
            std::optional<Point>& position = entry.series.slices.back().position;
            if (position && !own_position) {
                const double step =
                    image.number(tag::spacing_between_slices, image.number(tag::slice_thickness, 0));
                const double offset = offsets.size() == count ? offsets[number] - offsets[0] : step * number;
                *position =
                    *position + scaled(cross(entry.series.along_row, entry.series.along_column), offset);
            }
        }
    }

    void add_folder(const fs::path& folder, int depth) {
        std::vector<fs::path> files;
        any_file(folder, depth, [&](const fs::path& file) {
            files.push_back(file);
            return false;
        });
        constexpr std::size_t batch = 32;
        for (std::size_t first = 0; first < files.size(); first += batch) {
            std::vector<Header> headers(std::min(batch, files.size() - first));
            parallel_for(static_cast<std::int64_t>(headers.size()),
                         [&](std::int64_t i) { headers[i] = read_header(files[first + i]); });
            for (const Header& header : headers) add(header);
        }
        join_parts();
    }

    /// Among the series of one file's folder, that file's own.
    Series series_of(const Attributes& image, const ReadOptions& options) {
        return take(entry_for(image), false, options);
    }

    Series pick(const std::string& path, const ReadOptions& options) {
        if (entries_.empty()) {
            for (const Broken& file : broken_) {
                if (!file.problem.empty()) throw FileError(file.problem);
            }
            throw FileError(
                fmt::format("{} holds no DICOM image: it is a report, a plan, contours or the like, or is "
                            "cut short before its pixels",
                            path));
        }
        std::ranges::stable_sort(entries_, {}, [](const Entry& entry) {
            return std::tuple(entry.series.attributes.number(tag::series_number, 0), entry.key,
                              entry.image_types);
        });
        std::vector<std::size_t> matches;
        for (std::size_t i = 0; i < entries_.size(); ++i) {
            if (!options.series || *options.series == std::to_string(i) ||
                *options.series == entries_[i].series.attributes.text(tag::series_instance_uid)) {
                matches.push_back(i);
            }
        }
        if (matches.size() == 1) return take(entries_[matches[0]], true, options);
        if (!options.series) {
            throw FileError(
                fmt::format("{} holds {} series; pick one with --series NUMBER or --series UID:{}", path,
                            entries_.size(), listing()),
                {.remedy = "series"});
        }
        throw ArgumentError(fmt::format("{} has {} series {}; give --series one of these numbers:{}", path,
                                        matches.empty() ? "no" : "several volumes in", *options.series,
                                        listing()));
    }

private:
    /// A file with no image: damaged, or a report or the like.
    struct Broken {
        std::string series;
        std::string storage_class;
        std::string path;
        std::string problem;
    };

    static Slice slice_of(const Header& header, const Attributes& image, std::int64_t number) {
        Slice slice;
        slice.frame = locate_frame(header, number);
        const double slope = image.number(tag::rescale_slope, image.number(tag::dose_grid_scaling, 1));
        slice.rescale = {slope == 0 ? 1 : slope, image.number(tag::rescale_intercept, 0)};
        const std::vector<double> at = image.numbers(tag::image_position_patient);
        if (at.size() == 3) slice.position = Point{at[0], at[1], at[2]};
        slice.identity = image.text(tag::sop_instance_uid);
        slice.temporal_index =
            image.number(tag::temporal_position_index, image.number(tag::temporal_position_identifier, 0));
        slice.trigger_time = image.number(tag::trigger_time, 0) / 1000;
        const std::string_view moment = image.text(tag::frame_acquisition_date_time);
        slice.acquired_at = moment.size() > 8 ? seconds_of(moment, moment.substr(8))
                                              : seconds_of(image.text(tag::acquisition_date),
                                                           image.text(tag::acquisition_time));
        slice.acquisition = image.number(tag::acquisition_number, 0);
        slice.instance = image.number(tag::instance_number, 0);
        slice.frame_number = number;
        return slice;
    }

    Entry& entry_for(const Attributes& image) {
        std::string key;
        for (const Tag& part :
             {tag::series_instance_uid, tag::series_number, tag::frame_of_reference_uid, tag::rows,
              tag::columns, tag::samples_per_pixel, tag::complex_image_component}) {
            key += fmt::format("{}\n", image.text(part));
        }
        const std::string image_type(image.text(tag::image_type));
        key += fmt::format("{}\n{}", standard_part(image_type), echo_of(image));
        Series fresh;
        fresh.attributes = image;
        const std::vector<double> cosines = image.numbers(tag::image_orientation_patient);
        if (cosines.size() == 6) {
            const Point row{cosines[0], cosines[1], cosines[2]};
            const Point column{cosines[3], cosines[4], cosines[5]};
            if (norm(cross(row, column)) > 0.5) {
                fresh.along_row = scaled(row, 1 / norm(row));
                fresh.along_column = scaled(column, 1 / norm(column));
            }
        }
        for (Entry& entry : entries_) {
            if (entry.key == key && entry.image_types.contains(image_type) && same_plane(entry.series, fresh))
                return entry;
        }
        const std::string label = fmt::format("{} {} {}", image.text(tag::modality),
                                              image.text(tag::series_description), image_type);
        fresh.label = text::trim(printable(label, image.text(tag::specific_character_set)));
        return entries_.emplace_back(Entry{std::move(fresh), std::move(key), {image_type}, {}});
    }

    /// Image Type may change along one stack: GE marks the slices that it has summed with ADD.
    void join_parts() {
        for (auto whole = entries_.begin(); whole != entries_.end(); ++whole) {
            for (auto part = whole + 1; part != entries_.end();) {
                if (part->key != whole->key || !same_plane(whole->series, part->series) ||
                    !lie_apart(whole->series, part->series)) {
                    ++part;
                    continue;
                }
                std::ranges::move(part->series.slices, std::back_inserter(whole->series.slices));
                whole->image_types.merge(part->image_types);
                if (whole->problem.empty()) whole->problem = part->problem;
                part = entries_.erase(part);
            }
        }
    }

    /// A damaged file may be the series' first or last slice, which no gap would show.
    Series take(Entry& entry, bool whole_folder, const ReadOptions& options) const {
        if (!entry.problem.empty()) throw FileError(entry.problem);
        const Attributes& image = entry.series.attributes;
        for (const Broken& file : broken_) {
            const bool same_kind = file.storage_class == image.text(tag::media_storage_sop_class_uid);
            if (!same_kind && (!file.storage_class.empty() || file.problem.empty())) continue;
            if (!file.series.empty() && file.series != image.text(tag::series_instance_uid)) continue;
            const std::string problem =
                file.problem.empty() ? file.path + " is cut short: it ends before its pixels" : file.problem;
            if (whole_folder || !file.series.empty()) throw FileError(problem);
            warn(options.on_warning, problem);
        }
        return std::move(entry.series);
    }

    std::string listing() const {
        std::string lines;
        for (std::size_t i = 0; i < entries_.size(); ++i) {
            const Series& series = entries_[i].series;
            const std::string echo = echo_of(series.attributes);
            lines += fmt::format("\n  {}: {}, {} image(s) of {}x{}{}, UID {}", i, series.label,
                                 series.slices.size(), series.attributes.text(tag::columns),
                                 series.attributes.text(tag::rows),
                                 echo.empty() ? "" : ", echo " + printable(echo, {}),
                                 printable(series.attributes.text(tag::series_instance_uid), {}));
        }
        return lines;
    }

    std::vector<Entry> entries_;
    std::vector<Broken> broken_;
};

}  // namespace

Series find_series(const std::string& path, const ReadOptions& options) {
    Catalogue catalogue;
    if (is_folder(path)) {
        catalogue.add_folder(path, deepest_folder);
        return catalogue.pick(path, options);
    }
    const Header header = read_header(path);
    const Attributes& image = header.attributes;
    const fs::path folder = fs::path(path).has_parent_path() ? fs::path(path).parent_path() : ".";
    if (image.text(tag::media_storage_sop_class_uid) == dicomdir_class) return find_series(folder, options);
    // A multi-frame file is a volume in itself, and an image with no position belongs to none.
    if (header.pixel_tag == 0 || image.number(tag::number_of_frames, 1) > 1 ||
        image.text(tag::image_position_patient).empty() || !header.frames.empty() ||
        fs::path(path).filename().string().starts_with('.')) {
        catalogue.add(header);
        return catalogue.pick(path, options);
    }
    catalogue.add_folder(folder, 0);
    return options.series ? catalogue.pick(path, options) : catalogue.series_of(image, options);
}

}  // namespace dicom

bool is_dicom(const std::string& path) {
    if (!is_folder(path)) return dicom::is_candidate(path);
    return dicom::any_file(path, dicom::deepest_folder, [](const std::filesystem::path&) { return true; });
}

}  // namespace volfilter::io
