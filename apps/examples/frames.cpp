// What a viewer does, without a window: frames from one plan, a slider's filter beside them, and a brush.
#include <iostream>
#include <volfilter/compute.hpp>
#include <volfilter/outline.hpp>

namespace vf = volfilter;
using namespace vf::literals;

int main() {
    const vf::Volume voxels({64, 64, 64}, vf::PixelType::int16);
    const vf::Device device = vf::Device::get_default();
    const vf::Point point = vf::Point::vox(20, 30, 40);

    const vf::Texture ct = vf::load_texture(device, vf::as_source(voxels), vf::HostMemory::alloc);
    const vf::Pipeline show = vf::Slice{} | vf::Window{40, 400} | vf::Colormap{};
    const vf::Texture screen = vf::Texture::allocate(device, vf::Outline(show, ct.info()).result());
    vf::Prepared view = show.prepare(ct.info()).get();  // compiles on a thread of the library's

    view.set(&vf::Slice::at, point);
    view.run(ct, screen, vf::Priority::interactive);

    const vf::Pipeline steps = vf::Gaussian{1_vox};
    const vf::Texture filtered = vf::Texture::allocate(device, vf::Outline(steps, ct.info()).result());
    vf::Prepared smooth = steps.prepare(ct.info()).get();
    vf::Future<void> filtering = smooth.run_async(ct, filtered);
    for (const double slider : {0.8, 0.9, 1.0}) {
        filtering.cancel();
        smooth.set(&vf::Gaussian::sigma, vf::vox(slider));
        filtering = smooth.run_async(ct, filtered);
    }
    filtering.get();

    const vf::Region stroke{{20, 30, 40}, {1, 1, 1}};
    ct.map_write<std::int16_t>(stroke)(0, 0, 0) = 30000;
    const vf::Outline outline(steps, ct.info());
    if (const vf::Region changed = outline.affects(stroke); !changed.empty()) {
        smooth.set_region(changed);  // or RunOptions::region
        smooth.run(ct, filtered);
    }

    view.run(filtered, screen, vf::Priority::interactive);
    const auto pixels = screen.map_read<std::uint32_t>();
    const unsigned stroke_red = pixels(32, 32, 0) & 255;
    const unsigned water_red = pixels(40, 40, 0) & 255;
    std::cout << "the stroke is shown as " << stroke_red << ", and water as " << water_red << '\n';
    return stroke_red == 255 && water_red == 102 ? 0 : 1;
}
