#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/tiff/file.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io {

/// Which page holds which slice, and what the description says besides. The samples of a pixel are channels
/// too, but are not counted here.
struct Stack {
    std::vector<std::string> files;
    std::vector<Page> pages;
    std::int64_t slices = 1;
    std::int64_t channels = 1;
    std::int64_t times = 1;
    /// Axes from the fastest among the pages to the slowest.
    std::string order = "ZCT";

    Vec3<double> spacing{};  ///< millimetres; 0 where there is none
    Vec3<double> origin{};
    double time_step = 0;
    Scaling scaling{};
    std::map<std::string, std::string> metadata{};
    std::vector<std::string> channel_names{};
    /// Where the description is, if not in the first file.
    std::string description_file{};

    std::int64_t size_along(char axis) const { return axis == 'Z' ? slices : axis == 'C' ? channels : times; }
    std::int64_t place_of(std::int64_t z, std::int64_t channel, std::int64_t time) const {
        std::int64_t place = 0;
        for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
            place = place * size_along(*axis) + (*axis == 'Z' ? z : *axis == 'C' ? channel : time);
        }
        return place;
    }
};

/// Each is empty if the file's description is of another kind.
std::optional<Stack> imagej_stack(TiffFile& file, const ReadOptions& options);
std::optional<Stack> ome_stack(TiffFile& file, const ReadOptions& options);

/// For a file of any other kind.
Stack plain_stack(TiffFile& file, const ReadOptions& options);

/// For a file with one directory, whose `images` follow each other in one run.
void add_unlisted_pages(Stack& stack, std::int64_t images, const TiffFile& file);

/// The descriptions for pages in ImageJ's order: channels fastest, then slices, then time.
std::string imagej_description(const VolumeInfo& info);
std::string ome_description(const VolumeInfo& info);

}  // namespace volfilter::io
