#include <fmt/core.h>
#include <png.h>

#include <array>
#include <csetjmp>
#include <cstdio>

#include "core/cancelling.hpp"
#include "io/common/chunked/bytes.hpp"
#include "io/common/chunked/chunked_source.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/gather.hpp"
#include "io/common/meaning_key.hpp"
#include "io/png/png.hpp"

namespace volfilter::io {
namespace {

/// Gives the stored values, with no gamma applied; a palette is looked up.
class PngReader {
public:
    explicit PngReader(const std::string& path) : file_(File::open(path)) {
        if (!read_header()) fail();
    }

    VolumeInfo info() const {
        return {.extent = {png_get_image_width(handles_.png, handles_.info),
                           png_get_image_height(handles_.png, handles_.info), 1},
                .type = png_get_bit_depth(handles_.png, handles_.info) == 16 ? PixelType::uint16
                                                                             : PixelType::uint8,
                .channels = png_get_channels(handles_.png, handles_.info)};
    }

    std::string_view key() const {
        png_textp texts = nullptr;
        const int count = png_get_text(handles_.png, handles_.info, &texts, nullptr);
        for (const png_text& text : std::span(texts, count)) {
            if (text.key == meaning_key_name) return text.text;
        }
        return {};
    }

    void decode(Bytes& pixels) {
        const VolumeInfo image = info();
        pixels.resize(image.bytes());
        std::vector<png_bytep> rows(image.extent.y);
        for (std::size_t y = 0; y < rows.size(); ++y)
            rows[y] = reinterpret_cast<png_bytep>(&pixels[pixels.size() / rows.size() * y]);
        if (!read_rows(rows.data())) fail();
    }

private:
    struct Handles {
        png_structp png = nullptr;
        png_infop info = nullptr;
        ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }
    };

    static void on_error(png_structp png, png_const_charp message) {
        auto& reason = static_cast<PngReader*>(png_get_error_ptr(png))->reason_;
        std::snprintf(reason.data(), reason.size(), "%s", message);
        png_longjmp(png, 1);
    }

    static void on_read(png_structp png, png_bytep into, std::size_t count) {
        std::size_t done = 0;
        try {
            const CancelScope within_libpng({});
            done = static_cast<PngReader*>(png_get_io_ptr(png))
                       ->file_.read(std::as_writable_bytes(std::span(into, count)));
        } catch (const FileError&) {
            done = 0;  // no exception may pass through libpng
        }
        if (done < count) png_error(png, "it cannot be read to its end");
    }

    // An error jumps back into these two, so they hold nothing with a destructor.
    bool read_header() {
        handles_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error,
                                              [](png_structp, png_const_charp) {});
        handles_.info = png_create_info_struct(handles_.png);
        if (handles_.info == nullptr) return false;
        if (setjmp(png_jmpbuf(handles_.png)) != 0) return false;
        png_set_read_fn(handles_.png, this, on_read);
        png_read_info(handles_.png, handles_.info);
        if (png_get_color_type(handles_.png, handles_.info) == PNG_COLOR_TYPE_PALETTE)
            png_set_palette_to_rgb(handles_.png);
        png_set_packing(handles_.png);
        png_set_swap(handles_.png);
        png_set_interlace_handling(handles_.png);
        png_read_update_info(handles_.png, handles_.info);
        // Deflate shrinks by 1032 at most, and a pixel has a bit at least.
        if (1.0 * png_get_image_width(handles_.png, handles_.info) *
                png_get_image_height(handles_.png, handles_.info) >
            8.0 * 1032 * size_) {
            png_error(handles_.png, "it is too small for the size that it claims");
        }
        return true;
    }

    bool read_rows(png_bytepp rows) {
        if (setjmp(png_jmpbuf(handles_.png)) != 0) return false;
        png_read_image(handles_.png, rows);
        png_read_end(handles_.png, nullptr);
        return true;
    }

    [[noreturn]] void fail() const {
        throw FileError(fmt::format("{} is cut short or damaged: {}", file_.name(), reason_.data()));
    }

    File file_;
    std::uint64_t size_ = file_.size();
    Handles handles_;
    std::array<char, 200> reason_{};
};

class PngSource final : public ChunkedSource {
public:
    PngSource(const VolumeInfo& info, const std::vector<std::string>& slices)
        : ChunkedSource(info, slices[0], slices), slices_(slices) {
        held_.resize(
            set_chunks({info.extent.x, info.extent.y, 1}, info.bytes() / info.extent.z + (128 << 10)));
    }

private:
    struct Held {
        std::int64_t z = -1;
        Bytes pixels;
    };

    void read_part(int worker, std::int64_t channel, const Region& part, const VoxelSpan& into) override {
        const std::size_t size = size_of(into.type);
        const std::size_t pixel = info().channels * size;
        const std::size_t row = info().extent.x * pixel;
        Held& held = held_[worker];
        if (held.z != part.start.z) {
            held.z = -1;
            PngReader(slices_[part.start.z]).decode(held.pixels);
            if (held.pixels.size() != row * info().extent.y)
                throw FileError(slices_[part.start.z] + " has changed since it was opened");
            held.z = part.start.z;
        }
        gather(&held.pixels[part.start.y * row + part.start.x * pixel + channel * size], {pixel, row, 0},
               into);
    }

    std::vector<std::string> slices_;
    std::vector<Held> held_;
};

}  // namespace

bool is_png(const std::string& path) {
    return is_folder(path) ? !files_with(path, {".png"}).empty() : first_bytes(path, 4) == "\x89PNG";
}

std::shared_ptr<Source> open_png(const std::string& path, const ReadOptions& options) {
    const std::vector<std::string> slices =
        is_folder(path) ? numbered_slices(path, files_with(path, {".png"}), options) : std::vector{path};
    const PngReader reader(slices[0]);
    VolumeInfo info = reader.info();
    VolumeInfo first = info;
    read_png_meaning(reader.key(), first);
    for (const std::string& slice : slices) {
        const VolumeInfo other = PngReader(slice).info();
        if (other.extent == info.extent && other.type == info.type && other.channels == info.channels)
            continue;
        throw FileError(
            fmt::format("{} is not one volume: {} differs from {} in size or type", path, slice, slices[0]));
    }
    info.extent.z = static_cast<std::int64_t>(slices.size());
    if (slices.size() == 1) info = first;
    if (slices.size() > 1) take_meaning_of_slice(info, first);
    info.metadata["info.format"] = is_folder(path) ? "folder of PNG slices" : "PNG";
    return std::make_shared<PngSource>(info, slices);
}

}  // namespace volfilter::io
