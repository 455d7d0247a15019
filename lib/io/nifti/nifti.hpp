#pragma once

#include <nifti2_io.h>

#include <optional>
#include <string>

#include "io/common/flat/common.hpp"

/// What reading and writing NIfTI share. Both work on a NIfTI-2 header in the host's byte order, which
/// holds all that NIfTI-1 does.
namespace volfilter::io::flat::nifti {

using Header = nifti_2_header;
static_assert(sizeof(Header) == 540 && sizeof(nifti_1_header) == 348);

/// The input's Header.
constexpr const char* header_key = "nifti.header";
/// Those of its extensions that we do not write anew, as they lie in a file, in the host's byte order.
constexpr const char* extensions_key = "nifti.extensions";
constexpr const char* description_key = "nifti.description";

constexpr TypeCode<int> types[]{
    {DT_UINT8, PixelType::uint8},     {DT_INT8, PixelType::int8},     {DT_UINT16, PixelType::uint16},
    {DT_INT16, PixelType::int16},     {DT_UINT32, PixelType::uint32}, {DT_INT32, PixelType::int32},
    {DT_UINT64, PixelType::uint64},   {DT_INT64, PixelType::int64},   {DT_FLOAT32, PixelType::float32},
    {DT_FLOAT64, PixelType::float64}, {DT_RGB24, PixelType::uint8},   {DT_RGBA32, PixelType::uint8}};

/// The channels within one value of this datatype.
constexpr int colours_of(int datatype) {
    return datatype == DT_RGB24 ? 3 : datatype == DT_RGBA32 ? 4 : 1;
}

/// The header that the volume was read with, or one that says nothing.
Header inherited_header(const VolumeInfo& info, const std::string& prefix = {});

/// These convert all but the size and the magic.
Header widen(const nifti_1_header& header);
nifti_1_header narrow(const Header& header);

/// The bytes of a Header without its texts and the timing of its slices. Empty if they are no Header.
std::string bare_header(std::string_view bytes);

double millimetres_per_unit(const Header& header);
/// Seconds; 0 if not known.
double time_step(const Header& header);

/// In millimetres. Empty if the form is absent or spans no volume.
std::optional<Affine> qform(const Header& header);
std::optional<Affine> sform(const Header& header);
/// A qform can hold no others, and ITK takes no others.
bool has_right_angles(const Affine& affine);
/// The sform, else the qform, else the voxel sizes about the volume's centre with x to the left.
Geometry geometry(const Header& header);

/// The name of a pair's header (".hdr") or image (".img"), given either.
std::string pair_member(const std::string& path, std::string_view extension);
bool names_pair(const std::string& path);

}  // namespace volfilter::io::flat::nifti
