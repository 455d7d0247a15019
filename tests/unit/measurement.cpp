#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <map>

#include "filters/measurement/sorted_tallies.hpp"
#include "support/budgets.hpp"
#include "support/temporary_folder.hpp"

namespace measurement_tests {
namespace {

using test::Values;
using vf::PixelType;
using Rows = std::vector<Values>;

const double no_number = std::nan("");

Rows rows_of(const vf::Pipeline& pipeline, const vf::Volume& input, const vf::RunOptions& options = {}) {
    return pipeline.measure(input, options).back().rows;
}

/// Relative to each expected value. NaN equals NaN.
void check_rows(const Rows& found, const Rows& expected, double tolerance) {
    REQUIRE(found.size() == expected.size());
    for (std::size_t row = 0; row < found.size(); ++row) {
        REQUIRE(found[row].size() == expected[row].size());
        for (std::size_t i = 0; i < found[row].size(); ++i) {
            const double a = found[row][i];
            const double b = expected[row][i];
            if (a == b || (std::isnan(a) && std::isnan(b))) continue;
            REQUIRE_MESSAGE(std::abs(a - b) / std::abs(b) <= tolerance, "row ", row, ", column ", i, ": ", a,
                            " for ", b);
        }
    }
}

/// The same bits must come from the least memory that will do, and from two devices.
void check_step(const vf::Pipeline& pipeline, const vf::Volume& input, vf::RunOptions options,
                const Rows& expected, double tolerance = 1e-13) {
    const Rows found = rows_of(pipeline, input, options);
    check_rows(found, expected, tolerance);
    options.host_memory = vf::HostMemory::copy;
    options.memory = 1;
    try {
        rows_of(pipeline, input, options);
    } catch (const vf::BudgetError& error) {
        options.memory = error.least();
    }
    CHECK(options.memory < 256 << 10);
    check_rows(rows_of(pipeline, input, options), found, 0);
    const vf::Device device = options.devices.empty() ? vf::Device::get_default() : options.devices.front();
    options.devices = {device, test::twin_of(device)};
    options.memory *= 2;
    check_rows(rows_of(pipeline, input, options), found, 0);
}

/// Reductions never sample, so there are two schedules.
std::vector<std::pair<test::Schedule, PixelType>> cases_of(const std::vector<PixelType>& own, PixelType gpu) {
    auto cases = test::sample_of(own, gpu, gpu);
    std::erase_if(cases, [](const auto& one) { return one.first.options.path == vf::Path::texture; });
    return cases;
}

/// Sorts them, and removes NaN. Gives min, max, mean, std, sum and the count of NaN.
Values moments_of(Values& values) {
    const auto nans =
        static_cast<double>(std::erase_if(values, [](double value) { return std::isnan(value); }));
    if (values.empty()) return {no_number, no_number, no_number, no_number, 0, nans};
    std::sort(values.begin(), values.end());
    long double sum = 0;
    for (const double value : values) sum += value;
    const long double mean = sum / values.size();
    long double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    return {values.front(),
            values.back(),
            static_cast<double>(mean),
            static_cast<double>(std::sqrt(squares / values.size())),
            static_cast<double>(sum),
            nans};
}

Values stats_of(Values values, const Values& percents) {
    Values row = moments_of(values);
    row.insert(row.begin(), static_cast<double>(values.size()));
    for (const double percent : percents) {
        const double place = static_cast<double>(values.size() - 1) * (percent / 100);
        const double low = values[static_cast<std::size_t>(place)];
        const double high = values[static_cast<std::size_t>(std::ceil(place))];
        row.insert(row.end() - 1, low + (high - low) * (place - std::floor(place)));
    }
    return row;
}

Values within(const vf::Volume& volume, const vf::Volume& mask) {
    const Values all = test::values_of(volume);
    const Values marks = test::values_of(mask);
    Values taken;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (marks[i % marks.size()] != 0) taken.push_back(all[i]);
    }
    return taken;
}

vf::Volume random_mask(const vf::Extent& extent, test::Random& random) {
    return test::filled({extent}, [&](const vf::Index&) { return random() % 3 * 100; });
}

/// Floats have some NaN.
vf::Volume speckled(const vf::VolumeInfo& info, test::Random& random) {
    Values values = test::values_of(test::noise(info, random));
    for (std::size_t i = 0; !vf::is_integer(info.type) && i < values.size(); i += 37) values[i] = no_number;
    return test::volume_of(info, values);
}

vf::Volume line_of(const Values& values, PixelType type = PixelType::float32) {
    return test::volume_of({{std::ssize(values), 1, 1}, type}, values);
}

/// Long runs and single voxels of some hundred labels, as far apart as the type allows.
vf::Volume random_labels(const vf::VolumeInfo& info, test::Random& random) {
    const double top = vf::is_integer(info.type) ? vf::highest_value(info.type) : 1e7;
    return test::filled(info, [&](const vf::Index& at) {
        const auto number =
            random() % 40 == 0 ? static_cast<std::int64_t>(random() % 300) : at.x / 45 + at.y / 9 * 3;
        return number == 0 ? 0 : std::floor(top / static_cast<double>(number));
    });
}

Rows label_stats_of(const vf::Volume& labels, const vf::Volume& intensity, double voxel_volume) {
    std::map<double, std::vector<vf::Index>> members;
    test::for_each_voxel(labels.extent(),
                         [&](const vf::Index& at) { members[test::value_at(labels, at)].push_back(at); });
    members.erase(0);
    Rows rows;
    for (const auto& [label, places] : members) {
        std::array<Values, 3> positions;
        Values values;
        for (const vf::Index& at : places) {
            for (int axis = 0; axis < 3; ++axis) positions[axis].push_back(static_cast<double>(at[axis]));
            values.push_back(test::value_at(intensity, at));
        }
        const Values x = moments_of(positions[0]);
        const Values y = moments_of(positions[1]);
        const Values z = moments_of(positions[2]);
        const vf::Vec3<double> centroid = labels.geometry().to_world({x[2], y[2], z[2]});
        const auto voxels = static_cast<double>(places.size());
        rows.push_back({label, voxels, voxels * voxel_volume, centroid.x, centroid.y, centroid.z, x[0],
                        x[1] + 1, y[0], y[1] + 1, z[0], z[1] + 1});
        for (const double value : moments_of(values)) rows.back().push_back(value);
    }
    return rows;
}

TEST_CASE("stats and histogram equal plain loops, within a mask and over time") {
    test::Random random(1);
    for (const auto& one : cases_of({PixelType::float32}, PixelType::float32)) {
        INFO(one.first.name, " ", vf::to_string(one.second));
        const vf::Volume input = speckled({{83, 21, 5}, one.second, {}, 2}, random);
        const vf::Volume mask = random_mask(input.extent(), random);
        const Values values = within(input, mask);
        const Values percents{0, 2.5, 50, 100};
        check_step(vf::Stats{mask, percents}, input, one.first.options, {stats_of(values, percents)});

        const double low = vf::is_integer(one.second) ? vf::lowest_value(one.second) / 2 + 0.5 : -700;
        const double high = vf::is_integer(one.second) ? vf::highest_value(one.second) : 900.1;
        const double width = (high - low) / 13;
        Rows bins;
        for (int i = 0; i < 13; ++i) {
            Values& bin =
                bins.emplace_back(Values{i * width + low, i == 12 ? high : (i + 1) * width + low, 0});
            for (const double value : values)
                bin[2] += value >= bin[0] && (value < bin[1] || (i == 12 && value == high));
        }
        check_step(vf::Histogram{13, {{low, high}}, mask}, input, one.first.options, bins);
    }
}

TEST_CASE("sums of floats are exact, and deviations do not cancel") {
    test::Random random(2);
    const auto stats = [](const Values& values, const test::Schedule& schedule = test::own_schedule()) {
        const vf::Volume everywhere = line_of(Values(values.size(), 1), PixelType::uint8);
        return rows_of(vf::Stats{everywhere, {}}, line_of(values), schedule.options).front();
    };
    // Floats of every size, each with its negative somewhere, around the least float that there is.
    Values values{0x1p-149, FLT_MAX, -FLT_MAX};
    for (int i = 0; i < 3000; ++i) {
        const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(random() % 0x7f800000));
        values.insert(values.end(), {value, -value});
    }
    std::shuffle(values.begin(), values.end(), random);
    for (const test::Schedule& schedule : test::pointer_schedules()) {
        const Values found = stats(values, schedule);
        CHECK(found[5] == 0x1p-149);
        CHECK(found[4] == doctest::Approx(stats_of(values, {})[4]).epsilon(1e-14));
    }
    CHECK(stats({0x1p53, 1, 0x1p-100})[5] == 0x1p53 + 2);
    CHECK(stats({0x1p100, 0x1p100 + 0x1p77})[4] == 0x1p76);
    const double tenth = 0.1F;
    CHECK(stats(Values(5000, tenth)) == Values{5000, tenth, tenth, tenth, 0, 5000 * tenth, 0});
    for (double& value : values) value = static_cast<float>(std::normal_distribution(30000.0, 3.0)(random));
    check_rows({stats(values)}, {stats_of(values, {})}, 1e-14);

