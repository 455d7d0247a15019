#include <doctest/doctest.h>

#include <utility>

#include "support/volumes.hpp"

namespace vector_widths {

using namespace vf::literals;

/// 16 bytes also takes OpenCL's own vectors in place of clang's.
std::vector<vf::RunOptions> other_widths() {
    const vf::Device device = vf::Device::get_default();
    std::vector<vf::RunOptions> all;
    for (const int bytes : {16, 32, 64}) {
        vf::DeviceInfo info = device.info();
        if (bytes == std::exchange(info.vector_bytes, bytes)) continue;
        all.push_back({.devices = {device.with_info(info)}});
    }
    return all;
}

TEST_CASE("a CPU's kernels give the same bytes at every width of its vectors") {
    test::Random random(1);
    const vf::Volume input = test::noise({{75, 40, 19}, vf::PixelType::uint8}, random);
    const vf::Volume weights = test::noise({{5, 4, 3}, vf::PixelType::float32}, random);
    std::vector<vf::Pipeline> pipelines{vf::Median{1_vox}};
    if (test::with_gpu_kernels()) {
        pipelines.insert(
            pipelines.end(),
            {vf::Gaussian{2_vox}, vf::Median{2_vox}, vf::Median{5_vox}, vf::Dilate{3_vox}, vf::Rotate{30_deg},
             vf::Convolve{weights, vf::Border::nearest, 0, vf::Convolve::Method::fft}});
    }
    for (const vf::Pipeline& pipeline : pipelines) {
        for (const vf::RunOptions& options : other_widths()) {
            INFO(pipeline.words().front(), " with ", options.devices[0].info().vector_bytes, " bytes");
            CHECK(test::same_bytes(pipeline(input, options), pipeline(input)));
        }
    }
}

TEST_CASE("the runs of labels are the same at every width of a CPU's vectors") {
    test::Random random(2);
    const vf::Volume input = test::noise({{75, 9, 5}, vf::PixelType::uint8}, random);
    const vf::Pipeline pipeline = vf::Threshold{200.0} | vf::LabelStats{};
    for (const vf::RunOptions& options : other_widths())
        CHECK(pipeline.measure(input, options).back().rows == pipeline.measure(input).back().rows);
}

}  // namespace vector_widths
