#pragma once

#include <cstdint>
#include <memory>

#include "io/tiff/meaning.hpp"
#include "platform/file.hpp"

namespace volfilter::io {

/// What a file is to hold. Its pages go through the channels, then the slices, then the time points.
struct TiffContents {
    /// With the type that is stored.
    VolumeInfo info;
    TiffMeaning meaning;
    bool is_ome = false;

    std::int64_t samples() const { return meaning.is_rgb ? info.channels : 1; }
    std::int64_t pages() const { return info.extent.z * info.frames() / samples(); }
    std::size_t row_bytes() const { return info.extent.x * samples() * size_of(info.type); }
    /// As many as are handled at a time.
    std::int64_t rows_in_strip() const;
};

/// Lays out a file, and puts rows into it.
class PageWriter {
public:
    virtual ~PageWriter() = default;

    virtual std::size_t working_memory() const { return 0; }
    /// `rows` are of one page, with the samples of a pixel side by side. They begin at sample `x` of row `y`.
    virtual void put(std::int64_t page, std::int64_t x, std::int64_t y, const ConstVoxelSpan& rows) = 0;
    virtual void finish() {}
};

/// Takes any rows in any order.
std::unique_ptr<PageWriter> plain_pages(const TiffContents& contents, File& file);
/// Takes the pages in any order, but each in whole rows from the top down.
std::unique_ptr<PageWriter> deflated_pages(const TiffContents& contents, File& file);

}  // namespace volfilter::io
