#include "io/dicom/writing/study.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "core/affine.hpp"
#include "core/text.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/dataset/parser.hpp"
#include "io/dicom/dicom.hpp"
#include "io/dicom/meaning.hpp"
#include "platform/readers.hpp"

namespace volfilter::io::dicom {
namespace {

constexpr std::string_view utf8 = "ISO_IR 192";

bool is_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80 && letter != 0x1B; });
}

bool is_text(std::string_view vr) {
    return vr == "LO" || vr == "SH" || vr == "PN" || vr == "ST";
}

bool has_wide_text(const Attributes::Element& element) {
    return (is_text(element.vr) && !is_ascii(element.bytes)) ||
           std::ranges::any_of(element.items, [](const Attributes& item) {
               return std::ranges::any_of(item.elements,
                                          [](const auto& inner) { return has_wide_text(inner.second); });
           });
}

/// The value if it has the form of its VR, and else nothing. Anonymisers leave such things as "***" for a
/// date.
std::string well_formed(std::string value, std::string_view vr) {
    const auto has_only = [&](const char* letters) {
        return value.find_first_not_of(letters) == std::string::npos;
    };
    // ACR-NEMA wrote "YYYY.MM.DD" and "HH:MM:SS".
    if (vr == "DA" || vr == "TM") std::erase(value, vr == "DA" ? '.' : ':');
    bool fits = true;
    if (vr == "DA") fits = value.size() == 8 && has_only("0123456789");
    if (vr == "TM") fits = value.size() <= 13 && has_only("0123456789.");
    if (vr == "AS")
        fits = value.size() == 4 && value.find_first_not_of("0123456789") == 3 &&
               value.find_first_of("DWMY") == 3;
    if (vr == "CS") fits = has_only("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ \\");
    if (vr == "DS" || vr == "IS") fits = has_only("0123456789+-.eE \\") && !numbers_in(value).empty();
    return fits ? value : "";
}

/// The source's description, our name and the output's, which tells two outputs of one source apart.
std::string description_of(const VolumeInfo& source, const std::string& path, const WriteOptions& options) {
    std::filesystem::path name = std::filesystem::path(path).lexically_normal();
    name = (name.has_filename() ? name : name.parent_path()).stem();
    if (text::lower(name.extension().string()) == ".seg") name = name.stem();
    const std::string ours =
        one_value(options.strip_metadata ? "volfilter" : "volfilter " + as_utf8(name.string()), 44);
    const std::string theirs =
        to_utf8(carried_value(source, "SeriesDescription"), carried_value(source, "SpecificCharacterSet"));
    return one_value(one_value(theirs, 63 - ours.size()) + ' ' + ours, 64);
}

/// Whether the boxes about the two volumes have any part in common, along the axes of the second.
bool touches(const VolumeInfo& one, const VolumeInfo& other) {
    const std::optional<Affine> to_index = inverse(other.geometry.affine);
    if (!to_index) return true;
    const Affine map = product(*to_index, one.geometry.affine);
    for (int row = 0; row < 3; ++row) {
        double middle = map[row][3];
        double reach = 0;
        for (int axis = 0; axis < 3; ++axis) {
            middle += map[row][axis] * (one.extent[axis] - 1) / 2;
            reach += std::abs(map[row][axis]) * one.extent[axis] / 2;
        }
        if (middle + reach <= -0.5 || middle - reach >= other.extent[row] - 0.5) return false;
    }
    return true;
}

}  // namespace

