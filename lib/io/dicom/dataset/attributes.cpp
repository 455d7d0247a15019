#include "io/dicom/dataset/attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/text.hpp"

namespace volfilter::io::dicom {
namespace {

/// Calls `visit` with a number of the VR's type. False if the VR is text.
template <class Visit>
bool visit_binary(std::string_view vr, Visit visit) {
    const auto as = [&](auto type) {
        visit(type);
        return true;
    };
    if (vr == "US" || vr == "OW") return as(std::uint16_t{});
    if (vr == "SS") return as(std::int16_t{});
    if (vr == "UL" || vr == "OL") return as(std::uint32_t{});
    if (vr == "SL") return as(std::int32_t{});
    if (vr == "FL" || vr == "OF") return as(float{});
    if (vr == "FD" || vr == "OD") return as(double{});
    return false;
}

/// A decimal string holds at most 16 characters.
std::string decimal(double value) {
    std::string text;
    for (int digits = 15; text.empty() || text.size() > 16; --digits)
        text = fmt::format("{:.{}g}", value + 0.0, digits);
    return text;
}

std::string_view unpadded(std::string_view value) {
    return text::trim(value.substr(0, value.find_last_not_of(std::string_view(" \0", 2)) + 1));
}

}  // namespace

const Attributes::Element* Attributes::find(const Tag& tag) const {
    auto found = elements.end();
    if (tag.creator.empty()) {
        found = elements.find(tag.code);
    } else {
        const std::uint32_t group = tag.code & 0xFFFF'0000;
        for (auto block = elements.lower_bound(group | 0x10);
             block != elements.end() && block->first <= (group | 0xFF) && found == elements.end(); ++block) {
            const std::string_view name = unpadded(block->second.bytes);
            if (name.size() == tag.creator.size() && text::lower(name) == text::lower(tag.creator))
                found = elements.find(group | (block->first & 0xFF) << 8 | (tag.code & 0xFF));
        }
    }
    if (found != elements.end()) return &found->second;
    return inherited ? inherited->find(tag) : nullptr;
}

std::string_view Attributes::bytes(const Tag& tag) const {
    const Element* element = find(tag);
    return element == nullptr ? std::string_view() : element->bytes;
}

std::string_view Attributes::text(const Tag& tag) const {
    return unpadded(bytes(tag));
}

bool Attributes::holds(const Tag& tag, std::string_view word) const {
    return std::ranges::any_of(text::split(text(tag), '\\'),
                               [&](std::string_view value) { return text::trim(value) == word; });
}

std::vector<double> Attributes::numbers(const Tag& tag) const {
    const Element* element = find(tag);
    if (element == nullptr) return {};
    // Programs that do not know a private tag pass it on as bytes.
    const bool is_told = !element->vr.empty() && element->vr != "UN" && element->vr != "OB";
    std::vector<double> values;
    const bool is_binary = visit_binary(is_told ? element->vr : tag.vr, [&](auto value) {
        for (std::size_t at = 0; at + sizeof value <= element->bytes.size(); at += sizeof value) {
            std::memcpy(&value, &element->bytes[at], sizeof value);
            values.push_back(value);
        }
    });
    if (!is_binary) return numbers_in(unpadded(element->bytes));
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) values.clear();
    return values;
}

double Attributes::number(const Tag& tag, double otherwise) const {
    const std::vector<double> all = numbers(tag);
    return all.empty() ? otherwise : all.front();
}

std::int64_t Attributes::integer(const Tag& tag, std::int64_t otherwise) const {
    const std::vector<double> all = numbers(tag);
    return all.empty() ? otherwise : static_cast<std::int64_t>(std::clamp(all.front(), -0x1p31, 0x1p32));
}

std::span<const Attributes> Attributes::items(const Tag& tag) const {
    const Element* element = find(tag);
    return element == nullptr ? std::span<const Attributes>() : element->items;
}

const Attributes& Attributes::first_item(const Tag& tag) const {
    static const Attributes none;
    const std::span<const Attributes> all = items(tag);
    return all.empty() ? none : all.front();
}

Attributes& Attributes::set(const Tag& tag, std::string_view bytes) {
    if (!tag.creator.empty()) set({(tag.code & 0xFFFF'0000) | (tag.code >> 8 & 0xFF), "LO"}, tag.creator);
    elements[tag.code] = {std::string(tag.vr), std::string(bytes)};
    return *this;
}

Attributes& Attributes::set_numbers(const Tag& tag, const std::vector<double>& values) {
    std::string bytes;
    for (const double value : values) {
        const auto append = [&]<class T>(T) {
            const auto stored = static_cast<T>(value);
            bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored);
        };
        if (!visit_binary(tag.vr, append)) bytes += (bytes.empty() ? "" : "\\") + decimal(value);
    }
    return set(tag, bytes);
}

Attributes& Attributes::set_items(const Tag& tag, std::vector<Attributes> items) {
    elements[tag.code] = {"SQ", {}, std::move(items)};
    return *this;
}

std::vector<double> numbers_in(std::string_view text) {
    std::vector<double> numbers;
    for (const std::string_view part : text::split(text, '\\')) {
        std::string word(text::trim(part));
        if (word.starts_with('+')) word.erase(0, 1);
        std::ranges::replace(word, ',', '.');  // as written under a locale with a decimal comma
        const std::optional<double> number = text::to_number(word);
        if (!number || !std::isfinite(*number)) return {};
        numbers.push_back(*number);
    }
    return numbers;
}

}  // namespace volfilter::io::dicom
