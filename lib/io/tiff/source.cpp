#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/tiling.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/chunked_source.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/gather.hpp"
#include "io/tiff/stack.hpp"
#include "io/tiff/tiff.hpp"

namespace volfilter::io {
namespace {

std::vector<std::string> files_of(const Stack& stack) {
    std::vector<std::string> files = stack.files;
    if (!stack.description_file.empty()) files.push_back(stack.description_file);
    return files;
}

class TiffSource final : public ChunkedSource {
public:
    TiffSource(VolumeInfo info, Stack stack, const std::string& scratch)
        : ChunkedSource(std::move(info), stack.files[0], files_of(stack)), stack_(std::move(stack)) {
        const PageFormat& first = stack_.pages[0].format;
        const std::size_t row = first.width * first.samples * size_of(first.type);
        const Extent chunk = stack_.pages[0].run != 0
                                 ? Extent{first.width, std::max<std::int64_t>(1, (256 << 10) / row), 1}
                                 : Extent{first.block_width, first.block_height, 1};
        std::size_t most = 0;
        for (const Page& page : stack_.pages) {
            const PageFormat& format = page.format;
            const std::size_t block =
                format.block_width * format.block_height * format.interleaved() * size_of(format.type);
            most = std::max(most, page.run != 0 ? row * std::min(chunk.y, first.height)
                                                : block + page.largest_block + codec_bytes);
        }
        readers_.resize(set_chunks(chunk, most, {.channels = first.interleaved()}, scratch));
    }

private:
    static constexpr std::size_t codec_bytes = 256 << 10;

    struct Reader {
        std::unique_ptr<TiffFile> tiff;
        std::size_t file = 0;
        Bytes block;
        /// The page, corner and plane of the decoded block; or, after -1, the file, place and size of raw
        /// rows.
        std::optional<std::array<std::int64_t, 4>> held;
    };

    void read_part(int worker, std::int64_t frame, const Region& part, const VoxelSpan& into) override {
        const int samples = stack_.pages[0].format.samples;
        const std::int64_t channel = frame / info().times;
        const std::int64_t place = stack_.place_of(part.start.z, channel / samples, frame % info().times);
        const Page& page = stack_.pages[place];
        Reader& reader = readers_[worker];
        if (!reader.tiff || reader.file != page.file) {
            reader.tiff = std::make_unique<TiffFile>(stack_.files[page.file]);
            reader.file = page.file;
        }
        if (page.run != 0) {
            read_rows(reader, page, static_cast<int>(channel % samples), part, into);
        } else {
            read_blocks(reader, place, static_cast<int>(channel % samples), part, into);
        }
    }

    static void read_rows(Reader& reader, const Page& page, int sample, const Region& part,
                          const VoxelSpan& into) {
        const PageFormat& format = page.format;
        const std::size_t size = size_of(format.type);
        const std::size_t pixel = format.interleaved() * size;
        const std::size_t row = format.width * pixel;
        const int plane = format.planar ? sample : 0;
        const std::uint64_t first =
            page.run + (plane * format.height + part.start.y) * row + part.start.x * pixel;
        const std::size_t bytes = (part.extent.y - 1) * row + part.extent.x * pixel;
        if (bytes == into.voxel_bytes() && into.is_packed()) {
            reader.tiff->file().read_at(first, {into.data, bytes});
        } else {
            const std::array<std::int64_t, 4> key{-1, static_cast<std::int64_t>(page.file),
                                                  static_cast<std::int64_t>(first),
                                                  static_cast<std::int64_t>(bytes)};
            if (reader.held != key) {
                reader.held.reset();
                reader.block.resize(bytes);
                reader.tiff->file().read_at(first, reader.block);
                reader.held = key;
            }
            gather(&reader.block[(sample - plane) * size], {pixel, row, 0}, into);
        }
        for (std::int64_t y = 0; y < into.extent.y && reader.tiff->is_swapped(); ++y) {
            swap_bytes(into.row(y, 0), into.extent.x, size);
        }
    }

    /// One block, unless the page is cut otherwise than the first.
    void read_blocks(Reader& reader, std::int64_t place, int sample, const Region& part,
                     const VoxelSpan& into) {
        const Page& page = stack_.pages[place];
        const PageFormat& format = page.format;
        const std::size_t size = size_of(format.type);
        const std::size_t pixel = format.interleaved() * size;
        const std::size_t row = format.block_width * pixel;
        const int plane = format.planar ? sample : 0;
        const Index corner{part.start.x / format.block_width * format.block_width,
                           part.start.y / format.block_height * format.block_height, part.start.z};
        const Tiling blocks{{corner, part.end() - corner}, {format.block_width, format.block_height, 1}};
        for (std::int64_t i = 0; i < blocks.size(); ++i) {
            const Region block = blocks[i];
            const std::array<std::int64_t, 4> key{place, block.start.x, block.start.y, plane};
            if (reader.held != key) {
                reader.held.reset();
                reader.tiff->decode(page, block.start.x, block.start.y, plane, reader.block);
                reader.held = key;
            }
            const Region piece = intersection(block, part);
            const Index within = piece.start - block.start;
            gather(&reader.block[within.y * row + within.x * pixel + (sample - plane) * size],
                   {pixel, row, 0}, into.part({piece.start - part.start, piece.extent}));
        }
    }

