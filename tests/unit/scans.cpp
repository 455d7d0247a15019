#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "filters/registration/scan.hpp"
#include "support/volumes.hpp"

namespace {

namespace reg = vf::registration;

std::vector<vf::Target> scan_targets() {
    const vf::Device device = vf::Device::get_default();
    if (!test::with_gpu_kernels()) return {{device}};
    return {{device}, {test::as_gpu(device)}};
}

template <class T>
vf::ConstVoxelSpan span_over(const std::vector<T>& values, const vf::Extent& extent) {
    return vf::ConstVoxelSpan::packed(reinterpret_cast<const std::byte*>(values.data()),
                                      vf::pixel_type_of<T>(), extent);
}

}  // namespace

TEST_CASE("a scan is scaled by a range that outliers do not move, and NaN is outside its mask") {
    const vf::Extent extent{50, 20, 11};
    for (const vf::Target& target : scan_targets()) {
        for (const float unit : {1.0F, 1e-30F, 1e30F}) {
            std::vector<float> values(voxel_count(extent));
            for (std::size_t i = 0; i < values.size(); ++i)
                values[i] = unit * static_cast<float>(100 + i % 50);
            values[3] = unit * 1e6F;
            values[4] = std::numeric_limits<float>::quiet_NaN();
            values[5] = std::numeric_limits<float>::infinity();
            const auto voxels = span_over(values, extent);
            const auto scan = reg::make_scan(target, voxels, {}, vf::Geometry{}.affine,
                                             reg::robust_range(voxels, {}).value());
            const std::vector<float> scaled = scan.values.read().get();
            const std::vector<std::uint8_t> mask = scan.mask.value().read().get();
            CHECK(scaled[3] == 8);
            CHECK(scaled[4] + scaled[5] == 0);
            CHECK(scaled[values.size() - 2] == doctest::Approx(48.0 / 49));
            CHECK(std::count(mask.begin(), mask.end(), 0) == 2);
        }
    }
}

TEST_CASE("a shrunk scan holds a ramp's values at the places that its affine gives") {
    const vf::Extent extent{70, 41, 30};
    const auto ramp = [](const vf::Vec3<double>& at) { return at.x + 2 * at.y + 3 * at.z - 100; };
    std::vector<std::int16_t> values;
    std::vector<std::uint8_t> inside;
    test::for_each_voxel(extent, [&](const vf::Index& at) {
        values.push_back(static_cast<std::int16_t>(at.x + 2 * at.y + 3 * at.z - 100));
        inside.push_back(at.y < 21 ? 255 : 0);
    });
    for (const vf::Target& target : scan_targets()) {
        const auto scan = reg::make_scan(target, span_over(values, extent), span_over(inside, extent),
                                         vf::Geometry{}.affine, {0, 100});
        const auto small = reg::shrunk(target, scan, vf::Vec3<double>{2, 3, 1.5});
        REQUIRE(small.extent == vf::Extent{35, 14, 20});
        const std::vector<float> found = small.values.read().get();
        const std::vector<std::uint8_t> mask = small.mask.value().read().get();
        double worst = 0;
        std::size_t next = 0;
        int wrong_flags = 0;
        test::for_each_voxel(small.extent, [&](const vf::Index& at) {
            const auto point =
                vf::Geometry{small.affine}.to_world({double(at.x), double(at.y), double(at.z)});
            if (at.x > 1 && at.x < 33 && at.y > 1 && at.y < 12 && at.z > 1 && at.z < 18)
                worst = std::max(worst, std::abs(100 * found[next] - ramp(point)));
            wrong_flags += mask[next++] != (point.y < 20.5 ? 1 : 0) ? 1 : 0;
        });
        CHECK(worst < 0.1);
        CHECK(wrong_flags == 0);
    }
}