/// PS3.5 B.2: a random UUID as one decimal number needs no registered root.
std::string new_uid() {
    std::random_device random;
    const __uint128_t uuid = __uint128_t{random()} << 96 |
                             __uint128_t{(random() & 0xFFFF'0FFF) | 0x4000} << 64 |
                             __uint128_t{(random() & 0x3FFF'FFFF) | 0x8000'0000} << 32 | random();
    return fmt::format("2.25.{}", uuid);
}

void set_now(Attributes& attributes, const Tag& date, const Tag& time) {
    const std::tm now = fmt::localtime(std::time(nullptr));
    attributes.set(date, fmt::format("{:%Y%m%d}", now)).set(time, fmt::format("{:%H%M%S}", now));
}

std::optional<Reference> Reference::open(const WriteOptions& options) {
    const std::string& path = options.dicom_reference;
    if (path.empty()) return std::nullopt;
    if (options.strip_metadata)
        throw ArgumentError(
            "--dicom-reference names a patient and study, which --strip-metadata forbids; give one of them");
    if (std::filesystem::exists(path) && !is_dicom(path)) refuse("the reference {} is no DICOM series", path);
    try {
        const std::shared_ptr<Source> source =
            volfilter::open(path, {.even_slices = true, .on_warning = options.on_warning});
        return Reference{source->info(), source->files()};
    } catch (const FileError& error) {
        if (error.facts().remedy != "series") throw;
        refuse("{}\nThose options are for the input, so give --dicom-reference one file of the series.",
               error.what());
    }
}

void Reference::admit(VolumeInfo& volume, const std::string& path) const {
    const std::string& own = volume.meaning.frame_of_reference;
    const std::string& theirs = info.meaning.frame_of_reference;
    if (!volume.geometry.spacing_known && volume.extent == info.extent) volume.geometry = info.geometry;
    const bool are_placed = volume.geometry.spacing_known && info.geometry.spacing_known;
    if ((!own.empty() && !theirs.empty() && own != theirs) || (are_placed && !touches(volume, info))) {
        refuse(
            "cannot write {}: the volume lies outside the reference, or in another frame of reference; bring "
            "it "
            "there with transform --like",
            path);
    }
    volume.meaning.frame_of_reference = theirs;
    volume.readers = intersection(volume.readers, info.readers);
}

std::optional<std::string> Reference::file_at(const std::string& path) const {
    for (const std::filesystem::path file : files) {
        std::error_code error;
        if (std::filesystem::equivalent(file, path, error) ||
            std::filesystem::equivalent(file.parent_path(), path, error))
            return file;
    }
    return std::nullopt;
}

NewSeries::NewSeries(const VolumeInfo& info, const std::optional<Reference>& reference,
                     const std::string& path, const WriteOptions& options) {
    const VolumeInfo& source = reference ? reference->info : info;
    take(source, Scope::study);
    if (attributes.text(tag::study_instance_uid).empty()) attributes.set(tag::study_instance_uid, new_uid());
    // A claim that the identity was removed must say how.
    if (attributes.text(tag::patient_identity_removed) == "YES" &&
        attributes.find(tag::deidentification_method) == nullptr &&
        attributes.find(tag::deidentification_method_code_sequence) == nullptr) {
        attributes.set(tag::deidentification_method, "As in the source images");
    }
    const std::int64_t number = text::to_integer(carried_value(source, "SeriesNumber")).value_or(0);
    attributes.set(tag::series_instance_uid, new_uid())
        .set_number(tag::series_number, number % 1'000'000'000 + 1000)
        .set(tag::series_description, description_of(source, path, options));
    if (!info.geometry.spacing_known) return;
    const std::string& frame = info.meaning.frame_of_reference;
    const std::string landmark = carried_value(source, "PositionReferenceIndicator");
    attributes.set(tag::frame_of_reference_uid, is_uid(frame) ? frame : new_uid())
        .set(tag::position_reference_indicator, is_uid(frame) && is_ascii(landmark) ? landmark : "");
}

void NewSeries::take(const VolumeInfo& from, Scope scope) {
    for (const Carried& attribute : carried) {
        if (attribute.scope != scope) continue;
        const std::string value = well_formed(carried_value(from, attribute.keyword), attribute.tag.vr);
        if (value.empty() && !attribute.is_required) continue;
        attributes.set(attribute.tag, value);
        if (is_text(attribute.tag.vr) && !is_ascii(value))
            character_sets_[attribute.tag.code] = carried_value(from, "SpecificCharacterSet");
    }
}

void NewSeries::settle_text() {
    std::optional<std::string> common;
    for (const auto& [code, element] : attributes.elements) {
        if (!has_wide_text(element)) continue;
        const auto found = character_sets_.find(code);
        const std::string_view own = found == character_sets_.end() ? utf8 : found->second;
        common = own.empty() || (common && common != own) ? utf8 : own;
    }
    if (!common) return;
    attributes.set(tag::specific_character_set, *common);
    if (common != utf8) return;
    for (const auto& [code, character_set] : character_sets_) {
        Attributes::Element& element = attributes.elements.at(code);
        element.bytes = to_utf8(element.bytes, character_set);
    }
}

Stacking::Stacking(const Geometry& geometry, const std::string& path) {
    const Affine& affine = geometry.affine;
    const auto column = [&](int i) { return mirrored({affine[0][i], affine[1][i], affine[2][i]}); };
    const Vec3<double> spacing = geometry.spacing();
    plane = {scaled(column(0), 1 / spacing.x), scaled(column(1), 1 / spacing.y), spacing.x, spacing.y};
    step = column(2);
    origin = column(3);
    if (!(std::abs(dot(plane.along_row, plane.along_column)) <= 1e-4))
        refuse("cannot write {}: DICOM needs x and y at right angles; resample the volume, or write NIfTI",
               path);
}

void Stacking::set_measures(Attributes& attributes) const {
    const double distance = std::abs(dot(step, plane.normal()));
    attributes.set_numbers(tag::pixel_spacing, {plane.height, plane.width})
        .set_number(tag::slice_thickness, distance)
        .set_number(tag::spacing_between_slices, distance);
}

void Stacking::set_orientation(Attributes& attributes) const {
    const auto& [row, column, width, height] = plane;
    attributes.set_numbers(tag::image_orientation_patient,
                           {row.x, row.y, row.z, column.x, column.y, column.z});
}

}  // namespace volfilter::io::dicom
