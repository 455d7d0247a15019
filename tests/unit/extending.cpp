// What a user's own filter has from extend/.
#include <doctest/doctest.h>

#include "support/budgets.hpp"
#include "support/lowering.hpp"

namespace extending {

using namespace vf::literals;
using enum vf::PixelType;
using test::Lowering;
using test::Values;
namespace fw = vf::frameworks;

const vf::KernelSource ridge{R"(
    #include <frameworks/stencil_types.cl>
    typedef struct { float gain; } Parameters;
    INLINE Floats filter(Around around, const Parameters* p) {
        return (value_at(around, 2, 0, 0) - value_at(around, 0, -1, 1)) * p->gain;
    }
    #include <frameworks/stencil_each.cl>)",
                             "ridge.cl"};

struct Gain {
    float gain;
};

TEST_CASE("a stencil of one function has every border, on every schedule and in bricks") {
    test::Random random(1);
    const vf::Volume input = test::noise({{41, 19, 13}, uint8}, random);
    const Values values = test::values_of(input);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::Border border : test::borders) {
            INFO(schedule.name, " ", static_cast<int>(border));
            const Lowering step{[=](vf::Graph& graph, const vf::Node& node) {
                return fw::stencil(graph, node, {ridge, {2, 1, 1}, border}, Gain{2}, int16);
            }};
            const vf::Volume expected = test::filled({input.extent(), int16}, [&](const vf::Index& at) {
                return 2 * (test::beyond(values, input.extent(), at + vf::Index{2, 0, 0}, border, 0) -
                            test::beyond(values, input.extent(), at + vf::Index{0, -1, 1}, border, 0));
            });
            CHECK(test::same_bytes(vf::Pipeline(step)(input, schedule.options), expected));
            CHECK(test::is_same_in_bricks(step, input, schedule.options));
        }
    }
}

