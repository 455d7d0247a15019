#include "volfilter/filters.hpp"

namespace volfilter {

Catalogue filter_catalogue() {
    return {{
        &step_info<Gaussian>(),
        &step_info<Median>(),
        &step_info<Subtract>(),
        &step_info<Cast>(),
        &step_info<Threshold>(),
        &step_info<KernelFilter>(),
    }};
}

}  // namespace volfilter
