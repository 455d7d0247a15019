#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "device/opencl.hpp"

namespace volfilter::detail {

/// Buffers, pinned or not, and textures that a run has finished with. Pinning a mebibyte takes a GPU's driver
/// ten times as long as sending it, so the next run takes these instead of new ones.
class Spares {
public:
    struct Spare {
        cl::Memory object;
        std::size_t bytes = 0;
        /// What else must match, besides the size: "pinned", or a texture's extent and format.
        std::string form{};
        bool alpha = false;  ///< of a texture
        /// Where a pinned buffer is mapped, for as long as it lives; null for device memory.
        std::byte* host = nullptr;
        cl::CommandQueue mapped_on{};
    };

    Spares() = default;
    Spares(const Spares&) = delete;
    Spares& operator=(const Spares&) = delete;
    ~Spares() { trim(0); }

    std::optional<Spare> take(std::size_t bytes, const std::string& form);
    void put(Spare spare, std::size_t limit);
    /// Frees the oldest until at most `limit` bytes are kept.
    void trim(std::size_t limit);

private:
    std::mutex mutex_;
    std::list<Spare> spares_;
    std::size_t bytes_ = 0;
};

}  // namespace volfilter::detail
