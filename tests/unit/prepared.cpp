#include <doctest/doctest.h>

#include "driver/watch.hpp"
#include "support/lowering.hpp"

namespace prepared {

using namespace vf::literals;
using enum vf::PixelType;

/// Counts how often a pipeline is planned.
struct Planning {
    int count = 0;
    vf::RunOptions options;

    explicit Planning(vf::RunOptions given = {}) : options(std::move(given)) {
        options.on_log = [this](const std::string& line) { count += line.starts_with("planned") ? 1 : 0; };
    }
};

TEST_CASE("a prepared pipeline takes new numbers and new textures, and plans and allocates nothing") {
    test::Random random(1);
    const vf::VolumeInfo info{{45, 37, 23}, int16};
    const vf::Device device = vf::Device::get_default();
    const auto steps = [](double sigma, double level) {
        return vf::Gaussian{vf::vox(sigma)} | vf::Window{level, 4000, 0, 255} | vf::Cast{uint8};
    };
    const std::array inputs{test::noise(info, random), test::noise(info, random)};
    const std::array textures{vf::Texture(device, inputs[0]), vf::Texture(device, inputs[1])};
    const vf::Texture screen(device, vf::Volume(info.extent, uint8), vf::HostMemory::alloc);
    Planning planning;
    vf::Prepared view = steps(1.5, 0).prepare(textures[0], screen, planning.options).get();
    CHECK(test::same_bytes(screen.read().get(), steps(1.5, 0)(inputs[0])));

    for (int frame = 1; frame <= 4; ++frame) {
        const double sigma = 1.5 - 0.1 * frame;
        view.set(&vf::Window::level, 100 * frame);
        view.set(&vf::Gaussian::sigma, vf::vox(sigma));
        {
            const test::driver::Watch watch;
            view.run(textures.at(frame % 2), screen);
            CHECK(watch.allocations().size() == (test::maps_textures(device) ? 2 : 0));
        }
        CHECK(test::same_bytes(screen.read().get(), steps(sigma, 100 * frame)(inputs.at(frame % 2))));
    }
    CHECK(planning.count == 1);
}

/// Counts how often it is lowered, and may read its argument by itself.
struct Offset {
    double by = 0;
    bool reads = false;
    int* lowerings = nullptr;

    static void declare(vf::Declaration<Offset>& step) { step.name = "offset"; }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        ++*lowerings;
        const auto numbers = graph.derive([](double one) { return vf::Numbers{one}; }, graph.argument(by));
        const vf::frameworks::Expression added = reads ? vf::Value(*numbers) : numbers;
        return vf::frameworks::voxelwise(graph, added + input, input, float32);
    }
};

TEST_CASE("new arguments are taken with no lowering, unless a filter has read one") {
    test::Random random(5);
    const vf::Volume input = test::noise({{20, 12, 9}, uint8}, random);
    const vf::Volume output(input.extent(), uint8);
    for (const bool reads : {false, true}) {
        int lowerings = 0;
        const auto steps = [&](double number) {
            return vf::Gaussian{vf::vox(1 + number / 100)} | Offset{number, reads, &lowerings} |
                   vf::Add{number} | vf::Window{128 + number, 50} | vf::Threshold{number / 10};
        };
        vf::Prepared view = steps(1).prepare(input, output).get();
        view.set(&vf::Gaussian::sigma, vf::vox(1.05));
        view.set(&Offset::by, 5);
        view.set(&vf::Add::operand, 5);
        view.set(&vf::Window::level, 133);
        view.set(&vf::Threshold::level, 0.5);
        view.run(input, output);
        CHECK(lowerings == (reads ? 2 : 1));
        CHECK(test::same_bytes(output, steps(5)(input)));
    }
}

TEST_CASE("a parameter that is set during a run holds from the next") {
    const vf::Volume input = test::volume_of({{1, 1, 1}, uint8}, {3});
    const vf::Volume output(input.extent(), float32);
    std::optional<vf::Prepared> view;
    vf::RunOptions options;
    options.on_report = [&](const vf::Report& /*report*/) {
        if (view) view->set(&vf::Add::operand, 20);
    };
    view = (vf::Stats{} | vf::Add{10}).prepare(input, output, options).get();
    for (const double expected : {13, 23}) {
        view->run(input, output);
        CHECK(test::values_of(output) == test::Values{expected});
    }
}

TEST_CASE("whatever is changed, a prepared pipeline gives what a plain run gives") {
    test::Random random(2);
    const vf::Geometry grid = vf::Geometry::from_spacing({1, 1, 1});
    const vf::Volume field =
        vf::Pipeline(vf::Multiply{0.002})(test::noise({{9, 9, 9}, float32, grid, 1, 3}, random));
    const vf::VolumeInfo scan{{50, 40, 30}, uint8, grid};
    const vf::Volume seeds = vf::Pipeline(vf::Threshold{254.0})(test::noise(scan, random));
    for (const std::size_t memory : {std::size_t{0}, std::size_t{600} << 10}) {
        vf::Gaussian gaussian{1_vox};
        vf::Threshold threshold;
        const auto steps = [&] {
            return vf::Warp{field} | gaussian | threshold | vf::Reconstruct{seeds} | vf::KeepLargest{};
        };
        const vf::Volume output(seeds.info());
        vf::Prepared view = steps().prepare(test::noise(scan, random), output, {.memory = memory}).get();
        for (int turn = 0; turn < 12; ++turn) {
            INFO(memory, " ", turn);
            if (turn % 2 == 1)
                view.set(&vf::Gaussian::sigma, gaussian.sigma = vf::vox(0.5 + random() % 4 * 0.4));
            if (turn % 3 == 2) {
                threshold.level =
                    turn % 2 == 0 ? vf::Threshold::Level(120.0 + turn) : vf::Threshold::Method::otsu;
                view.set(&vf::Threshold::level, threshold.level);
            }
            const vf::Volume input = test::noise(scan, random);
            view.run(input, output);
            CHECK(test::same_bytes(output, steps()(input)));
        }
    }
}

