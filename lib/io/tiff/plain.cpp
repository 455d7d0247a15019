// A TIFF file that is neither ImageJ's, OME's nor ScanImage's. Pages of one size are the slices of one image,
// unless tifffile or MetaMorph say more.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/tiff/array_shape.hpp"
#include "io/tiff/stack.hpp"

namespace volfilter::io {
namespace {

using Pages = std::vector<Page>;

/// Each of tifffile's arrays is an image. Other pages are sorted by their size.
std::vector<Pages> images_among(Pages pages) {
    // Frames that were written one by one are each an array.
    const bool has_stacks =
        std::ranges::any_of(pages, [](const Page& page) { return ArrayShape(page).pages > 1; });
    std::vector<Pages> images;
    std::map<std::string, std::size_t> by_size;
    for (auto page = pages.begin(); page != pages.end();) {
        const ArrayShape array = has_stacks ? ArrayShape(*page) : ArrayShape(Page{});
        if (array.pages == 0) {
            const std::size_t number =
                by_size.try_emplace(to_string(page->format), images.size()).first->second;
            images.resize(std::max(images.size(), number + 1));
            images[number].push_back(std::move(*page++));
            continue;
        }
        const auto most =
            page + std::min(array.is_truncated ? page->format.depth : array.pages, pages.end() - page);
        // A program that copies the description puts it on every page.
        const auto end = std::find_if(page + 1, most, [&](const Page& next) {
            return !next.format.same_pixels(page->format) ||
                   (!next.array.empty() && next.array != page->array);
        });
        images.emplace_back(std::make_move_iterator(page), std::make_move_iterator(end));
        page = end;
    }
    return images;
}

bool is_level_of(const Pages& small, const Pages& full) {
    const PageFormat& a = small[0].format;
    const PageFormat& b = full[0].format;
    const double factor = static_cast<double>(b.width) / static_cast<double>(a.width);
    return small.size() == full.size() && a.type == b.type && a.samples == b.samples && factor > 1.5 &&
           (b.is_tiled ? a.is_tiled : small[0].is_thumbnail) &&
           std::abs(static_cast<double>(b.height) / factor - static_cast<double>(a.height)) <=
               1 + static_cast<double>(a.height) / static_cast<double>(a.width);
}

/// A pyramid may lie among the pages, and not below them. Its levels go to the pages that they reduce.
void fold_levels(std::vector<Pages>& images) {
    const auto is_marked = [](const Pages& image) { return image[0].is_thumbnail; };
    const auto full = std::ranges::find_if_not(images, is_marked);
    if (full == images.end() || !full->front().levels.empty()) return;
    for (auto image = full + 1; image != images.end(); ++image) {
        // tifffile marks levels, so an array that is not marked is an image of its own.
        if (!is_level_of(*image, *full) || (!image->front().array.empty() && !is_marked(*image))) continue;
        for (std::size_t i = 0; i < image->size(); ++i) (*full)[i].levels.push_back((*image)[i].directory);
        image->clear();
    }
    std::erase_if(images, [](const Pages& image) { return image.empty(); });
}

std::vector<ListedImage> list_of(const std::vector<Pages>& images) {
    const PageFormat& main = images[0][0].format;
    std::vector<ListedImage> list;
    for (const Pages& image : images) {
        const Page& first = image[0];
        const std::string name = ArrayShape(first).name;
        // Scanners of slides store the slide in tiles, and all else in strips.
        const bool beside_slide = main.is_tiled && !first.format.is_tiled && first.array.empty();
        const bool is_picture =
            image.size() == 1 && !first.format.same_pixels(main) && (beside_slide || names_an_aside(name));
        list.push_back({name, fmt::format("{} page(s) of {}", image.size(), to_string(first.format)),
                        is_picture || std::ranges::all_of(image, &Page::is_thumbnail)});
    }
    return list;
}

/// Aperio's description has "|MPP = 0.25|", in micrometres.
void read_slide_spacing(std::string_view description, Stack& stack) {
    if (!description.starts_with("Aperio")) return;
    for (const std::string_view field : text::split(description, '|')) {
        if (field.starts_with("MPP = "))
            stack.spacing.x = stack.spacing.y =
                text::to_number(text::trim(field.substr(6))).value_or(0) * 1e-3;
    }
}

}  // namespace

void add_unlisted_pages(Stack& stack, std::int64_t images, const TiffFile& file, const ReadOptions& options) {
    Page first = stack.pages.front();
    first.array.clear();
    if (first.run == 0) {
        throw FileError(
            fmt::format("{} lists only the first of its {} compressed images; save it uncompressed",
                        file.file().name(), images));
    }
    const auto present = static_cast<std::int64_t>((file.file().size() - first.run) / first.format.bytes());
    if (present < images) {
        refuse_unless_lenient(
            options,
            fmt::format("{} is cut short: it holds {} of its {} images", file.file().name(), present, images),
            "reads those");
    }
    stack.pages.resize(std::min(present, images), first);
    for (std::size_t i = 1; i < stack.pages.size(); ++i)
        stack.pages[i].run = first.run + i * first.format.bytes();
}

void give_up_axes(Stack& stack, const std::string& described, const ReadOptions& options) {
    refuse_unless_lenient(
        options,
        fmt::format("{} describes {}, but holds {} pages", stack.files[0], described, stack.pages.size()),
        "reads them as slices");
    stack.make_slices();
}

Stack plain_stack(TiffFile& file, const ReadOptions& options) {
    const std::string& path = file.file().name();
    std::vector<Pages> images = images_among(file.pages());
    fold_levels(images);
    const std::size_t picked = pick_image(list_of(images), path, options);
    Stack stack{.files = {path}, .pages = std::move(images[picked])};
    stack.metadata["info.format"] = "TIFF";
    if (images.size() > 1)
        stack.metadata["info.series"] = fmt::format("{} of 0 to {}", picked, images.size() - 1);
    if (picked == 0) read_slide_spacing(file.description(), stack);
    stack.meaning.is_rgb = stack.pages[0].format.is_rgb;

    const ArrayShape array(stack.pages[0]);
    const std::int64_t in_run = array.is_truncated ? array.pages : picked == 0 ? file.metamorph_planes() : 0;
    const std::int64_t depth = stack.pages[0].format.depth;
    if (std::ssize(stack.pages) == depth && in_run > depth) add_unlisted_pages(stack, in_run, file, options);
    if (array.pages == std::ssize(stack.pages)) {
        array.arrange(stack, options);
    } else if (array.pages > 1) {
        give_up_axes(stack, fmt::format("an array of {} pages", array.pages), options);
    } else if (array.pages == 1) {
        array.arrange(stack, options);
        // Frames that are stacks themselves can only follow each other in time.
        const char axis = stack.within.find('Z') == std::string::npos ? 'Z' : 'T';
        stack.order = axis;
        stack.counts = {{1, 1, 1, 1, 1}};
        stack.counts[axis] = std::ssize(stack.pages);
    } else if (depth > 1) {
        stack.order = "ZT";
        stack.counts = {{1, 1, depth, std::ssize(stack.pages) / depth, 1}};
    } else {
        stack.make_slices();
    }
    return stack;
}

}  // namespace volfilter::io
