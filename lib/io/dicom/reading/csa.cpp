// Siemens' CSA header: a list of named fields, whose values are text, within one private element.

#include <cstring>

#include "io/dicom/reading/images.hpp"

namespace volfilter::io::dicom {

std::vector<double> csa_numbers(const Attributes& image, std::string_view name) {
    const std::string_view header = image.bytes({0x0029'1010, "OB", "SIEMENS CSA HEADER"});
    const auto word_at = [&](std::size_t at) {
        std::uint32_t word = 0;
        if (at + sizeof word <= header.size()) std::memcpy(&word, &header[at], sizeof word);
        return word;
    };
    const auto text_at = [&](std::size_t at, std::size_t length) {
        const std::string_view text = header.substr(at, length);
        return text.substr(0, text.find('\0'));
    };
    // A field has 64 bytes of name and five words, of which the fourth counts its items. An item has four
    // words, of which the second is the length of its text, and is padded to whole words.
    constexpr std::size_t field_size = 84;
    constexpr std::size_t item_size = 16;
    std::size_t at = header.starts_with("SV10") ? 16 : 8;
    while (at + field_size <= header.size()) {
        const bool is_wanted = text_at(at, 64) == name;
        std::uint32_t items = word_at(at + 76);
        std::vector<double> values;
        for (at += field_size; items > 0 && at + item_size <= header.size(); --items) {
            const std::size_t length = word_at(at + 4);
            if (is_wanted) {
                for (const double value : numbers_in(text_at(at + item_size, length)))
                    values.push_back(value);
            }
            at += item_size + (length + 3) / 4 * 4;
        }
        if (is_wanted) return values;
    }
    return {};
}

}  // namespace volfilter::io::dicom
