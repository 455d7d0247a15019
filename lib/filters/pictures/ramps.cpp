#include <algorithm>
#include <cmath>
#include <mutex>
#include <span>

#include "filters/pictures/oklab.hpp"
#include "filters/pictures/painting.hpp"

namespace volfilter::pictures {
namespace {

// Every fifteenth colour of the maps by Nathaniel Smith, Stefan van der Walt and (viridis) Eric Firing, who
// have dedicated them to the public domain under CC0.
using Stops = std::array<std::uint32_t, 18>;
constexpr Stops viridis_stops{0x440154, 0x481769, 0x472a7a, 0x433d84, 0x3d4e8a, 0x355e8d,
                              0x2e6d8e, 0x297b8e, 0x23898e, 0x1f978b, 0x21a585, 0x2eb37c,
                              0x46c06f, 0x65cb5e, 0x89d548, 0xb0dd2f, 0xd8e219, 0xfde725};
constexpr Stops magma_stops{0x000004, 0x090720, 0x1a1042, 0x311165, 0x4a1079, 0x621980,
                            0x792282, 0x912b81, 0xaa337d, 0xc23b75, 0xd9466b, 0xec5860,
                            0xf7725c, 0xfc8e64, 0xfeaa74, 0xfec68a, 0xfde2a3, 0xfcfdbf};
constexpr Stops inferno_stops{0x000004, 0x0a0722, 0x1e0c45, 0x380962, 0x510e6c, 0x69166e,
                              0x801f6c, 0x982766, 0xb0315b, 0xc63d4d, 0xd94d3d, 0xe9612b,
                              0xf47918, 0xfa9407, 0xfcb014, 0xf8cd37, 0xf2ea69, 0xfcffa4};
constexpr Stops plasma_stops{0x0d0887, 0x2f0596, 0x4903a0, 0x6100a7, 0x7801a8, 0x8e0ca4,
                             0xa21d9a, 0xb42e8d, 0xc43e7f, 0xd24f71, 0xde6164, 0xe97257,
                             0xf3854b, 0xf99a3e, 0xfdaf31, 0xfdc627, 0xf8df25, 0xf0f921};

Meaning::Colour colour_of_hex(std::uint32_t hex) {
    return {static_cast<std::uint8_t>(hex >> 16), static_cast<std::uint8_t>(hex >> 8),
            static_cast<std::uint8_t>(hex)};
}

/// From red, green and blue for each level, all from 0 to 1.
template <class Formula>
Ramp ramp_by(Formula formula) {
    Ramp ramp;
    for (std::size_t level = 0; level < ramp.size(); ++level) {
        const Vec3<double> parts = formula(static_cast<double>(level) / 255);
        Meaning::Colour colour;
        for (int i = 0; i < 3; ++i)
            colour[i] = static_cast<std::uint8_t>(std::lround(std::clamp(parts[i], 0.0, 1.0) * 255));
        ramp[level] = packed(colour);
    }
    return ramp;
}

/// Through evenly spaced colours, in steps that look even.
Ramp ramp_through(std::span<const std::uint32_t> stops) {
    Ramp ramp;
    for (std::size_t level = 0; level < ramp.size(); ++level) {
        const double place = static_cast<double>(level * (stops.size() - 1)) / 255;
        const std::size_t before = std::min(static_cast<std::size_t>(place), stops.size() - 2);
        Vec3<double> lab = to_oklab(colour_of_hex(stops[before]));
        const Vec3<double> way = to_oklab(colour_of_hex(stops[before + 1])) - lab;
        for (int i = 0; i < 3; ++i) lab[i] += way[i] * (place - static_cast<double>(before));
        ramp[level] = packed(from_oklab(lab));
    }
    return ramp;
}

Ramp new_ramp(Colormap::Name name) {
    using enum Colormap::Name;
    using Parts = Vec3<double>;
    const auto tent = [](double t, double top) { return 1.5 - 4 * std::abs(t - top); };
    switch (name) {
        case bone:
            return ramp_by([](double t) { return Parts{t - 0.3 * t * (1 - t), t, t + 0.4 * t * (1 - t)}; });
        case hot: return ramp_by([](double t) { return Parts{t * 8 / 3, t * 8 / 3 - 1, 4 * t - 3}; });
        case cool: return ramp_by([](double t) { return Parts{t, 1 - t, 1}; });
        case jet: return ramp_by([&](double t) { return Parts{tent(t, 0.75), tent(t, 0.5), tent(t, 0.25)}; });
        case viridis: return ramp_through(viridis_stops);
        case magma: return ramp_through(magma_stops);
        case inferno: return ramp_through(inferno_stops);
        case plasma: return ramp_through(plasma_stops);
        case coolwarm: return ramp_through(std::array{0x3050c0U, 0x86a8f4U, 0xe4e4e4U, 0xee9078U, 0xb01428U});
        case red: return ramp_up_to({255, 0, 0});
        case green: return ramp_up_to({0, 255, 0});
        case blue: return ramp_up_to({0, 0, 255});
        case cyan: return ramp_up_to({0, 255, 255});
        case magenta: return ramp_up_to({255, 0, 255});
        case yellow: return ramp_up_to({255, 255, 0});
        default: return ramp_up_to({255, 255, 255});
    }
}

}  // namespace

Ramp ramp_up_to(const Meaning::Colour& colour) {
    Ramp ramp;
    for (int level = 0; level < 256; ++level) {
        const auto part = [&](int i) { return static_cast<std::uint8_t>((colour[i] * level + 127) / 255); };
        ramp[level] = packed({part(0), part(1), part(2)});
    }
    return ramp;
}

const Ramp& ramp_of(Colormap::Name name) {
    constexpr auto count = static_cast<std::size_t>(Colormap::Name::labels);
    // A viewer asks for its ramp with each frame.
    static std::array<std::once_flag, count> made;
    static std::array<Ramp, count> ramps;
    const auto place = static_cast<std::size_t>(name);
    std::call_once(made.at(place), [&] { ramps[place] = new_ramp(name); });
    return ramps[place];
}

}  // namespace volfilter::pictures
