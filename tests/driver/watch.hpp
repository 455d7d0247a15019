#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace test::driver {

struct Allocation {
    bool is_image;
    std::uint64_t flags;
    std::size_t bytes;
    const void* host;
};

/// Records allocations and launches for as long as it lives. An allocation of more than `limit` bytes fails,
/// as on a full device.
class Watch {
public:
    explicit Watch(std::size_t limit = SIZE_MAX);
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

    std::vector<Allocation> allocations() const;
    int refusals() const;
    int launches() const;
};

/// Whether the watch, if there is one, lets it be made.
bool admit(const Allocation& allocation);
void count_launch();

}  // namespace test::driver
