#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

/// Stands between the library and the OpenCL loader, to watch and to refuse its allocations.
namespace test::driver {

struct Allocation {
    bool is_image;
    std::uint64_t flags;
    std::size_t bytes;
    const void* host;
};

/// Records allocations for as long as it lives. One of more than `limit` bytes fails, as on a full device.
class Watch {
public:
    explicit Watch(std::size_t limit = SIZE_MAX);
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    std::vector<Allocation> allocations() const;
    int refusals() const;
};

}  // namespace test::driver
