// The process that the library starts to compile programs on another core.
#include "device/programs/compiler_process.hpp"

int main() {
    return volfilter::detail::serve_as_compiler();
}
