#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/error.hpp"
#include "volfilter/length.hpp"
#include "volfilter/run_options.hpp"
#include "volfilter/sink.hpp"
#include "volfilter/source.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Describes a file that has no header.
struct RawLayout {
    Extent extent;
    PixelType type = PixelType::uint8;
    bool big_endian = false;
    std::uint64_t skip = 0;  ///< bytes before the first voxel

    /// Reads "XxYxZ:TYPE[:be][:skip=N]".
    static RawLayout parse(std::string_view text);
};

/// The two places in which a NIfTI header can say where the voxels lie.
enum class NiftiForm { sform, qform };

struct ReadOptions {
    std::optional<RawLayout> raw{};
    /// Overrides the file's spacing.
    std::optional<Length> spacing{};
    /// A DICOM series, by UID, description or place in the folder's list. Counts start at 0, here and below.
    std::optional<std::string> series{};
    std::optional<std::int64_t> channel{};
    std::optional<std::int64_t> time{};
    /// A pyramid level.
    std::optional<std::int64_t> level{};
    /// Interpolates unevenly spaced DICOM slices onto an even grid, rather than refuse them.
    bool even_slices = false;
    MessageHandler on_warning{};
    /// As `RunOptions::scratch`, for a file whose time points or channels are stored together.
    std::string scratch{};
    /// Lets a header name data outside its own folder. A header from elsewhere could name any file of yours.
    bool trust_paths = false;
    /// What the values are, whatever the file says.
    std::optional<Content> content{};
    /// If not given, the sform, unless the two contradict each other.
    std::optional<NiftiForm> form{};
    /// Accepts what is otherwise refused as probably damaged, such as a gap in the numbers of slices.
    bool lenient = false;
    /// A DICOM series, by the number that the scanner gave it.
    std::optional<std::int64_t> series_number{};
};

struct WriteOptions {
    /// Told of what the format cannot hold.
    MessageHandler on_warning{};
    /// Deflates the voxels of NRRD, MetaImage and TIFF files, whose names do not say whether to.
    bool compress = false;
    /// As `RunOptions::scratch`, for a file whose channels are interleaved.
    std::string scratch{};
    /// Writes voxels, geometry and content alone: no text, extension, patient or study.
    bool strip_metadata = false;
    /// Adds coarser levels to an OME-Zarr store.
    bool pyramid = false;
    /// 2 for OME-Zarr 0.4, or 3 for 0.5. If not given, 2; but labels within a store take that store's.
    std::optional<int> zarr_version{};
    /// A DICOM series, whose patient, study and frame of reference a DICOM output joins.
    std::string dicom_reference{};
};

/// The images of a DICOM series that make one volume.
struct SeriesSummary {
    std::int64_t place = 0;  ///< in the list, from 0
    std::optional<std::int64_t> number{};
    std::string description{};
    std::string modality{};
    /// What tells it from other parts of its series: image type, echo and the like.
    std::string kind{};
    std::string uid{};
    std::int64_t images = 0;
    std::int64_t columns = 0;
    std::int64_t rows = 0;
};

/// What `ReadOptions::series` picks from, in a DICOM file or folder. Empty for other formats.
std::vector<SeriesSummary> list_series(const std::string& path);

/// Opens a file or folder for streaming, and reads only its header. "-" is standard input.
std::shared_ptr<Source> open(const std::string& path, const ReadOptions& options = {});

/// A sink in the format that the name implies. The file appears whole or not at all. "-" is standard output.
std::shared_ptr<Sink> create(const std::string& path, const WriteOptions& options = {});

/// Reads a whole file into memory, with its scaling applied.
Volume read(const std::string& path, const ReadOptions& options = {});

/// `run` has `may_replace_input`, and the callbacks for progress and cancelling.
void write(const Volume& volume, const std::string& path, const WriteOptions& options = {},
           const RunOptions& run = {});

}  // namespace volfilter
#pragma GCC visibility pop
