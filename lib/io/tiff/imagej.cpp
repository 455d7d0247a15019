// ImageJ keeps the shape and calibration of a hyperstack as "key=value" lines in the first page's
// description.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/tiff/imagej_channels.hpp"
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
    // Some writers give the resolution per centimetre, as its tag says, and describe micrometres.
    if (file.is_resolution_per_centimetre() && millimetres_per(unit_name) == 1e-3) {
        step.x *= 1e4;
        step.y *= 1e4;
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
}

constexpr int straight_line = 0;
constexpr int optical_density = 21;

/// What Analyze > Calibrate offers, by ImageJ's numbers.
double calibration_curve(std::int64_t function, const std::array<double, 5>& coefficients, double x) {
    const auto [a, b, c, d, e] = coefficients;
    switch (function) {
        case straight_line: return a + x * b;
        case 1: return a + x * (b + x * c);
        case 2: return a + x * (b + x * (c + x * d));
        case 3: return a + x * (b + x * (c + x * (d + x * e)));
        case 4: return a * std::exp(b * x);
        case 5: return a * std::pow(x, b);
        case 6: return x == 0 ? -1000 * a : a * std::log(b * x);
        case 7: return d + (a - d) / (1 + std::pow(x / c, b));                       // Rodbard
        case 8: return x <= a ? 0 : b * std::pow(x - a, c) * std::exp((a - x) / d);  // gamma variate
        case 9: return x <= c ? NAN : a + b * std::log(x - c);
        case 10: return x < a || x >= d ? 0 : c * std::pow((x - a) / (d - x), 1 / b);  // NIH Image's Rodbard
        case 11: return a * std::exp(-b * x) + c;
        case 12: return a + (b - a) * std::exp(-(x - c) * (x - c) / (2 * d * d));
        case 13: return a * (1 - std::exp(-b * x)) + c;
        default: return std::log10(255 / std::max(x, 0.5));
    }
}

/// ImageJ calibrates samples of 8 and 16 bits only. A straight line is also how it stores signed ones.
void read_value_calibration(const Properties& properties, Stack& stack) {
    const PageFormat& format = stack.pages[0].format;
    const std::int64_t function = text::to_integer(properties.word("cf")).value_or(-1);
    const bool is_fitted = function >= 0 && function <= 13 && !properties.word("c1").empty();
    const bool applies = size_of(format.type) <= 2 && !format.is_half && !format.is_rgb &&
                         (is_fitted || (function == optical_density && format.bits == 8));
    if ((applies || size_of(format.type) > 2) && text::lower(properties.word("vunit")) != "gray value")
        stack.meaning.unit = properties.word("vunit");
    if (!applies) return;

    std::array<double, 5> coefficients{};
    for (int i = 0; i < 5; ++i) coefficients[i] = properties.number(fmt::format("c{}", i), 0);
    const bool clips = properties.word("zeroclip") == "true";
    // It shifts int16 to uint16 as it reads, and calibrates that.
    const int shift = format.type == PixelType::int16 ? 1 << 15 : 0;
    if (function == straight_line && !clips) {
        stack.scaling = {coefficients[1], coefficients[0] + shift * coefficients[1]};
        return;
    }
    stack.real_values.resize(std::size_t{1} << 8 * size_of(format.type));
    for (int bits = 0; bits < std::ssize(stack.real_values); ++bits) {
        const double value = calibration_curve(function, coefficients, bits ^ shift);
        stack.real_values[bits] = clips && value < 0 ? 0 : static_cast<float>(value);
    }
}

