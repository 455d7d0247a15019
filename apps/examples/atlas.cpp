// Brings an atlas's labels onto a head: example_atlas PHANTOM
#include <cstdint>
#include <iostream>
#include <volfilter/volfilter.hpp>

namespace vf = volfilter;
using namespace vf::literals;

int main(int argc, char** argv) try {
    // The phantom serves as the atlas, with its bright parts as the one label. Turned, it is the subject.
    const vf::Pipeline coarse = vf::Resample{3_mm, {}, {}, {}, {}, true};
    const vf::Volume atlas = coarse(vf::read(argc > 1 ? argv[1] : "phantom.nii.gz"));
    const vf::Volume atlas_labels = vf::Pipeline(vf::Threshold{125.0})(atlas);
    const vf::Volume head = vf::Pipeline(vf::Rotate{25_deg})(atlas);

    vf::Registration found = vf::Register{atlas, vf::Model::deformable}.find(head);
    vf::Volume labels = vf::Transform{found.inverse}(atlas_labels);

    std::int64_t marked = 0;
    std::int64_t bright = 0;
    for (std::int64_t i = 0; i < voxel_count(head.extent()); ++i) {
        if (labels.data<std::uint8_t>()[i] == 0) continue;
        ++marked;
        bright += head.data<std::uint8_t>()[i] > 100 ? 1 : 0;
    }
    std::cout << "correlation " << found.fit.correlation << ": " << bright << " of " << marked
              << " labelled voxels are bright\n";
    return marked > 10000 && bright > marked * 95 / 100 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
