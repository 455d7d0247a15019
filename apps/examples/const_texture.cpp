// A const uint8 volume of 128 MiB reaches a kernel as an image3d_t: unmodified, and uncopied where the device
// shares the host's memory. An argument gives another side length.
#include <iostream>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

int main(int argc, char** argv) {
    const std::int64_t side = argc > 1 ? std::stoll(argv[1]) : 512;
    std::vector<std::uint8_t> ramp(side * side * side);
    for (std::size_t i = 0; i < ramp.size(); ++i) ramp[i] = i % 251;
    const auto bytes = std::make_shared<const std::vector<std::uint8_t>>(std::move(ramp));

    // The texture stands on `bytes`, and keeps them alive. Normalized texels allow a linear sampler.
    const vf::Device device = vf::Device::get_default();
    const vf::Texture scan(device, vf::Volume::view(bytes->data(), {side, side, side}, bytes),
                           vf::HostMemory::use, vf::Texels::normalized);

    // vf_read has the one sampler that integer positions may use, and gives 0 to 255, exactly.
    const vf::Kernel last_slice = vf::Kernel::from_source(R"(
        #include <volfilter.cl>
        kernel void last_slice(read_only image3d_t scan, global uchar* slice) {
            const int x = get_global_id(0), y = get_global_id(1);
            slice[y * get_image_width(scan) + x] = vf_read(scan, (int3)(x, y, get_image_depth(scan) - 1));
        })",
                                                          "last_slice");
    const vf::Buffer<std::uint8_t> slice(side * side);
    last_slice({side, side}, scan, slice);
    const std::vector<std::uint8_t> seen = slice.read().get();
    const bool exact = std::equal(seen.rbegin(), seen.rend(), bytes->rbegin());

    const bool in_place = scan.map_read<std::uint8_t>().row(0, 0) == bytes->data();
    std::cout << "values exact: " << exact << ", mapped in place: " << in_place << '\n';

    // While a texture is mapped for writing, no kernel may have it.
    const vf::Texture canvas = vf::Texture::allocate(device, {{side, side, 1}}, vf::HostMemory::alloc);
    try {
        const auto voxels = canvas.map_discard<std::uint8_t>();
        last_slice({side, side}, canvas, slice);
    } catch (const vf::ArgumentError& error) {
        std::cout << "refused: " << error.what() << '\n';
        return exact && (in_place || !device.info().shares_host_memory) ? 0 : 1;
    }
    return 1;
}
