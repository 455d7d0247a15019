#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/tiling.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/chunked_source.hpp"
#include "io/common/chunked/folder.hpp"
#include "io/common/gather.hpp"
#include "io/common/messages.hpp"
#include "io/tiff/stack.hpp"
#include "io/tiff/tiff.hpp"

namespace volfilter::io {
namespace {

std::vector<std::string> files_of(const Stack& stack) {
    std::vector<std::string> files = stack.files;
    if (!stack.description_file.empty()) files.push_back(stack.description_file);
    return files;
}

/// The columns, rows and samples of a page.
Extent sizes_of(const PageFormat& format) {
    return {format.width, format.height, format.samples};
}

class TiffSource final : public ChunkedSource {
public:
    TiffSource(VolumeInfo info, Stack stack, const std::string& scratch)
        : ChunkedSource(std::move(info), stack.files[0], files_of(stack)), stack_(std::move(stack)) {
        const PageFormat& first = stack_.pages[0].format;
        const std::size_t row = first.width * first.samples * size_of(first.type);
        const Extent block =
            stack_.pages[0].run != 0
                ? Extent{first.width, std::clamp<std::int64_t>((256 << 10) / row, 1, first.height),
                         first.interleaved()}
                : Extent{first.block_width, first.block_height, first.interleaved()};
        std::size_t most = 0;
        for (const Page& page : stack_.pages) {
            const PageFormat& format = page.format;
            const std::size_t decoded = format.block_slice_bytes() * format.block_depth;
            most = std::max(most, page.run != 0 ? row * std::min(block.y, first.height)
                                                : decoded + page.largest_block + codec_bytes);
        }
        PerAxis chunk{{1, 1, 1, 1, 1}};
        for (int side = 0; side < 3; ++side) {
            if (stack_.within[side] != '-') chunk[stack_.within[side]] = block[side];
        }
        // A tile of several slices is decoded once for all of them.
        const char across = stack_.order.empty() ? 'Z' : stack_.order[0];
        if (stack_.within.find(across) == std::string::npos && across != 'X' && across != 'Y')
            chunk[across] = std::min(first.block_depth, stack_.counts[across]);
        readers_.resize(
            set_chunks({chunk['X'], chunk['Y'], chunk['Z']}, most, {chunk['T'], chunk['C']}, scratch));
    }

private:
    static constexpr std::size_t codec_bytes = 256 << 10;

    struct Reader {
        std::unique_ptr<TiffFile> tiff;
        std::size_t file = 0;
        Bytes block;
        /// The directory, corner and plane of the decoded block; or, after -1, the file, place and size of
        /// raw rows.
        std::optional<std::array<std::int64_t, 4>> held;
    };

    /// The axis of space along a page's columns, rows or samples; or 3 or more, for none.
    std::size_t spatial_axis(int side) const { return std::string_view("XYZ").find(stack_.within[side]); }

    void read_part(int worker, std::int64_t frame, const Region& part, const VoxelSpan& into) override {
        if (stack_.within.find('Z') != std::string::npos) return read_of_page(worker, frame, part, into);
        const Extent slice{part.extent.x, part.extent.y, 1};
        for (std::int64_t z = 0; z < part.extent.z; ++z)
            read_of_page(worker, frame, {part.start + Index{0, 0, z}, slice}, into.part({{0, 0, z}, slice}));
    }

    void read_of_page(int worker, std::int64_t frame, const Region& part, const VoxelSpan& into) {
        const PageFormat& first = stack_.pages[0].format;
        PerAxis at{{part.start.x, part.start.y, part.start.z, frame % info().times, frame / info().times}};
        Region wanted{{}, {1, 1, 1}};  // columns, rows and samples
        for (int side = 0; side < 3; ++side) {
            if (stack_.within[side] == '-') continue;
            std::int64_t& index = at[stack_.within[side]];
            wanted.start[side] = index % sizes_of(first)[side];
            index /= sizes_of(first)[side];
            if (spatial_axis(side) < 3) wanted.extent[side] = part.extent[spatial_axis(side)];
        }
        const Page& page = stack_.pages[stack_.place_of(at)];
        if (page.directory == 0) return gather(std::array<std::byte, 8>{}.data(), {}, into);

        Reader& reader = readers_[worker];
        if (!reader.tiff || reader.file != page.file) {
            reader.tiff = std::make_unique<TiffFile>(stack_.files[page.file]);
            reader.file = page.file;
            reader.held.reset();
        }
        VoxelSpan stored = into;
        stored.type = first.type;
        if (page.run != 0 && (!page.format.planar || wanted.extent.z == 1)) {
            read_rows(reader, page, wanted, stored);
        } else {
            read_blocks(reader, page, wanted, stored);
        }
        if (!stack_.real_values.empty()) look_up_in_place(into, size_of(first.type), stack_.real_values);
    }

