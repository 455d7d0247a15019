#pragma once

#include <optional>
#include <string>
#include <vector>

#include "volfilter/sink.hpp"

namespace volfilter {

/// A file that readers find by the stem of an output's name, so that it speaks for all volumes of that stem.
struct SideFile {
    std::string path;
    /// What the output needs it to say. Empty if it must not be there.
    std::string text;
    /// A volume that exists and has no such file, and that would gain this one.
    std::optional<std::string> bystander{};
};

/// What a sink is besides, if it has such files.
class WithSideFiles {
public:
    virtual ~WithSideFiles() = default;

    /// Tells the sink what it will be given, so that `files` can name just those that would change.
    virtual std::vector<SideFile> foresee(const VolumeInfo& info) = 0;
};

inline std::vector<SideFile> foresee_side_files(Sink& sink, const VolumeInfo& info) {
    auto* const with = dynamic_cast<WithSideFiles*>(&sink);
    return with != nullptr ? with->foresee(info) : std::vector<SideFile>();
}

}  // namespace volfilter
