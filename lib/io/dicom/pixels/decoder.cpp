#include "io/dicom/pixels/decoder.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "io/common/chunked/chunked_source.hpp"
#include "io/common/gather.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/dataset/parser.hpp"
#include "io/dicom/pixels/codecs.hpp"
#include "platform/system.hpp"

namespace volfilter::io::dicom {
namespace {

/// Old scanners keep overlays in the bits beside the stored ones.
void keep_stored_bits(const PixelFormat& format, std::byte* pixels) {
    visit_type(format.type, [&]<class T>(T) {
        if constexpr (std::is_integral_v<T>) {
            constexpr int bits = 8 * sizeof(T);
            if (format.bits_stored == bits) return;
            const int above = bits - 1 - format.high_bit;
            const int unused = bits - format.bits_stored;
            for (T& value : std::span(reinterpret_cast<T*>(pixels), format.values())) {
                value = static_cast<T>(static_cast<T>(value << above) >> unused);
            }
        }
    });
}

/// PS3.3 C.7.6.3.1.2
template <class T>
void ybr_to_rgb(std::span<T> pixels, Samples samples, int bits) {
    const double middle = std::ldexp(1, bits - 1);
    const bool partial = samples == Samples::ybr_partial;
    const double black = partial ? middle / 8 : 0;
    const double luma_gain = partial ? 255.0 / 219 : 1;
    const double chroma_gain = partial ? 255.0 / 224 : 1;
    const auto level = [&](double value) {
        return static_cast<T>(std::clamp(value + 0.5, 0.0, 2 * middle - 1));
    };
    for (std::size_t i = 0; i < pixels.size(); i += 3) {
        const double luma = (pixels[i] - black) * luma_gain;
        const double blue = (pixels[i + 1] - middle) * chroma_gain;
        const double red = (pixels[i + 2] - middle) * chroma_gain;
        pixels[i] = level(luma + 1.402 * red);
        pixels[i + 1] = level(luma - 0.344136 * blue - 0.714136 * red);
        pixels[i + 2] = level(luma + 1.772 * blue);
    }
}

/// The first pixel is the lowest bit.
void unpack_bits(const std::byte* packed, std::size_t first_bit, Bytes& pixels) {
    std::size_t i = 0;
    for (; first_bit == 0 && i + 8 <= pixels.size(); i += 8) {
        const auto byte = std::to_integer<std::uint64_t>(packed[i / 8]);
        // Bit k goes to byte k, where the sum carries it to the top.
        const std::uint64_t spread = (byte * 0x0101'0101'0101'0101) & 0x8040'2010'0804'0201;
        const std::uint64_t eight = (spread + 0x7F7F'7F7F'7F7F'7F7F) >> 7 & 0x0101'0101'0101'0101;
        std::memcpy(&pixels[i], &eight, sizeof eight);
    }
    for (; i < pixels.size(); ++i)
        pixels[i] = packed[(first_bit + i) / 8] >> ((first_bit + i) % 8) & std::byte{1};
}

/// From Y Y Cb Cr for each two pixels.
void expand_pairs(const std::byte* pairs, std::size_t size, Bytes& pixels) {
    for (std::byte* to = pixels.data(); to != pixels.data() + pixels.size(); pairs += 4 * size) {
        for (const int sample : {0, 2, 3, 1, 2, 3}) to = std::copy_n(pairs + sample * size, size, to);
    }
}

void skip_to_inflated(Parser& parser, const PixelFile& file, std::uint64_t offset) {
    parser.skip(file.deflated_from);
    parser.inflate();
    parser.skip(offset - file.deflated_from);
}

}  // namespace

std::size_t FrameDecoder::bytes_for(const Frame& frame) {
    const PixelFormat& format = frame.format();
    if (format.compression == Compression::none) {
        const bool in_place = !format.planar && !format.subsampled && format.bits_allocated > 1;
        return format.bytes() + (in_place ? 0 : format.stored_bits() / 8);
    }
    std::size_t stream = 0;
    for (const ByteRange& range : frame.fragments) stream += range.length;
    // OpenJPEG works on 32-bit planes and a copy of the stream; a JPEG of several scans is buffered whole.
    const std::size_t codec =
        format.compression == Compression::jpeg_2000 ? 8 * format.values() + stream : format.bytes();
    return format.bytes() + stream + codec + (256 << 10);
}

void FrameDecoder::read(const PixelFile& file, std::uint64_t offset, std::span<std::byte> into) {
    if (file.deflated_from == 0) return File::open(file.path).read_at(offset, into);
    if (file.frames == 1 || file.pixels.length == 0) {
        Parser parser(file.path);
        skip_to_inflated(parser, file, offset);
        return parser.read(into);
    }
    const std::scoped_lock lock(mutex_);
    if (!inflated_) inflated_ = File::scratch(system::scratch_folder(scratch_));
    if (!inflated_at_.contains(&file)) {
        const std::uint64_t start = inflated_->size();
        Parser parser(file.path);
        skip_to_inflated(parser, file, file.pixels.offset);
        Bytes buffer(64 << 10);
        for (std::uint64_t done = 0; done < file.pixels.length; done += buffer.size()) {
            buffer.resize(std::min<std::uint64_t>(buffer.size(), file.pixels.length - done));
            parser.read(buffer);
            inflated_->write_at(start + done, buffer);
        }
        inflated_at_[&file] = start;
    }
    inflated_->read_at(inflated_at_[&file] + offset - file.pixels.offset, into);
}

void FrameDecoder::read_native(const Frame& frame, Bytes& pixels) {
    const PixelFormat& format = frame.format();
    const ByteRange whole = frame.fragments.empty() ? frame.file->pixels : frame.fragments.front();
    // A frame may begin within a byte, or within a word whose bytes are swapped.
    const std::size_t word = 8 * format.swapped;
    const std::size_t first_bit = frame.fragments.empty() ? frame.number * format.stored_bits() : 0;
    const std::size_t lead = first_bit % word;
    const std::size_t words = (lead + format.stored_bits() + word - 1) / word;
    if (first_bit / word + words > whole.length / format.swapped)
        refuse("{} is cut short: it ends within its pixels", frame.path());

    const std::size_t size = size_of(format.type);
    const bool in_place = !format.planar && !format.subsampled && format.bits_allocated > 1;
    Bytes apart;
    Bytes& stored = in_place ? pixels : apart;
    stored.resize(words * format.swapped);
    read(*frame.file, whole.offset + first_bit / word * format.swapped, stored);
    swap_bytes(stored.data(), words, format.swapped);
    if (lead >= 8) stored.erase(stored.begin());
    pixels.resize(format.bytes());
    if (format.bits_allocated == 1) unpack_bits(stored.data(), lead % 8, pixels);
    if (format.subsampled) expand_pairs(stored.data(), size, pixels);
    if (format.planar) {
        const std::int64_t count = format.columns * format.rows;
        gather(stored.data(), {count * size, size, 0},
               VoxelSpan::packed(pixels.data(), format.type, {3, count, 1}));
    }
}

Samples FrameDecoder::read_compressed(const Frame& frame, Bytes& pixels) {
    const PixelFormat& format = frame.format();
    std::vector<std::uint8_t> stream;
    for (const ByteRange& range : frame.fragments) {
        stream.resize(stream.size() + range.length);
        read(*frame.file, range.offset, std::as_writable_bytes(std::span(stream).last(range.length)));
    }
    const auto codec = format.compression == Compression::rle       ? decode_rle
                       : format.compression == Compression::jpeg    ? decode_jpeg
                       : format.compression == Compression::jpeg_ls ? decode_jpeg_ls
                                                                    : decode_jpeg_2000;
    // Run lengths code bits as they are packed, and the other codecs one pixel at a time.
    const bool is_packed = format.bits_allocated == 1 && format.compression == Compression::rle;
    Bytes packed(is_packed ? (format.values() + 7) / 8 : 0);
    const PixelFormat bytes{.columns = std::ssize(packed), .rows = 1, .type = PixelType::uint8};
    pixels.resize(format.bytes());
    const std::string reason =
        is_packed ? codec(stream, bytes, packed.data()) : codec(stream, format, pixels.data());
    if (!reason.empty()) refuse("a compressed frame of {} is cut short or damaged: {}", frame.path(), reason);
    if (is_packed) unpack_bits(packed.data(), 0, pixels);
    return format.compression == Compression::jpeg ? samples_of_jpeg(stream).value_or(format.colour)
                                                   : format.colour;
}

const std::byte* FrameDecoder::pixels(const Frame& frame, Decoded& held) {
    if (held.frame != nullptr && held.frame->is(frame)) return held.pixels.data();
    held.frame = nullptr;
    const PixelFormat& format = frame.format();
    Samples samples = format.colour;
    if (format.compression == Compression::none) {
        read_native(frame, held.pixels);
    } else {
        samples = read_compressed(frame, held.pixels);
    }
    std::byte* const pixels = held.pixels.data();
    if (format.bits_allocated > 1) keep_stored_bits(format, pixels);
    if (format.samples == 3 && samples != Samples::rgb) {
        if (format.type == PixelType::uint8)
            ybr_to_rgb(std::span(reinterpret_cast<std::uint8_t*>(pixels), format.values()), samples,
                       format.bits_stored);
        if (format.type == PixelType::uint16)
            ybr_to_rgb(std::span(reinterpret_cast<std::uint16_t*>(pixels), format.values()), samples,
                       format.bits_stored);
    }
    held.frame = &frame;
    return pixels;
}

}  // namespace volfilter::io::dicom
