// DICOM's options, and its list of series, from C.
#include "c_support.hpp"
#include "support/temporary_folder.hpp"
#include "volfilter/io.hpp"

TEST_CASE("C lists the series of a study, picks one by its number, and adds one to it") {
    const test::TemporaryFolder folder;
    const std::string study = folder.path();
    const std::string scan = study + "/scan.dcm";
    const volfilter::Volume empty({4, 3, 2}, volfilter::PixelType::uint8,
                                  volfilter::Geometry::from_spacing({1, 1, 2}));
    volfilter::write(empty, scan);

    HeldOptions options;
    HeldVolume volume;
    CHECK_OK(volfilter_options_new(options.fresh()));
    CHECK_OK(volfilter_options_set(options, "dicom-reference", scan.c_str()));
    CHECK_OK(volfilter_read(scan.c_str(), nullptr, volume.fresh()));
    CHECK_OK(volfilter_write(volume, (study + "/mask.seg.dcm").c_str(), options));

    Held<volfilter_series_list, volfilter_series_list_free> list;
    CHECK_OK(volfilter_series_list_new(study.c_str(), list.fresh()));
    REQUIRE(volfilter_series_count(list) == 2);
    CHECK(std::string(volfilter_series_text(list, 0, "description")) == "volfilter scan");
    CHECK(std::string(volfilter_series_text(list, 1, "modality")) == "SEG");
    CHECK(std::string(volfilter_series_text(list, 1, "number")) == "2000");
    CHECK(volfilter_series_text(list, 2, "number") == nullptr);
    CHECK(volfilter_series_text(list, 0, "colour") == nullptr);

    CHECK_FAILS(VOLFILTER_FILE_ERROR, "holds 2 series",
                volfilter_read(study.c_str(), nullptr, volume.fresh()));
    CHECK_OK(volfilter_options_set(options, "series-number", "2000"));
    CHECK_OK(volfilter_read(study.c_str(), options, volume.fresh()));
    CHECK(std::string(volfilter_volume_text(volume, "content")) == "labels");
}
