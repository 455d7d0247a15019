#pragma once

#include <vector>

#include "volfilter/memory.hpp"

/// Runs and mappings take turns at an application's buffers and textures, wherever one of the two writes.
namespace volfilter::turns {

struct End {
    Memory memory;
    bool is_written;
};

/// While the result lives, mappings that would clash with the run wait. One that is open already makes this
/// throw, unless the run is in the background, whose caller cannot know when it begins: that first waits some
/// seconds.
std::shared_ptr<void> take_for_run(std::vector<End> ends);

/// Waits for the runs that are under way, unless this thread works for one. Throws if another mapping
/// clashes.
void begin_mapping(detail::MemoryState& state, MapMode mode);
void end_mapping(detail::MemoryState& state, MapMode mode);

}  // namespace volfilter::turns
