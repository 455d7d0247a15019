// A step that the C interface has never heard of, with a parameter and a result of new kinds.
#include <doctest/doctest.h>

#include "c/handles.hpp"
#include "volfilter/compute.hpp"

namespace c_results {

struct Corner {
    int x = 0;
};
struct Landmarks {
    std::vector<std::array<std::int64_t, 3>> points;
};

}  // namespace c_results

template <>
struct volfilter::ValueText<c_results::Corner> {
    static constexpr const char* name = "corner";
    static void read(c_results::Corner& value, std::string_view text, const Catalogue& /*from*/) {
        value.x = text == "far" ? 1 : 0;
    }
    static std::vector<std::string> write(const c_results::Corner& value) {
        return {value.x == 1 ? "far" : "near"};
    }
};

template <>
struct volfilter::ResultKind<c_results::Landmarks> {
    static constexpr const char* name = "landmarks";
    static void describe(const c_results::Landmarks& value, Report& report) {
        report.arrays = {{"points", PixelType::int64, {std::ssize(value.points), 3}, value.points.data()}};
    }
};

namespace c_results {

struct Find {
    Corner corner;

    static void declare(volfilter::Declaration<Find>& step) {
        step.name = "find";
        step.measures = true;
        step.argument("corner", &Find::corner, "Which");
        step.result<Landmarks>("found", "That corner");
    }
    volfilter::Node lower(volfilter::Graph& graph, const volfilter::Node& input) const {
        graph.give("found", volfilter::Value(Landmarks{{{corner.x * (input->info.extent.x - 1), 0, 0}}}));
        return input;
    }
};

TEST_CASE("C reads a result of any kind as arrays") {
    const volfilter_pipeline pipeline{
        volfilter::Pipeline::parse({"find", "far"}, {{&volfilter::step_info<Find>()}})};
    const volfilter_volume input{{{7, 2, 2}, volfilter::PixelType::uint8}};
    volfilter_report* report = nullptr;
    REQUIRE(volfilter_measure(&pipeline, &input, nullptr, &report) == VOLFILTER_OK);
    CHECK(std::string(volfilter_report_name(report)) == "found");
    CHECK(std::string(volfilter_report_kind(report)) == "landmarks");
    REQUIRE(volfilter_report_array_count(report) == 1);
    CHECK(std::string(volfilter_report_array_name(report, 0)) == "points");
    CHECK(volfilter_report_array_type(report, 0) == VOLFILTER_INT64);
    CHECK(std::array{volfilter_report_array_size(report, 0, 0), volfilter_report_array_size(report, 0, 1),
                     volfilter_report_array_size(report, 0, 2)} == std::array<std::int64_t, 3>{1, 3, -1});
    CHECK(*static_cast<const std::int64_t*>(volfilter_report_array_data(report, 0)) == 6);
    CHECK(volfilter_report_array_data(report, 1) == nullptr);
    volfilter_report_free(report);
}

TEST_CASE("C is told what each step gives, and what an error is about") {
    std::size_t step = 0;
    while (std::string(volfilter_step_text(step, "name")) != "threshold") ++step;
    REQUIRE(volfilter_result_count(step) == 1);
    CHECK(std::string(volfilter_result_text(step, 0, "kind")) == "number");
    CHECK(volfilter_result_text(step, 1, "name") == nullptr);

    const std::array words{"median", "1vox", "--border", "round"};
    volfilter_pipeline* pipeline = nullptr;
    CHECK(volfilter_pipeline_parse(words.data(), words.size(), nullptr, &pipeline) ==
          VOLFILTER_ARGUMENT_ERROR);
    CHECK(std::string(volfilter_error_fact("step")) == "median");
    CHECK(std::string(volfilter_error_fact("parameter")) == "border");
    CHECK(volfilter_error_fact("colour") == nullptr);
}

}  // namespace c_results
