#include "io/format.hpp"

namespace volfilter::io {

std::vector<Format> flat_formats() {
    return {};
}

}  // namespace volfilter::io
