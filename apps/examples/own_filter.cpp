// A filter of the application's own, as a step like any other: it chains, streams in bricks, runs on both
// paths, and is read from words.
#include <cstring>
#include <iostream>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

namespace {

const vf::KernelSource slope_source{R"(
    #include <brick.cl>
    kernel void slope(INPUT_MEMORY input, Brick in, global OUTPUT* output, Brick out, int3 start, float scale) {
        const int3 at = start + vf_global_position();
        const int x = index_within(&in, 0, at.x);
        const int y = index_within(&in, 1, at.y);
        const float above = read_input(input, &in, x, y, index_of(&in, 2, at.z + 1, BORDER_NEAREST));
        const float below = read_input(input, &in, x, y, index_of(&in, 2, at.z - 1, BORDER_NEAREST));
        output[offset_of(&out, at.x, at.y, at.z)] = to_output((above - below) * scale);
    })",
                                    "slope.cl"};

class SlopeStage final : public vf::MapStage {
public:
    SlopeStage(const vf::Extent& volume, double scale) : volume_(volume), scale_(static_cast<float>(scale)) {}

    bool samples() const override { return true; }

    vf::Region needs(std::size_t /*input*/, const vf::Region& output) const override {
        return with_halo(output, {0, 0, 1}, vf::Border::nearest, volume_);
    }

    void run(const vf::Launch& launch) const override {
        const vf::Brick& in = launch.inputs[0];
        launch.kernel(slope_source, "slope")(launch.region.extent, in.memory, in.shape, launch.output->memory,
                                             launch.output->shape, vf::to_int3(launch.region.start), scale_);
    }

private:
    vf::Extent volume_;
    float scale_;
};

struct Slope {
    double gain = 1;

    static void declare(vf::Declaration<Slope>& step) {
        step.name = "slope";
        step.summary = "The derivative along z, per millimetre";
        step.option("gain", &Slope::gain, "A factor for the result");
    }

    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        vf::VolumeInfo output = input->info;
        output.type = vf::PixelType::float32;
        const double scale = gain / (2 * output.geometry.spacing().z);
        return graph.map(std::make_shared<SlopeStage>(output.extent, scale), {input}, output);
    }
};

}  // namespace

int main() {
    vf::Volume ramp({32, 32, 16}, vf::PixelType::uint8, vf::Geometry::from_spacing({1, 1, 2}));
    for (int z = 0; z < 16; ++z) std::memset(ramp.mutable_frame(0).row(0, z), 10 * z, 32 * 32);

    const vf::Volume whole = (vf::Median{} | Slope{3})(ramp);

    vf::Catalogue steps = vf::filter_catalogue();
    steps.steps.push_back(&vf::step_info<Slope>());
    vf::RunOptions options;
    options.path = vf::Path::texture;
    options.memory = 24 << 10;
    const vf::Volume bricked =
        vf::Pipeline::parse({"median", "1vox", "slope", "--gain", "3"}, steps)(ramp, options);

    const float middle = whole.data<float>()[8 * 32 * 32];
    const bool same = std::memcmp(whole.frame(0).data, bricked.frame(0).data, whole.info().bytes()) == 0;
    std::cout << "slope " << middle << ", the same in bricks: " << same << '\n';
    return middle == 15 && same ? 0 : 1;
}