    check_rows({stats({1, HUGE_VAL, no_number}), stats({-HUGE_VAL, HUGE_VAL}), stats({no_number})},
               {{2, 1, HUGE_VAL, HUGE_VAL, no_number, HUGE_VAL, 1},
                {2, -HUGE_VAL, HUGE_VAL, no_number, no_number, no_number, 0},
                {0, no_number, no_number, no_number, no_number, 0, 1}},
               0);
}

TEST_CASE("sums hold on ten billion voxels" * doctest::skip(!test::is_long())) {
    // Half of the voxels have the one value, and half the next float.
    struct Stripes final : vf::Source {
        const vf::VolumeInfo& info() const override { return described; }
        void read(std::int64_t /*frame*/, const vf::Region& region, const vf::VoxelSpan& into) override {
            const std::vector<float> rows[] = {std::vector(region.extent.x, 30000.0F),
                                               std::vector(region.extent.x, 30000 + 0x1p-9F)};
            test::for_each_voxel({1, region.extent.y, region.extent.z}, [&](const vf::Index& at) {
                std::memcpy(into.row(at.y, at.z), rows[(region.start.y + at.y) % 2].data(), into.row_bytes());
            });
        }
        vf::VolumeInfo described{{2500, 2000, 2000}, PixelType::float32};
    };
    const double mean = 30000 + 0x1p-10;
    CHECK(vf::Pipeline(vf::Stats{{}, {}}).measure(std::make_shared<Stripes>()).front().rows ==
          Rows{{1e10, 30000, 30000 + 0x1p-9, mean, 0x1p-10, 1e10 * mean, 0}});
}

