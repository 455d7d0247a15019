// A neighbourhood filter on the stencil framework, which owns types, borders, bricks and each device's
// schedule.
#include <iostream>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

namespace {

struct Sharpen {
    double amount = 1;

    static void declare(vf::Declaration<Sharpen>& step) {
        step.name = "sharpen";
        step.option("amount", &Sharpen::amount,
                    "How much of the difference from the six neighbours is added");
    }

    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        const vf::KernelSource source{R"(
            #include <frameworks/stencil_types.cl>
            typedef struct { float amount; } Parameters;
            Floats filter(Around v, const Parameters* p) {
                const Floats around = value_at(v, -1, 0, 0) + value_at(v, 1, 0, 0) + value_at(v, 0, -1, 0) +
                                      value_at(v, 0, 1, 0) + value_at(v, 0, 0, -1) + value_at(v, 0, 0, 1);
                return value_at(v, 0, 0, 0) + p->amount * (value_at(v, 0, 0, 0) - around / 6);
            }
            #include <frameworks/stencil_each.cl>)"};
        const struct { float amount; } parameters{static_cast<float>(amount)};
        return vf::frameworks::stencil(graph, input, {source, {1, 1, 1}}, parameters, input->info.type);
    }
};

}  // namespace

int main() {
    vf::Volume spot({9, 9, 9}, vf::PixelType::int16);
    const int middle = (4 * 9 + 4) * 9 + 4;
    spot.mutable_data<std::int16_t>()[middle] = 60;

    const vf::Volume sharp = vf::Pipeline(Sharpen{2})(spot);
    const std::int16_t* voxels = sharp.data<std::int16_t>();
    std::cout << "the spot is " << voxels[middle] << ", and its neighbour " << voxels[middle + 1] << '\n';
    return voxels[middle] == 180 && voxels[middle + 1] == -20 ? 0 : 1;
}
