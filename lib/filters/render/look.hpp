#pragma once

#include <cstdint>
#include <vector>

#include "volfilter/filters/render.hpp"

namespace volfilter::render {

/// `Look` in shade.cl.
struct Look {
    float low = 0;
    float scale = 0;
    float first_visible = 0;
    float first_extinction = 0;
    float last_extinction = 0;
    float first_run = 0;
    float last_run = 0;
    float total = 0;
    float root_scale = 0;
    float quantum = 0;
    float gradient_scale = 0;
    float faint = 0;
    float ambient = 0;
    float diffuse = 0;
    float specular = 0;
    float shininess = 0;
    float fade = 0;
    float depth_scale = 0;
    float background = 0;
    std::int32_t has_backdrop = 0;
};

/// A transfer function as the kernels take it. table.cl has the layout.
struct Shading {
    static constexpr std::size_t entries = 4096;
    static constexpr std::size_t gradient_entries = 256;
    static constexpr std::size_t words = 3 * entries + 1 + gradient_entries;

    Look look;
    std::vector<std::uint32_t> table;
};

/// What else decides how a transfer function looks.
struct Setting {
    Setting(const VolumeInfo& volume, double density, const Meaning::Colour& background);

    double finest_spacing;
    double diameter;
    double mean_spacing;
    double density;
    Meaning::Colour background;
};

/// Throws an ArgumentError that says what is wrong with it, if anything is.
void require_sound(const Transfer& transfer);

Shading tabulate(const Transfer& transfer, const Setting& setting);

}  // namespace volfilter::render
