#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <fstream>
#include <numeric>
#include <thread>

#include "c_support.hpp"
#include "support/temporary_folder.hpp"
#include "volfilter/catalogue.hpp"
#include "volfilter/volfilter.h"

namespace {

/// 4x3x2 voxels that count from 0, in the test's own memory.
struct Ramp {
    static constexpr std::array<std::int64_t, 3> sizes{4, 3, 2};
    std::array<float, 24> values{};
    std::atomic<int> releases{0};
    HeldVolume volume;

    Ramp() {
        std::iota(values.begin(), values.end(), 0.0F);
        CHECK_OK(volfilter_volume_view_const(values.data(), VOLFILTER_FLOAT32, sizes.data(), 3, nullptr,
                                             nullptr, volume.fresh()));
    }
};

void count_call(void* counter) {
    ++*static_cast<std::atomic<int>*>(counter);
}

bool soon_reaches(const std::atomic<int>& counter, int count) {
    for (int i = 0; i < 60'000 && counter < count; ++i)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return counter == count;
}

std::vector<float> floats_of(const volfilter_volume* volume) {
    REQUIRE(volfilter_volume_type(volume) == VOLFILTER_FLOAT32);
    const auto* first = static_cast<const float*>(volfilter_volume_data(volume));
    return {first, first + volfilter_volume_bytes(volume) / sizeof(float)};
}

}  // namespace

TEST_CASE("C: the catalogue is the library's own") {
    const volfilter::Catalogue steps = volfilter::catalogue();
    REQUIRE(volfilter_step_count() == steps.steps.size());
    for (std::size_t i = 0; i < steps.steps.size(); ++i) {
        CHECK(volfilter_step_text(i, "name") == steps.steps[i]->name);
        REQUIRE(volfilter_parameter_count(i) == steps.steps[i]->parameters.size());
        if (steps.steps[i]->name != "median") continue;
        CHECK(volfilter_parameter_text(i, 0, "role") == std::string("argument"));
        CHECK(volfilter_parameter_text(i, 0, "type") == std::string("length"));
    }
    CHECK(volfilter_step_text(steps.steps.size(), "name") == nullptr);
    CHECK(volfilter_step_text(0, "colour") == nullptr);
    CHECK(volfilter_parameter_text(0, 99, "name") == nullptr);

    std::size_t devices = 0;
    const char* name = nullptr;
    CHECK_OK(volfilter_device_count(&devices));
    CHECK_OK(volfilter_device_name(0, &name));
    CHECK(name == volfilter::Device::all().at(0).info().name);
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "no device", volfilter_device_name(devices, &name));
}

TEST_CASE("C: failures are statuses, with a message for the thread") {
    Ramp ramp;
    HeldOptions options;
    HeldVolume result;
    const Steps add{"add", "1"};
    CHECK_OK(volfilter_options_new(options.fresh()));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "'memory'", volfilter_options_set(options, "memroy", "1GiB"));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "path: ", volfilter_options_set(options, "path", "fast"));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "2|3", volfilter_options_set(options, "zarr-version", "4"));
    CHECK_FAILS(VOLFILTER_DEVICE_ERROR, "nonesuch", volfilter_options_set(options, "device", "nonesuch"));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "'input'", volfilter_run(add, nullptr, nullptr, result.fresh()));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "'result'", volfilter_run(add, ramp.volume, nullptr, nullptr));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "spacing",
                volfilter_run(Steps{"gaussian", "1mm"}, ramp.volume, nullptr, result.fresh()));
    CHECK_OK(volfilter_options_set(options, "Memory", "10B"));
    CHECK_FAILS(VOLFILTER_MEMORY_ERROR, "at least",
                volfilter_run(Steps{"median", "1vox"}, ramp.volume, options, result.fresh()));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "42",
                volfilter_volume_new(42, Ramp::sizes.data(), 3, result.fresh()));

    volfilter_volume* stale = ramp.volume;
    CHECK_FAILS(VOLFILTER_FILE_ERROR, "gone.nii", volfilter_read("gone.nii", nullptr, &stale));
    CHECK(stale == nullptr);
    std::thread([] { volfilter_device_count(nullptr); }).join();
    CHECK(std::strstr(volfilter_error_message(), "gone.nii") != nullptr);

    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "1 to 5 axes",
                volfilter_volume_view(ramp.values.data(), VOLFILTER_FLOAT32, Ramp::sizes.data(), 6,
                                      count_call, &ramp.releases, result.fresh()));
    CHECK(ramp.releases == 1);
}

