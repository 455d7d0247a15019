#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

#include "core/text.hpp"
#include "filters/measurement/percentiles.hpp"
#include "support/volumes.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace expressions {

using enum vf::PixelType;
using test::Values;
using vf::frameworks::Expression;

vf::Volume line_of(vf::PixelType type, const Values& values) {
    return test::volume_of({{std::ssize(values), 1, 1}, type}, values);
}

vf::Pipeline parsed(std::string_view line) {
    const std::vector<std::string_view> words = vf::text::words(line);
    return vf::Pipeline::parse({words.begin(), words.end()}, vf::filter_catalogue());
}

bool same(const vf::Volume& found, const Values& expected) {
    return test::largest_difference(test::values_of(found), expected) == 0;
}

/// The result, with the run's warnings and the stages of its passes.
struct Run {
    std::vector<std::string> warnings;
    std::vector<std::string> passes;
    vf::Volume result;

    Run(const vf::Pipeline& pipeline, const vf::Volume& input, vf::RunOptions options = {}) {
        options.on_warning = [&](const std::string& warning) { warnings.push_back(warning); };
        options.on_log = [&](const std::string& line) {
            if (line.find("brick(s)") != std::string::npos) passes.push_back(line.substr(0, line.find(':')));
        };
        result = pipeline(input, options);
    }
};

/// Every magnitude: floats of random bits, and integers of random width. The awkward values come first.
vf::Volume wild(vf::PixelType type, test::Random& random, std::int64_t count = 4001) {
    Values values{0, 1, lowest_value(type), highest_value(type)};
    if (type == float32)
        values.insert(values.end(), {-0.0, HUGE_VAL, -HUGE_VAL, NAN, FLT_MIN, FLT_TRUE_MIN, 0.5});
    std::shuffle(values.begin(), values.end(), random);
    while (std::ssize(values) < count) {
        const auto bits = static_cast<std::uint32_t>(random());
        const auto whole = static_cast<double>(
            test::between(random, static_cast<std::int64_t>(std::max(lowest_value(type), -0x1p31)),
                          static_cast<std::int64_t>(std::min(highest_value(type), 0x1p32))));
        const double narrowed =
            std::trunc(std::ldexp(whole, bits % 2 == 0 ? 0 : -static_cast<int>(bits % 32))) + 0;
        values.push_back(is_integer(type) ? narrowed
                         : bits % 3 == 0  ? std::bit_cast<float>(bits)
                                          : std::ldexp(whole, -static_cast<int>(bits % 32)));
    }
    return line_of(type, values);
}

/// `operation` in 64 binary digits, rounded to float32.
template <class Operation>
Values combined(const vf::Volume& a, const Values& b, Operation operation) {
    Values values = test::values_of(a);
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = static_cast<float>(
            operation(static_cast<long double>(values[i]), static_cast<long double>(b[i % b.size()])));
    }
    return values;
}

/// A term too small to show in 64 digits still decides a tie.
long double sum(long double a, long double b) {
    const long double rounded = a + b;
    const long double lost = std::abs(a) > std::abs(b) ? b - (rounded - a) : a - (rounded - b);
    const bool may_be_a_tie = std::isfinite(rounded) && static_cast<double>(rounded) == rounded;
    return may_be_a_tie && lost != 0 ? std::nextafter(rounded, lost * HUGE_VALL) : rounded;
}
long double minus(long double a, long double b) {
    return sum(a, -b);
}
long double least(long double a, long double b) {
    return std::isnan(b) ? b : std::min(a, b);
}
long double greatest(long double a, long double b) {
    return std::isnan(b) ? b : std::max(a, b);
}

/// The device, as one that cannot round a division.
vf::RunOptions without_rounded_division() {
    vf::DeviceInfo info = vf::Device::get_default().info();
    info.rounds_division = false;
    return {.devices = {vf::Device::get_default().with_info(info)}};
}

/// One program for each pair of types, in which a number picks the operation.
void check_arithmetic(vf::PixelType first, vf::PixelType second, test::Random& random) {
    CAPTURE(to_string(first));
    CAPTURE(to_string(second));
    const std::string text =
        "k == 0 ? v + b : k == 1 ? v - b : k == 2 ? v * b : k == 3 ? v / b : k == 4 ? b / v : "
        "k == 5 ? min(v, b) : k == 6 ? max(v, b) : k == 7 ? v < b : v == b";
    const vf::Volume a = wild(first, random);
    const vf::Volume b = wild(second, random);
    const auto check = [&](double k, auto operation) {
        CAPTURE(k);
        CHECK(same(vf::Pipeline(vf::Calc{text, {{"b", b}, {"k", k}}})(a),
                   combined(a, test::values_of(b), operation)));
    };
    check(0, sum);
    check(1, minus);
    check(2, std::multiplies());
    check(3, std::divides());
    check(4, [](auto v, auto other) { return other / v; });
    check(5, least);
    check(6, greatest);
    check(7, std::less());
    check(8, std::equal_to());
}

