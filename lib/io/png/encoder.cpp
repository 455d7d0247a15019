#include <png.h>

#include <csetjmp>
#include <exception>

#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/png/png.hpp"

namespace volfilter::io {
namespace {

class PngEncoder {
public:
    explicit PngEncoder(File& file) : file_(file) {}
    ~PngEncoder() { png_destroy_write_struct(&png_, &info_); }
    PngEncoder(const PngEncoder&) = delete;
    PngEncoder& operator=(const PngEncoder&) = delete;

    void write(const ConstVoxelSpan& samples, int channels, std::string key) {
        std::string name(meaning_key_name);
        png_text text{};
        text.compression = PNG_TEXT_COMPRESSION_NONE;
        text.key = name.data();
        text.text = key.data();
        if (encode(samples, channels, key.empty() ? nullptr : &text)) return;
        if (failure_) std::rethrow_exception(failure_);
        refuse("cannot write {}: libpng cannot encode a picture of that size", file_.name());
    }

private:
    static void on_write(png_structp png, png_bytep bytes, std::size_t count) {
        PngEncoder& self = *static_cast<PngEncoder*>(png_get_io_ptr(png));
        try {
            self.file_.write(std::as_bytes(std::span(bytes, count)));
        } catch (...) {
            self.failure_ = std::current_exception();  // no exception may pass through libpng
        }
        if (self.failure_) png_longjmp(png, 1);
    }

    // An error jumps back into this, so it holds nothing with a destructor.
    bool encode(const ConstVoxelSpan& samples, int channels, const png_text* text) {
        png_ = png_create_write_struct(
            PNG_LIBPNG_VER_STRING, nullptr, [](png_structp png, png_const_charp) { png_longjmp(png, 1); },
            [](png_structp, png_const_charp) {});
        info_ = png_create_info_struct(png_);
        if (info_ == nullptr) return false;
        if (setjmp(png_jmpbuf(png_)) != 0) return false;
        png_set_write_fn(png_, this, on_write, [](png_structp) {});
        png_set_IHDR(png_, info_, samples.extent.x / channels, samples.extent.y,
                     static_cast<int>(8 * size_of(samples.type)),
                     channels == 1   ? PNG_COLOR_TYPE_GRAY
                     : channels == 3 ? PNG_COLOR_TYPE_RGB
                                     : PNG_COLOR_TYPE_RGBA,
                     PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
        if (text != nullptr) png_set_text(png_, info_, text, 1);
        png_write_info(png_, info_);
        png_set_swap(png_);
        for (std::int64_t y = 0; y < samples.extent.y; ++y)
            png_write_row(png_, reinterpret_cast<png_const_bytep>(samples.row(y, 0)));
        png_write_end(png_, nullptr);
        return true;
    }

    File& file_;
    png_structp png_ = nullptr;
    png_infop info_ = nullptr;
    std::exception_ptr failure_;
};

}  // namespace

void write_png(File& file, const ConstVoxelSpan& samples, int channels, const std::string& key) {
    PngEncoder(file).write(samples, channels, key);
}

void write_png(File& file, std::span<const std::uint8_t> pixels, std::int64_t width, std::int64_t height) {
    const std::int64_t row = std::ssize(pixels) / height;
    write_png(file, ConstVoxelSpan::packed(std::as_bytes(pixels).data(), PixelType::uint8, {row, height, 1}),
              static_cast<int>(row / width), {});
}

}  // namespace volfilter::io
