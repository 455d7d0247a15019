// A volume's content and meaning, from C.
#include <array>
#include <set>

#include "c_support.hpp"

namespace {

std::string told(const char* text) {
    return text != nullptr ? text : "NULL";
}

}  // namespace

TEST_CASE("labels that C has marked are resampled as labels, and keep their names") {
    const std::array<std::int64_t, 3> sizes{4, 1, 1};
    const std::array<std::uint8_t, 4> voxels{10, 10, 90, 90};
    const std::array<std::uint8_t, 3> red{255, 0, 0};
    HeldVolume labels;
    CHECK_OK(volfilter_volume_view_const(voxels.data(), VOLFILTER_UINT8, sizes.data(), 3, nullptr, nullptr,
                                         labels.fresh()));
    CHECK(told(volfilter_volume_text(labels, "content")) == "intensity");
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "labels first",
                volfilter_volume_set_label(labels, 10, "liver", nullptr));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "3 channels",
                volfilter_volume_set_text(labels, "content", "vectors"));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "none of", volfilter_volume_set_text(labels, "units", "HU"));
    CHECK_OK(volfilter_volume_set_text(labels, "content", "labels"));
    CHECK_OK(volfilter_volume_set_label(labels, 90, nullptr, red.data()));
    CHECK_OK(volfilter_volume_set_label(labels, 10, "liver", nullptr));

    HeldVolume result;
    CHECK_OK(volfilter_run(Steps{"resample", "--size", "7x1x1"}, labels, nullptr, result.fresh()));
    const auto* values = static_cast<const std::uint8_t*>(volfilter_volume_data(result));
    CHECK(std::set<int>(values, values + 7) == std::set{10, 90});
    std::array<std::int64_t, 2> known{};
    CHECK(volfilter_volume_labels(result, known.data(), 1) == 2);
    CHECK(known == std::array<std::int64_t, 2>{10, 0});
    CHECK(told(volfilter_volume_label_name(result, 10)) == "liver");
    CHECK(told(volfilter_volume_label_name(result, 90)).empty());
    CHECK(volfilter_volume_label_colour(result, 90)[0] == 255);
    CHECK(volfilter_volume_label_colour(result, 10) == nullptr);
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "average labels",
                volfilter_run(Steps{"gaussian", "1vox"}, labels, nullptr, result.fresh()));
}

TEST_CASE("gradients, channels and the unit follow a step, and a new affine drops what it outdates") {
    const std::array<std::int64_t, 5> sizes{2, 2, 2, 2, 2};
    std::array<double, 12> affine{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
    std::array<double, 8> table{0, 0, 0, 0, 3, 4, 0, 1000};
    HeldVolume series;
    CHECK_OK(volfilter_volume_new(VOLFILTER_UINT8, sizes.data(), 5, series.fresh()));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "2 time point",
                volfilter_volume_set_gradients(series, table.data(), 1));
    CHECK_FAILS(VOLFILTER_ARGUMENT_ERROR, "no channel 2",
                volfilter_volume_set_channel(series, 2, "x", nullptr));
    CHECK_OK(volfilter_volume_set_gradients(series, table.data(), 2));
    CHECK_OK(volfilter_volume_set_affine(series, affine.data()));
    CHECK_OK(volfilter_volume_set_channel(series, 1, "phase", nullptr));
    CHECK_OK(volfilter_volume_set_text(series, "unit", "Gy"));

    HeldVolume result;
    CHECK_OK(volfilter_run(Steps{"flip", "x"}, series, nullptr, result.fresh()));
    CHECK(volfilter_volume_gradients(result, table.data(), 2) == 2);
    CHECK(table[4] == doctest::Approx(-0.6));
    CHECK(table[5] == doctest::Approx(0.8));
    CHECK(table[7] == 1000);
    CHECK(told(volfilter_volume_text(result, "unit")) == "Gy");
    CHECK(told(volfilter_volume_channel_name(result, 1)) == "phase");
    CHECK(told(volfilter_volume_channel_name(result, 2)) == "NULL");
    CHECK(volfilter_volume_channel_colour(result, 1) == nullptr);

    CHECK_OK(volfilter_volume_set_text(series, "frame-of-reference", "1.2.3"));
    CHECK_OK(volfilter_volume_set_affine(series, affine.data()));
    CHECK(told(volfilter_volume_text(series, "frame-of-reference")) == "1.2.3");
    affine[0] = -1;
    CHECK_OK(volfilter_volume_set_affine(series, affine.data()));
    CHECK(told(volfilter_volume_text(series, "frame-of-reference")).empty());
    CHECK(volfilter_volume_gradients(series, nullptr, 0) == 0);
    CHECK(told(volfilter_volume_text(nullptr, "unit")) == "NULL");
}

TEST_CASE("each step tells C its effect") {
    std::set<std::string> effects;
    for (std::size_t step = 0; step < volfilter_step_count(); ++step) {
        effects.insert(told(volfilter_step_text(step, "name")) + " " +
                       told(volfilter_step_text(step, "values")) + " " +
                       told(volfilter_step_text(step, "anatomy")));
    }
    CHECK(effects.contains("gaussian averaged stays"));
    CHECK(effects.contains("flip picked moves"));
}
