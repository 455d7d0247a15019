// Lossy and lossless JPEG. GDCM builds its JPEG library once for each of 8, 12 and 16 bits, and so is this
// file, with VOLFILTER_DECODE_JPEG naming the function.

#include <array>
#include <csetjmp>
#include <cstdio>

#include "io/dicom/pixels/codecs.hpp"

extern "C" {
#include <jpeglib.h>
// jerror.h needs jpeglib.h before it.
#include <jerror.h>
}

namespace volfilter::io::dicom {
namespace {

struct Decoder {
    jpeg_decompress_struct state{};
    jpeg_error_mgr errors{};
    jpeg_source_mgr source{};
    std::jmp_buf escape{};
    std::array<char, JMSG_LENGTH_MAX> message{};
    std::vector<JSAMPLE> row;
};

[[noreturn]] void on_error(j_common_ptr state) {
    auto& decoder = *static_cast<Decoder*>(state->client_data);
    state->err->format_message(state, decoder.message.data());
    std::longjmp(decoder.escape, 1);
}

/// After these warnings the library would make up pixels.
void on_message(j_common_ptr state, int /*level*/) {
    const int code = state->err->msg_code;
    if (code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) on_error(state);
}

boolean on_end_of_input(j_decompress_ptr state) {
    state->err->msg_code = JERR_INPUT_EOF;
    on_error(reinterpret_cast<j_common_ptr>(state));
}

void skip_input(j_decompress_ptr state, long count) {
    if (count <= 0) return;
    if (static_cast<std::size_t>(count) > state->src->bytes_in_buffer) on_end_of_input(state);
    state->src->next_input_byte += count;
    state->src->bytes_in_buffer -= count;
}

/// Holds nothing with a destructor, since an error jumps back here.
const char* run(Decoder& decoder, const PixelFormat& format, std::byte* pixels) {
    if (setjmp(decoder.escape) != 0) return decoder.message.data();
    jpeg_decompress_struct& state = decoder.state;
    jpeg_create_decompress(&state);
    state.src = &decoder.source;
    jpeg_read_header(&state, TRUE);
    if (state.image_width != format.columns || state.image_height != format.rows ||
        state.num_components != format.samples) {
        return wrong_size;
    }
    state.jpeg_color_space = state.out_color_space =
        JCS_UNKNOWN;  // the DICOM header says what the samples mean
    jpeg_start_decompress(&state);
    for (std::int64_t y = 0; y < format.rows; ++y) {
        JSAMPROW row = decoder.row.data();
        jpeg_read_scanlines(&state, &row, 1);
        visit_type(format.type, [&]<class T>(T) {
            std::copy(decoder.row.begin(), decoder.row.end(),
                      reinterpret_cast<T*>(pixels) + y * decoder.row.size());
        });
    }
    return "";
}

}  // namespace

std::string VOLFILTER_DECODE_JPEG(Stream stream, const PixelFormat& format, std::byte* pixels) {
    Decoder decoder;
    decoder.row.resize(format.columns * format.samples);
    decoder.state.client_data = &decoder;
    decoder.state.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = on_error;
    decoder.errors.emit_message = on_message;
    const auto nothing = [](j_decompress_ptr) {};
    decoder.source = {stream.data(), stream.size(),          nothing, on_end_of_input,
                      skip_input,    jpeg_resync_to_restart, nothing};
    std::string reason = run(decoder, format, pixels);
    jpeg_destroy_decompress(&decoder.state);
    return reason;
}

}  // namespace volfilter::io::dicom
