#include "io/dicom/meaning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"
#include "io/common/meaning_key.hpp"
#include "io/dicom/dataset/parser.hpp"
#include "io/dicom/pixels/values.hpp"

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
    if (name == "us" || name == "none" || name == "relative" || name == "normalized" || name == "no units" ||
        name == "1")
        return {};
    for (const UnitName& known : unit_names) {
        if (name == text::lower(known.term)) return std::string(known.unit);
    }
    return std::string(text::trim(term));
}

/// PS3.3 C.8.2.1: a CT image must have a Rescale Type if its rescale gives anything but Hounsfield units.
bool is_hounsfield_by_default(const Attributes& image) {
    const std::string_view kind = image.text(tag::sop_class_uid);
    const bool is_ct = kind.empty() ? image.text(tag::modality) == "CT" : kind == storage::ct;
    return is_ct && !image.text(tag::rescale_intercept).empty() &&
           image.text(tag::image_type).find("LOCALIZER") == std::string_view::npos;
}

/// A code of UCUM, whose braces hold remarks, or else the label if that is a term of ours.
std::string unit_of_mapping(const Attributes& mapping) {
    const std::string_view code =
        mapping.first_item(tag::measurement_units_code_sequence).text(tag::code_value);
    if (code == "[hnsf'U]") return "HU";
    if (code == "Bq/mL") return "Bq/ml";
    if (!code.empty()) return unit_named(code);
    const auto known = std::ranges::find(unit_names, mapping.text(tag::lut_label), &UnitName::term);
    return std::string(known == unit_names.end() ? "" : known->unit);
}

using Triple = std::array<double, 3>;

Triple times(const std::array<Triple, 3>& matrix, const Triple& vector) {
    Triple result{};
    for (int row = 0; row < 3; ++row) {
        for (int column = 0; column < 3; ++column) result[row] += matrix[row][column] * vector[column];
    }
    return result;
}

/// The programs that write segmentations take D65 for white, as sRGB does.
constexpr Triple white{0.95047, 1, 1.08883};
constexpr double knee = 6.0 / 29;

/// To L*, a* and b*, each spread over 16 bits (PS3.3 C.10.7.1.1).
std::vector<double> lab_of(const Meaning::Colour& colour) {
    Triple linear{};
    std::ranges::transform(colour, linear.begin(), [](double level) {
        level /= 255;
        return level > 0.04045 ? std::pow((level + 0.055) / 1.055, 2.4) : level / 12.92;
    });
    Triple f = times({{{0.4124564, 0.3575761, 0.1804375},
                       {0.2126729, 0.7151522, 0.0721750},
                       {0.0193339, 0.1191920, 0.9503041}}},
                     linear);
    for (int i = 0; i < 3; ++i) {
        const double share = f[i] / white[i];
        f[i] = share > knee * knee * knee ? std::cbrt(share) : share / (3 * knee * knee) + 4.0 / 29;
    }
    std::vector lab{(116 * f[1] - 16) * 655.35, (500 * (f[0] - f[1]) + 128) * 257,
                    (200 * (f[1] - f[2]) + 128) * 257};
    for (double& value : lab) value = std::clamp(std::rint(value), 0.0, 65535.0);
    return lab;
}

Meaning::Colour colour_of(const std::vector<double>& lab) {
    const auto part = [&](int i) { return std::clamp(lab[i], 0.0, 65535.0); };
    const double y = (part(0) / 655.35 + 16) / 116;
    Triple xyz{y + (part(1) / 257 - 128) / 500, y, y - (part(2) / 257 - 128) / 200};
    for (int i = 0; i < 3; ++i)
        xyz[i] = white[i] * (xyz[i] > knee ? std::pow(xyz[i], 3) : 3 * knee * knee * (xyz[i] - 4.0 / 29));
    const Triple linear = times({{{3.2404542, -1.5371385, -0.4985314},
                                  {-0.9692660, 1.8760108, 0.0415560},
                                  {0.0556434, -0.2040259, 1.0572252}}},
                                xyz);
    Meaning::Colour colour{};
    std::ranges::transform(linear, colour.begin(), [](double light) {
        const double level = light > 0.0031308 ? 1.055 * std::pow(light, 1 / 2.4) - 0.055 : 12.92 * light;
        return static_cast<std::uint8_t>(std::clamp(std::rint(255 * level), 0.0, 255.0));
    });
    return colour;
}

/// A segment must have a name.
std::string name_for(std::int64_t label) {
    return fmt::format("Segment {}", label);
}

}  // namespace