TEST_CASE("arithmetic of every pair of types rounds once" * doctest::skip(!test::is_long())) {
    test::Random random(1);
    for (const vf::PixelType first : test::native_types) {
        for (const vf::PixelType second : test::native_types) check_arithmetic(first, second, random);
    }
}

TEST_CASE("32-bit integers lose nothing before the one rounding") {
    test::Random random(2);
    check_arithmetic(uint32, uint32, random);
    check_arithmetic(float32, int32, random);
    check_arithmetic(uint16, int16, random);
    const vf::Volume a = wild(uint32, random);
    for (const double number : {4e9 + 1, 0.25, -16777217.5, 1e30, HUGE_VAL})
        CHECK(same(vf::Pipeline(vf::Subtract{number})(a), combined(a, {number}, minus)));
}

TEST_CASE("division is correctly rounded, whether or not the device offers that") {
    test::Random random(3);
    const vf::Volume a = wild(float32, random, 50000);
    const vf::Volume b = wild(float32, random, 50000);
    for (const vf::RunOptions& options : {vf::RunOptions{}, without_rounded_division()}) {
        CHECK(same(vf::Pipeline(vf::Divide{b})(a, options), combined(a, test::values_of(b), std::divides())));
        CHECK(same(vf::Pipeline(vf::Divide{line_of(float32, {0, 0, -0.0, 0})})(
                       line_of(float32, {1, -1, 1, 0}), options),
                   {HUGE_VAL, -HUGE_VAL, -HUGE_VAL, NAN}));
    }
}

TEST_CASE("min and max give NaN where either is") {
    const vf::Volume other = line_of(float32, {2, 2, NAN, 2});
    CHECK(same((vf::Min{other} | vf::Max{1.5})(line_of(float32, {1, 3, 0, NAN})), {1.5, 2, NAN, NAN}));
}

/// A filter as others are built: a difference that saturates in the input's type.
struct Difference {
    vf::Operand operand{};

    static void declare(vf::Declaration<Difference>& step) { step.name = "difference"; }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        return vf::frameworks::voxelwise(graph, Expression(input) - operand.volume(graph), input,
                                         input->info.type);
    }
};

TEST_CASE("a difference of 32-bit integers is exact, and saturates") {
    const vf::Pipeline difference = Difference{line_of(int32, {-0x1p31, 1, 1})};
    CHECK(same(difference(line_of(int32, {5, -0x1p31, 0x1p30 + 2})), {0x1p31 - 1, -0x1p31, 0x1p30 + 1}));
}

TEST_CASE("mask and clamp keep the type exactly") {
    const vf::Volume large = line_of(uint32, {4e9 + 1, 4e9 + 3, 4e9 + 7, 5});
    const vf::Pipeline both =
        vf::Clamp{4e9 + 1.6, 4e9 + 5} | vf::Mask{line_of(float32, {0.5, NAN, -1, -0.0}), 4e9 + 9};
    CHECK(both(large).type() == uint32);
    CHECK(same(both(large), {4e9 + 2, 4e9 + 3, 4e9 + 5, 4e9 + 9}));
    const vf::Volume floats = line_of(float32, {-0.0, NAN, HUGE_VAL, 1e-40});
    CHECK(test::same_bytes(parsed("clamp 0 inf")(floats), floats));

    CHECK_REFUSED(vf::ArgumentError, "cannot hold the fill", vf::Pipeline(vf::Mask{large, -1})(large));
    CHECK_REFUSED(vf::ArgumentError, "cannot hold any", parsed("clamp -9 -1")(large));
    CHECK_REFUSED(vf::ArgumentError, "low to high", parsed("clamp 2 1")(large));
    CHECK_REFUSED(vf::ArgumentError, "0% to 100%", parsed("clamp 0 101%")(large));
}

