#pragma once

#include <filesystem>
#include <shared_mutex>
#include <string>

#include "platform/file.hpp"

namespace volfilter {

/// A hidden folder, `.volfilter-*`, for what has no right to its name yet. Only its owner can enter it, and
/// it goes with this object. A lock in it shows that its process lives, so that others can clear it
/// afterwards.
class Workshop {
public:
    /// Errors say that `subject` cannot be written.
    Workshop(const std::filesystem::path& folder, const std::string& subject);
    ~Workshop();
    Workshop(const Workshop&) = delete;
    Workshop& operator=(const Workshop&) = delete;

    /// The path for the file or folder that is being made.
    std::filesystem::path work() const;
    /// A folder for what the work replaces, under its own name. If the process dies while that name is
    /// vacant, it is put back.
    std::filesystem::path replaced() const;

    /// Removes this user's workshops in `folder` whose processes have died.
    static void clear_dead(const std::filesystem::path& folder);

    /// For the end of a process whose runs may not all have stopped. Those then fail.
    static void remove_all();

    /// To be held while anything is added to a workshop.
    static std::shared_lock<std::shared_mutex> working();
    /// Says that a run's outputs are about to take their names, which `abandon_all` must not interrupt.
    static void begin_delivery();
    /// For a process that is about to end in the midst of its only run. Removes all of its workshops, and
    /// holds up every thread that would use one. Does nothing, and returns false, once the delivery has
    /// begun.
    static bool abandon_all();

private:
    std::filesystem::path path_;
    File lock_;
    int fork_depth_;
};

}  // namespace volfilter
