#include "filters/list.hpp"

namespace volfilter {

std::vector<const StepInfo*> voxelwise_steps() {
    return {&step_info<Subtract>(), &step_info<Cast>()};
}

}  // namespace volfilter