TEST_CASE("neighbours fuse into one launch, with the bits and warnings of one at a time") {
    test::Random random(4);
    const vf::VolumeInfo info{{67, 19, 15}, int16, {}, 2, 2};
    const vf::Volume input = test::noise(info, random);
    const vf::Volume divisor = test::noise({info.extent, uint8}, random);
    const std::vector<vf::Pipeline> steps{vf::Divide{divisor}, vf::Cast{uint8}, vf::Subtract{divisor}};
    vf::Pipeline chain;
    vf::Volume stepwise = input;
    std::vector<std::string> warnings;
    for (const vf::Pipeline& step : steps) {
        chain = chain | step | vf::As{"so-far"};
        const Run run(step, stepwise);
        stepwise = run.result;
        warnings.insert(warnings.end(), run.warnings.begin(), run.warnings.end());
    }
    CHECK(!warnings.empty());
    for (test::Schedule schedule : test::schedules()) {
        for (const std::size_t memory : {0, 17 << 10}) {
            schedule.options.memory = memory;
            const Run run(chain, input, schedule.options);
            CHECK(run.passes == std::vector<std::string>{"divide+cast+subtract"});
            CHECK(test::same_bytes(run.result, stepwise));
            CHECK(run.warnings == warnings);
        }
    }
    const vf::Region part{{3, 2, 1}, {40, 5, 3}};
    const vf::Volume cut = chain(input, {.region = part});
    test::for_each_voxel(part.extent, [&](const vf::Index& at) {
        REQUIRE(test::value_at(cut, at) == test::value_at(stepwise, part.start + at));
    });
}

TEST_CASE("a chain of more volumes than a kernel takes is cut in two") {
    vf::Pipeline total;
    for (int i = 1; i <= 30; ++i) total = total | vf::Add{line_of(uint8, {1, static_cast<double>(i)})};
    const Run run(total, line_of(uint8, {0, 0}));
    CHECK(same(run.result, {30, 465}));
}

TEST_CASE("a volume that is used twice is computed once") {
    vf::Pipeline doubling;
    for (int i = 0; i < 60; ++i) doubling = doubling | parsed("as x add @x");
    CHECK(same(doubling(line_of(float32, {3})), {3 * 0x1p60}));
}

TEST_CASE("work that leads to no output is not done") {
    const vf::Volume input = line_of(float32, {NAN});
    const Run run(parsed("as kept rescale 0 1 clamp 1% 99% cast uint8 use @kept"), input);
    CHECK(run.passes == std::vector<std::string>{"copy"});
    CHECK(run.warnings.empty());
    CHECK_REFUSED(vf::ArgumentError, "produce nothing", parsed("rescale 0 1").run(as_source(input), nullptr));
    CHECK_REFUSED(vf::ArgumentError, "did you mean '@kept'", parsed("as kept use @kpt")(input));
    CHECK_REFUSED(vf::ArgumentError, "another name", parsed("as input")(input));
}

TEST_CASE("calc follows the rules of precedence, and compares integers exactly") {
    const vf::Volume input = line_of(int16, {-3, 0, 2, 100});
    const auto calc = [&](const char* text) { return vf::Pipeline(vf::Calc{text})(input); };
    CHECK(same(calc("-v^2 + 2^3^2 / 4 / 2 - 1 - 1e+1 * (v >= 100.000001 || !v && v != nan)"),
               {54, 53, 59, -9937}));
    CHECK(same(calc("floor(v / 4) + 10 * ceil(v / 4) + 100 * round(v / 4) + 1000 * trunc(v / 2) + "
                    "sqrt(abs(v) + max(v, 1, 2)^2 - 2 * (v == 2))  * (v > -1 && v < 3)"),
               {-1101, 2, 1012, 52775}));
}

TEST_CASE("a mistake in an expression is pointed at") {
    const auto mistake = [](const std::string& text) {
        return test::message_of<vf::ArgumentError>(
            [&] { vf::Pipeline(vf::Calc{text})(line_of(uint8, {1})); });
    };
    CHECK(mistake("v / mx(v, 1)") ==
          "calc: there is no function 'mx'; did you mean 'max'?\nat character 5: v / [here]mx(v, 1)");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "expected a value"},
        {"(v + 1", "expected ')'"},
        {"v + 1)", "closes nothing"},
        {"2v", "a product needs *"},
        {"v; x", "v[here]; x"},
        {"v = 1", "write =="},
        {"v + b", "--with b="},
        {"0 < v < 9", "do not chain"},
        {"min(v)", "at least 2"},
        {"v * 1e39", "beyond the range"},
        {"v - @none", "v - [here]@none"},
        {std::string(51, '(') + "v", "nests at most 50"},
        {std::string(1000, '-'), "nests"},
        {std::string(2001, ' '), "at most 2000 characters"},
    };
    for (const auto& entry : cases)
        CHECK_MESSAGE(mistake(entry.first).find(entry.second) != std::string::npos, mistake(entry.first));
}

