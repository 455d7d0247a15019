#include "io/tiff/array_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/chunked/python_json.hpp"
#include "io/common/messages.hpp"

namespace volfilter::io {
namespace {

/// An axis of more than one value.
struct ArrayAxis {
    std::int64_t size;
    char letter;
    /// 0, 1 or 2 for a page's columns, rows or samples; 3 across the pages.
    int side = 3;
};

/// The page's own sides are the last axes. False if they are not.
bool find_sides(std::vector<ArrayAxis>& axes, const PageFormat& format) {
    const Extent sizes{format.width, format.height, format.samples};
    auto axis = axes.rbegin();
    for (const int side : format.planar ? std::array{0, 1, 2} : std::array{2, 0, 1}) {
        if (sizes[side] == 1) continue;
        // Each plane of samples holds all the slices of a volume.
        if (side == 2 && format.planar && format.depth > 1 && axis != axes.rend()) ++axis;
        if (axis == axes.rend() || axis->size != sizes[side]) return false;
        axis++->side = side;
    }
    return true;
}

/// Turns each letter into one of ours. False if that would be a guess.
bool settle_letters(std::vector<ArrayAxis>& axes) {
    const auto is_free = [&](char letter, const ArrayAxis& asker) {
        return std::ranges::none_of(axes, [&](const ArrayAxis& other) {
            // Each channel may have several samples.
            const bool is_sample = letter == 'C' && std::minmax({asker.side, other.side}) == std::pair(2, 3);
            return &other != &asker && other.letter == letter && !is_sample;
        });
    };
    for (ArrayAxis& axis : axes) {
        if (axis.letter == 'S') axis.letter = 'C';
    }
    const bool names_slices = std::ranges::count(axes, 'Z', &ArrayAxis::letter) > 0;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
        char& letter = axis->letter;
        const bool is_vague = letter == 'Q' || letter == 'I';  // "other", and "sequence"
        if (is_vague && axis->side >= 2) {
            letter = !names_slices ? 'Z' : is_free('C', *axis) ? 'C' : 'T';
        } else if (is_vague || letter == '?') {
            letter = "XYCZ"[axis->side];
        } else if (std::string_view("XYZTC").find(letter) == std::string_view::npos) {
            letter = 'C';  // wavelengths, angles, tiles and the like, which no filter should blend
        }
        if (!is_free(letter, *axis)) return false;
    }
    return true;
}

}  // namespace

ArrayShape::ArrayShape(const Page& first) {
    if (first.array.empty()) return;
    if (first.array.starts_with("shape=(")) {
        for (const std::string_view word :
             text::split(std::string_view(first.array).substr(7, first.array.find(')') - 7), ','))
            sizes.push_back(text::to_integer(text::trim(word)).value_or(1));
    } else if (nlohmann::json json = parse_python_json(first.array, "a TIFF's description");
               json.is_object()) {
        for (const nlohmann::json& size : json["shape"])
            sizes.push_back(size.is_number_integer() ? size.get<std::int64_t>() : 0);
        if (json["axes"].is_string()) axes = json["axes"];
        if (json["name"].is_string()) name = json["name"];
        is_truncated = json["truncated"] == true;
    }
    for (char& letter : axes) letter = static_cast<char>(letter & ~0x20);
    if (axes.size() != sizes.size()) axes.assign(sizes.size(), '?');

    double count = 1;
    for (const std::int64_t size : sizes) count *= static_cast<double>(std::max<std::int64_t>(size, 0));
    count /= static_cast<double>(first.format.width * first.format.height * first.format.samples);
    if (!sizes.empty() && count >= 1 && count < 0x1p53 && count == std::floor(count))
        pages = static_cast<std::int64_t>(count);
}

void ArrayShape::arrange(Stack& stack, const ReadOptions& options) const {
    std::vector<ArrayAxis> longer;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (sizes[i] > 1) longer.push_back({sizes[i], axes[i]});
    }
    stack.make_slices();
    if (!find_sides(longer, stack.pages[0].format)) return;  // another program has kept the description
    for (const ArrayAxis& axis : longer) {
        // tifffile stores any axis of 3 or 4 as red, green and blue.
        if (axis.side == 2 && axis.letter != 'S' && axis.letter != '?') stack.meaning.is_rgb = false;
    }
    if (!settle_letters(longer)) {
        return refuse_unless_lenient(
            options,
            fmt::format(
                "{} holds an array of shape ({}), and its axes ({}) do not tell slices from channels and "
                "time points. Save it with metadata={{'axes': 'TZYX'}} or the like",
                stack.files[0], fmt::join(sizes, ", "), printable(axes)),
            "reads its pages as slices");
    }
    stack.within = "---";
    stack.order.clear();
    stack.counts['Z'] = 1;
    for (const ArrayAxis& axis : longer) {
        if (axis.side < 3) {
            stack.within[axis.side] = axis.letter;
        } else {
            stack.order.insert(0, 1, axis.letter);
            stack.counts[axis.letter] = axis.size;
        }
    }
}

}  // namespace volfilter::io
