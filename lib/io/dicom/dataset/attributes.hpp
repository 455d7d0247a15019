#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/dicom/dataset/tags.hpp"

namespace volfilter::io::dicom {

/// The elements of a data set, or of an item of a sequence.
struct Attributes {
    struct Element {
        std::string vr{};     ///< empty where the file does not say
        std::string bytes{};  ///< little-endian
        std::vector<Attributes> items{};
    };

    std::map<std::uint32_t, Element> elements{};
    /// Answers for the tags that are not here, as a file does for its frames.
    std::shared_ptr<const Attributes> inherited{};

    const Element* find(const Tag& tag) const;
    std::string_view bytes(const Tag& tag) const;
    /// Without its padding. Backslashes part several values.
    std::string_view text(const Tag& tag) const;
    /// Whether one of the values is `word`.
    bool holds(const Tag& tag, std::string_view word) const;
    /// From text or binary. Empty unless every value is a finite number.
    std::vector<double> numbers(const Tag& tag) const;
    double number(const Tag& tag, double otherwise) const;
    /// Clamped to what 32 bits hold, with or without a sign.
    std::int64_t integer(const Tag& tag, std::int64_t otherwise) const;
    std::span<const Attributes> items(const Tag& tag) const;
    /// An empty one if there is none.
    const Attributes& first_item(const Tag& tag) const;

    Attributes& set(const Tag& tag, std::string_view bytes);
    /// As text or binary, by the tag's VR.
    Attributes& set_numbers(const Tag& tag, const std::vector<double>& values);
    Attributes& set_number(const Tag& tag, double value) { return set_numbers(tag, {value}); }
    Attributes& set_items(const Tag& tag, std::vector<Attributes> items);
};

/// The numbers in text that backslashes part. Empty unless every one is finite.
std::vector<double> numbers_in(std::string_view text);

}  // namespace volfilter::io::dicom
