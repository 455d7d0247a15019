#include "filters/list.hpp"

namespace volfilter {

std::vector<const StepInfo*> geometry_steps() {
    return {&step_info<Resample>(), &step_info<Transform>(), &step_info<Warp>(), &step_info<Rotate>(),
            &step_info<Crop>(),     &step_info<Pad>(),       &step_info<Flip>(), &step_info<Reorient>()};
}

}  // namespace volfilter
