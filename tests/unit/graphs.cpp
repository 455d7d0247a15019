// Values, loops, channels and evaluations, as a filter's `lower` uses them.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "filters/measurement/histogram.hpp"
#include "support/budgets.hpp"
#include "support/lowering.hpp"
#include "volfilter/outline.hpp"

namespace graphs {

using namespace vf::literals;
using enum vf::PixelType;
using test::Lowering;
using test::Values;
using vf::frameworks::Expression;
using vf::frameworks::voxelwise;

vf::Value<vf::Numbers> greatest_of(vf::Graph& graph, const vf::Node& node) {
    return graph.derive([](const auto& ranges) { return vf::Numbers{ranges[0].greatest}; },
                        finite_ranges(graph, node));
}

/// A source that fails if a slice is asked for twice, as a pipe would.
std::shared_ptr<vf::Source> once_only(const vf::Volume& volume) {
    return vf::slice_source(volume.info(),
                            [volume, next = std::int64_t{0}](std::int64_t frame, std::int64_t z,
                                                             const vf::VoxelSpan& slice) mutable {
                                if (frame * volume.extent().z + z != next++)
                                    throw vf::Error("a slice was read twice");
                                copy_voxels(volume.frame(frame).part({{0, 0, z}, slice.extent}), slice);
                            });
}

vf::Volume streamed(const vf::Pipeline& pipeline, const vf::Volume& input,
                    const vf::RunOptions& options = {}) {
    const auto sink = std::make_shared<vf::VolumeSink>();
    pipeline.run(once_only(input), sink, options);
    return sink->volume();
}

TEST_CASE("a loop over a volume stops on a value, and reads what came before it only once") {
    test::Random random(1);
    const vf::Volume input = test::noise({{40, 30, 20}, uint8}, random);
    int bodies = 0;
    const auto halved_until_small = [&](std::int64_t most) {
        return Lowering{[&bodies, most](vf::Graph& graph, const vf::Node& node) {
            const auto halve = [&](const vf::Node& state) {
                ++bodies;
                return voxelwise(graph, Expression::min(state, node) * 0.5, state, float32);
            };
            const auto is_small = [&](const vf::Node& /*before*/, const vf::Node& after) {
                return graph.derive([](const vf::Numbers& top) { return top[0] < 10; },
                                    greatest_of(graph, after));
            };
            return graph.repeat(voxelwise(graph, node, node, float32), most, halve, is_small);
        }};
    };
    const auto divided = [&](double by) { return (vf::Cast{float32} | vf::Divide{by})(input); };
    CHECK(test::same_bytes(streamed(halved_until_small(100), input), divided(32)));
    CHECK(bodies == 1);
    CHECK(test::same_bytes(streamed(halved_until_small(100), input, {.memory = 64 << 10}), divided(32)));
    CHECK(test::same_bytes(streamed(halved_until_small(3), input), divided(8)));
    CHECK(test::is_same_in_bricks(halved_until_small(100) | vf::Mean{1_vox}, input, {}));
}

TEST_CASE("a loop over a value feeds it back into its stages, also within another loop") {
    const vf::Volume input = test::volume_of({{6, 1, 1}, uint8}, {3, 90, 20, 70, 10, 50});
    // Steps down from value to value, to the third from the top.
    const auto third_greatest = [](vf::Graph& graph, const vf::Node& node) {
        const auto next_below = [&](const vf::Value<vf::Numbers>& level) {
            return greatest_of(
                graph, voxelwise(graph, Expression::where(node < Expression(level), node, 0), node, uint8));
        };
        const auto never = [](const auto& /*before*/, const auto& /*after*/) { return vf::Value(false); };
        return graph.repeat(vf::Value(vf::Numbers{1000}), 3, next_below, never);
    };
    const Lowering found{[&](vf::Graph& graph, const vf::Node& node) {
        graph.give("third", third_greatest(graph, node));
        return node;
    }};
    CHECK(vf::Pipeline(found).measure(input).at(0).rows == std::vector<Values>{{50}});

    const Lowering peeled{[&](vf::Graph& graph, const vf::Node& node) {
        const auto peel = [&](const vf::Node& state) {
            return voxelwise(graph, Expression::min(state, third_greatest(graph, state)), state, uint8);
        };
        return graph.repeat(node, 2, peel, [](const vf::Node&, const vf::Node&) { return vf::Value(false); });
    }};
    CHECK(test::values_of(vf::Pipeline(peeled)(input)) == Values{3, 10, 10, 10, 10, 10});
}

TEST_CASE("denoisers stop at a tolerance, with the bits of that many iterations, at any budget") {
    test::Random random(2);
    const vf::Volume input = test::noise({{37, 22, 15}, float32}, random);
    const auto check = [&](auto filter, double tolerance) {
        auto stopping = filter;
        stopping.iterations = 500;
        stopping.tolerance = tolerance;
        std::string log;
        const vf::Volume found =
            vf::Pipeline(stopping)(input, {.on_log = [&](const std::string& line) { log += line; }});
        Values before = test::values_of(input);
        for (filter.iterations = 1;; ++filter.iterations) {
            Values after = test::values_of(vf::Pipeline(filter)(input));
            if (test::largest_difference(before, after) <= tolerance) break;
            before = std::move(after);
        }
        CHECK((filter.iterations > 3) == (tolerance < 100));
        CHECK(log.find(": " + std::to_string(filter.iterations) + " round(s)") != std::string::npos);
        CHECK(test::same_bytes(found, vf::Pipeline(filter)(input)));
        CHECK(test::is_same_in_bricks(stopping, input, {}));
    };
    check(vf::Diffusion{.contrast = 5000}, 20);
    check(vf::TotalVariation{.weight = 200}, 5);
    check(vf::TotalVariation{.weight = 200}, 1e6);
    check(vf::TotalVariation{.weight = 200, .border = vf::Border::constant, .fill = 9000}, 5);
}

TEST_CASE("what a loop cannot do is refused") {
    const vf::Volume input({8, 8, 8}, uint8);
    const auto looping = [&](const std::function<vf::Node(vf::Graph&, const vf::Node&)>& body) {
        vf::Pipeline(Lowering{[&](vf::Graph& graph, const vf::Node& node) {
            return graph.repeat(node, 5, std::bind_front(body, std::ref(graph)),
                                [](const vf::Node&, const vf::Node&) { return vf::Value(false); });
        }})(input);
    };
    CHECK_REFUSED(vf::ArgumentError, "size and type", looping([](vf::Graph& graph, const vf::Node& node) {
                      return vf::Cast{float32}.lower(graph, node);
                  }));
    CHECK_REFUSED(vf::ArgumentError, "no restart()", looping([](vf::Graph& graph, const vf::Node& node) {
                      return vf::KeepLargest{}.lower(graph, node);
                  }));
    CHECK_REFUSED(vf::ArgumentError, "nothing can be evaluated",
                  looping([](vf::Graph& graph, const vf::Node& node) {
                      graph.evaluate(greatest_of(graph, node));
                      return node;
                  }));
}

TEST_CASE("a value that nothing reads is not computed, and one that was not listed is an error") {
    const vf::Volume input({8, 8, 8}, uint8);
    const Lowering unread{[](vf::Graph& graph, const vf::Node& node) {
        graph.derive([](const vf::Numbers&) -> int { throw vf::Error("computed"); },
                     greatest_of(graph, node));
        return node;
    }};
    CHECK(test::same_bytes(vf::Pipeline(unread)(input), input));
    const Lowering early{[](vf::Graph& graph, const vf::Node& node) {
        return vf::Add{greatest_of(graph, node)->front()}.lower(graph, node);
    }};
    CHECK_REFUSED(vf::Error, "before the run has found it", vf::Pipeline{early}(input));
}

TEST_CASE("a step may size its result by a value, from a source that can be read only once") {
    test::Random random(3);
    const vf::Volume input =
        test::filled({{20, 9, 8}, uint8}, [&](const vf::Index&) { return random() % 6; });
    const Lowering cut_at_greatest{[](vf::Graph& graph, const vf::Node& node) {
        const auto width = static_cast<std::int64_t>(graph.evaluate(greatest_of(graph, node))[0]);
        return vf::Crop{vf::Region{{}, {width, 9, 8}}}.lower(graph, node);
    }};
    const vf::Pipeline before = vf::Multiply{2} | vf::Add{1};
    const vf::Crop by_hand{vf::Region{{}, {11, 9, 8}}};
    CHECK(test::same_bytes(streamed(before | cut_at_greatest | vf::Add{1}, input),
                           (before | by_hand | vf::Add{1})(input)));
    const vf::Use again{vf::Operand::named("input")};
    CHECK(test::same_bytes(streamed(before | cut_at_greatest | again, input), input));
}

TEST_CASE("warp takes its field from a step") {
    test::Random random(4);
    const vf::Geometry grid = vf::Geometry::from_spacing({1, 1, 2});
    const vf::Volume input = test::noise({{40, 30, 12}, float32, grid}, random);
    const vf::Volume rough = test::noise({input.extent(), float32, grid, 1, 3}, random);
    const vf::Pipeline tamed = vf::Gaussian{1_vox} | vf::Multiply{0.02};
    const vf::Volume expected = vf::Pipeline(vf::Warp{tamed(rough)})(input);
    CHECK_FALSE(test::same_bytes(expected, input));

    const auto warping = [&](const vf::Operand& field) {
        return vf::Use{field} | tamed | vf::As{"field"} | vf::Use{vf::Operand::named("input")} |
               vf::Warp{vf::Operand::named("field")};
    };
    CHECK(test::same_bytes(streamed(warping(once_only(rough)), input), expected));
    CHECK(test::is_same_in_bricks(warping(rough), input, {}));
    int passes_that_smooth = 0;
    warping(rough)(input, {.on_log = [&](const std::string& line) {
                       passes_that_smooth += line.find("gaussian") == std::string::npos ? 0 : 1;
                   }});
    CHECK(passes_that_smooth == 1);
    CHECK(vf::Outline(vf::Warp{tamed(rough)}, input.info()).is_local());
    CHECK_REFUSED(vf::ArgumentError, "save that volume first", vf::Outline(warping(rough), input.info()));
}

TEST_CASE("one launch reads several channels of a computed volume") {
    test::Random random(5);
    const vf::Volume input = test::noise({{30, 20, 10}, uint8, {}, 2, 3}, random);
    const Lowering red_less_blue{[](vf::Graph& graph, const vf::Node& node) {
        const vf::Node red = graph.channel(node, 0);
        return voxelwise(graph, Expression(red) - graph.channel(node, 2), red, int16);
    }};
    const Values smooth = test::values_of(vf::Pipeline(vf::Mean{1_vox})(input));
    Values expected(smooth.size() / 3);
    for (std::size_t i = 0; i < expected.size(); ++i)
        expected[i] = smooth[i] - smooth[i + 2 * expected.size()];
    CHECK(test::values_of(streamed(vf::Mean{1_vox} | red_less_blue, input)) == expected);
    CHECK(test::is_same_in_bricks(vf::Mean{1_vox} | red_less_blue, input, {}));

    const Lowering green{[](vf::Graph& graph, const vf::Node& node) { return graph.channel(node, 1); }};
    const Values all = test::values_of(input);
    CHECK(test::values_of(streamed(green, input)) ==
          Values(&all[expected.size()], &all[2 * expected.size()]));
}

}  // namespace graphs
