// From the attributes of a frame to its plane, its place and its moment.

#include "io/dicom/reading/images.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "core/text.hpp"
#include "io/dicom/meaning.hpp"
#include "io/dicom/reading/increments.hpp"

namespace volfilter::io::dicom {
namespace {

constexpr Tag philips_phase{0x2001'1008, "IS", "Philips Imaging DD 001"};
/// Philips numbers its images in no order that holds from slice to slice.
constexpr std::array<Tag, 4> philips_counters{{
    {0x2005'1596, "IS", "Philips MR Imaging DD 006"},  // order of acquisition
    {0x2005'1412, "IS", "Philips MR Imaging DD 005"},  // b-value
    {0x2005'1413, "IS", "Philips MR Imaging DD 005"},  // gradient direction
    {0x2005'1429, "CS", "Philips MR Imaging DD 005"},  // CONTROL or LABEL, in arterial spin labelling
}};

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
    const double seconds = text::to_number(part(time, 4, 9)).value_or(0);
    return (days * 24 + whole(time, 0, 2)) * 3600 + whole(time, 2, 2) * 60 +
           (std::abs(seconds) < 100 ? seconds : 0);
}

/// In UTC, where the time or else the file has an offset such as "+0100".
double utc_seconds(const Attributes& image, std::string_view date, std::string_view time) {
    if (time.empty()) return seconds_of(date, time);
    const std::size_t sign = time.find_first_of("+-");
    const std::string_view zone =
        sign == std::string_view::npos ? image.text(tag::timezone_offset_from_utc) : time.substr(sign);
    const double ahead = zone.size() == 5 ? seconds_of("", zone.substr(1)) : 0;
    return seconds_of(date, time) - (zone.starts_with('-') ? -ahead : ahead);
}

double acquired_at(const Attributes& image) {
    std::string_view moment = image.text(tag::frame_acquisition_date_time);
    if (moment.size() <= 8) {
        const std::string_view whole = image.text(tag::acquisition_date_time);
        const bool has_zone = whole.find_first_of("+-") != std::string_view::npos && whole.size() >= 19;
        if (has_zone || image.text(tag::acquisition_time).empty()) moment = whole;
    }
    return moment.size() > 8
               ? utc_seconds(image, moment, moment.substr(8))
               : utc_seconds(image, image.text(tag::acquisition_date), image.text(tag::acquisition_time));
}

std::string settings_of(const Attributes& image) {
    std::string lines;
    for (const auto& [setting, name] : volume_settings) {
        if (setting.vr == "DS" || setting.vr == "FD") {
            for (const double value : image.numbers(setting))
                lines += fmt::format("{} ", std::round(value * 100) + 0.0);
        } else {
            lines += one_value(image.text(setting), 64);
        }
        lines += '\n';
    }
    return lines;
}

Moment moment_of(const Attributes& image) {
    const auto either = [&](const Tag& first, const Tag& second) {
        return image.number(first, image.number(second, 0));
    };
    Moment moment{.indices = image.numbers(tag::dimension_index_values),
                  .temporal_index = either(tag::temporal_position_index, tag::temporal_position_identifier),
                  .reference_time = image.number(tag::frame_reference_time, 0) / 1000,
                  .acquisition = image.number(tag::acquisition_number, 0),
                  .phase = image.number(philips_phase, either(tag::nominal_percentage_of_cardiac_phase,
                                                              tag::nominal_percentage_of_respiratory_phase)),
                  .trigger_time = either(tag::nominal_cardiac_trigger_delay_time, tag::trigger_time) / 1000,
                  .offset = image.number(tag::temporal_position_time_offset, 0),
                  .acquired_at = acquired_at(image),
                  .made_at = utc_seconds(image, image.text(tag::content_date), image.text(tag::content_time)),
                  .instance = either(tag::image_index, tag::instance_number)};
    for (std::size_t i = 0; i < philips_counters.size(); ++i)
        moment.counters[i] =
            image.number(philips_counters[i], image.text(philips_counters[i]) == "LABEL" ? 1 : 0);
    return moment;
}

/// Ultrasound calibrates regions of the screen, in centimetres. They serve if all agree.
std::vector<double> ultrasound_spacing(const Attributes& image) {
    std::vector<double> spacing;
    for (const Attributes& region : image.items(tag::sequence_of_ultrasound_regions)) {
        const std::vector own{10 * region.number(tag::physical_delta_y, 0),
                              10 * region.number(tag::physical_delta_x, 0)};
        const bool is_in_centimetres = region.number(tag::physical_units_x_direction, 0) == 3 &&
                                       region.number(tag::physical_units_y_direction, 0) == 3;
        if (!is_in_centimetres) continue;
        if (!spacing.empty() && own != spacing) return {};
        spacing = own;
    }
    return spacing;
}

Plane plane_of(const Attributes& image) {
    Plane plane;
    if (const std::vector<double> cosines = image.numbers(tag::image_orientation_patient);
        cosines.size() == 6) {
        const Point row{cosines[0], cosines[1], cosines[2]};
        const Point column{cosines[3], cosines[4], cosines[5]};
        if (const double area = norm(cross(row, column)); area > 0.5 && area < 2)
            plane = {scaled(row, 1 / norm(row)), scaled(column, 1 / norm(column))};
    }
    std::vector<double> spacing;
    for (const Tag& source : {tag::pixel_spacing, tag::imager_pixel_spacing,
                              tag::nominal_scanned_pixel_spacing, tag::image_plane_pixel_spacing}) {
        if (spacing.size() != 2) spacing = image.numbers(source);
    }
    if (spacing.size() != 2) spacing = ultrasound_spacing(image);
    // The distance between rows comes first.
    if (spacing.size() == 2 && spacing[0] > 0 && spacing[1] > 0) {
        plane.width = spacing[1];
        plane.height = spacing[0];
    }
    return plane;
}

}  // namespace

Image image_of(Attributes attributes) {
    const Plane plane = plane_of(attributes);
    const std::int64_t columns = attributes.integer(tag::columns, 0);
    const std::int64_t rows = attributes.integer(tag::rows, 0);
    return {std::move(attributes), plane, columns, rows, {}, {}};
}

void for_each_image(const Header& header, ValueFinder& values, const std::function<void(Image)>& take) {
    std::vector<Frame> frames = frames_of(header);
    const Increments increments(header, frames.size());
    const bool keeps_attributes = is_segmentation(*header.attributes) || is_tiled(*header.attributes);
    for (std::size_t number = 0; number < frames.size(); ++number) {
        Image image = image_of(number < header.frames.size() ? header.frames[number]
                                                             : Attributes{.inherited = header.attributes});
        const Attributes& own = image.attributes;
        Slice& slice = image.slices.emplace_back(Slice{.frame = std::move(frames[number])});
        if (keeps_attributes) slice.attributes = std::make_shared<const Attributes>(own);
        slice.values = values(own, slice.frame);
        if (const std::vector<double> at = own.numbers(tag::image_position_patient); at.size() == 3)
            slice.position = Point{at[0], at[1], at[2]};
        slice.identity = own.text(tag::sop_instance_uid);
        slice.moment = moment_of(own);
        slice.gradient = gradient_of(own, image.plane);
        slice.contrast = {own.number(tag::inversion_times, own.number(tag::inversion_time, 0)),
                          own.number(tag::flip_angle, 0)};
        slice.settings = settings_of(own);
        slice.unit = unit_of(own);
        slice.counting = {own.number(tag::actual_frame_duration, 0), own.number(tag::decay_factor, 0)};
        increments.place(image);
        part_mosaic(image);
        take(std::move(image));
    }
}

}  // namespace volfilter::io::dicom