TEST_CASE("C: programs are compiled ahead") {
    const std::array words{"flip", "x"};
    const volfilter_type type = VOLFILTER_FLOAT32;
    HeldOptions options;
    double progress = 0;
    CHECK_OK(volfilter_options_new(options.fresh()));
    CHECK_OK(volfilter_options_on_progress(
        options,
        [](double fraction, void* to) {
            *static_cast<double*>(to) = volfilter_progress_is_compiling() != 0 ? -1 : fraction;
        },
        &progress));
    CHECK_OK(volfilter_prepare(words.data(), 2, &type, 1, options));
    CHECK(progress == 1);
    CHECK_OK(volfilter_prepare(words.data(), 1, &type, 1, nullptr));
    CHECK(volfilter_prepare(words.data() + 1, 1, nullptr, 0, nullptr) != VOLFILTER_OK);
    CHECK(volfilter_prepare(words.data(), 1, nullptr, 1, nullptr) != VOLFILTER_OK);
}

TEST_CASE("C: runs read and write the caller's memory, and take regions and named volumes") {
    Ramp ramp;
    CHECK(volfilter_volume_data(ramp.volume) == ramp.values.data());
    CHECK(volfilter_volume_mutable_data(ramp.volume) == nullptr);

    std::array<float, 2> pair{};
    const std::array<std::int64_t, 3> start{1, 2, 1};
    const std::array<std::int64_t, 3> extent{2, 1, 1};
    HeldVolume output;
    HeldVolume result;
    HeldOptions options;
    double progress = 0;
    CHECK_OK(volfilter_volume_view(pair.data(), VOLFILTER_FLOAT32, extent.data(), 1, nullptr, nullptr,
                                   output.fresh()));
    CHECK_OK(volfilter_options_new(options.fresh()));
    CHECK_OK(volfilter_options_set_region(options, start.data(), extent.data()));
    CHECK_OK(volfilter_options_set_output(options, output));
    CHECK_OK(volfilter_options_name_volume(options, "twin", ramp.volume));
    CHECK_OK(volfilter_options_on_progress(
        options, [](double fraction, void* to) { *static_cast<double*>(to) = fraction; }, &progress));
    CHECK_OK(volfilter_run(Steps{"add", "@twin"}, ramp.volume, options, result.fresh()));
    CHECK(pair == std::array<float, 2>{42, 44});
    CHECK(volfilter_volume_data(result) == pair.data());
    CHECK(progress == 1);

    CHECK_OK(volfilter_options_set_cancel_check(
        options, [](void* /*context*/) { return 1; }, nullptr));
    CHECK_FAILS(VOLFILTER_CANCELLED, "cancelled",
                volfilter_run(Steps{"add", "@twin"}, ramp.volume, options, result.fresh()));
}

TEST_CASE("C: warnings and the log reach their callbacks, and a future can be cancelled") {
    Ramp ramp;
    HeldOptions options;
    HeldVolume result;
    std::string warned;
    std::string logged;
    const auto append = [](const char* message, void* to) { *static_cast<std::string*>(to) += message; };
    CHECK_OK(volfilter_options_new(options.fresh()));
    CHECK_OK(volfilter_options_on_warning(options, append, &warned));
    CHECK_OK(volfilter_options_on_log(options, append, &logged));
    CHECK_OK(volfilter_run(Steps{"add", "300", "cast", "uint8"}, ramp.volume, options, result.fresh()));
    CHECK(warned.find("saturated") != std::string::npos);
    CHECK(logged.find("brick") != std::string::npos);

    std::atomic<int> gate{0};
    HeldFuture future;
    CHECK_OK(volfilter_options_set_cancel_check(
        options, [](void* open) { return soon_reaches(*static_cast<std::atomic<int>*>(open), 1) ? 0 : 1; },
        &gate));
    CHECK_OK(volfilter_run_async(Steps{"add", "1"}, ramp.volume, options, future.fresh()));
    CHECK_OK(volfilter_future_cancel(future));
    gate = 1;
    CHECK_FAILS(VOLFILTER_CANCELLED, "cancelled", volfilter_future_get(future, result.fresh()));
}