TEST_CASE("arguments are read again with no lowering, unless the stages depend on what has changed") {
    test::Random random(4);
    const vf::VolumeInfo info{{30, 20, 10}, uint8, vf::Geometry::from_spacing({1, 1, 1})};
    int lowered = 0;
    const test::Lowering counting{[&](vf::Graph& /*graph*/, const vf::Node& node) {
        ++lowered;
        return node;
    }};
    vf::Gaussian gaussian{vf::mm(1)};
    vf::Multiply multiply{2};
    vf::Window window{200, 100};
    vf::Threshold threshold{0.5};
    vf::Volume input = test::noise(info, random);
    const vf::Volume output(info);
    vf::Prepared view = (counting | gaussian | multiply | window | threshold).prepare(input, output).get();
    const auto lowerings = [&] {
        lowered = 0;
        view.run(input, output);
        CHECK(test::same_bytes(output, (gaussian | multiply | window | threshold)(input)));
        return lowered;
    };
    view.set(&vf::Gaussian::sigma, gaussian.sigma = vf::mm(1.05));
    view.set(&vf::Multiply::operand, multiply.operand = 1.6);
    view.set(&vf::Window::width, window.width = 30);
    view.set(&vf::Threshold::level, threshold.level = vf::Threshold::Range{0.2, 0.7});
    input = test::noise(info, random);
    CHECK(lowerings() == 0);

    view.set(&vf::Gaussian::sigma, gaussian.sigma = vf::mm(0.5));
    CHECK(lowerings() == 1);
    view.set(&vf::Window::high, window.high = 2);
    CHECK(lowerings() == 1);
    input = input.with_geometry(vf::Geometry::from_spacing({0.9, 0.9, 0.9}));
    CHECK(lowerings() == 1);
    CHECK(lowerings() == 0);
    view.set(&vf::Multiply::operand, multiply.operand = test::noise(input.info(), random));
    CHECK(lowerings() == 1);
    view.set(&vf::Threshold::level, threshold.level = vf::Threshold::Method::otsu);
    CHECK(lowerings() == 1);
}

TEST_CASE("reductions, loops and host stages of a prepared pipeline begin anew in each run") {
    test::Random random(3);
    const vf::VolumeInfo info{{30, 20, 10}, float32};
    const vf::Pipeline steps = vf::Diffusion{.iterations = 50, .tolerance = 30} | vf::Rescale{0, 1} |
                               vf::Project{vf::Project::Axis::z, vf::Project::Mode::std};
    const vf::Volume output({30, 20, 1}, float32);
    Planning planning;
    vf::Prepared view = steps.prepare(test::noise(info, random), output, planning.options).get();
    for (int turn = 0; turn < 3; ++turn) {
        const vf::Volume input = test::noise(info, random);
        view.run(input, output);
        CHECK(test::same_bytes(output, steps(input)));
    }
    CHECK(planning.count == 1);
}

TEST_CASE(
    "a prepared pipeline outlives its errors, warns in each run that earns it, and holds on to no volume") {
    const vf::Volume output({2, 1, 1}, uint8);
    int warnings = 0;
    const auto values = std::make_shared<std::array<float, 2>>(std::array{1.0F, 300.0F});
    vf::Prepared view = (vf::Window{100, 200, 0, 400} | vf::Cast{uint8})
                            .prepare(vf::Volume::view(values->data(), {2, 1, 1}, values), output,
                                     {.host_memory = vf::HostMemory::copy,
                                      .on_warning = [&](const std::string&) { ++warnings; }})
                            .get();
    CHECK(values.use_count() == 1);
    CHECK(warnings == 1);
    const vf::Volume tame = test::volume_of({{2, 1, 1}, float32}, {1, 50});
    view.run(tame, output);
    CHECK(warnings == 1);

    view.set(&vf::Window::width, -1);
    CHECK_REFUSED(vf::ArgumentError, "above 0", view.run(tame, output));
    view.set(&vf::Window::width, 400);
    CHECK_REFUSED(vf::ArgumentError, "the output volume is", view.run(tame, vf::Volume({3, 1, 1}, uint8)));
    CHECK_REFUSED(vf::ArgumentError, "0 step(s) 'gaussian'", view.set(&vf::Gaussian::sigma, 1_vox));
    view.run(tame, output);
    CHECK(test::values_of(output) == test::Values{101, 150});
}

}  // namespace prepared
