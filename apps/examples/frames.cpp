// A viewer's frames: one plan, and a new number for each.
#include <iostream>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

int main() {
    vf::Volume voxels({64, 64, 1}, vf::PixelType::int16);
    voxels.mutable_data<std::int16_t>()[0] = 100;
    const vf::Device device = vf::Device::get_default();
    const vf::Texture scan(device, voxels);
    const vf::Texture screen = vf::Texture::allocate(device, {voxels.extent(), vf::PixelType::uint8});

    const vf::Pipeline show = vf::Window{40, 400, 0, 200} | vf::Cast{vf::PixelType::uint8};
    vf::Prepared view = show.prepare(scan, screen).get();  // plans, compiles and draws the first frame
    for (const double level : {60, 80, 100}) {
        view.set(&vf::Window::level, level);
        view.run(scan, screen);
    }

    const int shown = screen.read().get().data<std::uint8_t>()[0];
    std::cout << "the middle of the window is shown as " << shown << '\n';
    return shown == 100 ? 0 : 1;
}
