#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>

#include "io/common/flat/bytes.hpp"
#include "io/common/flat/deflater.hpp"
#include "volfilter/io.hpp"
#include "volfilter/sink.hpp"

namespace volfilter::io::flat {

/// What is known only after the last voxel.
struct Summary {
    std::uint64_t compressed_bytes = 0;
    double least = std::numeric_limits<double>::infinity();
    double greatest = -std::numeric_limits<double>::infinity();
};

/// A header that depends on the voxels, in its length too. They wait for it in a scratch file.
class LateHeader {
public:
    virtual ~LateHeader() = default;
    virtual void survey(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) = 0;
    virtual std::string text() const = 0;
};

/// How a format stores one volume.
struct Encoded {
    std::string header{};
    /// Follows the voxels.
    std::string footer{};
    Compression compression = Compression::none;
    /// Whether the header is compressed too.
    bool compresses_header = false;
    bool big_endian = host_is_big_endian;
    /// Whether a voxel's channels adjoin.
    bool interleaves = false;
    /// The file's type, where it is not the volume's. A value that it cannot hold exactly is an error.
    std::optional<PixelType> stored_type{};
    /// Whether the summary needs the range of values.
    bool needs_range = false;
    /// Amends the header in a file, without changing its length. May be null.
    std::function<void(std::string& header, const Summary&)> amend{};
    /// Takes the place of `header`. All frames are then interleaved, and the header is not compressed.
    std::shared_ptr<LateHeader> late_header{};
};

struct Destination {
    /// "-" is standard output.
    std::string path;
    /// Where the voxels go, if not after the header.
    std::string data_path{};
    bool holds_scaling = false;
    /// Whether the user has named the data file, and not the header.
    bool is_named_by_data = false;
    /// `flat_sink` fills it in.
    std::string scratch{};
};

/// A sink that calls `encode` in `begin`, before it creates anything.
std::shared_ptr<Sink> flat_sink(Destination destination, const WriteOptions& options,
                                std::function<Encoded(const VolumeInfo&)> encode);

}  // namespace volfilter::io::flat
