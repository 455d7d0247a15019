#pragma once

#include <cstdint>
#include <vector>

#include "platform/file.hpp"

namespace volfilter::io {

/// All strips of a directory. Of one that holds a volume, libtiff keeps only as many as one slice has.
struct StripTable {
    std::uint64_t directory = 0;
    /// Either is empty if its tag is missing or damaged.
    std::vector<std::uint64_t> places;
    std::vector<std::uint64_t> sizes;

    static StripTable read(const File& file, std::uint64_t directory, bool is_big, bool is_swapped);
};

}  // namespace volfilter::io
