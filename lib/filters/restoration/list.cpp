#include "filters/list.hpp"

namespace volfilter {

std::vector<const StepInfo*> restoration_steps() {
    return {&step_info<Convolve>(),  &step_info<Bilateral>(),      &step_info<NonLocalMeans>(),
            &step_info<Diffusion>(), &step_info<TotalVariation>(), &step_info<Deconvolve>()};
}

}  // namespace volfilter
