#pragma once

#include <cstdint>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// In pixels.
struct PictureSize {
    std::int64_t width = 512;
    std::int64_t height = 512;
};

VOLFILTER_VALUE_TEXT(PictureSize, "picture size");

}  // namespace volfilter
#pragma GCC visibility pop
