// The parameters of `render`, as words.
#include <fmt/core.h>

#include <cmath>

#include "core/text.hpp"
#include "filters/render/camera.hpp"
#include "filters/render/hex.hpp"

namespace volfilter {
namespace {

/// Empty unless the text is three numbers with commas between them.
std::optional<Vec3<double>> three_numbers(std::string_view text) {
    const std::vector<std::string_view> parts = text::split(text, ',');
    Vec3<double> numbers;
    for (int i = 0; i < 3; ++i) {
        const std::optional<double> number = parts.size() == 3 ? text::to_number(parts[i]) : std::nullopt;
        if (!number) return std::nullopt;
        numbers[i] = *number;
    }
    return numbers;
}

}  // namespace

void ValueText<Render::Background>::read(Value& value, std::string_view text, const Catalogue& /*from*/) {
    const std::string typed = text::lower(text::trim(text));
    std::optional<Vec3<double>> parts = three_numbers(typed == "black"   ? "0,0,0"
                                                      : typed == "white" ? "255,255,255"
                                                                         : typed);
    if (const auto hex = render::colour_in_hex(typed))
        parts = {1.0 * (*hex)[0], 1.0 * (*hex)[1], 1.0 * (*hex)[2]};
    for (int i = 0; i < 3; ++i) {
        if (!parts || !((*parts)[i] >= 0 && (*parts)[i] <= 255) || (*parts)[i] != std::floor((*parts)[i])) {
            throw ArgumentError(
                fmt::format("'{}' is not a colour; write black, white, '#20283c', or red, green and blue up "
                            "to 255 like 32,40,60",
                            text));
        }
        value.colour[i] = static_cast<std::uint8_t>((*parts)[i]);
    }
}

std::vector<std::string> ValueText<Render::Background>::write(const Value& value) {
    const auto [red, green, blue] = value.colour;
    return {value.colour == Meaning::Colour{} ? "black" : fmt::format("{},{},{}", red, green, blue)};
}

void ValueText<std::vector<Render::Clip>>::read(Value& value, std::string_view text, const Catalogue& from) {
    const std::size_t at = text.find('@');
    const std::string_view direction = text.substr(0, at);
    Render::Clip clip;
    if (direction.find(',') == std::string_view::npos) {
        Render::Side side{};
        ValueText<Render::Side>::read(side, direction, from);
        clip.normal = render::direction_of(side);
    } else if (const auto normal = three_numbers(direction)) {
        clip.normal = *normal;
    } else {
        throw ArgumentError(
            fmt::format("'{}' is not a plane; write it like left, 1,1,0 or superior@0,0,20mm", text));
    }
    if (at != std::string_view::npos) clip.through = Point::parse(text.substr(at + 1));
    value.push_back(clip);
}

std::vector<std::string> ValueText<std::vector<Render::Clip>>::write(const Value& value) {
    std::vector<std::string> words;
    for (const auto& [normal, through] : value)
        words.push_back(fmt::format("{},{},{}{}", normal.x, normal.y, normal.z,
                                    through ? "@" + to_string(*through) : ""));
    return words;
}

void ValueText<Transfer>::read(Value& value, std::string_view text, const Catalogue& from) {
    value = Transfer::read(from.locate(std::string(text)));
}

std::vector<std::string> ValueText<Transfer>::write(const Value& value) {
    if (value.path.empty()) throw ArgumentError("a transfer function in memory cannot be written as a word");
    return {value.path};
}

}  // namespace volfilter