std::string unit_of(const Attributes& image) {
    if (const Attributes* mapping = real_world_mapping(image)) {
        const bool scales_nothing =
            mapping->number(tag::real_world_value_slope, 0) == image.number(tag::rescale_slope, 1);
        if (std::string unit = unit_of_mapping(*mapping); !unit.empty() || !scales_nothing) return unit;
    }
    for (const Tag& source : {tag::dose_units, tag::units, tag::rescale_type, tag::modality_lut_type}) {
        if (!image.text(source).empty()) return unit_named(image.text(source));
    }
    return is_hounsfield_by_default(image) ? "HU" : "";
}

void read_meaning(const Attributes& image, VolumeInfo& info) {
    if (info.content == Content::intensity) info.meaning.unit = as_utf8(unit_of(image));
    info.meaning.frame_of_reference = image.text(tag::frame_of_reference_uid);
    apply_meaning_key(image.text(tag::own_meaning_key), info);
}

std::string rescale_type_of(const Meaning& meaning) {
    const auto known = std::ranges::find(unit_names, meaning.unit, &UnitName::unit);
    if (known != unit_names.end()) return std::string(known->term);
    const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~' && letter != '\\'; };
    const bool fits = !meaning.unit.empty() && meaning.unit.size() <= 64;
    return fits && std::ranges::all_of(meaning.unit, is_plain) ? meaning.unit : "US";
}

std::string pet_units_of(const Meaning& meaning) {
    const std::string term = rescale_type_of(meaning);
    const bool is_code = term.size() <= 16 &&
                         term.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
    return is_code && term != "US" ? term : "NONE";
}

void write_meaning_key(VolumeInfo info, Attributes& image) {
    Meaning& meaning = info.meaning;
    if (meaning.unit == unit_of(image)) meaning.unit.clear();
    if (info.content == Content::colour) info.content = Content::intensity;
    if (image.find(tag::frame_of_reference_uid) != nullptr) meaning.frame_of_reference.clear();
    if (image.text(tag::sop_class_uid) == storage::mr) meaning.gradients.clear();
    if (info.times > 1) meaning.frame_times.clear();
    meaning.content_is_stated = meaning.content_is_stated && info.channels == 1;
    // Every slice repeats it.
    if (const std::string key = meaning_key_for_any_type(info, 64 << 10); !key.empty())
        image.set(tag::own_meaning_key, key);
}

Segment segment_of(const Attributes& item, std::string_view character_set) {
    const bool is_ours = item.find(tag::own_label) != nullptr;
    const std::int64_t own = text::to_integer(item.text(tag::own_label)).value_or(0);
    const bool has_long_name = is_ours && !item.text(tag::segment_description).empty();
    Segment segment{
        own > 0 ? own : item.integer(tag::segment_number, 0),
        to_utf8(item.text(has_long_name ? tag::segment_description : tag::segment_label), character_set)};
    if (is_ours && segment.name == name_for(segment.label)) segment.name.clear();
    if (const std::vector<double> lab = item.numbers(tag::recommended_display_cielab_value); lab.size() == 3)
        segment.colour = colour_of(lab);
    return segment;
}

Attributes item_of(const Segment& segment, std::int64_t number, bool is_mask) {
    const std::string whole = as_utf8(text::trim(segment.name));
    const std::string name = one_value(whole, 64);
    const Attributes tissue = code_item("85756007", "SCT", "Tissue");
    Attributes item;
    item.set_number(tag::segment_number, number)
        .set(tag::own_label, is_mask ? "mask" : std::to_string(segment.label))
        .set(tag::segment_label, name.empty() ? name_for(segment.label) : name)
        .set(tag::segment_algorithm_type, "SEMIAUTOMATIC")
        .set(tag::segment_algorithm_name, "volfilter")
        .set_items(tag::segmented_property_category_code_sequence, {tissue})
        .set_items(tag::segmented_property_type_code_sequence, {tissue});
    const auto is_control = [](unsigned char letter) { return letter < ' ' || letter == 0x7F; };
    if (name != whole && whole.size() <= 1024 && std::ranges::none_of(whole, is_control))
        item.set(tag::segment_description, whole);
    if (segment.colour) item.set_numbers(tag::recommended_display_cielab_value, lab_of(*segment.colour));
    return item;
}

bool is_marked_as_mask(const Attributes& file) {
    return file.items(tag::segment_sequence).size() == 1 &&
           file.first_item(tag::segment_sequence).text(tag::own_label) == "mask";
}

std::string one_value(std::string_view text, std::size_t bytes) {
    while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xC0) == 0x80) --bytes;
    std::string value(text.substr(0, bytes));
    std::ranges::replace(value, '\\', '/');
    std::ranges::replace_if(
        value, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
    return std::string(text::trim(value));
}

Attributes code_item(std::string_view value, std::string_view scheme, std::string_view meaning) {
    return Attributes()
        .set(tag::code_value, value)
        .set(tag::coding_scheme_designator, scheme)
        .set(tag::code_meaning, meaning);
}

}  // namespace volfilter::io::dicom
