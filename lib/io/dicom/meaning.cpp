#include "io/dicom/meaning.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace volfilter::io::dicom {
namespace {

struct UnitName {
    std::string_view term;  ///< of Rescale Type, Units or Dose Units
    std::string_view unit;
};

/// Any other term is its own unit.
constexpr std::array<UnitName, 5> unit_names{
    {{"HU", "HU"}, {"BQML", "Bq/ml"}, {"GY", "Gy"}, {"GML", "g/ml"}, {"MGML", "mg/ml"}}};

std::string unit_named(std::string_view term) {
    const std::string name = text::lower(text::trim(term));
    if (name == "us" || name == "none" || name == "relative" || name == "normalized") return {};
    for (const UnitName& known : unit_names) {
        if (name == text::lower(known.term)) return std::string(known.unit);
    }
    return std::string(text::trim(term));
}

/// PS3.3 C.8.2.1: a CT image must have a Rescale Type if its rescale gives anything but Hounsfield units.
bool is_hounsfield_by_default(const Attributes& image) {
    const std::string_view storage = image.text(tag::sop_class_uid);
    const bool is_ct =
        storage.empty() ? image.text(tag::modality) == "CT" : storage == "1.2.840.10008.5.1.4.1.1.2";
    return is_ct && !image.text(tag::rescale_intercept).empty() &&
           image.text(tag::image_type).find("LOCALIZER") == std::string_view::npos;
}

std::string unit_of(const Attributes& image) {
    for (const Tag& source : {tag::dose_units, tag::units, tag::rescale_type}) {
        if (!image.text(source).empty()) return unit_named(image.text(source));
    }
    return is_hounsfield_by_default(image) ? "HU" : "";
}

}  // namespace

void read_meaning(const Attributes& image, VolumeInfo& info) {
    if (info.channels == 3) info.content = Content::colour;
    if (info.channels == 1) info.meaning.unit = unit_of(image);
    info.meaning.frame_of_reference = image.text(tag::frame_of_reference_uid);
}

std::string rescale_type_of(const Meaning& meaning) {
    for (const UnitName& known : unit_names) {
        if (meaning.unit == known.unit) return std::string(known.term);
    }
    const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '\\'; };
    const bool fits = !meaning.unit.empty() && meaning.unit.size() <= 64;
    return fits && std::ranges::all_of(meaning.unit, is_plain) ? meaning.unit : "US";
}

std::string frame_of_reference_uid_of(const Meaning& meaning) {
    const std::string& uid = meaning.frame_of_reference;
    return uid.size() <= 64 && uid.find_first_not_of("0123456789.") == std::string::npos ? uid : "";
}

}  // namespace volfilter::io::dicom
