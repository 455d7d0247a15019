#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/device.hpp"

/// Which devices can be trusted, and so which one a run gets.
namespace volfilter::vetting {

/// What a trial has found.
struct Finding {
    /// Empty if all answers were right.
    std::string fault{};
    /// False if the fault may pass, as when the device is full or busy. It is then not cached.
    bool is_lasting = true;
};

/// Runs known answers through each kind of kernel, up to the first that is wrong. `on_trial` is told of each
/// kind before it is tried.
Finding try_known_answers(const Device& device, bool with_textures,
                          const std::function<void(std::string_view kind)>& on_trial = {});

/// Replaces `try_known_answers` as the way to a verdict. For the command, which runs it in another process,
/// so that a driver that crashes or hangs merely fails.
void set_examiner(std::function<Finding(const Device& device, bool with_textures)> examine);

/// With no trial: empty if it would take one.
std::optional<Verdict> known_verdict(const Device& device, bool with_textures);
/// Tries the device whatever is known of it, and keeps that verdict.
Verdict examine(const Device& device, bool with_textures);

/// What `Device::select` would try for a choice, in that order. Throws if there is none.
std::vector<Device> candidates_for(std::string_view choice);

}  // namespace volfilter::vetting
