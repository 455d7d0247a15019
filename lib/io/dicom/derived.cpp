#include "io/dicom/derived.hpp"

#include <fmt/core.h>

#include <random>

#include "core/text.hpp"
#include "io/dicom/meaning.hpp"

namespace volfilter::io::dicom {
namespace {

/// PS3.5 B.2: a random UUID as one decimal number needs no registered root.
std::string new_uid() {
    std::random_device random;
    const __uint128_t uuid = __uint128_t{random()} << 96 |
                             __uint128_t{(random() & 0xFFFF'0FFF) | 0x4000} << 64 |
                             __uint128_t{(random() & 0x3FFF'FFFF) | 0x8000'0000} << 32 | random();
    return fmt::format("2.25.{}", uuid);
}

/// A decimal string holds at most 16 characters.
std::string decimal(double value) {
    std::string text;
    for (int digits = 15; text.empty() || text.size() > 16; --digits)
        text = fmt::format("{:.{}g}", value + 0.0, digits);
    return text;
}

std::string decimals(const Point& point) {
    return fmt::format("{}\\{}\\{}", decimal(point.x), decimal(point.y), decimal(point.z));
}

std::string little_endian(std::uint64_t value, std::size_t size) {
    return {reinterpret_cast<const char*>(&value), size};
}

std::string element_header(const Tag& tag, std::size_t length) {
    const bool is_long = tag.vr == "OB" || tag.vr == "OW";
    return little_endian(tag.code >> 16, 2) + little_endian(tag.code, 2) + std::string(tag.vr) +
           (is_long ? little_endian(std::uint64_t{length} << 16, 6) : little_endian(length, 2));
}

std::string lookup(const VolumeInfo& info, std::string_view keyword) {
    const auto found = info.metadata.find(fmt::format("dicom.{}", keyword));
    return found == info.metadata.end() ? "" : found->second.substr(0, 1024);
}

}  // namespace

DerivedSeries::DerivedSeries(const VolumeInfo& info, const std::string& path)
    : geometry_(info.geometry), slices_(info.extent.z), times_(info.times) {
    if (info.channels > 1) {
        throw FileError(fmt::format(
            "cannot write {} channels to the DICOM series {}; pick one with --channel", info.channels, path));
    }
    if (info.extent.x > 65535 || info.extent.y > 65535 ||
        info.extent.x * info.extent.y >= std::int64_t{1} << 31) {
        throw FileError(
            fmt::format("cannot write {}: a DICOM slice has at most 65535 pixels a side, and 4GiB", path));
    }
    set(tag::file_meta_information_version, {'\0', '\1'});
    set(tag::transfer_syntax_uid, "1.2.840.10008.1.2.1");
    set(tag::implementation_class_uid, std::string(implementation_uid));
    take_over(info);
    set(tag::series_instance_uid, new_uid());
    set(tag::acquisition_number, "");
    set_word(tag::samples_per_pixel, 1);
    set(tag::photometric_interpretation,
        lookup(info, "PhotometricInterpretation") == "MONOCHROME1" ? "MONOCHROME1" : "MONOCHROME2");
    set_word(tag::rows, info.extent.y);
    set_word(tag::columns, info.extent.x);
    set_word(tag::bits_allocated, 16);
    set_word(tag::bits_stored, 16);
    set_word(tag::high_bit, 15);
    if (times_ > 1) set(tag::number_of_temporal_positions, std::to_string(times_));
    if (times_ > 1 && info.time_step > 0) set(tag::temporal_resolution, decimal(info.time_step * 1000));
    if (geometry_.spacing_known) set_plane(path);
    if (geometry_.spacing_known) {
        const std::string frame = frame_of_reference_uid_of(info.meaning);
        set(tag::frame_of_reference_uid, frame.empty() ? new_uid() : frame);
    }
}

void DerivedSeries::take_over(const VolumeInfo& info) {
    const std::string modality = lookup(info, "Modality");
    const bool ct = modality == "CT" && geometry_.spacing_known;
    const bool mr = modality == "MR" && geometry_.spacing_known;
    for (const Carried& attribute : carried) {
        std::string value = lookup(info, attribute.keyword);
        // These may not be empty, and enhanced MR lacks them.
        if (mr && value.empty() && attribute.keyword == "ScanningSequence") value = "RM";
        if (mr && value.empty() && attribute.keyword == "SequenceVariant") value = "NONE";
        if (!value.empty() || attribute.required == Required::always ||
            (ct && attribute.required == Required::ct) || (mr && attribute.required == Required::mr)) {
            set(attribute.tag, value);
        }
    }
    // CT Image, MR Image or Secondary Capture Image Storage
    const std::string storage = fmt::format("1.2.840.10008.5.1.4.1.1.{}", ct ? 2 : mr ? 4 : 7);
    set(tag::media_storage_sop_class_uid, storage);
    set(tag::sop_class_uid, storage);
    set(tag::image_type, ct ? R"(DERIVED\SECONDARY\AXIAL)" : R"(DERIVED\SECONDARY\OTHER)");
    if (!ct && !mr) set(tag::conversion_type, "WSD");
    set(tag::rescale_type, rescale_type_of(info.meaning));
    if (modality.empty()) set(tag::modality, "OT");
    if (lookup(info, "StudyInstanceUID").empty()) set(tag::study_instance_uid, new_uid());
    const std::string description = lookup(info, "SeriesDescription");
    set(tag::series_description,
        description.size() > 54 ? description : std::string(text::trim(description + " volfilter")));
    set(tag::series_number,
        std::to_string(
            text::to_integer(text::trim(lookup(info, "SeriesNumber"))).value_or(0) % 1'000'000'000 + 1000));
}

Point DerivedSeries::column_of(int column) const {
    return {-geometry_.affine[0][column], -geometry_.affine[1][column], geometry_.affine[2][column]};
}

void DerivedSeries::set_plane(const std::string& path) {
    const Vec3<double> spacing = geometry_.spacing();
    const Point row = scaled(column_of(0), 1 / spacing.x);
    const Point column = scaled(column_of(1), 1 / spacing.y);
    if (!(std::abs(dot(row, column)) <= 1e-4)) {
        throw FileError(fmt::format(
            "cannot write {}: DICOM needs x and y at right angles; resample the volume, or write NIfTI",
            path));
    }
    set(tag::image_orientation_patient, decimals(row) + '\\' + decimals(column));
    set(tag::pixel_spacing, decimal(spacing.y) + '\\' + decimal(spacing.x));
    const std::string distance = decimal(std::abs(dot(column_of(2), cross(row, column))));
    set(tag::slice_thickness, distance);
    set(tag::spacing_between_slices, distance);
}

void DerivedSeries::set_values(bool is_signed, const Scaling& rescale) {
    set_word(tag::pixel_representation, is_signed ? 1 : 0);
    set(tag::rescale_slope, decimal(rescale.slope));
    set(tag::rescale_intercept, decimal(rescale.intercept));
}

std::string DerivedSeries::file(std::int64_t time, std::int64_t z, std::span<const std::byte> pixels,
                                double lowest, double highest) {
    const std::string uid = new_uid();
    set(tag::media_storage_sop_instance_uid, uid);
    set(tag::sop_instance_uid, uid);
    set(tag::instance_number, std::to_string(time * slices_ + z + 1));
    if (times_ > 1) set(tag::temporal_position_identifier, std::to_string(time + 1));
    if (geometry_.spacing_known) {
        set(tag::image_position_patient,
            decimals(column_of(3) + scaled(column_of(2), static_cast<double>(z))));
    }
    set(tag::window_center, decimal((lowest + highest) / 2));
    set(tag::window_width, decimal(std::max(1.0, highest - lowest)));

    std::string meta;
    std::string body;
    for (const auto& [code, element] : elements_) (code >> 16 == 2 ? meta : body) += element;
    std::string bytes =
        std::string(128, '\0') + "DICM" + element_header(tag::file_meta_information_group_length, 4) +
        little_endian(meta.size(), 4) + meta + body + element_header(tag::pixel_data, pixels.size());
    bytes.append(reinterpret_cast<const char*>(pixels.data()), pixels.size());
    return bytes;
}

void DerivedSeries::set(const Tag& tag, std::string value) {
    if (value.size() % 2 != 0) value += tag.vr == "UI" ? '\0' : ' ';
    elements_[tag.code] = element_header(tag, value.size()) + value;
}

void DerivedSeries::set_word(const Tag& tag, std::int64_t value) {
    set(tag, little_endian(value, 2));
}

}  // namespace volfilter::io::dicom
