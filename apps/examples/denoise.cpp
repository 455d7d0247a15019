#include <volfilter/volfilter.hpp>
namespace vf = volfilter;
using namespace vf::literals;

int main(int, char** argv) {
    const vf::Volume head = vf::read(argv[1]);
    const vf::Pipeline denoise = vf::Median{1_vox} | vf::Gaussian{vf::mm(1.5)};
    vf::Future<vf::Volume> result = denoise.run_async(head);  // or: denoise(head)
    vf::write(result.get(), argv[2]);
}