    /// Copies a `piece` of a page to its place in `into`, which takes `wanted`. Its values lie `strides`
    /// apart.
    void put(const std::byte* first, const Vec3<std::size_t>& strides, const Region& piece,
             const Region& wanted, const VoxelSpan& into) const {
        Vec3<std::size_t> turned;
        Region target{{}, {1, 1, 1}};
        for (int side = 0; side < 3; ++side) {
            const std::size_t axis = spatial_axis(side);
            if (axis >= 3) continue;
            turned[axis] = strides[side];
            target.start[axis] = piece.start[side] - wanted.start[side];
            target.extent[axis] = piece.extent[side];
        }
        gather(first, turned, into.part(target));
    }

    void read_rows(Reader& reader, const Page& page, const Region& wanted, const VoxelSpan& into) const {
        const PageFormat& format = page.format;
        const std::size_t size = size_of(format.type);
        const std::size_t pixel = format.interleaved() * size;
        const std::size_t row = format.width * pixel;
        const std::int64_t plane = format.planar ? wanted.start.z : 0;
        // Where the columns are frames, the next call wants another of them.
        const bool whole_rows = spatial_axis(0) >= 3;
        const std::size_t skipped = whole_rows ? 0 : wanted.start.x * pixel;
        const std::uint64_t first = page.run + (plane * format.height + wanted.start.y) * row + skipped;
        const std::size_t bytes = (wanted.extent.y - 1) * row + (whole_rows ? row : wanted.extent.x * pixel);
        if (stack_.within.starts_with("XY") && pixel == size && bytes == into.voxel_bytes() &&
            into.is_packed()) {
            reader.tiff->file().read_at(first, {into.data, bytes});
            if (reader.tiff->is_swapped()) swap_bytes(into.data, bytes / size, size);
            return;
        }
        const std::array<std::int64_t, 4> key{-1, static_cast<std::int64_t>(page.file),
                                              static_cast<std::int64_t>(first),
                                              static_cast<std::int64_t>(bytes)};
        if (reader.held != key) {
            reader.held.reset();
            reader.block.resize(bytes);
            reader.tiff->file().read_at(first, reader.block);
            if (reader.tiff->is_swapped()) swap_bytes(reader.block.data(), bytes / size, size);
            reader.held = key;
        }
        put(&reader.block[wanted.start.x * pixel - skipped + (wanted.start.z - plane) * size],
            {pixel, row, size}, wanted, wanted, into);
    }

    /// One block, unless the page is cut otherwise than the first.
    void read_blocks(Reader& reader, const Page& page, const Region& wanted, const VoxelSpan& into) const {
        const PageFormat& format = page.format;
        const std::size_t size = size_of(format.type);
        const std::size_t pixel = format.interleaved() * size;
        const std::size_t row = format.block_width * pixel;
        const Extent sides{format.block_width, format.block_height, format.interleaved()};
        const std::int64_t slice = page.slice % format.block_depth;
        Index corner;
        for (int side = 0; side < 3; ++side) corner[side] = wanted.start[side] / sides[side] * sides[side];
        const Tiling blocks{{corner, wanted.end() - corner}, sides};
        for (std::int64_t i = 0; i < blocks.size(); ++i) {
            const Region block = blocks[i];
            const std::array<std::int64_t, 4> key{static_cast<std::int64_t>(page.directory), block.start.x,
                                                  block.start.y,
                                                  (page.slice - slice) * format.samples + block.start.z};
            if (reader.held != key) {
                reader.held.reset();
                reader.tiff->decode(page, block.start.x, block.start.y, static_cast<int>(block.start.z),
                                    reader.block);
                reader.held = key;
            }
            const Region piece = intersection(block, wanted);
            const Index within = piece.start - block.start;
            put(&reader.block[slice * format.block_slice_bytes() + within.y * row + within.x * pixel +
                              within.z * size],
                {pixel, row, size}, piece, wanted, into);
        }
    }

