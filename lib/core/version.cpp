#include "volfilter/version.hpp"

std::string_view volfilter::version() {
    return VOLFILTER_VERSION;
}
