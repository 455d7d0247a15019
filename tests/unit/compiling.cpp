#include <doctest/doctest.h>
#include <fmt/core.h>

#include <atomic>
#include <cstdlib>

#include "device/programs/compile_queue.hpp"
#include "support/volumes.hpp"

namespace {

/// Writes 7 with a program that no cache has.
class Unheard final : public vf::MapStage {
public:
    Unheard(double cost, bool rehearses) : cost_(cost), rehearses_(rehearses) {}

    double cost(const vf::Target& /*target*/) const override { return cost_; }
    void rehearse(const vf::Launch& launch) const override {
        if (rehearses_) kernel_of(launch);
    }
    void run(const vf::Launch& launch) const override {
        kernel_of(launch)(vf::Grid(launch.region.extent.x).in_groups_of(1), launch.output->memory);
        ++launches;
    }

    /// Whether its program is there, for a launch like this.
    bool is_compiled(const vf::Launch& launch) const {
        vf::Launch impatient = launch;
        impatient.compiling = vf::Launch::Compiling::gives_up;
        try {
            kernel_of(impatient);
        } catch (const std::exception&) {
            return false;
        }
        return true;
    }

    mutable std::atomic<int> launches = 0;

private:
    vf::Kernel kernel_of(const vf::Launch& launch) const { return launch.kernel({text_}, "seven"); }

    double cost_;
    bool rehearses_;
    std::string text_ =
        fmt::format("kernel void seven(global uchar* to) {{ int n{}_{}; to[get_global_id(0)] = 7; }}",
                    std::random_device()(), std::random_device()());
};

struct OneStage {
    std::shared_ptr<const vf::MapStage> stage;

    static void declare(vf::Declaration<OneStage>& step) { step.name = "one-stage"; }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        return graph.map(stage, {input}, input->info);
    }
};

struct WithStandIns {
    WithStandIns() { unsetenv("VOLFILTER_STAND_INS"); }
    ~WithStandIns() { setenv("VOLFILTER_STAND_INS", "off", 1); }
};

vf::Volume few_voxels() {
    return {{4, 1, 1}, vf::PixelType::uint8};
}

}  // namespace

TEST_CASE("a general kernel serves until the better one is compiled") {
    const WithStandIns allowed;
    const auto general = std::make_shared<Unheard>(9, true);
    const auto special = std::make_shared<Unheard>(1, false);
    const vf::Pipeline choice = OneStage{vf::frameworks::cheapest_of({{general}, {special}})};

    SUBCASE("if it is there") {
        vf::Pipeline(OneStage{general})(few_voxels());
        CHECK(test::values_of(choice(few_voxels())) == test::Values(4, 7));
        CHECK(general->launches == 2);
        CHECK(special->launches == 0);
        vf::detail::compile_queue::finish();
    }
    CHECK(test::values_of(choice(few_voxels())) == test::Values(4, 7));
    CHECK(special->launches == 1);
}

TEST_CASE("a later stage's program is compiled before the run comes to it") {
    struct Looking final : vf::MapStage {
        std::shared_ptr<Unheard> later;
        mutable bool has_found = false;

        void run(const vf::Launch& launch) const override {
            vf::detail::compile_queue::finish();
            has_found = later->is_compiled(launch);
        }
    };
    for (const bool rehearses : {true, false}) {
        const auto first = std::make_shared<Looking>();
        first->later = std::make_shared<Unheard>(rehearses ? 2 : 3, rehearses);
        CHECK(test::values_of((vf::Pipeline(OneStage{first}) | OneStage{first->later})(few_voxels())) ==
              test::Values(4, 7));
        CHECK(first->has_found == rehearses);
    }
}

TEST_CASE("a wait for the compiler is reported, and can be cancelled") {
    const vf::Pipeline step = OneStage{std::make_shared<Unheard>(8, false)};
    std::vector<bool> reported;
    vf::RunOptions options;
    options.on_progress = [&](const vf::Progress& progress) { reported.push_back(progress.compiling); };
    options.should_cancel = [&] { return !reported.empty() && reported.back(); };
    CHECK_THROWS_AS(step(few_voxels(), options), vf::Cancelled);

    vf::prepare(step, {vf::PixelType::uint8});
    reported.clear();
    options.should_cancel = nullptr;
    CHECK(test::values_of(step(few_voxels(), options)) == test::Values(4, 7));
    CHECK(reported == std::vector<bool>(reported.size(), false));
}
