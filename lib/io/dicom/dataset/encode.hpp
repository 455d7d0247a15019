#pragma once

#include <cstddef>
#include <string>

#include "io/dicom/dataset/attributes.hpp"

/// Attributes as bytes, in explicit VR little endian.
namespace volfilter::io::dicom {

/// Marks the files that volfilter wrote.
inline constexpr std::string_view implementation_uid = "2.25.204711683140362857719431826650931247113";

/// The value of a sequence.
std::string encode_items(std::span<const Attributes> items);

/// A file, up to the first of its `pixel_bytes` bytes of pixels. That number must be even.
std::string encode_header(const Attributes& image, std::size_t pixel_bytes);

}  // namespace volfilter::io::dicom
