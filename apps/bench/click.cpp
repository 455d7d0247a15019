// What a click's `grow` costs on a texture, for one small region in a small volume and in a large one.
#include <fmt/core.h>

#include <algorithm>

#include "measure.hpp"

namespace volfilter::bench {
namespace {

constexpr std::int64_t radius = 12;

/// The pattern, with a ball of a value of its own around each of `centres`. Gives the voxels of one ball.
std::int64_t add_balls(Volume& volume, const std::array<Index, 2>& centres) {
    const Extent& extent = volume.extent();
    std::int64_t voxels = 0;
    for (Index at{0, 0, -radius}; at.z <= radius; ++at.z) {
        for (at.y = -radius; at.y <= radius; ++at.y) {
            for (at.x = -radius; at.x <= radius; ++at.x) {
                if (at.x * at.x + at.y * at.y + at.z * at.z > radius * radius) continue;
                ++voxels;
                for (const Index& centre : centres) {
                    const Index own = centre + at;
                    volume.mutable_data<std::int16_t>()[(own.z * extent.y + own.y) * extent.x + own.x] = 3000;
                }
            }
        }
    }
    return voxels;
}

void time_clicks(std::int64_t side, int runs) {
    const Device device = Device::get_default();
    Volume volume = pattern({side, side, side}, PixelType::int16);
    const std::array<Index, 2> centres{{{side / 2, side / 2, side / 2}, {side / 4, side / 4, side / 3}}};
    const std::int64_t voxels = add_balls(volume, centres);
    const Texture scan(device, volume);
    const Texture mask = Texture::allocate(device, {volume.extent(), PixelType::uint8});

    int clicks = 0;
    const auto seed = [&] {
        const Index& at = centres.at(clicks % 2);
        return Point::vox(static_cast<double>(at.x), static_cast<double>(at.y), static_cast<double>(at.z));
    };
    const auto click = [&](Prepared& prepared) {
        ++clicks;
        prepared.set(&Grow::seed, seed());
        prepared.set(&Grow::range, Grow::Range{2900.0 + clicks % 50, 3100});
    };
    const Grow whole{seed(), {{2900, 3100}}};
    Grow cropped = whole;
    cropped.crop = true;
    auto box = std::make_shared<VolumeSink>();
    Prepared to_box = Pipeline(cropped).prepare(as_source(scan), box).get();
    Prepared to_mask = Pipeline(whole).prepare(scan, mask).get();
    Prepared plain = Pipeline(Threshold{2900.0}).prepare(scan, mask).get();
    const double threshold = median_seconds(runs, [&] { plain.run(scan, mask); });
    const double in_box = median_seconds(runs, [&] {
        click(to_box);
        to_box.run(as_source(scan), box = std::make_shared<VolumeSink>());
    });
    const double in_mask = median_seconds(runs, [&] {
        click(to_mask);
        to_mask.run(scan, mask);
    });
    for (const Volume& found : {box->volume(), mask.read().get()}) {
        const auto* first = found.data<std::uint8_t>();
        if (std::count(first, first + found.info().bytes(), 1) != voxels)
            throw Error("the region is not the ball");
    }
    fmt::print("| {} | {} | {:.3f} | {:.3f} | {:.3f} |\n", to_string(volume.extent()), voxels, 1e3 * in_box,
               1e3 * in_mask, 1e3 * threshold);
}

}  // namespace

void time_click(const Settings& settings) {
    fmt::print(
        "| `grow`, prepared, on a texture of `int16` | Voxels of the region | Its box, ms | A whole mask, ms "
        "| "
        "`threshold`, ms |\n|---|---|---|---|---|\n");
    for (const std::int64_t side :
         {std::max<std::int64_t>(settings.side / 2, 128), std::max<std::int64_t>(2 * settings.side, 128)})
        time_clicks(side, 3 * settings.runs);
}

}  // namespace volfilter::bench
