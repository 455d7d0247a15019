#pragma once

#include <cstdint>

#include "volfilter/run_options.hpp"

namespace volfilter {

/// Lets interactive runs overtake the others. A device has one queue and cannot be interrupted, so the others
/// keep only one short launch in it, and enqueue the next when the frames that wait have passed.
class RightOfWay {
public:
    /// If the priority is interactive, this thread has the right of way for as long as the object lives.
    explicit RightOfWay(Priority priority);
    ~RightOfWay();
    RightOfWay(const RightOfWay&) = delete;
    RightOfWay& operator=(const RightOfWay&) = delete;

    /// Whether this thread has to keep its launches short. A launch cannot be taken back, so that holds for
    /// good once the process has shown that it draws frames.
    static bool must_be_given();
    /// Waits for the interactive runs that are under way, but not for later ones, so that no job starves.
    static void give();

private:
    bool is_claimed_;
    std::uint64_t number_ = 0;
};

}  // namespace volfilter
