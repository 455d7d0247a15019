// The codec libraries are called directly: they then decode one frame at a time, on any thread, and report
// errors in place of printing them.

#include <charls/charls.h>
#include <openjpeg.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "core/text.hpp"
#include "io/dicom/pixels/codecs.hpp"

namespace volfilter::io::dicom {
namespace {

/// Lets OpenJPEG read from memory.
struct Cursor {
    Stream stream;
    std::size_t at = 0;

    static OPJ_SIZE_T read(void* into, OPJ_SIZE_T count, void* self) {
        auto& cursor = *static_cast<Cursor*>(self);
        count = std::min(count, cursor.stream.size() - cursor.at);
        if (count == 0) return static_cast<OPJ_SIZE_T>(-1);
        std::memcpy(into, &cursor.stream[cursor.at], count);
        cursor.at += count;
        return count;
    }
    static OPJ_BOOL seek(OPJ_OFF_T to, void* self) {
        auto& cursor = *static_cast<Cursor*>(self);
        if (static_cast<std::size_t>(to) > cursor.stream.size()) return OPJ_FALSE;
        cursor.at = to;
        return OPJ_TRUE;
    }
    static OPJ_OFF_T skip(OPJ_OFF_T count, void* self) {
        return seek(static_cast<OPJ_OFF_T>(static_cast<Cursor*>(self)->at) + count, self) != 0 ? count : -1;
    }
};

/// What stands before the first scan of a JPEG stream.
struct JpegMarkers {
    explicit JpegMarkers(Stream stream) {
        for (std::size_t at = 2; at + 4 < stream.size() && stream[at] == 0xFF && stream[at + 1] != 0xDA;) {
            const int marker = stream[at + 1];
            const std::size_t length = std::max(stream[at + 2] << 8 | stream[at + 3], 2);
            const Stream body = stream.subspan(at + 4, std::min(length - 2, stream.size() - at - 4));
            const std::string_view name(reinterpret_cast<const char*>(body.data()), body.size());
            if (marker >= 0xC0 && marker <= 0xC3) {
                frame = body;
                is_lossy = marker != 0xC3;
            }
            is_jfif = is_jfif || (marker == 0xE0 && name.starts_with("JFIF"));
            if (marker == 0xEE && name.starts_with("Adobe") && body.size() > 11) adobe_transform = body[11];
            at += marker == 0xFF ? 1 : 2 + length;
        }
    }

