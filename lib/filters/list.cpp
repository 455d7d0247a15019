#include "filters/list.hpp"

namespace volfilter {

Catalogue filter_catalogue() {
    Catalogue all{{
        &step_info<Gaussian>(),
        &step_info<Median>(),
        &step_info<Threshold>(),
        &step_info<KernelFilter>(),
    }};
    for (const auto& family : {restoration_steps(), voxelwise_steps(), geometry_steps()}) {
        all.steps.insert(all.steps.end(), family.begin(), family.end());
    }
    return all;
}

}  // namespace volfilter
