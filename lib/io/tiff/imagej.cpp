// ImageJ keeps the shape and calibration of a hyperstack as "key=value" lines in the first page's
// description.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/messages.hpp"
#include "io/tiff/stack.hpp"

namespace volfilter::io {
namespace {

class Properties {
public:
    explicit Properties(std::string_view description) {
        for (const std::string_view line : text::split(description, '\n')) {
            const std::size_t equals = line.find('=');
            if (equals == std::string_view::npos) continue;
            values_[text::trim(line.substr(0, equals))] = text::trim(line.substr(equals + 1));
        }
    }

    std::string_view word(std::string_view key, std::string_view otherwise = {}) const {
        const auto found = values_.find(key);
        return found == values_.end() ? otherwise : found->second;
    }
    double number(std::string_view key, double otherwise) const {
        return text::to_number(word(key)).value_or(otherwise);
    }
    std::int64_t count(std::string_view key) const {
        return std::clamp<std::int64_t>(text::to_integer(word(key)).value_or(1), 1, VolumeInfo::max_side);
    }

private:
    std::map<std::string_view, std::string_view> values_;
};

void read_calibration(const Properties& properties, const TiffFile& file, Stack& stack,
                      const ReadOptions& options) {
    const std::string_view unit_name = properties.word("unit", "pixel");
    if (!millimetres_per(unit_name) && !unit_name.starts_with("pixel") && !options.spacing) {
        warn(options.on_warning,
             fmt::format("the spacing of {} is ignored: its unit '{}' is no length such as mm or um",
                         stack.files[0], printable(unit_name)));
    }
    // ImageJ leaves out a slice spacing of 1.
    Vec3<double> step{0, 0, std::abs(properties.number("spacing", 1))};
    for (int axis = 0; axis < 2; ++axis) {
        // libtiff gives a float, whose eighth digit is noise.
        const double resolution = file.pixels_per_unit(axis);
        if (resolution > 0) step[axis] = text::to_number(fmt::format("{:.7g}", 1 / resolution)).value_or(0);
    }
    for (int axis = 0; axis < 3; ++axis) {
        const std::string letter(1, "xyz"[axis]);
        const std::string_view unit = properties.word(letter + "unit", properties.word("unit"));
        stack.spacing[axis] = step[axis] * millimetres_per(unit).value_or(0);
        stack.origin[axis] =
            -properties.number(letter + "origin", 0) * stack.spacing[axis];  // given in pixels
    }
    stack.time_step =
        properties.number("finterval", 0) * seconds_per(properties.word("tunit", "s")).value_or(0);
    // Function 0 is a straight line, which is also how ImageJ stores signed 16-bit values.
    if (properties.word("cf") == "0")
        stack.scaling = {properties.number("c1", 1), properties.number("c0", 0)};
}

}  // namespace

std::optional<Stack> imagej_stack(TiffFile& file, const ReadOptions& options) {
    if (!file.description().starts_with("ImageJ=") && !file.description().starts_with("SCIFIO=")) return {};
    const Properties properties(file.description());
    Stack stack{.files = {file.file().name()}, .pages = file.pages()};
    stack.metadata["info.format"] = "ImageJ TIFF";
    read_calibration(properties, file, stack, options);

    // Past 4 GiB ImageJ writes one directory. But a page that another program cut out of a stack keeps the
    // description, and has no room for the others.
    const Page& first = stack.pages.front();
    const bool lone_page = stack.pages.size() == 1 && (first.run == 0 || first.directory > first.run);
    const std::int64_t images = properties.count("images");
    if (stack.pages.size() == 1 && images > 1 && !lone_page) add_unlisted_pages(stack, images, file);

    stack.slices = properties.count("slices");
    stack.channels = properties.count("channels");
    stack.times = properties.count("frames");
    stack.order = "CZT";
    std::string order(properties.word("order"));
    std::ranges::transform(order, order.begin(),
                           [](char letter) { return static_cast<char>(letter & ~0x20); });
    if (std::ranges::is_permutation(order, stack.order)) stack.order = order;

    const auto pages = static_cast<std::int64_t>(stack.pages.size());
    // Some writers count the samples of an RGB page as channels.
    if (stack.channels == stack.pages[0].format.samples && stack.slices * stack.times == pages)
        stack.channels = 1;
    if (pages % stack.channels != 0 || stack.slices * stack.times != pages / stack.channels) {
        if (stack.slices > 1 || stack.channels > 1 || stack.times > 1) {
            warn(options.on_warning,
                 fmt::format(
                     "{} describes {} slices, {} channels and {} time points, but holds {} pages, which "
                     "are read as slices",
                     stack.files[0], stack.slices, stack.channels, stack.times, pages));
        }
        stack.slices = pages;
        stack.channels = stack.times = 1;
    }
    if (stack.slices == 1 && properties.word("spacing").empty()) stack.spacing.z = 0;
    return stack;
}

std::string imagej_description(const VolumeInfo& info) {
    std::string text = fmt::format("ImageJ=1.11a\nimages={}\n", info.extent.z * info.frames());
    if (info.channels > 1) text += fmt::format("channels={}\n", info.channels);
    if (info.extent.z > 1) text += fmt::format("slices={}\n", info.extent.z);
    if (info.times > 1) text += fmt::format("frames={}\n", info.times);
    if (info.frames() > 1) text += "hyperstack=true\n";
    if (info.channels > 1) text += "mode=composite\n";
    if (info.time_step > 0) text += fmt::format("finterval={}\n", info.time_step);
    if (!info.geometry.spacing_known) return text;

    const LengthUnit unit = unit_for(info.geometry);
    const Vec3<double> spacing = info.geometry.spacing();
    text += fmt::format("unit={}\nspacing={:.15g}\n", unit.imagej, spacing.z / unit.millimetres);
    for (int axis = 0; axis < 3 && is_axis_aligned(info.geometry); ++axis) {
        const double origin = info.geometry.affine[axis][3];
        if (origin != 0) text += fmt::format("{}origin={:.15g}\n", "xyz"[axis], -origin / spacing[axis]);
    }
    return text;
}

}  // namespace volfilter::io
