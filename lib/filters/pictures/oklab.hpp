#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "volfilter/meaning.hpp"

/// Colours in sRGB, and in Oklab (Ottosson, 2020), where equal distances look about equal. There x is the
/// lightness, from 0 to 1.
namespace volfilter::pictures {

/// Red in the lowest byte, as kernels take a colour.
inline std::uint32_t packed(const Meaning::Colour& colour) {
    return colour[0] | colour[1] << 8U | colour[2] << 16U;
}

inline Vec3<double> to_oklab(const Meaning::Colour& colour) {
    const auto light = [](double level) {
        return level <= 0.04045 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4);
    };
    const double r = light(colour[0] / 255.0), g = light(colour[1] / 255.0), b = light(colour[2] / 255.0);
    const double l = std::cbrt(0.4122214708 * r + 0.5363325363 * g + 0.0514459929 * b);
    const double m = std::cbrt(0.2119034982 * r + 0.6806995451 * g + 0.1073969566 * b);
    const double s = std::cbrt(0.0883024619 * r + 0.2817188376 * g + 0.6299787005 * b);
    return {0.2104542553 * l + 0.7936177850 * m - 0.0040720468 * s,
            1.9779984951 * l - 2.4285922050 * m + 0.4505937099 * s,
            0.0259040371 * l + 0.7827717662 * m - 0.8086757660 * s};
}

/// What sRGB cannot show is clipped.
inline Meaning::Colour from_oklab(const Vec3<double>& lab) {
    const double l = std::pow(lab.x + 0.3963377774 * lab.y + 0.2158037573 * lab.z, 3);
    const double m = std::pow(lab.x - 0.1055613458 * lab.y - 0.0638541728 * lab.z, 3);
    const double s = std::pow(lab.x - 0.0894841775 * lab.y - 1.2914855480 * lab.z, 3);
    const auto level = [](double light) {
        const double encoded = light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
        return static_cast<std::uint8_t>(std::lround(255 * std::clamp(encoded, 0.0, 1.0)));
    };
    return {level(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
            level(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
            level(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

}  // namespace volfilter::pictures