TEST_CASE("these steps can be written as words") {
    const vf::Pipeline pipeline =
        parsed("as a calc v*b+c --with b=@a --with=c=2 rescale 0 1 --from -5 99.5% clamp 1% 3 use @a");
    CHECK(pipeline.words() == std::vector<std::string>{"as", "a", "calc", "v*b+c", "--with=b=@a",
                                                       "--with=c=2", "rescale", "0", "1", "--from", "-5",
                                                       "99.5%", "clamp", "1%", "3", "use", "@a"});
    CHECK(parsed("rescale 0 1 --from=1 2").words() == parsed("rescale 0 1 --from 1 2").words());
    CHECK_REFUSED(vf::ArgumentError, "--from needs 2 values", parsed("rescale 0 1 --from 1%"));
}

/// Reports the percentiles of each channel.
struct ReportPercentiles {
    Values percents{};

    static void declare(vf::Declaration<ReportPercentiles>& step) { step.name = "percentiles"; }
    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        const auto report = [&messages = graph.messages()](const std::vector<vf::Percentiles>& channels) {
            for (const vf::Percentiles& found : channels)
                messages.report({"percentiles", {}, {found.values}});
        };
        graph.deliver(report, percentiles_of(graph, input, percents));
        return input;
    }
};

double percentile_of(Values values, double percent) {
    std::erase_if(values, [](double value) { return std::isnan(value); });
    std::ranges::sort(values);
    const double place = static_cast<double>(values.size() - 1) * (percent / 100);
    const double low = values[static_cast<std::size_t>(place)];
    const double high = values[static_cast<std::size_t>(std::ceil(place))];
    return low == high ? low : std::lerp(low, high, place - std::floor(place));
}

TEST_CASE("percentiles are exact, pooled over time and not over channels, and skip NaN") {
    test::Random random(5);
    const Values percents{0, 1, 25, 50, 50.01, 99.9, 100};
    for (const vf::PixelType type : test::native_types) {
        if (!test::is_long() && type != int16 && type != float32) continue;
        const vf::VolumeInfo info{{137, 7, 3}, type, {}, 3, 2};
        Values all = test::values_of(test::noise(info, random));
        for (std::size_t i = 0; i < all.size(); i += 3) all[i] = type == float32 && i % 2 == 0 ? NAN : 7;
        const auto half = all.begin() + std::ssize(all) / 2;
        for (test::Schedule schedule : test::pointer_schedules()) {
            std::vector<Values> found;
            schedule.options.on_report = [&](const vf::Report& report) {
                found.push_back(report.rows.at(0));
            };
            vf::Pipeline(ReportPercentiles{percents})
                .run(as_source(test::volume_of(info, all)), nullptr, schedule.options);
            REQUIRE(found.size() == 2);
            for (std::size_t i = 0; i < percents.size(); ++i) {
                CHECK(found[0][i] ==
                      doctest::Approx(percentile_of({all.begin(), half}, percents[i])).epsilon(1e-14));
                CHECK(found[1][i] ==
                      doctest::Approx(percentile_of({half, all.end()}, percents[i])).epsilon(1e-14));
            }
        }
    }
}

TEST_CASE("rescale and window reach their ends exactly, however narrow or wide the range") {
    const vf::Volume floats = line_of(float32, {-HUGE_VAL, -0x1p127, 0, 0x1p127, NAN});
    CHECK(same(parsed("rescale 10 -10")(floats), {10, 10, 0, -10, NAN}));
    CHECK(same(parsed("rescale 3 4")(line_of(float32, {7, 7})), {3, 3}));
    CHECK(same(parsed("window 40 400 --high 100")(line_of(float32, {-161, -160, 40, 140, 999})),
               {0, 0, 50, 75, 100}));
    CHECK(test::largest_difference(
              test::values_of(parsed("rescale 0 1 --from 29999.9 30000.3")(line_of(float32, {30000}))),
              {0.25}) < 1e-6);
    CHECK(same(parsed("rescale 0 1 --from 4000000001 4000000005")(line_of(uint32, {0, 4e9 + 2, 4e9 + 5})),
               {0, 0.25, 1}));
    // Each channel has its own range.
    CHECK(same(parsed("rescale 0 1 --from 0% 50%")(
                   test::volume_of({{4, 1, 1}, float32, {}, 1, 2}, {0, 1, 3, 9, 10, 30, 70, 99})),
               {0, 0.5, 1, 1, 0, 0.5, 1, 1}));

    CHECK_REFUSED(vf::Error, "give a finite range", parsed("rescale 0 1 --from 0% 100%")(floats));
    CHECK_REFUSED(vf::Error, "only NaN", parsed("clamp 1% 99%")(line_of(float32, {NAN})));
    CHECK_REFUSED(vf::ArgumentError, "above 0", parsed("window 40 0")(floats));
}

}  // namespace expressions
