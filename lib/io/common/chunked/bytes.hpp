#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace volfilter::io {

/// Leaves new elements as they are, where the standard allocator clears them.
template <class T>
struct UnclearedAllocator : std::allocator<T> {
    void construct(T* /*element*/) {}
};

/// A decoder's output. It takes memory only as it is filled, so a false size in a header costs none.
using Bytes = std::vector<std::byte, UnclearedAllocator<std::byte>>;

}  // namespace volfilter::io
