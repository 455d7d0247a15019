#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "io/common/chunked/bytes.hpp"
#include "io/dicom/pixels/frame.hpp"
#include "platform/file.hpp"

namespace volfilter::io::dicom {

/// The frame that one thread decoded last.
struct Decoded {
    const Frame* frame = nullptr;
    Bytes pixels;
};

/// Decodes frames, for several threads at once.
class FrameDecoder {
public:
    /// A deflated file of several frames is inflated once, into a file in `scratch`.
    explicit FrameDecoder(std::string scratch) : scratch_(std::move(scratch)) {}

    /// Stored values with their unused bits cleared; colour as interleaved RGB. The frame must outlive
    /// `held`.
    const std::byte* pixels(const Frame& frame, Decoded& held);

    /// The most that decoding holds, its result included.
    static std::size_t bytes_for(const Frame& frame);

private:
    void read(const PixelFile& file, std::uint64_t offset, std::span<std::byte> into);
    void read_native(const Frame& frame, Bytes& pixels);
    Samples read_compressed(const Frame& frame, Bytes& pixels);

    std::string scratch_;
    std::mutex mutex_;
    std::optional<File> inflated_;
    std::map<const PixelFile*, std::uint64_t> inflated_at_;
};

}  // namespace volfilter::io::dicom
