#include "filters/render/presets.hpp"

#include <algorithm>

namespace volfilter::render {
namespace {

using Preset = Render::Preset;

constexpr double usual_fade = 0.45;

Transfer ct_transfer(Preset preset) {
    switch (preset) {
        case Preset::ct_bone:
            return {{{140, 0}, {240, 0.55}, {500, 0.95}},
                    {{140, 0.80, 0.62, 0.46}, {280, 0.93, 0.85, 0.71}, {900, 1, 0.98, 0.92}}};
        case Preset::ct_skin:
            return {{{-600, 0}, {-400, 0.9}},
                    {{-300, 0.90, 0.70, 0.58},
                     {-80, 0.93, 0.80, 0.56},
                     {40, 0.72, 0.30, 0.26},
                     {300, 1, 0.96, 0.88}}};
        case Preset::ct_muscle:
            return {{{-20, 0}, {30, 0.25}, {120, 0.5}, {300, 0.95}},
                    {{-20, 0.56, 0.16, 0.13},
                     {60, 0.80, 0.33, 0.27},
                     {150, 0.92, 0.58, 0.46},
                     {320, 1, 0.96, 0.88}}};
        case Preset::ct_lung:  // a haze of aerated tissue, and the walls of what runs through it
            return {{{-930, 0}, {-850, 0.003}, {-720, 0.006}, {-560, 0.16}, {-420, 0.16}, {-320, 0}},
                    {{-900, 0.42, 0.62, 0.90}, {-720, 0.62, 0.74, 0.92}, {-560, 0.98, 0.74, 0.70}}};
        case Preset::ct_angiography:
            return {{{110, 0}, {200, 0.4}, {400, 0.9}},
                    {{110, 0.58, 0.08, 0.06},
                     {230, 0.88, 0.26, 0.18},
                     {380, 0.96, 0.72, 0.56},
                     {560, 1, 0.97, 0.90}}};
        default:  // bone and contrast, within a veil of skin
            return {{{-650, 0}, {-500, 0.2}, {-350, 0}, {130, 0}, {240, 0.5}, {500, 0.95}},
                    {{-350, 0.86, 0.72, 0.66},
                     {130, 0.76, 0.36, 0.26},
                     {260, 0.93, 0.82, 0.67},
                     {900, 1, 0.98, 0.92}}};
    }
}

/// The ground ends at -1. Matter begins at 0, and is brightest at 1.
Transfer relative_transfer(Preset preset) {
    switch (preset) {
        case Preset::mr:
            return {{{-0.6, 0}, {-0.1, 0.9}},
                    {{-0.1, 0.95, 0.76, 0.65}, {0.2, 0.70, 0.55, 0.50}, {0.5, 1, 0.97, 0.92}}};
        case Preset::angiography:
            return {{{-0.6, 0}, {0, 0.7}, {1, 0.95}},
                    {{-0.6, 0.72, 0.11, 0.09}, {0, 0.94, 0.27, 0.19}, {1, 1, 0.86, 0.62}}};
        case Preset::microscopy:
            return {.opacity = {{-1, 0}, {-0.6, 0.012}, {0, 0.06}, {0.5, 0.25}, {1, 0.5}},
                    .colour = {{-1, 0.05, 0.32, 0.50},
                               {-0.4, 0.10, 0.68, 0.56},
                               {0.2, 0.50, 0.96, 0.46},
                               {1, 1, 1, 0.78}},
                    .ambient = 0.55,
                    .diffuse = 0.65,
                    .specular = 0.1};
        case Preset::glass:
            return {.opacity = {{-0.7, 0}, {-0.4, 0.24}, {-0.1, 0}},
                    .colour = {{0, 0.82, 0.86, 0.92}},
                    .specular = 0.6};
        default:
            return {
                {{-0.5, 0}, {0, 0.6}, {0.4, 0.9}},
                {{-0.5, 0.88, 0.70, 0.55}, {0.05, 0.94, 0.82, 0.68}, {0.45, 1, 0.96, 0.89}, {1, 1, 1, 1}}};
    }
}

}  // namespace

bool is_in_hounsfield_units(Preset preset) {
    return preset >= Preset::ct && preset <= Preset::ct_angiography;
}

Transfer transfer_of(Preset preset, const Range& range, double diameter) {
    if (is_in_hounsfield_units(preset)) {
        Transfer transfer = ct_transfer(preset);
        transfer.thickness = mm(1);
        transfer.fade = usual_fade;
        return transfer;
    }
    Transfer transfer = relative_transfer(preset);
    transfer.thickness = mm(diameter / 300);
    transfer.fade = usual_fade;
    const auto place = [&](auto& curve) {
        for (auto& point : curve)
            point[0] =
                range.low + point[0] * (point[0] < 0 ? range.low - range.ground : range.high - range.low);
        if (range.high < range.low) std::ranges::reverse(curve);
    };
    place(transfer.opacity);
    place(transfer.colour);
    return transfer;
}

Transfer tinted(Transfer transfer, const Meaning::Colour& colour) {
    for (auto& point : transfer.colour) {
        const double brightness = 0.85 * std::max({point[1], point[2], point[3]});
        for (int part = 0; part < 3; ++part) point[part + 1] = brightness * colour[part] / 255;
    }
    return transfer;
}

Transfer transfer_of_labels() {
    return {.opacity = {{122, 0}, {128, 1}},
            .thickness = vox(0.25),
            .ambient = 0.28,
            .diffuse = 0.74,
            .specular = 0.25,
            .fade = usual_fade};
}

}  // namespace volfilter::render
