#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/dicom/reading/series.hpp"

namespace volfilter::io::dicom {

/// One frame of a file, understood.
struct Image {
    Attributes attributes;
    Plane plane;
    /// Of one slice.
    std::int64_t columns = 0;
    std::int64_t rows = 0;
    /// One, unless it is a mosaic.
    std::vector<Slice> slices;
    /// What sets it apart from the other frames of its file, such as "detector 2".
    std::string part;
};

/// With no slices: what can be told of a file whose pixels are not read.
Image image_of(Attributes attributes);

/// Throws if the file's pixels are of a kind that is not read, or cannot be placed.
void for_each_image(const Header& header, ValueFinder& values, const std::function<void(Image)>& take);

/// Parts a mosaic of Siemens or United Imaging into its slices, and leaves any other image as it is.
void part_mosaic(Image& image);

/// By the standard's tags, or by those of the maker. Its b-value is 0 if there is none.
Meaning::Gradient gradient_of(const Attributes& image, const Plane& plane);

/// The numbers of a field of Siemens' CSA image header.
std::vector<double> csa_numbers(const Attributes& image, std::string_view name);

}  // namespace volfilter::io::dicom