TEST_CASE("C: nothing is lost or leaked unless an option says so") {
    namespace fs = std::filesystem;
    const test::TemporaryFolder folder;
    const std::string header = folder / "scan.mhd";
    const std::string stray = folder / "sub/a.mhd";
    const std::string copy = folder / "copy.mha";
    std::ofstream(folder / "scan.raw") << "someone's";
    fs::create_directory(folder / "sub");
    std::ofstream(stray)
        << "NDims = 1\nDimSize = 9\nElementType = MET_UCHAR\nName = Doe\nElementDataFile = ../scan.raw\n";
    fs::permissions(stray, fs::perms::owner_read);

    HeldVolume volume;
    CHECK_FAILS(VOLFILTER_FILE_ERROR, "trust-paths", volfilter_read(stray.c_str(), nullptr, volume.fresh()));
    HeldOptions options;
    CHECK_OK(volfilter_options_new(options.fresh()));
    for (const char* name : {"trust-paths", "strip-metadata", "force"})
        CHECK_OK(volfilter_options_set(options, name, "true"));
    CHECK_OK(volfilter_read(stray.c_str(), options, volume.fresh()));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "scan.raw", volfilter_write(volume, header.c_str(), nullptr));
    CHECK_OK(volfilter_write(volume, header.c_str(), options));
    CHECK_OK(volfilter_write(volume, copy.c_str(), nullptr));
    CHECK(volfilter::open(copy)->info().metadata.contains("meta.key.Name"));
    CHECK_FALSE(volfilter::open(header)->info().metadata.contains("meta.key.Name"));
    CHECK(fs::status(copy).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("C: files keep geometry, and stream through a future") {
    const test::TemporaryFolder folder;
    const std::string input = folder / "in.nii";
    const std::string output = folder / "out.nrrd";
    Ramp ramp;
    const std::array<double, 12> affine{0, -2, 0, 10, 0.5, 0, 0, 20, 0, 0, 4, -30};
    CHECK(volfilter_volume_has_spacing(ramp.volume) == 0);
    CHECK_OK(volfilter_volume_set_affine(ramp.volume, affine.data()));
    CHECK_OK(volfilter_write(ramp.volume, input.c_str(), nullptr));

    const Steps add{"add", "1"};
    HeldFuture future;
    HeldVolume result;
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "force",
                volfilter_run_file(add, input.c_str(), input.c_str(), nullptr));
    CHECK_OK(volfilter_run_file_async(add, input.c_str(), output.c_str(), nullptr, future.fresh()));
    CHECK_OK(volfilter_future_get(future, result.fresh()));
    CHECK(result.handle == nullptr);

    std::array<double, 12> kept{};
    std::array<double, 3> spacing{};
    CHECK_OK(volfilter_read(output.c_str(), nullptr, result.fresh()));
    CHECK_OK(volfilter_volume_get_affine(result, kept.data()));
    CHECK_OK(volfilter_volume_get_spacing(result, spacing.data()));
    CHECK(kept == affine);
    CHECK(spacing == std::array<double, 3>{0.5, 2, 4});
    CHECK(volfilter_volume_size(result, 1) == 3);
    CHECK(floats_of(result).back() == 24);
}

TEST_CASE("C: work keeps what it needs when its handles are freed, and then releases it once") {
    Ramp ramp;
    std::atomic<int> gate{0};
    std::atomic<int> notices{0};
    HeldFuture future;
    {
        HeldVolume view;
        HeldOptions options;
        CHECK_OK(volfilter_volume_view(ramp.values.data(), VOLFILTER_FLOAT32, Ramp::sizes.data(), 3,
                                       count_call, &ramp.releases, view.fresh()));
        CHECK_OK(volfilter_options_new(options.fresh()));
        const auto wait = [](void* open) {
            return soon_reaches(*static_cast<std::atomic<int>*>(open), 1) ? 0 : 1;
        };
        CHECK_OK(volfilter_options_set_cancel_check(options, wait, &gate));
        CHECK_OK(volfilter_run_async(Steps{"add", "1"}, view, options, future.fresh()));
    }
    int ready = 1;
    CHECK_OK(volfilter_future_on_ready(future, count_call, &notices));
    CHECK_OK(volfilter_future_wait(future, 0.01, &ready));
    CHECK(ready == 0);
    CHECK(ramp.releases == 0);

    gate = 1;
    HeldVolume result;
    CHECK_OK(volfilter_future_wait(future, INFINITY, &ready));
    CHECK(ready == 1);
    CHECK_OK(volfilter_future_get(future, result.fresh()));
    CHECK(floats_of(result)[5] == 6);
    CHECK(soon_reaches(notices, 1));
    CHECK(soon_reaches(ramp.releases, 1));

    CHECK_OK(volfilter_run_async(Steps{"gaussian", "1mm"}, ramp.volume, nullptr, future.fresh()));
    CHECK_OK(volfilter_future_on_ready(future, count_call, &notices));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "spacing", volfilter_future_get(future, nullptr));
    CHECK(soon_reaches(notices, 2));
}

