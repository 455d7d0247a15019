// A TIFF file that is neither ImageJ's nor OME's: its pages are slices, unless tifffile or MetaMorph say
// more.

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/tiff/stack.hpp"

namespace volfilter::io {
namespace {

/// The value of `key` in the JSON line with which tifffile describes an array, between its brackets or
/// quotes.
std::string_view described(std::string_view json, std::string_view key, char opening, char closing) {
    const std::size_t at = json.find(fmt::format("\"{}\": {}", key, opening));
    if (!json.starts_with('{') || at == std::string_view::npos) return {};
    json.remove_prefix(at + key.size() + 5);
    return json.substr(0, json.find(closing));
}

/// The pages that tifffile's array fills; 0 if the description is another's, or does not fit the pages.
std::int64_t described_pages(std::string_view description, const PageFormat& format) {
    double count = 1;
    for (const std::string_view size : text::split(described(description, "shape", '[', ']'), ','))
        count *= text::to_number(text::trim(size)).value_or(0);
    count /= static_cast<double>(format.width * format.height * format.samples);
    return count >= 1 && count < 0x1p53 && count == std::floor(count) ? static_cast<std::int64_t>(count) : 0;
}

/// tifffile stores an array of any shape as a run of pages.
void apply_array_shape(std::string_view description, Stack& stack, const ReadOptions& options) {
    const std::vector<std::string_view> shape = text::split(described(description, "shape", '[', ']'), ',');
    const std::string_view axes = described(description, "axes", '"', '"');
    std::string order;
    std::map<char, std::int64_t> sizes;
    std::int64_t pages = 1;
    bool named = axes.size() == shape.size();
    for (std::size_t i = 0; i < shape.size() && pages < stack.slices; ++i) {
        const std::int64_t size = text::to_integer(text::trim(shape[i])).value_or(0);
        if (size < 1 || size > stack.slices) return;
        if (size == 1) continue;
        const char axis = named ? axes[i] : '?';
        named =
            named && std::string_view("ZCT").find(axis) != std::string_view::npos && !sizes.contains(axis);
        order.insert(0, 1, axis);
        sizes[axis] = size;
        pages *= size;
    }
    if (pages != stack.slices) return;
    if (!named) {
        if (order.size() < 2) return;
        warn(options.on_warning,
             fmt::format("{} holds an array of shape ({}) whose axes are not named Z, C and "
                         "T; its {} pages are read as slices",
                         stack.files[0], described(description, "shape", '[', ']'), pages));
        return;
    }
    for (const char axis : {'Z', 'C', 'T'}) {
        if (sizes.try_emplace(axis, 1).second) order += axis;
    }
    stack.order = order;
    stack.slices = sizes['Z'];
    stack.channels = sizes['C'];
    stack.times = sizes['T'];
}

}  // namespace

void add_unlisted_pages(Stack& stack, std::int64_t images, const TiffFile& file) {
    const Page first = stack.pages.front();
    if (first.run == 0) {
        throw FileError(
            fmt::format("{} lists only the first of its {} compressed images; save it uncompressed",
                        file.file().name(), images));
    }
    const std::uint64_t present = (file.file().size() - first.run) / first.format.bytes();
    if (present < static_cast<std::uint64_t>(images)) {
        throw FileError(fmt::format("{} is cut short: it holds {} of its {} images", file.file().name(),
                                    present, images));
    }
    stack.pages.resize(images, first);
    for (std::int64_t i = 1; i < images; ++i) stack.pages[i].run += i * first.format.bytes();
}

Stack plain_stack(TiffFile& file, const ReadOptions& options) {
    Stack stack{.files = {file.file().name()}, .pages = file.pages()};
    stack.metadata["info.format"] = "TIFF";
    const PageFormat first = stack.pages[0].format;
    std::erase_if(stack.pages,
                  [&](const Page& page) { return page.is_thumbnail && !page.format.same_pixels(first); });
    const std::int64_t in_array = described_pages(file.description(), first);
    const bool truncated = file.description().find(R"("truncated": true)") != std::string::npos;
    const std::int64_t in_run = truncated ? in_array : file.metamorph_planes();
    if (stack.pages.size() == 1 && in_run > 1) add_unlisted_pages(stack, in_run, file);
    stack.slices = std::ssize(stack.pages);
    if (in_array > 1 && in_array != stack.slices) {
        warn(options.on_warning,
             fmt::format("{} describes an array of {} pages, but lists {}, which are read as slices",
                         stack.files[0], in_array, stack.slices));
    }
    apply_array_shape(file.description(), stack, options);
    return stack;
}

}  // namespace volfilter::io