TEST_CASE("compare equals plain loops") {
    test::Random random(3);
    for (const auto& one : cases_of({PixelType::int32}, PixelType::int16)) {
        for (const PixelType other_type : {one.second, PixelType::uint32}) {
            if (other_type != one.second && !test::is_long()) continue;
            INFO(one.first.name, " ", vf::to_string(one.second), " ", vf::to_string(other_type));
            const vf::Volume input = speckled({{70, 9, 8}, one.second}, random);
            const vf::Volume reference = test::noise({input.extent(), other_type}, random);
            const vf::Volume mask = random_mask(input.extent(), random);
            const Values a = within(input, mask);
            Values b = within(reference, mask);
            Values differences;
            Values counts(4);  // different, marked, shared, and with the same label
            for (std::size_t i = 0; i < a.size(); ++i) {
                differences.push_back(std::abs(a[i] - b[i]));
                counts[0] += a[i] != b[i];
                counts[1] += (a[i] != 0) + (b[i] != 0);
                counts[2] += a[i] != 0 && b[i] != 0;
                counts[3] += a[i] != 0 && a[i] == b[i];
            }
            const Values d = moments_of(differences);
            const Values range = moments_of(b);
            const double rmse = std::hypot(d[2], d[3]);
            const double dice = vf::is_integer(one.second) ? 2 / counts[1] : no_number;
            const bool exact = vf::is_integer(one.second) && other_type == one.second;
            check_step(
                vf::Compare{reference, false, {}, mask}, input, one.first.options,
                {{static_cast<double>(differences.size()), counts[0], d[1], d[2], rmse,
                  20 * std::log10((range[1] - range[0]) / rmse), dice * counts[2], dice * counts[3], d[5]}},
                exact ? 1e-13 : 2e-7);
        }
    }
}

