#include "io/format.hpp"

namespace volfilter::io {

std::vector<Format> chunked_formats() {
    return {};
}

}  // namespace volfilter::io