    Stack stack_;
    std::vector<Reader> readers_;
};

Stack file_stack(const std::string& path, const ReadOptions& options) {
    TiffFile file(path);
    if (std::optional<Stack> stack = ome_stack(file, options)) return *std::move(stack);
    pick_image(1, path, options);
    if (std::optional<Stack> stack = imagej_stack(file, options)) return *std::move(stack);
    return plain_stack(file, options);
}

Stack folder_stack(const std::string& folder, const ReadOptions& options) {
    const std::vector<std::string> files = files_with(folder, {".tif", ".tiff"});
    if (files.empty()) throw FileError(fmt::format("the folder {} holds no TIFF files", folder));
    Stack stack = file_stack(files[0], options);
    if (files.size() == 1 || stack.files.size() > 1) return stack;  // an OME-TIFF set arranges itself

    const std::vector<std::string> slices = numbered_slices(folder, files, options.on_warning);
    if (slices[0] != files[0]) stack = file_stack(slices[0], options);
    stack.files = slices;
    stack.pages.clear();
    stack.slices = static_cast<std::int64_t>(slices.size());
    stack.channels = stack.times = 1;
    stack.metadata["info.format"] = "folder of TIFF slices";
    for (const std::string& path : slices) {
        TiffFile file(path);
        std::vector<Page> pages = plain_stack(file, {}).pages;
        if (pages.size() > 1) {
            throw FileError(fmt::format("{} holds {} pages, so it is no slice of its folder; open one file",
                                        path, pages.size()));
        }
        pages[0].file = stack.pages.size();
        stack.pages.push_back(std::move(pages[0]));
    }
    return stack;
}

/// Replaces each page by one of its reduced copies.
void descend(Stack& stack, std::size_t level) {
    const PageFormat full = stack.pages[0].format;
    std::unique_ptr<TiffFile> file;
    for (Page& page : stack.pages) {
        const std::size_t number = page.file;
        const std::string& path = stack.files[number];
        if (page.levels.size() < level)
            throw FileError(fmt::format("a page of {} lacks level {}", path, level));
        if (!file || file->file().name() != path) file = std::make_unique<TiffFile>(path);
        page = file->page_at(page.levels[level - 1]);
        page.file = number;
    }
    const PageFormat& reduced = stack.pages[0].format;
    const std::array<double, 2> factors{1.0 * full.width / reduced.width, 1.0 * full.height / reduced.height};
    for (int axis = 0; axis < 2; ++axis) {
        stack.origin[axis] += stack.spacing[axis] * (factors[axis] - 1) / 2;  // the outer edges stay in place
        stack.spacing[axis] *= factors[axis];
    }
}

}  // namespace

bool is_tiff(const std::string& path) {
    if (is_folder(path)) return !files_with(path, {".tif", ".tiff"}).empty();
    using namespace std::string_view_literals;
    const std::string magic = first_bytes(path, 4);
    return magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv;
}

std::shared_ptr<Source> open_tiff(const std::string& path, const ReadOptions& options) {
    Stack stack = is_folder(path) ? folder_stack(path, options) : file_stack(path, options);
    const std::size_t levels = stack.pages[0].levels.size() + 1;
    if (levels > 1) stack.metadata["info.levels"] = std::to_string(levels);
    if (const std::size_t level = pick_level(levels, path, options); level > 0) descend(stack, level);

    const PageFormat& first = stack.pages[0].format;
    for (const Page& page : stack.pages) {
        if (page.format.same_pixels(first)) continue;
        throw FileError(fmt::format("{} is not one volume: page {} ({}) is {}, but the first is {}", path,
                                    &page - stack.pages.data(), stack.files[page.file],
                                    to_string(page.format), to_string(first)));
    }
    VolumeInfo info{.extent = {first.width, first.height, stack.slices},
                    .type = first.type,
                    .times = stack.times,
                    .channels = stack.channels * first.samples,
                    .time_step = stack.times > 1 && stack.time_step > 0 ? stack.time_step : 0,
                    .scaling = stack.scaling,
                    .metadata = std::move(stack.metadata)};
    info.meaning.channel_names = std::move(stack.channel_names);
    info.metadata[unoriented_tiff] = "true";
    calibrate(info, stack.spacing, stack.origin, path, options);
    return std::make_shared<TiffSource>(std::move(info), std::move(stack), options.scratch);
}

}  // namespace volfilter::io