    Stream frame;  ///< from the frame header's precision onwards
    bool is_lossy = false;
    bool is_jfif = false;
    std::optional<int> adobe_transform;
};

}  // namespace

/// PS3.5 annex G: one PackBits segment for each byte of each sample, the most significant first.
std::string decode_rle(Stream stream, const PixelFormat& format, std::byte* pixels) {
    std::array<std::uint32_t, 16> table{};
    if (stream.size() < sizeof table) return "it lacks its table of segments";
    std::memcpy(table.data(), stream.data(), sizeof table);
    const std::size_t size = size_of(format.type);
    const std::size_t segments = format.samples * size;
    if (table[0] != segments || segments >= table.size()) return wrong_size;
    const std::size_t count = format.columns * format.rows;
    for (std::size_t segment = 0; segment < segments; ++segment) {
        std::byte* to = pixels + segment / size * size + (size - 1 - segment % size);
        const std::size_t end =
            segment + 1 < segments ? std::min<std::size_t>(table[segment + 2], stream.size()) : stream.size();
        for (std::size_t at = table[segment + 1], done = 0; done < count;) {
            if (at >= end) return "a segment ends early";
            const int code = stream[at++];
            if (code == 128) continue;
            const bool literal = code < 128;
            const std::size_t run = std::min<std::size_t>(literal ? code + 1 : 257 - code, count - done);
            if ((literal ? run : 1) > end - at) return "a segment ends early";
            for (std::size_t i = 0; i < run; ++i)
                to[done++ * segments] = std::byte{stream[at + (literal ? i : 0)]};
            at += literal ? run : 1;
        }
    }
    return {};
}

std::string decode_jpeg_ls(Stream stream, const PixelFormat& format, std::byte* pixels) try {
    // CharLS 2.4 takes ten seconds to give up on a stream that has no end marker.
    const std::string_view bytes(reinterpret_cast<const char*>(stream.data()), stream.size());
    if (bytes.rfind("\xFF\xD9") == std::string_view::npos) return "it lacks its end marker";
    charls::jpegls_decoder decoder;
    decoder.source(stream.data(), stream.size()).read_header();
    const charls::frame_info frame = decoder.frame_info();
    const std::size_t size = size_of(format.type);
    const std::size_t coded_size = frame.bits_per_sample > 8 ? 2 : 1;
    if (frame.width != format.columns || frame.height != format.rows ||
        frame.component_count != format.samples || coded_size > size) {
        return wrong_size;
    }
    const bool planar = format.samples > 1 && decoder.interleave_mode() == charls::interleave_mode::none;
    if (coded_size == size && !planar) {
        decoder.decode(pixels, format.bytes());
        return {};
    }
    std::vector<std::byte> coded(decoder.destination_size());
    decoder.decode(coded.data(), coded.size());
    std::memset(pixels, 0, format.bytes());
    for (std::size_t i = 0; i < format.values(); ++i) {
        const std::size_t from =
            planar ? i % format.samples * format.columns * format.rows + i / format.samples : i;
        std::memcpy(pixels + i * size, &coded[from * coded_size], coded_size);
    }
    return {};
} catch (const charls::jpegls_error& error) {
    return error.what();
}

std::string decode_jpeg_2000(Stream stream, const PixelFormat& format, std::byte* pixels) {
    Cursor cursor{stream};
    const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> input(
        opj_stream_create(64 << 10, OPJ_TRUE), opj_stream_destroy);
    opj_stream_set_user_data(input.get(), &cursor, nullptr);
    opj_stream_set_user_data_length(input.get(), stream.size());
    opj_stream_set_read_function(input.get(), Cursor::read);
    opj_stream_set_seek_function(input.get(), Cursor::seek);
    opj_stream_set_skip_function(input.get(), Cursor::skip);

    const bool boxed = !stream.empty() && stream[0] == 0;  // a JP2 file, as some writers embed
    const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(
        opj_create_decompress(boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K), opj_destroy_codec);
    std::string reason = "OpenJPEG cannot decode it";
    opj_set_error_handler(
        codec.get(),
        [](const char* message, void* to) { *static_cast<std::string*>(to) = text::trim(message); }, &reason);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    opj_image_t* header = nullptr;
    const bool opened = opj_setup_decoder(codec.get(), &parameters) != 0 &&
                        opj_read_header(input.get(), codec.get(), &header) != 0;
    const std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image(header, opj_image_destroy);
    if (!opened) return reason;

    const auto fits = [&] {
        return static_cast<int>(image->numcomps) == format.samples &&
               std::ranges::all_of(std::span(image->comps, image->numcomps),
                                   [&](const opj_image_comp_t& plane) {
                                       return plane.w == format.columns && plane.h == format.rows;
                                   });
    };
    if (!fits()) return wrong_size;
    if (opj_decode(codec.get(), input.get(), image.get()) == 0) return reason;
    if (!fits()) return wrong_size;  // a palette changes the planes
    for (int sample = 0; sample < format.samples; ++sample) {
        const OPJ_INT32* plane = image->comps[sample].data;
        if (plane == nullptr) return reason;
        visit_type(format.type, [&]<class T>(T) {
            T* to = reinterpret_cast<T*>(pixels) + sample;
            for (std::int64_t i = 0; i < format.columns * format.rows; ++i)
                to[i * format.samples] = static_cast<T>(plane[i]);
        });
    }
    return {};
}

std::string decode_jpeg(Stream stream, const PixelFormat& format, std::byte* pixels) {
    // The precision picks among the three builds of the library.
    const Stream frame = JpegMarkers(stream).frame;
    if (frame.empty()) return "it has no JPEG frame header";
    return (frame[0] <= 8    ? decode_jpeg_8
            : frame[0] <= 12 ? decode_jpeg_12
                             : decode_jpeg_16)(stream, format, pixels);
}

std::optional<Samples> samples_of_jpeg(Stream stream) {
    const JpegMarkers markers(stream);
    if (!markers.is_lossy || markers.frame.size() < 15) return std::nullopt;
    const Stream components = markers.frame.subspan(6);  // each has a name, its sampling and a table
    if ((components[0] | 0x20) == 'r' && (components[3] | 0x20) == 'g') return Samples::rgb;
    if (markers.adobe_transform) return *markers.adobe_transform == 0 ? Samples::rgb : Samples::ybr_full;
    if (markers.is_jfif || components[1] != components[4]) return Samples::ybr_full;
    return std::nullopt;
}

}  // namespace volfilter::io::dicom
