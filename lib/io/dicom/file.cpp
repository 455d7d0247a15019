#include "io/dicom/file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/text.hpp"
#include "platform/file.hpp"
#include "volfilter/error.hpp"

namespace volfilter::io::dicom {
namespace {

using namespace std::string_view_literals;

constexpr std::uint32_t item = 0xFFFE'E000;
constexpr std::uint32_t item_end = 0xFFFE'E00D;
constexpr std::uint32_t sequence_end = 0xFFFE'E0DD;
constexpr std::uint32_t undefined_length = 0xFFFF'FFFF;

bool is_one_of(std::string_view vr, std::string_view list) {
    return vr.size() == 2 && vr.find(' ') == std::string_view::npos &&
           list.find(vr) != std::string_view::npos;
}

bool has_long_length(std::string_view vr) {
    return is_one_of(vr, "OB OD OF OL OV OW SQ SV UC UN UR UT UV");
}

bool is_vr(std::string_view vr) {
    return has_long_length(vr) ||
           is_one_of(vr, "AE AS AT CS DA DS DT FD FL IS LO LT PN SH SL SS ST TM UI UL US");
}

/// The binary attributes that are read; a file with implicit VRs does not say which they are.
std::string_view binary_vr(std::uint32_t code) {
    using namespace tag;
    for (const Tag& known :
         {samples_per_pixel, planar_configuration, rows, columns, bits_allocated, bits_stored, high_bit,
          pixel_representation, lut_descriptor, temporal_position_index, effective_echo_time}) {
        if (known.code == code) return known.vr;
    }
    return {};
}

class Parser {
public:
    explicit Parser(Header& header) : header_(header), file_(File::open(header.path)), size_(file_.size()) {}

    void run() {
        if (size_ >= 132 && peek(132).ends_with("DICM")) {
            at_ = 132;
        } else if (size_ >= 132 && !looks_like_dicom(peek(132))) {
            throw FileError(fmt::format("{} is no DICOM file: it lacks the mark DICM", header_.path));
        }
        while (peek(2) == "\2\0"sv) read_element(next(is_explicit()), header_.attributes, 0);

        const std::string_view syntax = header_.attributes.text(tag::transfer_syntax_uid);
        if (syntax == "1.2.840.10008.1.2.1.99") {
            throw FileError(fmt::format(
                "{} is deflated as a whole, which volfilter does not read; expand it with gdcmconv --raw",
                header_.path));
        }
        header_.big_endian = syntax == "1.2.840.10008.1.2.2" || (syntax.empty() && peek(2) == "\0\x08"sv);
        // The elements decide, since some writers name one syntax and use another.
        const bool explicit_vr = is_explicit();
        while (at_ < size_ && header_.pixel_tag == 0) read_element(next(explicit_vr), header_.attributes, 0);
    }

private:
    struct Element {
        std::uint32_t code = 0;
        std::string vr;  ///< empty if implicit
        std::uint32_t length = 0;
    };

    bool is_explicit() { return is_vr(peek(6).substr(4)); }

    void require(std::uint64_t count) const {
        if (count <= size_ - at_) return;
        throw FileError(fmt::format("{} is cut short: it ends before byte {}", header_.path, at_ + count));
    }

    [[noreturn]] void damaged() const {
        throw FileError(
            fmt::format("{} is damaged: its elements make no sense at byte {}", header_.path, at_));
    }

    std::string_view peek(std::size_t count) {
        require(count);
        if (at_ + count > window_at_ + window_.size()) {
            window_at_ = at_;
            window_.resize(std::min<std::uint64_t>(std::max<std::size_t>(count, 8192), size_ - at_));
            file_.read_at(at_, std::as_writable_bytes(std::span(window_)));
        }
        return std::string_view(window_).substr(at_ - window_at_, count);
    }

    void skip(std::uint64_t count) {
        require(count);
        at_ += count;
    }

    template <class T>
    T take() {
        std::array<char, sizeof(T)> bytes{};
        std::memcpy(bytes.data(), peek(sizeof(T)).data(), sizeof(T));
        skip(sizeof(T));
        if (header_.big_endian) std::ranges::reverse(bytes);
        T value;
        std::memcpy(&value, bytes.data(), sizeof value);
        return value;
    }

    Element next(bool explicit_vr) {
        Element element;
        element.code = std::uint32_t{take<std::uint16_t>()} << 16;
        element.code |= take<std::uint16_t>();
        if (explicit_vr && element.code >> 16 != 0xFFFE && is_vr(peek(2))) {
            element.vr = peek(2);
            skip(has_long_length(element.vr) ? 4 : 2);
        }
        const bool is_long = element.vr.empty() || has_long_length(element.vr);
        element.length = is_long ? take<std::uint32_t>() : take<std::uint16_t>();
        return element;
    }

