#include "filters/list.hpp"

namespace volfilter {

std::vector<const StepInfo*> restoration_steps() {
    return {};
}

}  // namespace volfilter