void read_hyperstack(const Properties& properties, Stack& stack, const ReadOptions& options) {
    const std::int64_t pages = std::ssize(stack.pages);
    const std::int64_t times = properties.count("frames");
    std::int64_t channels = properties.count("channels");
    std::int64_t slices = properties.count("slices");
    // Some writers count the samples of an RGB page as channels.
    if (channels == stack.pages[0].format.samples && slices * times == pages) channels = 1;
    if (channels == 1 && times == 1) {
        if (slices == 1) slices = properties.count("images");
        slices = std::max(slices, pages);  // slices may have been appended
    }
    if (pages % channels != 0 || slices * times != pages / channels) {
        return give_up_axes(stack,
                            fmt::format("{} slices, {} channels and {} time points", slices, channels, times),
                            options);
    }
    stack.counts = {{1, 1, slices, times, channels}};
    stack.order = "CZT";
    std::string order(properties.word("order"));
    std::ranges::transform(order, order.begin(),
                           [](char letter) { return static_cast<char>(letter & ~0x20); });
    if (std::ranges::is_permutation(order, stack.order)) stack.order = order;
}

}  // namespace

std::optional<Stack> imagej_stack(TiffFile& file, const ReadOptions& options, bool is_slice) {
    if (!file.description().starts_with("ImageJ=") && !file.description().starts_with("SCIFIO=")) return {};
    const Properties properties(file.description());
    Stack stack{.files = {file.file().name()}, .pages = file.pages()};
    pick_image({{}}, stack.files[0], options);
    stack.metadata["info.format"] = "ImageJ TIFF";
    read_calibration(properties, file, stack, options);
    read_value_calibration(properties, stack);
    stack.meaning.is_rgb = stack.pages[0].format.is_rgb;
    stack.meaning.key = properties.word(meaning_key_name);
    stack.meaning.place = properties.word(TiffMeaning::place_name);

    // Past 4 GiB ImageJ writes one directory. But a page that another program cut out of a stack keeps the
    // description, and has no room for the others.
    const Page& first = stack.pages.front();
    const bool lone_page = first.run == 0 || first.directory > first.run ||
                           (is_slice && file.file().size() - first.run < 2 * first.format.bytes());
    const std::int64_t images = properties.count("images");
    if (stack.pages.size() == 1 && images > 1 && !lone_page) add_unlisted_pages(stack, images, file, options);

    is_slice ? stack.make_slices() : read_hyperstack(properties, stack, options);
    read_imagej_channels(file, stack);
    if (stack.counts['Z'] == 1 && properties.word("spacing").empty()) stack.spacing.z = 0;
    return stack;
}

std::string imagej_description(const VolumeInfo& info, const TiffMeaning& meaning) {
    const std::int64_t channels = meaning.is_rgb ? 1 : info.channels;
    std::string text = fmt::format("ImageJ=1.11a\nimages={}\n", info.extent.z * info.times * channels);
    if (channels > 1) text += fmt::format("channels={}\n", channels);
    if (info.extent.z > 1) text += fmt::format("slices={}\n", info.extent.z);
    if (info.times > 1) text += fmt::format("frames={}\n", info.times);
    if (info.times * channels > 1) text += "hyperstack=true\n";
    if (channels > 1) text += "mode=composite\n";
    if (!meaning.unit.empty()) text += fmt::format("vunit={}\n", meaning.unit);
    if (!meaning.key.empty()) text += fmt::format("{}={}\n", meaning_key_name, meaning.key);
    if (!meaning.place.empty()) text += fmt::format("{}={}\n", TiffMeaning::place_name, meaning.place);
    if (info.time_step > 0) text += fmt::format("finterval={}\n", info.time_step);
    if (!info.geometry.spacing_known) return text;

    const LengthUnit unit = unit_for(PartialScale::of(info));
    const Vec3<double> spacing = info.geometry.spacing();
    text += fmt::format("unit={}\nspacing={:.15g}\n", unit.imagej, spacing.z / unit.millimetres);
    for (int axis = 0; axis < 3 && is_axis_aligned(info.geometry); ++axis) {
        const double origin = info.geometry.affine[axis][3];
        if (origin != 0) text += fmt::format("{}origin={:.15g}\n", "xyz"[axis], -origin / spacing[axis]);
    }
    return text;
}

}  // namespace volfilter::io
