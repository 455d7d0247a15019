// Makes data/phantom.nii.gz: a noisy head of ellipsoids, with two vessels, and a bright spot on the patient's
// right.
#include <algorithm>
#include <iostream>
#include <random>
#include <volfilter/io.hpp>

namespace vf = volfilter;

namespace {

/// RAS millimetres. Later ones lie on top.
struct Ellipsoid {
    vf::Vec3<double> centre;
    vf::Vec3<double> semi_axes;
    int value;

    bool holds(const vf::Vec3<double>& point) const {
        double sum = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const double share = (point[axis] - centre[axis]) / semi_axes[axis];
            sum += share * share;
        }
        return sum <= 1;
    }
};

constexpr std::array<Ellipsoid, 10> parts{{
    {{0, 78, -22}, {9, 14, 14}, 150},  // nose
    {{0, 0, 0}, {68, 82, 62}, 220},    // scalp
    {{0, 0, 0}, {63, 77, 57}, 30},     // skull
    {{0, 0, 0}, {58, 72, 52}, 100},    // grey matter
    {{0, 0, 2}, {48, 61, 41}, 150},    // white matter
    {{-11, 2, 4}, {6, 28, 10}, 45},    // ventricles
    {{11, 2, 4}, {6, 28, 10}, 45},
    {{32, -20, 0}, {7, 7, 7}, 240},
    {{-30, 0, 0}, {1.6, 44, 2.2}, 230},  // vessels
    {{0, 42, 0}, {32, 3, 3}, 230},
}};

vf::Volume phantom() {
    const auto geometry = vf::Geometry::from_affine({{{1.5, 0, 0, -72}, {0, 1.5, 0, -93}, {0, 0, 2, -66}}});
    vf::Volume head({96, 126, 66}, vf::PixelType::uint8, geometry);
    auto* voxel = head.mutable_data<std::uint8_t>();
    std::minstd_rand random;  // its sequence is the same everywhere, which a distribution's is not
    for (int z = 0; z < head.extent().z; ++z) {
        for (int y = 0; y < head.extent().y; ++y) {
            for (int x = 0; x < head.extent().x; ++x, ++voxel) {
                const vf::Vec3<double> point = geometry.to_world({1.0 * x, 1.0 * y, 1.0 * z});
                const auto top =
                    std::find_if(parts.rbegin(), parts.rend(), [&](auto& part) { return part.holds(point); });
                if (top != parts.rend()) *voxel = top->value + 4 * static_cast<int>(random() % 7) - 12;
            }
        }
    }
    return head;
}

}  // namespace

int main(int argc, char** argv) try {
    vf::write(phantom(), argc > 1 ? argv[1] : "phantom.nii.gz");
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
