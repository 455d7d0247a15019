#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "support/volumes.hpp"
#include "volfilter/filters/measurement.hpp"

namespace shape_tests {
namespace {

using test::Values;
using Points = std::vector<vf::Vec3<double>>;

constexpr vf::Vec3<double> spacing{0.5, 0.75, 2.5};

vf::VolumeInfo info_of(const vf::Extent& extent, vf::PixelType type = vf::PixelType::uint16) {
    vf::VolumeInfo info{extent, type};
    info.geometry = vf::Geometry::from_spacing(spacing);
    return info;
}

/// Wavy layers, whose labels touch each other and the border.
vf::Volume layers(const vf::Extent& extent, double phase) {
    return test::filled(info_of(extent), [&](const vf::Index& at) {
        const auto wave = [&](int axis, double length) {
            return std::sin(static_cast<double>(at[axis]) / length + phase);
        };
        return std::floor(std::max(wave(0, 9) + wave(1, 4) + wave(2, 6) + 1, 0.0));
    });
}

double label_at(const Values& labels, const vf::Extent& extent, const vf::Index& at) {
    return test::beyond(labels, extent, at, vf::Border::constant, 0);
}

vf::Vec3<double> in_world(const vf::Index& at) {
    return {static_cast<double>(at.x) * spacing.x, static_cast<double>(at.y) * spacing.y,
            static_cast<double>(at.z) * spacing.z};
}

double square_between(const vf::Vec3<double>& a, const vf::Vec3<double>& b) {
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z);
}

/// The table, which must have the same bits in the least memory that will do.
vf::Report measured(const vf::Pipeline& pipeline, const vf::Volume& input, vf::RunOptions options) {
    vf::Report roomy = pipeline.measure(input, options).back();
    options.host_memory = vf::HostMemory::copy;
    options.memory = 1;
    try {
        pipeline.measure(input, options);
    } catch (const vf::BudgetError& error) {
        options.memory = error.least();
    }
    CHECK(pipeline.measure(input, options).back().rows == roomy.rows);
    return roomy;
}

double cell(const vf::Report& table, std::size_t row, const std::string& column) {
    return table.rows.at(row).at(std::ranges::find(table.columns, column) - table.columns.begin());
}

/// From each cell that the label's surface passes through, to the nearest such cell of the other volume.
Values distances_of(const vf::Volume& from, const vf::Volume& to, double label) {
    const auto cells_of = [&](const vf::Volume& volume) {
        const Values labels = test::values_of(volume);
        Points cells;
        test::for_each_voxel(volume.extent() + vf::Extent{1, 1, 1}, [&](const vf::Index& at) {
            int inside = 0;
            test::for_each_voxel({2, 2, 2}, [&](const vf::Index& back) {
                inside += label_at(labels, volume.extent(), at - back) == label;
            });
            if (inside % 8 != 0) cells.push_back(in_world(at));
        });
        return cells;
    };
    const Points others = cells_of(to);
    Values distances;
    for (const auto& own : cells_of(from)) {
        double least = HUGE_VAL;
        for (const auto& other : others) least = std::min(least, square_between(own, other));
        distances.push_back(std::sqrt(least));
    }
    return distances;
}

TEST_CASE("a box has the shape of one whose edges are cut off") {
    const vf::Extent box{31, 17, 16};
    const vf::Volume labels = test::filled(info_of({40, 21, 16}), [&](const vf::Index& at) {
        return at.x >= 5 && at.x < 5 + box.x && at.y < box.y ? 9 : 0;
    });
    const vf::Vec3<double> inner = in_world(box - vf::Extent{1, 1, 1});
    double area = 0;
    double corner = 0;
    double longest = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const int u = (axis + 1) % 3;
        const int v = (axis + 2) % 3;
        area += 2 * inner[u] * inner[v] + 2 * inner[axis] * std::hypot(spacing[u], spacing[v]);
        corner += std::pow(spacing[u] * spacing[v], 2);
        longest = std::max(longest, std::hypot(inner[axis] + spacing[axis], inner[u], inner[v]));
    }
    const auto count = static_cast<double>(voxel_count(box));
    const double volume = count - static_cast<double>(box.x + box.y + box.z - 3) / 2 - 5.0 / 6;
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        CAPTURE(schedule.name);
        const vf::Report table = measured(vf::LabelStats{.shape = true}, labels, schedule.options);
        const auto check = [&](const std::string& column, double expected) {
            CHECK_MESSAGE(cell(table, 0, column) == doctest::Approx(expected).epsilon(1e-10), column);
        };
        check("mesh_volume_mm3", volume * spacing.x * spacing.y * spacing.z);
        check("surface_mm2", area + std::sqrt(corner));
        check("diameter_mm", longest);
        check("major_axis_mm", 4 * spacing.z * std::sqrt((16 * 16 - 1) / 12.0 * count / (count - 1)));
        check("minor_axis_mm", 4 * spacing.x * std::sqrt((31 * 31 - 1) / 12.0 * count / (count - 1)));
        check("least_axis_mm", 4 * spacing.y * std::sqrt((17 * 17 - 1) / 12.0 * count / (count - 1)));
    }
}

