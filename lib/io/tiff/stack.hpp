#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/tiff/file.hpp"
#include "io/tiff/meaning.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io {

/// A number for each of a volume's axes, which go by the letters X, Y, Z, T and C.
struct PerAxis {
    std::array<std::int64_t, 5> numbers{};

    std::int64_t& operator[](char axis) { return numbers[std::string_view("XYZTC").find(axis)]; }
    std::int64_t operator[](char axis) const { return numbers[std::string_view("XYZTC").find(axis)]; }
};

/// The pages of one image, the axes along which they lie, and what the description says besides.
struct Stack {
    std::vector<std::string> files;
    std::vector<Page> pages;
    /// The axes of a page's columns, rows and samples. '-' stands for none, where there is only one of those.
    std::string within = "XYC";
    /// The axes across the pages, from the fastest to the slowest. One that also lies within a page goes
    /// through that page first.
    std::string order = "ZCT";
    /// The pages along each axis.
    PerAxis counts{{1, 1, 1, 1, 1}};

    Vec3<double> spacing{};  ///< millimetres; 0 where there is none
    Vec3<double> origin{};
    double time_step = 0;
    Scaling scaling{};
    /// If not empty, the real value for each pattern of a sample's bits.
    std::vector<float> real_values{};
    TiffMeaning meaning{};
    std::map<std::string, std::string> metadata{};
    /// Where the description is, if not in the first file.
    std::string description_file{};

    std::int64_t place_of(const PerAxis& page) const {
        std::int64_t place = 0;
        for (auto axis = order.rbegin(); axis != order.rend(); ++axis)
            place = place * counts[*axis] + page[*axis];
        return place;
    }
    /// Takes each page for a slice.
    void make_slices() {
        order = "Z";
        counts = {{1, 1, std::ssize(pages), 1, 1}};
    }
};

/// Each is empty if the file's description is of another kind. A slice of a folder may have been cut out of a
/// stack, and still have that one's description.
std::optional<Stack> imagej_stack(TiffFile& file, const ReadOptions& options, bool is_slice);
std::optional<Stack> ome_stack(TiffFile& file, const ReadOptions& options);
std::optional<Stack> scanimage_stack(TiffFile& file, const ReadOptions& options);

/// For a file of any other kind.
Stack plain_stack(TiffFile& file, const ReadOptions& options);

/// For a file with one directory, whose `images` follow each other in one run.
void add_unlisted_pages(Stack& stack, std::int64_t images, const TiffFile& file, const ReadOptions& options);

/// Refuses pages that are not as many as `described` says, or takes them for slices under --lenient.
void give_up_axes(Stack& stack, const std::string& described, const ReadOptions& options);

/// The descriptions for pages in ImageJ's order: channels fastest, then slices, then time.
std::string imagej_description(const VolumeInfo& info, const TiffMeaning& meaning);
std::string ome_description(const VolumeInfo& info, const TiffMeaning& meaning);

}  // namespace volfilter::io
