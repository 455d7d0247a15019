#include "io/nifti/label_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <set>
#include <sstream>

#include "core/text.hpp"
#include "io/common/flat/common.hpp"
#include "io/common/meaning_key.hpp"

namespace volfilter::io::flat::nifti {
namespace {

constexpr std::array<const char*, 3> caret_colours{"Red", "Green", "Blue"};

/// What stands between each pair of those quotes.
std::vector<std::string_view> quoted_parts(std::string_view text, std::string_view quote) {
    std::vector<std::string_view> parts;
    for (std::size_t open = text.find(quote); open != std::string_view::npos; open = text.find(quote)) {
        text.remove_prefix(open + quote.size());
        const std::size_t close = text.find(quote);
        if (close == std::string_view::npos) break;
        parts.push_back(text.substr(0, close));
        text.remove_prefix(close + quote.size());
    }
    return parts;
}

}  // namespace

bool read_caret_table(std::string_view extension, Meaning& meaning) {
    pugi::xml_document document;
    if (extension.find("<LabelTable") == std::string_view::npos ||
        !document.load_buffer(extension.data(), extension.size()))
        return false;
    bool has_labels = false;
    for (const pugi::xml_node map : document.child("CaretExtension").children("VolumeInformation")) {
        for (const pugi::xml_node entry : map.child("LabelTable").children("Label")) {
            const std::optional<std::int64_t> label =
                text::to_integer(text::trim(entry.attribute("Key").value()));
            std::string name;
            for (const pugi::xml_node part : entry.children()) name += part.value();
            // Workbench's name for the background
            if (!label || name == "???") continue;
            has_labels = true;
            if (!name.empty()) meaning.label_names.try_emplace(*label, name);
            Vec3<double> colour;
            for (int i = 0; i < 3; ++i)
                colour[i] = text::to_number(entry.attribute(caret_colours[i]).value()).value_or(-1);
            note_label_colour(meaning, *label, colour);
        }
    }
    return has_labels;
}

std::string caret_table(const Meaning& meaning) {
    std::set<std::int64_t> labels;
    for (const auto& entry : meaning.label_names) labels.insert(entry.first);
    for (const auto& entry : meaning.label_colours) labels.insert(entry.first);
    pugi::xml_document document;
    pugi::xml_node map = document.append_child("CaretExtension").append_child("VolumeInformation");
    map.append_attribute("Index") = 0;
    pugi::xml_node table = map.append_child("LabelTable");
    for (const std::int64_t label : labels) {
        pugi::xml_node entry = table.append_child("Label");
        entry.append_attribute("Key") = std::to_string(label).c_str();
        const auto given = meaning.label_colours.find(label);
        const Meaning::Colour colour =
            given == meaning.label_colours.end() ? stand_in_colour(label) : given->second;
        for (int i = 0; i < 3; ++i)
            entry.append_attribute(caret_colours[i]) = fmt::format("{:g}", colour[i] / 255.0).c_str();
        entry.append_attribute("Alpha") = 1;
        std::string name = meaning.label_names.contains(label) ? as_utf8(meaning.label_names.at(label)) : "";
        // XML has no way to spell these.
        std::ranges::replace_if(
            name, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, ' ');
        entry.append_child(pugi::node_cdata).set_value(name.c_str());
    }
    map.append_child("VolumeType").append_child(pugi::node_cdata).set_value("Label");
    std::ostringstream xml;
    document.save(xml, "", pugi::format_indent, pugi::encoding_utf8);
    return std::move(xml).str();
}

// The attribute is a string, perhaps in several quoted parts. That string is an element in turn, with its
// marks escaped, whose body is quoted values and names.
bool read_afni_table(std::string_view extension, Meaning& meaning) {
    pugi::xml_document document;
    if (!document.load_buffer(extension.data(), extension.size(), pugi::parse_minimal)) return false;
    const pugi::xml_node attribute =
        document.child("AFNI_attributes")
            .find_child_by_attribute("AFNI_atr", "atr_name", "VALUE_LABEL_DTABLE");
    std::string element;
    for (const std::string_view part : quoted_parts(attribute.child_value(), "\"")) element += part;
    const std::size_t body = element.find("&gt;");
    if (body == std::string::npos) return false;
    const std::vector<std::string_view> words =
        quoted_parts(std::string_view(element).substr(body), "&quot;");
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
        if (const auto label = text::to_integer(words[i]))
            meaning.label_names.try_emplace(*label, words[i + 1]);
    }
    return words.size() > 1;
}

}  // namespace volfilter::io::flat::nifti
