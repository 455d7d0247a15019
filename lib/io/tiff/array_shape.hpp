#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/tiff/stack.hpp"

namespace volfilter::io {

/// tifffile stores an array of any shape as a run of pages, and describes it on the first.
struct ArrayShape {
    /// From the slowest axis to the fastest. Empty if the description does not fit the page.
    std::vector<std::int64_t> sizes;
    /// A letter for each, or '?'.
    std::string axes;
    std::string name;
    /// Only the first page is listed, and the others follow its pixels.
    bool is_truncated = false;
    /// That it fills, or 0.
    std::int64_t pages = 0;

    explicit ArrayShape(const Page& first);

    /// The stack must have that many pages.
    void arrange(Stack& stack, const ReadOptions& options) const;
};

}  // namespace volfilter::io
