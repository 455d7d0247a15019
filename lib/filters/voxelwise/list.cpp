#include "filters/list.hpp"

namespace volfilter {

std::vector<const StepInfo*> voxelwise_steps() {
    return {
        &step_info<Add>(),   &step_info<Subtract>(), &step_info<Multiply>(), &step_info<Divide>(),
        &step_info<Min>(),   &step_info<Max>(),      &step_info<Calc>(),     &step_info<Mask>(),
        &step_info<Clamp>(), &step_info<Rescale>(),  &step_info<Window>(),   &step_info<Cast>(),
        &step_info<As>(),    &step_info<Use>(),
    };
}

}  // namespace volfilter
