#include <doctest/doctest.h>

#include <cmath>

#include "support/volumes.hpp"

TEST_CASE("a field that leaves a device in several slabs is the one that is read in place") {
    const vf::VolumeInfo info{{128, 112, 104}, vf::PixelType::float32};
    const auto waves = [&](double bend) {
        return test::filled(info, [=](const vf::Index& at) {
            const auto x = static_cast<double>(at.x);
            const auto y = static_cast<double>(at.y);
            const auto z = static_cast<double>(at.z);
            return std::sin(x * x / 500 + bend * std::sin(z / 15)) + std::sin(y * y / 400) +
                   std::sin(z * z / 450);
        });
    };
    const vf::Volume moving = waves(0.5);
    const vf::Pipeline pipeline(vf::Register{waves(0), vf::Model::deformable});
    const auto registered = [&](bool shares_host_memory) {
        const vf::Device device = vf::Device::get_default();
        vf::DeviceInfo described = device.info();
        described.shares_host_memory = shares_host_memory;
        return pipeline(moving, {.devices = {device.with_info(described)}});
    };
    const vf::Volume staged = registered(false);
    CHECK(test::same_bytes(staged, registered(true)));
    CHECK_FALSE(test::same_bytes(staged, moving));
}