TEST_CASE("label-stats and compare --labels equal plain loops, for sparse labels") {
    test::Random random(4);
    const auto sheared = vf::Geometry::from_affine({{{0, -2, 0.5, -300}, {3, 0, 0, 20}, {0, 0, 0.25, 7}}});
    for (const auto& one : cases_of({PixelType::uint32}, PixelType::int16)) {
        INFO(one.first.name, " ", vf::to_string(one.second));
        const vf::Volume labels = random_labels({{101, 70, 3}, one.second, sheared}, random);
        for (const PixelType type : {PixelType::float32, one.second}) {
            if (type != PixelType::float32 && !test::is_long()) continue;
            const vf::Volume intensity = speckled({labels.extent(), type, sheared}, random);
            check_step(vf::LabelStats{intensity}, labels, one.first.options,
                       label_stats_of(labels, intensity, 1.5));
        }

        if (!test::is_long() && one.first.name == test::own_schedule().name)
            continue;  // the command's tests have it
        const vf::Volume other = random_labels(labels.info(), random);
        std::map<double, Values> counts;
        test::for_each_voxel(labels.extent(), [&](const vf::Index& at) {
            Values& own = counts.try_emplace(test::value_at(labels, at), 3).first->second;
            Values& theirs = counts.try_emplace(test::value_at(other, at), 3).first->second;
            ++own[0];
            ++theirs[1];
            own[2] += &own == &theirs;
        });
        counts.erase(0);
        Rows expected;
        for (const auto& [label, n] : counts)
            expected.push_back(
                {label, n[0], n[1], n[2], 2 * n[2] / (n[0] + n[1]), n[2] / (n[0] + n[1] - n[2])});
        check_step(vf::Compare{other, true}, labels, one.first.options, expected);
    }
}

TEST_CASE("a label for every other voxel passes through a small budget") {
    const std::int64_t side = test::is_long() ? 256 : 40;
    vf::Volume labels({side, side, side}, PixelType::uint32);
    auto* voxel = labels.mutable_data<std::uint32_t>();
    std::uint32_t count = 0;
    test::for_each_voxel(labels.extent(), [&](const vf::Index& at) {
        *voxel++ = (at.x + at.y + at.z) % 2 == 0 ? ++count : 0;
    });

    vf::RunOptions options;
    options.memory = std::max<std::size_t>(voxel_count(labels.extent()) / 16, 160 << 10);
    std::int64_t seen = 0;
    std::int64_t wrong = 0;
    options.on_report = [&](const vf::Report& part) {
        for (const Values& row : part.rows) {
            const std::int64_t y = seen / (side / 2) % side;
            const std::int64_t z = seen / (side / 2) / side;
            const std::int64_t x = seen % (side / 2) * 2 + (y + z) % 2;
            const std::array<std::int64_t, 12> expected{++seen, 1, 1, x, y, z, x, x + 1, y, y + 1, z, z + 1};
            wrong += !std::equal(row.begin(), row.end(), expected.begin(), expected.end());
        }
        wrong += part.continues != (seen < count);
    };
    const vf::Pipeline measure = vf::LabelStats{};
    measure.run(vf::as_source(labels), nullptr, options);
    CHECK(seen == count);
    CHECK(wrong == 0);

    const test::TemporaryFolder folder;
    options.scratch = folder / "missing";
    CHECK_REFUSED(vf::FileError, "scratch", measure.run(vf::as_source(labels), nullptr, options));
    CHECK(rows_of(measure, vf::Volume({5, 4, 3}, PixelType::uint32)).empty());
    check_rows(rows_of(measure, test::volume_of({{5, 4, 3}, PixelType::uint32}, Values(60, 7))),
               {{7, 60, 60, 2, 1.5, 1, 0, 5, 0, 4, 0, 3}}, 0);
}

