#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/common/flat/decoder.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io::flat {

/// A file that holds all voxels, or an equal share of them.
struct Piece {
    std::string path;
    std::uint64_t offset = 0;  ///< where its encoded bytes begin
    std::uint64_t skip = 0;    ///< decoded bytes before the first voxel
};

/// What to do about bytes after the last voxel. Encoded ones show only at the end, too late for a warning.
enum class Surplus {
    ignore,
    warn,
    /// A slice or more of them is refused, as the header is then probably wrong.
    suspect,
    refuse,
};

/// Where a header says that its voxels are.
struct Body {
    std::vector<Piece> pieces{};
    Encoding encoding = Encoding::raw;
    bool big_endian = false;
    /// Whether the voxels are each piece's last bytes, whatever its `skip` says.
    bool at_end = false;
    Surplus surplus = Surplus::ignore;
    /// Other files that the description of the volume was read from.
    std::vector<std::string> companions{};
    /// The first piece, if its header was read through this. A pipe cannot be opened twice.
    std::unique_ptr<Decoder> opened{};
};

/// The voxels follow in the stream that the header came from, from decoded byte `skip` on.
Body body_after(std::unique_ptr<Decoder> header, const std::string& path, std::uint64_t skip,
                bool big_endian);

/// The decoded bytes of a body's voxels, as one run.
class BodyReader {
public:
    /// Throws if a piece is missing or too small to hold its share of the volume.
    BodyReader(Body body, const VolumeInfo& info, const ReadOptions& options);

    const Body& body() const { return body_; }
    bool is_pipe() const { return pipe_; }
    /// Whether going back is free.
    bool is_random() const { return body_.encoding == Encoding::raw && !pipe_; }
    /// The piece that is open; at first, the first.
    File& file() const { return *file_; }

    void read_at(std::uint64_t offset, std::span<std::byte> into);
    /// Reads the open piece on to its end, if a checksum or a surplus matters.
    void verify();

private:
    void check_size(Piece& piece, const std::shared_ptr<File>& file, const MessageHandler& on_warning) const;
    [[noreturn]] void refuse_size(const std::string& name, std::uint64_t actual, std::uint64_t needed) const;
    [[noreturn]] static void refuse_surplus(const std::string& name, std::string_view verb,
                                            std::uint64_t actual, std::uint64_t needed);

    Body body_;
    PixelType type_;
    std::uint64_t piece_bytes_;
    std::uint64_t slice_bytes_;
    bool pipe_ = false;
    std::size_t current_ = 0;
    std::shared_ptr<File> file_;
    std::unique_ptr<Decoder> decoder_;
};

}  // namespace volfilter::io::flat