TEST_CASE("a stencil sees all components of a vector, and gives another") {
    // The first of the result is the divergence, and the second the last component.
    fw::Stencil stencil{{R"(
        #include <frameworks/stencil_types.cl>
        typedef struct { float gain; } Parameters;
        INLINE void filter_batch(Around around, const Parameters* p, global const Tap* taps, Batch* results) {
            for (int y = 0; y < BATCH_ROWS; ++y) {
                results->at[0][0][y] = value_at(around, 1, y, 0) + value_at(in_component(around, 1), 0, y + 1, 0) +
                                       value_at(in_component(around, 2), 0, y, 1);
                results->at[1][0][y] = value_at(in_component(around, 2), 0, y, 0) * p->gain;
            }
        }
        #include <frameworks/stencil.cl>)"},
                        {1, 1, 1},
                        vf::Border::wrap};
    stencil.input_components = 3;
    stencil.output_components = 2;
    const Lowering step{[=](vf::Graph& graph, const vf::Node& node) {
        return fw::as_channels(
            graph, fw::stencil(graph, fw::as_components(graph, node), stencil, Gain{-1}, float32));
    }};
    test::Random random(2);
    const vf::Extent extent{35, 18, 11};
    const vf::Volume input = test::noise({extent, uint8, {}, 1, 3}, random);
    const Values all = test::values_of(input);
    const auto count = voxel_count(extent);
    const std::array parts{Values(&all[0], &all[count]), Values(&all[count], &all[2 * count]),
                           Values(all.begin() + 2 * count, all.end())};
    Values expected;
    test::for_each_voxel(extent, [&](const vf::Index& at) {
        double& sum = expected.emplace_back();
        for (int axis = 0; axis < 3; ++axis) {
            vf::Index next = at;
            ++next[axis];
            sum += test::beyond(parts.at(axis), extent, next, vf::Border::wrap, 0);
        }
    });
    for (const double value : parts[2]) expected.push_back(-value);
    for (const test::Schedule& schedule : test::schedules()) {
        INFO(schedule.name);
        CHECK(test::values_of(vf::Pipeline(step)(input, schedule.options)) == expected);
        CHECK(test::is_same_in_bricks(step, input, schedule.options));
    }

    const Lowering woven{
        [](vf::Graph& graph, const vf::Node& node) { return fw::as_components(graph, node); }};
    CHECK_REFUSED(vf::ArgumentError, "one component", vf::Pipeline{woven}(input));
    const Lowering blind{[](vf::Graph& graph, const vf::Node& node) {
        return vf::Median{}.lower(graph, fw::as_components(graph, node));
    }};
    CHECK_REFUSED(vf::ArgumentError, "3 component(s)", vf::Pipeline{blind}(input));
}

TEST_CASE("a stencil that reads beyond its reach fails, on every schedule") {
    const vf::Volume input({41, 19, 13}, uint8);
    for (const test::Schedule& schedule : test::schedules()) {
        for (const vf::Extent& reach : {vf::Extent{1, 1, 1}, {2, 0, 1}, {2, 1, 0}}) {
            INFO(schedule.name, " ", to_string(reach));
            const Lowering step{[=](vf::Graph& graph, const vf::Node& node) {
                return fw::stencil(graph, node, {ridge, reach}, Gain{2}, int16);
            }};
            const vf::Pipeline pipeline{step};
            CHECK_REFUSED(vf::ArgumentError, "beyond its reach", pipeline(input, schedule.options));
        }
    }
}

TEST_CASE("the frameworks refuse what they are given by mistake") {
    struct Counting final : vf::Reduction {
        std::size_t bytes;

        explicit Counting(std::size_t bytes) : bytes(bytes) {}
        std::size_t scratch(const vf::Target& /*target*/, const vf::Extent& /*extent*/) const override {
            return bytes;
        }
        Partial run(const vf::Launch& launch) const override {
            return fw::count_in_bins(launch, {""}, Gain{}, 64);
        }
        void merge(std::int64_t /*time*/, std::int64_t /*channel*/, const Partial& /*partial*/) override {}
    };
    const vf::Volume input(vf::VolumeInfo{{12, 12, 12}, uint8, {}, 1, 3});
    const auto small = [](vf::Graph& graph) { return graph.input(as_source(vf::Volume({8, 8, 8}, uint8))); };
    using G = vf::Graph&;
    using N = const vf::Node&;
    const auto separable = [](G graph, N node, const fw::SeparableTaps& taps, const vf::VolumeInfo& output) {
        return fw::separable(graph, node, taps, vf::Border::nearest, 0, output);
    };
    const auto counted = [](G graph, std::size_t bytes, const std::vector<vf::Node>& nodes) {
        graph.reduce(std::make_shared<Counting>(bytes), nodes);
        return nodes.at(0);
    };
    const std::vector<std::pair<std::string, std::function<vf::Node(G, N)>>> mistakes{
        {"cannot read a volume of",
         [&](G graph, N node) {
             return fw::voxelwise(graph, fw::Expression(node) + small(graph), node, uint8);
         }},
        {"one for each channel",
         [](G graph, N node) {
             return fw::voxelwise(graph, vf::Value(vf::Numbers{1, 2}), node, uint8);
         }},
        {"was made for",
         [](G graph, N node) {
             return graph.map(fw::stencil_stage({ridge, {2, 1, 1}}, {8, 8, 8}, Gain{}), {node}, node->info);
         }},
        {"tap_count",
         [](G graph, N node) {
             return fw::stencil(graph, node, {.source = ridge, .tap_count = 1}, Gain{}, uint8);
         }},
        {"odd number",
         [&](G graph, N node) {
             return separable(graph, node, {{{1, 1}, {}, {}}}, node->info);
         }},
        {"keeps the extent", [&](G graph, N node) { return separable(graph, node, {}, small(graph)->info); }},
        {"null pointer", [](G graph, N node) { return graph.map(nullptr, {node}, node->info); }},
        {"at least one volume", [&](G graph, N /*node*/) { return counted(graph, 4096, {}); }},
        {"scratch()", [&](G graph, N node) { return counted(graph, 0, {node}); }},
        {"one extent",
         [&](G graph, N node) {
             return counted(graph, 1 << 16, {node, small(graph)});
         }},
    };
    for (const auto& mistake : mistakes)
        CHECK_REFUSED(vf::ArgumentError, mistake.first, vf::Pipeline(Lowering{mistake.second})(input));

    const Lowering along_x{[&](G graph, N node) {
        return separable(graph, node, {{{0, 0, 1}, {}, {}}}, node->info);
    }};
    CHECK(test::values_of(vf::Pipeline(along_x)(test::volume_of({{3, 1, 1}, uint8}, {4, 5, 6}))) ==
          Values{5, 6, 6});
}

TEST_CASE("a struct that differs between host and kernel is an error, whether it was stated or not") {
    struct Wider {
        float gain;
        float more;
    };
    const vf::Volume input({8, 8, 8}, uint8);
    const Lowering stated{[](vf::Graph& graph, const vf::Node& node) {
        return fw::stencil(graph, node, {ridge, {2, 1, 1}}, Wider{}, int16);
    }};
    CHECK_REFUSED(vf::BuildError, "Parameters_must_have_the_hosts_8_bytes", vf::Pipeline{stated}(input));

    struct Raw final : vf::MapStage {
        void run(const vf::Launch& launch) const override {
            launch.kernel({"typedef struct { float gain; } Gain; kernel void k(Gain gain) {}"}, "k")(1,
                                                                                                     Wider{});
        }
    };
    const Lowering unstated{[](vf::Graph& graph, const vf::Node& node) {
        return graph.map(std::make_shared<Raw>(), {node}, node->info);
    }};
    CHECK_REFUSED(vf::ArgumentError, "a struct of 8 bytes", vf::Pipeline{unstated}(input));
}

TEST_CASE("the cheapest kernel that can do a launch is given it") {
    struct Marking final : vf::MapStage {
        double own_cost;
        double& chosen;

        Marking(double cost, double& chosen) : own_cost(cost), chosen(chosen) {}
        double cost(const vf::Target& /*target*/) const override { return own_cost; }
        void run(const vf::Launch& /*launch*/) const override { chosen = own_cost; }
    };
    double chosen = 0;
    const auto of_cost = [&](double cost) { return std::make_shared<Marking>(cost, chosen); };
    const auto stage = fw::cheapest_of(
        {{of_cost(9)},
         {of_cost(1), [](const vf::Target&) { return false; }},
         {of_cost(2), {}, [](const vf::Launch& launch) { return launch.region.extent.x > 4; }},
         {of_cost(5)}});
    const vf::Pipeline step = Lowering{
        [&](vf::Graph& graph, const vf::Node& node) { return graph.map(stage, {node}, node->info); }};
    step(vf::Volume({8, 1, 1}, uint8));
    CHECK(chosen == 2);
    step(vf::Volume({4, 1, 1}, uint8));
    CHECK(chosen == 5);
}

TEST_CASE("results reach the caller in their own types, and as arrays") {
    const vf::Mesh triangle{{{0, 0, 0}, {1, 0, 0}, {0, 2, 0}}, {{0, 1, 2}}, {}};
    const Lowering step{[&](vf::Graph& graph, const vf::Node& node) {
        graph.give("surface", vf::Value(triangle));
        graph.give("grid", vf::Value(node->info.geometry.affine));
        return node;
    }};
    const vf::Volume input =
        test::volume_of({{2, 1, 1}, uint8, vf::Geometry::from_spacing({1, 2, 3})}, {4, 9});
    const std::vector<vf::Report> reports = (step | vf::Threshold{}).measure(input);
    REQUIRE(reports.size() == 3);
    CHECK(reports[0].kind == "mesh");
    CHECK(reports[0].get<vf::Mesh>().vertices == triangle.vertices);
    CHECK(reports[0].arrays.at(0).shape == std::vector<std::int64_t>{3, 3});
    CHECK(static_cast<const float*>(reports[0].arrays[0].data)[7] == 2);
    CHECK(reports[1].get<vf::Affine>() == input.geometry().affine);
    CHECK_REFUSED(vf::ArgumentError, "is a transform", reports[1].get<vf::Mesh>());
    CHECK(reports[2].name == "level");
    CHECK(reports[2].get<vf::Numbers>() == Values{4});
}

TEST_CASE("an error says as data which step and parameter it is about, and what would mend it") {
    const auto facts_of = [](const std::vector<std::string>& words, const vf::RunOptions& options = {}) {
        try {
            vf::Pipeline::parse(words, vf::filter_catalogue())(vf::Volume({40, 40, 40}, uint8), options);
        } catch (const vf::Error& error) {
            const auto& [step, parameter, value, remedy] = error.facts();
            CHECK(std::string(error.what()) == (step.empty() ? "" : step + ": ") + error.reason());
            return std::vector{step, parameter, value, remedy};
        }
        return std::vector<std::string>();
    };
    using Words = std::vector<std::string>;
    CHECK(facts_of({"median", "2mm"}) == Words{"median", "radius", "2mm", "spacing"});
    CHECK(facts_of({"median", "1vox", "--border", "x"}) == Words{"median", "border", "x", ""});
    CHECK(facts_of({"tv", "--iterations", "0"}) == Words{"tv", "iterations", "0", ""});
    CHECK(facts_of({"median", "1vox"}, {.memory = 1}) == Words{"", "", "", "memory"});
}

}  // namespace extending
