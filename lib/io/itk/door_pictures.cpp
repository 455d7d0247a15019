#include <algorithm>
#include <cmath>

#include "io/common/flat/bytes.hpp"
#include "io/common/messages.hpp"
#include "io/itk/door.hpp"

namespace volfilter::io::with_itk {
namespace {

struct PictureFile : flat::Record {
    const std::string& path;

    /// Throws unless the file has so many bytes.
    void need(double count) const {
        if (count > static_cast<double>(bytes.size())) refuse("{} is cut short", path);
    }
    template <class T>
    std::size_t at(std::size_t offset) const {
        need(static_cast<double>(offset) + sizeof(T));
        return get<T>(offset);
    }
};

/// libjpeg fills in what is missing, and ITK drops its warning. So the markers are followed to the last.
void check_jpeg(const PictureFile& file) {
    if (!file.bytes.starts_with("\xFF\xD8")) refuse("{} is no JPEG file", file.path);
    for (std::size_t next = 2;;) {
        next = std::min(file.bytes.find('\xFF', next), file.bytes.size()) + 1;
        const std::size_t marker = file.at<std::uint8_t>(next);
        if (marker == 0xD9) return;
        const bool stands_alone = marker <= 1 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8);
        if (stands_alone) continue;
        const bool begins_frame = marker >= 0xC0 && marker <= 0xC2;
        if (begins_frame && file.at<std::uint8_t>(next + 8) == 4)
            refuse("{} is in CMYK, which is not read; save it as RGB", file.path);
        next += 1 + file.at<std::uint16_t>(next + 1);
    }
}

Admitted admit_jpeg2000(const PictureFile& file, Staging& staging) {
    // A .jp2 file has the code stream in one of its boxes.
    const bool has_boxes = !file.bytes.starts_with("\xFF\x4F");
    std::size_t start = 0;
    std::size_t end = has_boxes ? 0 : file.bytes.size();
    for (bool found = !has_boxes; !found;) {
        std::size_t length = file.at<std::uint32_t>(end);
        found = file.at<std::uint32_t>(end + 4) == 0x6A703263;  // "jp2c"
        start = end + (length == 1 ? 16 : 8);
        length = length == 1   ? file.at<std::uint64_t>(end + 8)
                 : length == 0 ? file.bytes.size() - end
                               : length;
        if (length < 8) refuse("{} is damaged", file.path);
        file.need(static_cast<double>(end) + static_cast<double>(length));
        end += length;
    }
    if (file.at<std::uint32_t>(start) != 0xFF4FFF51) refuse("{} is no JPEG 2000 file", file.path);
    // Some writers pad it to an even length.
    if (file.at<std::uint16_t>(end - 2) != 0xFFD9 && file.at<std::uint16_t>(end - 3) != 0xFFD9)
        refuse("{} is cut short", file.path);

    const std::size_t channels = file.at<std::uint16_t>(start + 40);
    const std::size_t depth = file.at<std::uint8_t>(start + 42);
    const bool is_wide = (depth & 0x7F) >= 8;
    bool is_plain = file.at<std::uint64_t>(start + 16) == 0 && !(is_wide && channels > 1);
    for (std::size_t entry = start + 42; entry < start + 42 + 3 * channels; entry += 3)
        is_plain =
            is_plain && file.at<std::uint8_t>(entry) == depth && file.at<std::uint16_t>(entry + 1) == 0x0101;
    if (!is_plain) {
        refuse(
            "{} has an offset, unequal channels or colour of over 8 bits, which ITK cannot read from JPEG "
            "2000",
            file.path);
    }
    // ITK goes by the name, and overlooks the sign.
    const std::string ending = has_boxes ? ".jp2" : ".j2k";
    return {file.path.ends_with(ending) ? file.path : staging.link("picture" + ending, file.path),
            depth < 0x80 ? std::nullopt : std::optional(is_wide ? PixelType::int16 : PixelType::int8)};
}

/// ITK reads the header of Windows 3 alone, and versions differ over pixels of 32 bits. So it gets other
/// pictures as a copy with that header, and 8 or 24 bits.
Admitted admit_bmp(const PictureFile& file, Staging& staging) {
    if (!file.bytes.starts_with("BM")) refuse("{} is no BMP file", file.path);
    const std::size_t pixels = file.at<std::uint32_t>(10);
    const std::size_t header = file.at<std::uint32_t>(14);
    if (header < 40) refuse("{} is a BMP file of OS/2, which is not read", file.path);
    file.need(14.0 + static_cast<double>(header));
    const std::size_t width = file.at<std::uint32_t>(18);
    const std::size_t height = std::llabs(file.get<std::int32_t>(22));
    const std::size_t bits = file.at<std::uint16_t>(28);
    const std::size_t compression = file.at<std::uint32_t>(30);
    const bool has_usual_masks = compression == 3 && bits == 32 && file.at<std::uint32_t>(54) == 0xFF0000 &&
                                 file.at<std::uint32_t>(58) == 0xFF00 && file.at<std::uint32_t>(62) == 0xFF;
    const bool has_runs = compression == 1 && bits == 8;
    if ((compression != 0 && !has_runs && !has_usual_masks) ||
        (bits != 1 && bits != 4 && bits != 8 && bits != 24 && bits != 32)) {
        refuse("{} is a kind of BMP file that is not read: {} bits, compression {}", file.path, bits,
               compression);
    }
    if (width == 0 || height == 0 || pixels < 14 + header) refuse("{} has a bad header", file.path);
    const std::size_t row = (width * bits + 31) / 32 * 4;
    file.need(static_cast<double>(pixels) + (has_runs
                                                 ? static_cast<double>(file.at<std::uint32_t>(34))
                                                 : static_cast<double>(row) * static_cast<double>(height)));
    if (header == 40 && (bits == 8 || bits == 24)) return {file.path};

    flat::Record copy{file.bytes.substr(0, 54) + file.bytes.substr(14 + header, pixels - 14 - header)};
    copy.set<std::uint32_t>(10, copy.bytes.size());
    copy.set<std::uint32_t>(14, 40);
    if (bits == 8 || bits == 24)
        return {staging.write("picture.bmp", copy.bytes + file.bytes.substr(pixels))};
    copy.set<std::uint16_t>(28, bits < 8 ? 8 : 24);
    copy.set<std::uint32_t>(30, 0);
    if (bits < 8 && copy.get<std::uint32_t>(46) == 0) copy.set<std::uint32_t>(46, 1U << bits);
    for (std::size_t y = 0; y < height; ++y) {
        const std::string_view from = std::string_view(file.bytes).substr(pixels + y * row, row);
        std::string to;
        for (std::size_t x = 0; x < width; ++x) {
            if (bits == 32) {
                to += from.substr(4 * x, 3);
            } else {
                const unsigned byte = static_cast<std::uint8_t>(from[x * bits / 8]);
                to += static_cast<char>(byte >> (8 - bits - x * bits % 8) & ((1U << bits) - 1));
            }
        }
        to.resize((to.size() + 3) / 4 * 4);
        copy.bytes += to;
    }
    return {staging.write("picture.bmp", copy.bytes)};
}

}  // namespace

Admitted admit_picture(Codec codec, const std::string& path, Staging& staging) {
    const PictureFile file{{read_small_file(path, std::size_t{4} << 30), codec != Codec::bmp}, path};
    if (codec == Codec::bmp) return admit_bmp(file, staging);
    if (codec == Codec::jpeg2000) return admit_jpeg2000(file, staging);
    check_jpeg(file);
    return {path};
}

}  // namespace volfilter::io::with_itk
