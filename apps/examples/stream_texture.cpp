#include <iostream>
#include <volfilter/volfilter.hpp>
namespace vf = volfilter;
using namespace vf::literals;

int main(int, char** argv) {
    const vf::Device device = vf::Device::get_default();
    const vf::Pipeline smooth = vf::Gaussian{1_vox};
    vf::RunOptions options;
    options.path = vf::Path::texture;  // read through a sampler

    std::vector<int> centres;
    for (const vf::HostMemory strategy : {vf::HostMemory::use, vf::HostMemory::alloc}) {
        // USE_HOST_PTR lends the mapped file; ALLOC_HOST_PTR is filled slab by slab, through map and unmap.
        const vf::Texture scan = vf::load_texture(device, vf::open(argv[1]), strategy);
        const vf::Texture result = smooth(scan, options);     // stays on the device
        const auto voxels = result.map_read<std::uint8_t>();  // unmapped at the brace
        const vf::Extent n = result.extent();
        centres.push_back(voxels(n.x / 2, n.y / 2, n.z / 2));
        std::cout << to_string(scan.host_memory()) << ": the centre is " << centres.back() << '\n';
    }
    return centres[0] == centres[1] ? 0 : 1;
}
