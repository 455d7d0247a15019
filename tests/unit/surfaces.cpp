#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "support/volumes.hpp"

namespace {

/// Each label's, once it is known that every side of a triangle has just one opposite.
std::map<std::uint32_t, double> closed_volumes(const vf::Mesh& mesh) {
    std::vector<std::uint64_t> sides;
    std::vector<std::uint64_t> opposites;
    std::map<std::uint32_t, double> volumes;
    for (std::size_t i = 0; i < mesh.triangles.size(); ++i) {
        const std::uint32_t* corners = mesh.triangles[i].data();
        const float* a = mesh.vertices.at(corners[0]).data();
        const float* b = mesh.vertices.at(corners[1]).data();
        const float* c = mesh.vertices.at(corners[2]).data();
        double& volume = volumes[mesh.labels.empty() ? 0 : mesh.labels[i]];
        for (int turn = 0; turn < 3; ++turn) {
            const int next = (turn + 1) % 3;
            const int last = (turn + 2) % 3;
            volume += a[turn] * (double{b[next]} * c[last] - double{b[last]} * c[next]) / 6;
            sides.push_back(std::uint64_t{corners[turn]} << 32 | corners[next]);
            opposites.push_back(std::uint64_t{corners[next]} << 32 | corners[turn]);
        }
    }
    std::ranges::sort(sides);
    std::ranges::sort(opposites);
    CHECK(sides == opposites);
    CHECK(std::ranges::adjacent_find(sides) == sides.end());
    return volumes;
}

bool same_mesh(const vf::Mesh& a, const vf::Mesh& b) {
    return a.vertices == b.vertices && a.triangles == b.triangles && a.labels == b.labels;
}

}  // namespace

TEST_CASE("surfaces are closed and hold what they should, on every schedule and in any bricks") {
    const vf::Extent extent{70, 19, 18};
    const vf::Volume cone = test::filled({extent, vf::PixelType::int16}, [](const vf::Index& at) {
        return std::round(1000 - 100 * std::hypot(at.x - 33, at.y - 9, at.z - 9));
    });
    test::Random random(4);
    std::map<std::uint32_t, double> voxels;
    const vf::Volume labels =
        test::filled({extent, vf::PixelType::uint8}, [&](const vf::Index& at) {
            const auto label = at.x % 32 < 3 ? test::between(random, 0, 3) : (at.x + at.y + at.z) / 9 % 4;
            voxels[label] += 1;
            return static_cast<double>(label);
        }).with_content(vf::Content::labels);

    for (const test::Schedule& schedule : test::schedules()) {
        for (const int rounds : {0, 4}) {
            CAPTURE(schedule.name);
            CAPTURE(rounds);
            const vf::Surface ball{200, rounds};
            const vf::Surface each{{}, rounds};
            const vf::Mesh of_ball = ball.extract(cone, schedule.options);
            const vf::Mesh of_each = each.extract(labels, schedule.options);
            CHECK(closed_volumes(of_ball).at(0) == doctest::Approx(4 * M_PI / 3 * 512).epsilon(0.015));
            for (const auto& [label, volume] : closed_volumes(of_each))
                CHECK(volume == doctest::Approx(voxels.at(label)).epsilon(rounds == 0 ? 1e-3 : 0.01));

            vf::RunOptions tight = schedule.options;
            tight.memory = 64 << 10;
            tight.host_memory = vf::HostMemory::copy;
            CHECK(same_mesh(ball.extract(cone, tight), of_ball));
            CHECK(same_mesh(each.extract(labels, tight), of_each));
        }
    }
}

TEST_CASE("a texture gives the surface of its volume, and no surface is an error") {
    test::Random random(5);
    const vf::Volume noise = test::noise({{37, 9, 8}, vf::PixelType::int16}, random);
    const vf::Mesh mesh = vf::Surface{300}.extract(noise);
    CHECK(closed_volumes(mesh).at(0) > 0);
    CHECK(std::set(mesh.vertices.begin(), mesh.vertices.end()).size() == mesh.vertices.size());
    CHECK(same_mesh(vf::Surface{300}.extract(vf::Texture(vf::Device::get_default(), noise)), mesh));
    CHECK_THROWS_WITH_AS(vf::Surface{300}.extract(vf::Volume({4, 4, 4}, vf::PixelType::int16)),
                         "mesh: there is no surface, as no voxel is 300 or more", vf::VolumeError);
}
