#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/dicom/pixels/values.hpp"
#include "io/dicom/plane.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io::dicom {

/// What orders the slices at one position. Each part is 0 or empty where the file does not give it.
struct Moment {
    /// Dimension indices, or the like, the slowest first.
    std::vector<double> indices{};
    double temporal_index = 0;
    double reference_time = 0;  ///< seconds, as are all times here
    double acquisition = 0;
    double phase = 0;
    double trigger_time = 0;
    /// The start of the frame, where the file states it outright.
    double offset = 0;
    double acquired_at = 0;
    /// A maker's own counters of volumes.
    std::array<double, 4> counters{};
    /// Content Time, and the volume that it stands for if it is needed.
    double made_at = 0;
    double made_as = 0;
    double instance = 0;

    auto operator<=>(const Moment&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

/// The slices of one volume agree in these.
inline constexpr std::array<std::pair<Tag, std::string_view>, 12> volume_settings{{
    {{0x0018'0010, "LO"}, "ContrastBolusAgent"},
    {{0x0018'0024, "SH"}, "SequenceName"},
    {{0x0018'0060, "DS"}, "KVP"},
    {{0x0018'1160, "SH"}, "FilterType"},
    {{0x0018'1210, "SH"}, "ConvolutionKernel"},
    {{0x0018'9020, "CS"}, "MagnetizationTransfer"},
    {{0x0018'9090, "FD"}, "VelocityEncodingDirection"},
    {{0x0018'9217, "FD"}, "VelocityEncodingMaximumValue"},
    {{0x0018'9257, "CS"}, "ASLContext"},
    {{0x0018'937C, "FD"}, "MonoenergeticEnergyEquivalent"},
    {{0x0020'9056, "SH"}, "StackID"},
    {{0x0054'1103, "LO"}, "ReconstructionMethod"},
}};

struct Slice {
    Frame frame{};
    /// Its own, with those of its file behind them. Only slides and segmentations keep them.
    std::shared_ptr<const Attributes> attributes{};
    /// Its first pixel within the frame, which may be a mosaic.
    std::int64_t left = 0;
    std::int64_t top = 0;
    Values values{};
    std::optional<Point> position{};
    /// Its place in the stack, where a file gives that and no position.
    std::optional<double> rank{};
    /// The same in two copies of a file; empty where the UID was blanked.
    std::string identity{};
    Moment moment{};
    Meaning::Gradient gradient{};
    /// Inversion time and flip angle.
    std::array<double, 2> contrast{};
    /// What else tells the volumes of one series apart: a line for each of `volume_settings`.
    std::string settings{};
    std::string unit{};
    /// Of PET: the frame's duration in milliseconds, and its decay factor.
    std::array<double, 2> counting{};
};

/// The images of a series that make one volume: they agree in size, orientation, kind and echo.
struct Series {
    Attributes attributes;  ///< of its first image
    Plane plane;
    std::vector<Slice> slices;
    SeriesSummary summary;
};

inline bool is_segmentation(const Attributes& image) {
    return image.text(tag::modality) == "SEG";
}

/// Whether the frames are the tiles of a larger picture.
inline bool is_tiled(const Attributes& image) {
    return image.integer(tag::total_pixel_matrix_columns, 0) > 0 &&
           image.integer(tag::total_pixel_matrix_rows, 0) > 0;
}

/// The series of a folder that the options pick, or the one that a file belongs to.
Series find_series(const std::string& path, const ReadOptions& options);

/// What every kind of series says of itself. The size, type and geometry of `info` must be set.
void describe(const Series& series, VolumeInfo& info);

/// The files that were read, with the one that was named first.
std::vector<std::string> files_of(const Series& series, const std::string& path);

/// The three ways to make a volume of a series.
std::shared_ptr<Source> open_stack(Series series, const std::string& path, const ReadOptions& options);
std::shared_ptr<Source> open_slide(Series series, const std::string& path, const ReadOptions& options);
std::shared_ptr<Source> open_segmentation(Series series, const std::string& path, const ReadOptions& options);

}  // namespace volfilter::io::dicom
