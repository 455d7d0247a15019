#include "filters/list.hpp"

namespace volfilter {

Catalogue filter_catalogue() {
    Catalogue all{{
        &step_info<Gaussian>(),     &step_info<Mean>(),       &step_info<Variance>(),
        &step_info<Unsharp>(),      &step_info<Median>(),     &step_info<Percentile>(),
        &step_info<Dilate>(),       &step_info<Erode>(),      &step_info<Open>(),
        &step_info<Close>(),        &step_info<TopHat>(),     &step_info<BlackHat>(),
        &step_info<Gradient>(),     &step_info<Laplacian>(),  &step_info<Sobel>(),
        &step_info<Dog>(),          &step_info<Vesselness>(), &step_info<Threshold>(),
        &step_info<KernelFilter>(),
    }};
    for (const auto& family : {restoration_steps(), voxelwise_steps(), geometry_steps()}) {
        all.steps.insert(all.steps.end(), family.begin(), family.end());
    }
    return all;
}

}  // namespace volfilter
