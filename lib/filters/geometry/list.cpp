#include "filters/list.hpp"

namespace volfilter {

std::vector<const StepInfo*> geometry_steps() {
    return {};
}

}  // namespace volfilter