    Stack stack_;
    std::vector<Reader> readers_;
};

Stack file_stack(const std::string& path, const ReadOptions& options) {
    TiffFile file(path);
    std::optional<Stack> stack = ome_stack(file, options);
    if (!stack) stack = imagej_stack(file, options, false);
    if (!stack) stack = scanimage_stack(file, options);
    return stack ? *std::move(stack) : plain_stack(file, options);
}

/// It may have been cut out of a stack, and still have that one's description.
Stack slice_stack(const std::string& path, const ReadOptions& options) {
    TiffFile file(path);
    std::optional<Stack> stack = imagej_stack(file, options, true);
    return stack ? *std::move(stack) : plain_stack(file, {.lenient = true});
}

VolumeInfo grid_of(const Stack& stack, const std::string& path, const ReadOptions& options) {
    const PageFormat& first = stack.pages[0].format;
    for (const Page& page : stack.pages) {
        if (page.format.same_pixels(first)) continue;
        throw FileError(fmt::format("{} is not one volume: page {} ({}) is {}, but the first is {}", path,
                                    &page - stack.pages.data(), stack.files[page.file],
                                    to_string(page.format), to_string(first)));
    }
    PerAxis sizes = stack.counts;
    for (int side = 0; side < 3; ++side) {
        if (stack.within[side] != '-') sizes[stack.within[side]] *= sizes_of(first)[side];
    }
    VolumeInfo info{.extent = {sizes['X'], sizes['Y'], sizes['Z']},
                    .type = first.is_half || !stack.real_values.empty() ? PixelType::float32 : first.type,
                    .times = sizes['T'],
                    .channels = sizes['C'],
                    .time_step = sizes['T'] > 1 && stack.time_step > 0 ? stack.time_step : 0,
                    .scaling = stack.scaling,
                    .metadata = stack.metadata};
    info.metadata[unoriented_tiff] = "true";
    calibrate(info, stack.spacing, stack.origin, path, options);
    return info;
}

struct TiffImage {
    Stack stack;
    VolumeInfo info;
};

TiffImage image_of(Stack stack, const std::string& path, const ReadOptions& options) {
    VolumeInfo info = grid_of(stack, path, options);
    stack.meaning.apply_to(info);
    return {std::move(stack), std::move(info)};
}

TiffImage folder_image(const std::string& folder, const ReadOptions& options) {
    const std::vector<std::string> files = files_with(folder, {".tif", ".tiff"});
    if (files.empty()) throw FileError(fmt::format("the folder {} holds no TIFF files", folder));
    if (files.size() == 1) return image_of(file_stack(files[0], options), folder, options);
    TiffFile any(files[0]);
    std::optional<Stack> ome = ome_stack(any, options);
    if (ome && (ome->files.size() > 1 || ome->metadata.contains("info.series")))
        return image_of(*std::move(ome), folder, options);  // an OME-TIFF set arranges itself

    const std::vector<std::string> slices = numbered_slices(folder, files, options);
    auto [stack, first] =
        image_of(ome ? file_stack(slices[0], options) : slice_stack(slices[0], options), folder, {});
    stack.files = slices;
    stack.pages.clear();
    for (const std::string& path : slices) {
        Stack slice = slice_stack(path, {});
        if (slice.pages.size() > 1 || first.extent.z > 1) {
            refuse("{} holds {} pages, so it is no slice of its folder; open one file", path,
                   std::max(std::ssize(slice.pages), first.extent.z));
        }
        if (slice.scaling.slope != stack.scaling.slope ||
            slice.scaling.intercept != stack.scaling.intercept ||
            !std::ranges::equal(std::as_bytes(std::span(slice.real_values)),
                                std::as_bytes(std::span(stack.real_values)))) {
            refuse("{} is not one volume: the values of {} are calibrated otherwise than those of {}", folder,
                   path, slices[0]);
        }
        slice.pages[0].file = stack.pages.size();
        stack.pages.push_back(std::move(slice.pages[0]));
    }
    stack.make_slices();
    stack.metadata["info.format"] = "folder of TIFF slices";
    VolumeInfo info = grid_of(stack, folder, options);
    take_meaning_of_slice(info, first);
    return {std::move(stack), std::move(info)};
}

/// Replaces each page by one of its reduced copies.
void descend(TiffImage& image, std::size_t level, const std::string& name) {
    auto& [stack, info] = image;
    std::unique_ptr<TiffFile> file;
    for (Page& page : stack.pages) {
        const std::size_t number = page.file;
        const std::string& path = stack.files[number];
        if (page.levels.size() < level)
            throw FileError(fmt::format("a page of {} lacks level {}", path, level));
        if (!file || file->file().name() != path) file = std::make_unique<TiffFile>(path);
        const PageFormat full = page.format;
        page = file->page_at(page.levels[level - 1]).at_slice(page.slice);
        page.file = number;
        if (page.format.type != full.type || page.format.samples != full.samples ||
            page.format.is_half != full.is_half || page.format.depth != full.depth)
            throw FileError(fmt::format("level {} of {} has other pixels than the image", level, path));
    }
    const VolumeInfo reduced = grid_of(stack, name, {});
    if (reduced.frames() != info.frames())
        throw FileError(fmt::format("level {} of {} has other channels than the image", level, name));
    info = at_level(info, reduced.extent);
}

}  // namespace

bool is_tiff(const std::string& path) {
    if (is_folder(path)) return !files_with(path, {".tif", ".tiff"}).empty();
    using namespace std::string_view_literals;
    const std::string magic = first_bytes(path, 4);
    return magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv;
}

std::shared_ptr<Source> open_tiff(const std::string& path, const ReadOptions& options) {
    TiffImage image =
        is_folder(path) ? folder_image(path, options) : image_of(file_stack(path, options), path, options);
    const std::size_t levels = image.stack.pages[0].levels.size() + 1;
    if (levels > 1) image.info.metadata["info.levels"] = std::to_string(levels);
    if (const std::size_t level = pick_level(levels, path, options); level > 0) descend(image, level, path);
    if (image.stack.pages[0].format.is_half) image.stack.real_values = float16_values();
    return std::make_shared<TiffSource>(std::move(image.info), std::move(image.stack), options.scratch);
}

}  // namespace volfilter::io
