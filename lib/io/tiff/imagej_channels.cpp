#include "io/tiff/imagej_channels.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <map>

namespace volfilter::io {
namespace {

// Each is four letters, stored as a number.
constexpr std::uint32_t imagej_magic = 0x494a494a;   // IJIJ
constexpr std::uint32_t imagej_labels = 0x6c61626c;  // labl
constexpr std::uint32_t imagej_tables = 0x6c757473;  // luts

std::uint32_t number_in(std::string_view bytes, std::size_t at, std::size_t size, bool big_endian) {
    std::uint32_t number = 0;
    for (std::size_t i = 0; i < size; ++i)
        number = number << 8 | static_cast<unsigned char>(bytes[at + (big_endian ? i : size - 1 - i)]);
    return number;
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
    std::string text;
    for (std::size_t at = 0; at + 2 <= bytes.size(); at += 2) {
        std::uint32_t code = number_in(bytes, at, 2, big_endian);
        if (code >> 10 == 0x36 && at + 4 <= bytes.size())
            code = 0x10000 + ((code & 1023) << 10) + (number_in(bytes, at += 2, 2, big_endian) & 1023);
        const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text += static_cast<char>((more == 0 ? 0 : 0xff80 >> more) | code >> 6 * more);
        for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 63));
    }
    return text;
}

/// The text must be valid UTF-8.
std::string to_utf16(std::string_view text) {
    std::u16string units;
    for (std::size_t at = 0; at < text.size();) {
        const int length = std::countl_one(static_cast<unsigned char>(text[at]));
        std::uint32_t code = text[at++] & 0x7f >> length;
        for (int i = 1; i < length; ++i) code = code << 6 | (text[at++] & 63);
        if (code >= 0x10000) units += static_cast<char16_t>(0xd800 + ((code - 0x10000) >> 10));
        units += static_cast<char16_t>(code >= 0x10000 ? 0xdc00 + (code & 1023) : code);
    }
    return {reinterpret_cast<const char*>(units.data()), units.size() * 2};
}

std::map<std::uint32_t, std::vector<std::string_view>> blocks_by_kind(std::string_view sizes,
                                                                      std::string_view bytes,
                                                                      bool big_endian) {
    std::vector<std::string_view> blocks;
    for (std::size_t at = 0; at < sizes.size(); at += 4) {
        const std::size_t size = number_in(sizes, at, 4, false);
        if (size > bytes.size()) return {};
        blocks.push_back(bytes.substr(0, size));
        bytes.remove_prefix(size);
    }
    if (blocks.empty() || blocks[0].size() < 4 || number_in(blocks[0], 0, 4, big_endian) != imagej_magic)
        return {};
    std::map<std::uint32_t, std::vector<std::string_view>> kinds;
    auto next = blocks.begin() + 1;
    for (std::size_t at = 4; at + 8 <= blocks[0].size(); at += 8) {
        const std::int64_t count = number_in(blocks[0], at + 4, 4, big_endian);
        if (count > blocks.end() - next) return {};
        kinds[number_in(blocks[0], at, 4, big_endian)].assign(next, next + count);
        next += count;
    }
    return kinds;
}

std::optional<Meaning::Colour> colour_of_table(std::string_view table) {
    if (table.size() != 768) return std::nullopt;
    const auto entry = [&](int at) { return static_cast<std::uint8_t>(table[at]); };
    const Meaning::Colour colour{entry(255), entry(511), entry(767)};
    for (int at = 0; at < 768; ++at) {
        if (std::abs(entry(at) - at % 256 * colour[at / 256] / 255) > 1) return std::nullopt;
    }
    return colour;
}

}  // namespace

void read_imagej_channels(TiffFile& file, Stack& stack) {
    const std::int64_t channels = stack.counts['C'];
    if (channels == 1) return;
    const std::string bytes = file.private_tag(imagej_blocks_tag, 1);
    auto kinds = blocks_by_kind(file.private_tag(imagej_sizes_tag, 4), bytes, file.is_swapped());
    std::ranges::transform(kinds[imagej_tables], std::back_inserter(stack.meaning.channel_colours),
                           colour_of_table);

    const std::vector<std::string_view>& labels = kinds[imagej_labels];
    if (labels.size() != stack.pages.size() || !stack.order.starts_with('C')) return;
    for (std::size_t page = 0; page < labels.size(); ++page) {
        if (labels[page] != labels[page % channels]) return;
    }
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        const std::string label = from_utf16(labels[channel], file.is_swapped());
        stack.meaning.channel_names.push_back(
            label.substr(0, label.find('\n')));  // a file's header may follow
    }
}

ImageJBlocks imagej_channel_blocks(const VolumeInfo& info, const TiffMeaning& meaning) {
    if (info.channels == 1) return {};
    std::vector<std::uint32_t> contents{imagej_magic};
    ImageJBlocks blocks{{0}, {}};
    const auto add = [&](const std::string& block) {
        blocks.sizes.push_back(block.size());
        blocks.bytes += block;
        ++contents.back();
    };
    if (std::ssize(meaning.channel_names) == info.channels) {
        contents.insert(contents.end(), {imagej_labels, 0});
        for (std::int64_t page = 0; page < info.extent.z * info.frames(); ++page)
            add(to_utf16(meaning.channel_names[page % info.channels]));
    }
    if (std::ssize(meaning.channel_colours) == info.channels) {
        contents.insert(contents.end(), {imagej_tables, 0});
        for (const std::optional<Meaning::Colour>& colour : meaning.channel_colours) {
            std::string table;
            for (const int top : colour.value_or(Meaning::Colour{255, 255, 255})) {
                for (int i = 0; i < 256; ++i) table += static_cast<char>(i * top / 255);
            }
            add(table);
        }
    }
    if (blocks.bytes.empty()) return {};
    blocks.sizes[0] = contents.size() * sizeof contents[0];
    blocks.bytes.insert(0, reinterpret_cast<const char*>(contents.data()), blocks.sizes[0]);
    return blocks;
}

}  // namespace volfilter::io
