#pragma once

#include <cstddef>
#include <memory>

#include "volfilter/volume.hpp"

/// Memory that will be written before it is read. Clearing fresh pages takes the system longer than many
/// filters take, so released allocations are kept for the next request of their size. The system may take
/// their pages back at any time, and they never raise the peak: any other request frees as many bytes of
/// them.
namespace volfilter::recycling {

/// The most bytes that are kept.
inline constexpr std::size_t limit = std::size_t{256} << 20;

/// As `system::allocate`, but with undefined contents.
std::shared_ptr<std::byte> allocate(std::size_t bytes);
Volume volume(const VolumeInfo& info);

/// Frees the oldest allocations until at most `bytes` are kept.
void trim(std::size_t bytes);

}  // namespace volfilter::recycling