    void read_element(const Element& element, Attributes& into, int depth) {
        const std::uint32_t code = element.code;
        const bool is_pixels = code == tag::pixel_data.code || code == tag::float_pixel_data.code ||
                               code == tag::double_float_pixel_data.code;
        if (is_pixels && depth == 0) return read_pixels(element);
        if (code == tag::per_frame_functional_groups_sequence.code && depth == 0) {
            return read_items(element, depth, [&] { return &header_.frames.emplace_back(); });
        }
        if (code == tag::shared_functional_groups_sequence.code ||
            std::ranges::count(merged_sequences, code) > 0) {
            Attributes* target = &into;
            return read_items(element, depth, [&] { return std::exchange(target, nullptr); });
        }
        if (element.length == undefined_length) {
            return read_items(element, depth, [] { return static_cast<Attributes*>(nullptr); });
        }
        const bool is_private = (code >> 16 & 1) != 0;
        const std::size_t limit = code == tag::grid_frame_offset_vector.code ? 65534 : 256;
        if (is_private || element.length > limit || element.vr == "SQ") return skip(element.length);
        into.values[code] = read_value(element);
    }

    std::string read_value(const Element& element) {
        const std::uint64_t end = at_ + element.length;
        const std::string_view vr = binary_vr(element.code);
        std::string value(peek(element.length));
        if (vr == "US" && element.length >= 2) value = std::to_string(take<std::uint16_t>());
        if (vr == "UL" && element.length >= 4) value = std::to_string(take<std::uint32_t>());
        if (vr == "FD" && element.length >= 8) value = fmt::format("{}", take<double>());
        at_ = end;
        value.erase(value.find_last_not_of(" \0"sv) + 1);
        return value;
    }

    /// `destination` gives each item's attributes a home, or null to pass over them.
    template <class Destination>
    void read_items(const Element& sequence, int depth, Destination destination) {
        if (depth > 32) damaged();
        const bool explicit_vr = !sequence.vr.empty() && sequence.vr != "UN";
        const bool delimited = sequence.length == undefined_length;
        for (const std::uint64_t end = at_ + sequence.length; delimited || at_ < end;) {
            const Element entry = next(false);
            if (entry.code == sequence_end) return;
            if (entry.code != item) damaged();
            Attributes* const into = destination();
            if (into == nullptr && entry.length != undefined_length) {
                skip(entry.length);
                continue;
            }
            Attributes unwanted;
            for (const std::uint64_t stop = at_ + entry.length;
                 entry.length == undefined_length || at_ < stop;) {
                const Element element = next(explicit_vr);
                if (element.code == item_end) break;
                read_element(element, into != nullptr ? *into : unwanted, depth + 1);
            }
        }
    }

    void read_pixels(const Element& element) {
        if (element.length != undefined_length) {
            header_.pixels = {at_, element.length};
            header_.pixels_are_words = element.vr == "OW";
            skip(element.length);
        } else {
            skip(next(false).length);  // the offset table, which may be empty
            for (Element entry = next(false); entry.code != sequence_end; entry = next(false)) {
                if (entry.code != item) damaged();
                const std::string_view start = peek(std::min<std::uint32_t>(entry.length, 8));
                if (start.starts_with("\xFF\xD8\xFF") || start.starts_with("\xFF\x4F\xFF\x51") ||
                    start.ends_with("jP  ")) {
                    header_.stream_starts.push_back(header_.fragments.size());
                }
                header_.fragments.push_back({at_, entry.length});
                skip(entry.length);
            }
        }
        header_.pixel_tag = element.code;
    }

    Header& header_;
    File file_;
    std::uint64_t size_;
    std::uint64_t at_ = 0;
    std::string window_;
    std::uint64_t window_at_ = 0;
};

}  // namespace

std::string_view Attributes::text(const Tag& tag) const {
    const auto found = values.find(tag.code);
    return found == values.end() ? std::string_view() : found->second;
}

std::vector<double> Attributes::numbers(const Tag& tag) const {
    std::vector<double> numbers;
    for (const std::string_view part : text::split(text(tag), '\\')) {
        std::string word(text::trim(part));
        if (word.starts_with('+')) word.erase(0, 1);
        std::ranges::replace(word, ',', '.');  // as written under a locale with a decimal comma
        const std::optional<double> number = text::to_number(word);
        if (!number || !std::isfinite(*number)) return {};
        numbers.push_back(*number);
    }
    return numbers;
}

double Attributes::number(const Tag& tag, double otherwise) const {
    const std::vector<double> all = numbers(tag);
    return all.empty() ? otherwise : all.front();
}

bool looks_like_dicom(std::string_view first) {
    if (first.size() < 132) return false;
    if (first.substr(128, 4) == "DICM") return true;
    // Without the preamble, a file opens with a short element from the start of group 2 or 8.
    const std::string_view group = first.substr(0, 2);
    return (group == "\2\0"sv || group == "\x08\0"sv) && static_cast<unsigned char>(first[2]) <= 0x16 &&
           first[3] == 0 && (is_vr(first.substr(4, 2)) || (first[4] > 0 && first.substr(5, 3) == "\0\0\0"sv));
}

Header read_header(const std::string& path) {
    Header header;
    header.path = path;
    try {
        Parser(header).run();
    } catch (const FileError& error) {
        header.problem = error.what();
    }
    return header;
}

}  // namespace volfilter::io::dicom
