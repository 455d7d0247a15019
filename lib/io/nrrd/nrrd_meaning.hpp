#pragma once

#include <string>

#include "io/common/flat/text_header.hpp"
#include "io/nrrd/nrrd.hpp"

/// From NRRD's kinds, fields and keys to a volume's content and meaning, and back.
namespace volfilter::io::flat::nrrd {

/// Takes the keys that it understands out of the metadata. Sizes and geometry must be set.
void read_meaning(const Fields& fields, const ReadOptions& options, VolumeInfo& info);

/// What a header says of a volume besides its sizes, type and grid.
struct Description {
    std::string space;
    std::string channel_kind;
    /// Whole lines.
    std::string fields{};
    Keys keys{};
};

/// `keys` come from the caller, and `info` lacks what they say.
Description describe_meaning(const VolumeInfo& info, Keys keys = {});

}  // namespace volfilter::io::flat::nrrd