TEST_CASE("C: reports are tables") {
    const std::array<std::uint8_t, 4> values{10, 10, 200, 200};
    const std::int64_t size = 4;
    const test::TemporaryFolder folder;
    const std::string mask = folder / "mask.nii";
    HeldVolume volume;
    Held<volfilter_report, volfilter_report_free> report;
    CHECK_OK(volfilter_volume_view_const(values.data(), VOLFILTER_UINT8, &size, 1, nullptr, nullptr,
                                         volume.fresh()));
    CHECK_OK(
        volfilter_measure(Steps{"threshold", "otsu", "save", mask.c_str()}, volume, nullptr, report.fresh()));
    CHECK(volfilter_report_step(report) == std::string("threshold"));
    CHECK(volfilter_report_row_count(report) == 1);
    const std::size_t last = volfilter_report_column_count(report) - 1;
    CHECK(volfilter_report_column_name(report, last) == std::string("level"));
    CHECK(volfilter_report_value(report, 0, last) >= 10);
    CHECK(volfilter_report_value(report, 0, last) < 200);
    CHECK(std::isnan(volfilter_report_value(report, 1, 0)));
    CHECK(volfilter_report_next(report) == nullptr);
}

TEST_CASE("C: the caller's own kernel takes every kind of argument, and refuses wrong ones") {
    const char* source = R"(
        typedef struct { int first; int second; } Pair;
        kernel void mix_all(global float* values, float divisor, ushort count, int2 vector, Pair pair,
                            local float* shared, global int* sums) {
            const size_t i = get_global_id(0);
            shared[get_local_id(0)] = values[i] / divisor;
            values[i] = shared[get_local_id(0)];
            sums[i] += count + vector.y + pair.second + EXTRA + get_local_size(0);
        })";
    Held<volfilter_kernel, volfilter_kernel_free> kernel;
    CHECK_OK(volfilter_kernel_new(source, "mix_all", "-DEXTRA=10000", nullptr, kernel.fresh()));

    std::array<float, 4> values{2, 4, 6, 9};
    std::array<int, 4> sums{1, 2, 3, 4};
    std::atomic<int> releases{0};
    HeldBuffer lent;
    HeldBuffer own;
    CHECK_OK(volfilter_buffer_view(values.data(), VOLFILTER_FLOAT32, 4, count_call, &releases, nullptr,
                                   lent.fresh()));
    CHECK_OK(volfilter_buffer_new(VOLFILTER_INT32, 4, nullptr, own.fresh()));
    CHECK_OK(volfilter_buffer_write(own, sums.data(), 2));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "do not fit", volfilter_buffer_read(own, sums.data(), 5));

    const auto launch = [&](const volfilter_buffer* first, std::int64_t count, volfilter_future** future) {
        const std::array<int, 2> vector{0, 100};
        const std::array<int, 2> pair{0, 1000};
        const std::int64_t grid = 4;
        const std::int64_t group = 2;
        Held<volfilter_arguments, volfilter_arguments_free> list;
        CHECK_OK(volfilter_arguments_new(list.fresh()));
        CHECK_OK(volfilter_arguments_add_buffer(list, first));
        CHECK_OK(volfilter_arguments_add_float(list, 2));
        CHECK_OK(volfilter_arguments_add_integer(list, count));
        CHECK_OK(volfilter_arguments_add_vector(list, VOLFILTER_INT32, vector.data(), 2));
        CHECK_OK(volfilter_arguments_add_struct(list, pair.data(), sizeof pair));
        CHECK_OK(volfilter_arguments_add_local(list, VOLFILTER_FLOAT32, 2));
        CHECK_OK(volfilter_arguments_add_buffer(list, own));
        return volfilter_kernel_launch(kernel, &grid, &group, 1, list, future);
    };
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "argument 1", launch(own, 10, nullptr));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "cannot hold -1", launch(lent, -1, nullptr));
    HeldFuture future;
    CHECK_OK(launch(lent, 10, future.fresh()));
    lent.fresh();
    CHECK_OK(volfilter_future_get(future, nullptr));
    CHECK(values == std::array<float, 4>{1, 2, 3, 4.5});
    CHECK_OK(volfilter_buffer_read(own, sums.data(), volfilter_buffer_count(own)));
    CHECK(sums == std::array<int, 4>{11113, 11114, 11112, 11112});
    future.fresh();
    CHECK(soon_reaches(releases, 1));

    CHECK_FAILS(VOLFILTER_BUILD_ERROR, "EXTRA",
                volfilter_kernel_new(source, "mix_all", nullptr, nullptr, kernel.fresh()));
}