TEST_CASE("tallies come out sorted and added up, after several rounds of merging") {
    struct Silent final : vf::Messages {
        void warn(const std::string& /*message*/) override {}
        void report(const vf::Report& /*report*/) override {}
        void check() override {}
    } messages;
    const test::TemporaryFolder folder;
    vf::SortedTallies sorted({1, 60}, vf::SortedTallies::least_memory, folder.path().string(), messages);
    test::Random random(5);
    std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> expected;  // a maximum and a sum
    std::vector<std::uint64_t> tally(60);
    for (int i = 0; i < 20000; ++i) {
        const std::uint64_t key = random() % 5000 * 0x9e3779b97f4a7c15;
        tally[0] = tally[57] = random() >> 32;
        sorted.add(key, tally);
        expected[key] = {std::max(expected[key].first, tally[0]), expected[key].second + tally[57]};
    }
    auto next = expected.begin();
    sorted.finish([&](std::uint64_t key, vf::Tally total) {
        REQUIRE(next != expected.end());
        CHECK((key == next->first && std::pair(total[0], total[57] + (total[58] << 32)) == next->second));
        ++next;
    });
    CHECK(next == expected.end());
}

TEST_CASE("measurements refuse what they cannot take") {
    const vf::Volume line = line_of({1, 2}, PixelType::uint8);
    const vf::Volume series(vf::VolumeInfo{line.extent(), PixelType::uint8, {}, 3});
    CHECK_REFUSED(vf::Error, "the mask has 3 time point(s)", rows_of(vf::Stats{series}, line));
    CHECK_REFUSED(vf::Error, "the reference has 3 time point(s)", rows_of(vf::Compare{series}, line));
    CHECK_REFUSED(vf::Error, "another grid", rows_of(vf::LabelStats{line_of({1})}, line));
    CHECK_REFUSED(vf::ArgumentError, "from 0 to 100", rows_of(vf::Stats{{}, {101}}, line));
    CHECK_REFUSED(vf::ArgumentError, "low to high", rows_of(vf::Histogram{{}, {{2.0, 1.0}}}, line));
    CHECK_REFUSED(vf::ArgumentError, "too narrow", rows_of(vf::Histogram{{}, {{1.0, 1 + 1e-15}}}, line));
    CHECK_REFUSED(vf::ArgumentError, "--spacing", rows_of(vf::LabelStats{{}, vf::Unit::um}, line));
    for (const double wrong : {1.5, -1.0, 0x1p32, no_number})
        CHECK_REFUSED(vf::Error, "is no label", rows_of(vf::LabelStats{}, line_of({1, wrong, 0})));
    CHECK_REFUSED(vf::Error, "-3 is no label",
                  rows_of(vf::LabelStats{line_of({0, 0})}, line_of({1, -3}, PixelType::int16),
                          test::gpu_schedule().options));
}

}  // namespace
}  // namespace measurement_tests
