#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "volfilter/io.hpp"

namespace volfilter::io {

/// A source whose checksum comes after its last voxel.
class Checksummed {
public:
    virtual ~Checksummed() = default;
    /// Passes over the voxels that have not been read, and throws if the checksum is wrong.
    virtual void verify_rest() = 0;
};

/// Throws a FileError if the header of the file `name` describes a volume that cannot be.
void validate_header(const VolumeInfo& info, const std::string& name);

/// The source with the options' spacing, time point and channel applied, and its readers and "info.format"
/// set.
std::shared_ptr<Source> apply_selection(std::shared_ptr<Source> source, const std::string& path,
                                        std::string_view format, const ReadOptions& options);

}  // namespace volfilter::io