TEST_CASE("each label has the percentiles of its sorted values, and its name") {
    test::Random random(1);
    const vf::Volume labels = layers({45, 37, 23}, 0);
    for (const vf::PixelType type : {vf::PixelType::int16, vf::PixelType::float32}) {
        Values numbers = test::values_of(test::noise(info_of(labels.extent(), type), random));
        for (std::size_t i = 0; i < numbers.size(); i += 2) numbers[i] = std::fmod(std::floor(numbers[i]), 5);
        const Values owners = test::values_of(labels);
        std::map<double, Values> within;
        for (std::size_t i = 0; i < owners.size(); ++i) within[owners[i]].push_back(numbers[i]);
        for (auto& [label, own] : within) std::ranges::sort(own);
        vf::LabelStats step{test::volume_of(info_of(labels.extent(), type), numbers)};
        step.percentiles = {90, 0, 12.5, 50, 100};
        for (const test::Schedule& schedule : test::pointer_schedules()) {
            CAPTURE(schedule.name);
            const vf::Report table = measured(step, labels, schedule.options);
            REQUIRE(table.rows.size() == within.size() - 1);
            for (std::size_t row = 0; row < table.rows.size(); ++row) {
                const Values& own = within.at(cell(table, row, "label"));
                for (std::size_t i = 0; i < step.percentiles.size(); ++i) {
                    const double place = static_cast<double>(own.size() - 1) * step.percentiles[i] / 100;
                    const double expected =
                        std::lerp(own[static_cast<std::size_t>(place)],
                                  own[static_cast<std::size_t>(std::ceil(place))], std::fmod(place, 1));
                    CHECK(table.rows[row][table.columns.size() - step.percentiles.size() + i] ==
                          doctest::Approx(expected).epsilon(1e-11));
                }
            }
        }
    }
    const vf::Report named =
        vf::Pipeline(vf::LabelStats{.names = vf::LabelNames{{{2, "Gro\xdf"}}}}).measure(labels).at(0);
    CHECK(named.columns.at(1) == "name");
    CHECK(std::isnan(named.rows.at(1).at(1)));
    CHECK(named.texts.at({0, 1}).empty());
    CHECK(named.texts.at({1, 1}) == "Gro\u00df");
}

TEST_CASE("the Hausdorff distance of each label is that of a plain search") {
    const vf::Volume labels = layers({22, 21, 10}, 0);
    const vf::Volume truth = layers(labels.extent(), 0.6);
    Values expected;
    for (const double label : {1, 2, 3}) {
        expected.push_back(std::max(std::ranges::max(distances_of(labels, truth, label)),
                                    std::ranges::max(distances_of(truth, labels, label))));
    }
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        CAPTURE(schedule.name);
        const vf::Report table = measured(vf::Compare{.reference = truth, .labels = true, .surface = true},
                                          labels, schedule.options);
        for (std::size_t row = 0; row < expected.size(); ++row)
            CHECK(cell(table, row, "hausdorff") == doctest::Approx(expected[row]).epsilon(1e-6));
    }
}

TEST_CASE("the surface elements of lone voxels all weigh the same, near or far") {
    test::Random random(2);
    const auto specks = [&](std::int64_t least_x) {
        return test::filled(info_of({60, 40, 30}), [&](const vf::Index& at) {
            return at.x >= least_x && at.x % 2 + at.y % 2 + at.z % 2 == 0 && test::between(random, 0, 40) == 0
                       ? 1
                       : 0;
        });
    };
    const vf::Volume mask = specks(0);
    const vf::Volume truth = specks(25);
    std::array<double, 4> sums{};  // the count, the distances, those within the tolerance, and the percentile
    for (Values side : {distances_of(mask, truth, 1), distances_of(truth, mask, 1)}) {
        std::ranges::sort(side);
        for (const double distance : side) {
            sums[0] += 1;
            sums[1] += distance;
            sums[2] += distance <= 2.5 ? 1 : 0;
        }
        sums[3] = std::max(sums[3], side[(95 * side.size() + 99) / 100 - 1]);
    }
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        CAPTURE(schedule.name);
        const vf::Compare step{.reference = truth, .labels = true, .surface = true, .tolerance = vf::mm(2.5)};
        const vf::Report table = measured(step, mask, schedule.options);
        CHECK(cell(table, 0, "hausdorff95") == doctest::Approx(sums[3]).epsilon(1e-6));
        CHECK(cell(table, 0, "mean_surface_distance") == doctest::Approx(sums[1] / sums[0]).epsilon(1e-6));
        CHECK(cell(table, 0, "surface_dice") == doctest::Approx(sums[2] / sums[0]).epsilon(1e-12));
    }
}

}  // namespace
}  // namespace shape_tests
