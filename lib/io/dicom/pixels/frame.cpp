// How a file stores its frames, and where each of them lies.

#include "io/dicom/pixels/frame.hpp"

#include <algorithm>

#include "io/common/messages.hpp"

namespace volfilter::io::dicom {
namespace {

[[noreturn]] void unsupported(const Header& header, const std::string& what) {
    refuse("{} has {}, which volfilter does not read", header.path, printable(what));
}

Compression compression_of(const Header& header) {
    const std::string_view syntax = header.attributes->text(tag::transfer_syntax_uid);
    if (header.fragments.empty() || syntax == "1.2.840.10008.1.2.1.98") return Compression::none;
    if (syntax == "1.2.840.10008.1.2.5") return Compression::rle;
    const std::string_view family = "1.2.840.10008.1.2.4.";
    const std::string_view kind = syntax.starts_with(family) ? syntax.substr(family.size()) : "";
    if (kind == "50" || kind == "51" || kind == "53" || kind == "55" || kind == "57" || kind == "70")
        return Compression::jpeg;
    if (kind == "80" || kind == "81") return Compression::jpeg_ls;
    if (kind == "90" || kind == "91" || kind == "201" || kind == "202" || kind == "203")
        return Compression::jpeg_2000;
    unsupported(header, fmt::format("the transfer syntax {}", syntax));
}

void set_colour(const Header& header, PixelFormat& format) {
    if (format.samples == 1) return;
    const std::string_view model = header.attributes->text(tag::photometric_interpretation);
    const bool native = format.compression == Compression::none;
    // JPEG 2000 undoes YBR_ICT and YBR_RCT itself.
    format.colour = model.starts_with("YBR_FULL")      ? Samples::ybr_full
                    : model.starts_with("YBR_PARTIAL") ? Samples::ybr_partial
                                                       : Samples::rgb;
    // Some programs expand the pixels, and leave the name.
    format.subsampled = native && model.ends_with("_422") &&
                        header.pixels.length / format.bytes() <
                            static_cast<std::size_t>(header.attributes->integer(tag::number_of_frames, 1));
    format.planar =
        native && !format.subsampled && header.attributes->integer(tag::planar_configuration, 0) == 1;
    const bool is_plain = format.type == PixelType::uint8 || format.type == PixelType::uint16;
    if (format.samples != 3 || format.bits_allocated == 1 || model == "HSV" ||
        (native && model.ends_with("_420")) || (format.colour != Samples::rgb && !is_plain) ||
        (format.subsampled && format.columns % 2 != 0)) {
        unsupported(header,
                    fmt::format("{} samples of {} bits in {}", format.samples, format.bits_allocated, model));
    }
}

PixelFormat format_of(const Header& header) {
    const auto integer = [&](const Tag& tag, int otherwise) {
        return static_cast<int>(
            std::clamp<std::int64_t>(header.attributes->integer(tag, otherwise), 0, 65535));
    };
    const int bits = integer(tag::bits_allocated, 0);
    const bool is_float = header.pixel_tag != tag::pixel_data.code;
    PixelFormat format{.columns = integer(tag::columns, 0),
                       .rows = integer(tag::rows, 0),
                       .samples = integer(tag::samples_per_pixel, 1),
                       .bits_allocated = bits,
                       .bits_stored = is_float ? bits : integer(tag::bits_stored, bits),
                       .compression = compression_of(header)};
    if (format.columns < 1 || format.rows < 1 || format.bits_stored < 1 || format.bits_stored > bits ||
        format.samples < 1 || format.samples > 4) {
        refuse("{} is damaged: the size or depth of its pixels is impossible", header.path);
    }
    if (bits != 32 && bits != 64 && (is_float || (bits != 1 && bits != 8 && bits != 16)))
        unsupported(header, fmt::format("{}-bit pixels", bits));
    const bool is_signed = bits > 1 && integer(tag::pixel_representation, 0) == 1;
    format.type = parse_pixel_type(fmt::format("{}{}",
                                               is_float    ? "float"
                                               : is_signed ? "int"
                                                           : "uint",
                                               std::max(bits, 8)));

    const bool native = format.compression == Compression::none;
    format.high_bit = std::clamp(native ? integer(tag::high_bit, 0) : 0, format.bits_stored - 1, bits - 1);
    if (native && header.big_endian) format.swapped = std::max(bits / 8, header.pixels_are_words ? 2 : 1);
    set_colour(header, format);
    return format;
}

}  // namespace

std::vector<Frame> frames_of(const Header& header) {
    const auto count = static_cast<std::size_t>(
        std::max<std::int64_t>(header.attributes->integer(tag::number_of_frames, 1), 1));
    const auto file = std::make_shared<const PixelFile>(PixelFile{header.path, format_of(header),
                                                                  static_cast<std::int64_t>(count),
                                                                  header.deflated_from, header.pixels});
    const auto& fragments = header.fragments;
    const auto& starts = header.stream_starts;
    const bool is_whole = fragments.empty()
                              ? header.pixels.length * 8 / file->format.stored_bits() >= count
                              : count == fragments.size() || count == 1 || count == starts.size();
    if (!is_whole) {
        refuse("{} is cut short: its pixels do not make up {} frame(s) of {}x{}", header.path, count,
               file->format.columns, file->format.rows);
    }
    std::vector<Frame> frames;
    for (std::size_t i = 0; i < count; ++i) {
        Frame& frame = frames.emplace_back(Frame{file, static_cast<std::int64_t>(i), {}});
        if (fragments.size() == count) {
            frame.fragments = {fragments[i]};
        } else if (count == 1) {
            frame.fragments = fragments;
        } else if (!fragments.empty()) {
            frame.fragments.assign(fragments.data() + starts[i],
                                   fragments.data() + (i + 1 < count ? starts[i + 1] : fragments.size()));
        }
    }
    return frames;
}

}  // namespace volfilter::io::dicom
