// What reading and writing share.

#include <itkBMPImageIO.h>
#include <itkBioRadImageIO.h>
#include <itkBruker2dseqImageIO.h>
#include <itkGiplImageIO.h>
#include <itkHDF5ImageIO.h>
#include <itkJPEG2000ImageIO.h>
#include <itkJPEGImageIO.h>
#include <itkLSMImageIO.h>
#include <itkMINCImageIO.h>
#include <itkMetaDataObject.h>
#include <itkStimulateImageIO.h>

#include "requests.hpp"

namespace volfilter::itk_module {
namespace {

using Component = itk::IOComponentEnum;

/// The first for a type is the one written.
constexpr std::array<std::pair<Component, PixelType>, 12> components{{
    {Component::UCHAR, PixelType::uint8},
    {Component::CHAR, PixelType::int8},
    {Component::USHORT, PixelType::uint16},
    {Component::SHORT, PixelType::int16},
    {Component::UINT, PixelType::uint32},
    {Component::INT, PixelType::int32},
    {Component::ULONG, pixel_type_of<unsigned long>()},
    {Component::LONG, pixel_type_of<long>()},
    {Component::ULONGLONG, PixelType::uint64},
    {Component::LONGLONG, PixelType::int64},
    {Component::FLOAT, PixelType::float32},
    {Component::DOUBLE, PixelType::float64},
}};

}  // namespace

itk::ImageIOBase::Pointer make_io(Codec codec) {
    switch (codec) {
        case Codec::biorad: return itk::BioRadImageIO::New();
        case Codec::bmp: return itk::BMPImageIO::New();
        case Codec::bruker: return itk::Bruker2dseqImageIO::New();
        case Codec::gipl: return itk::GiplImageIO::New();
        case Codec::hdf5: return itk::HDF5ImageIO::New();
        case Codec::jpeg: return itk::JPEGImageIO::New();
        case Codec::jpeg2000: return itk::JPEG2000ImageIO::New();
        case Codec::lsm: return itk::LSMImageIO::New();
        case Codec::minc: return itk::MINCImageIO::New();
        case Codec::stimulate: break;
    }
    return itk::StimulateImageIO::New();
}

Component component_of(PixelType type) {
    for (const auto& [component, own] : components) {
        if (own == type) return component;
    }
    return Component::UNKNOWNCOMPONENTTYPE;
}

PixelType type_of(Component component) {
    for (const auto& [theirs, type] : components) {
        if (theirs == component) return type;
    }
    throw std::runtime_error("its type of voxel is not known");
}

std::string text_entry(const itk::ImageIOBase& io, const std::string& name) {
    std::string text;
    itk::ExposeMetaData(io.GetMetaDataDictionary(), name, text);
    return text;
}

std::string own_entry(Codec codec, const std::string& name) {
    return codec == Codec::minc ? "volfilter:" + name : codec == Codec::hdf5 ? name : "";
}

itk::ImageIORegion region_of(const Image& image, const Slab& slab, unsigned dimensions) {
    itk::ImageIORegion region(dimensions);
    const std::array<std::int64_t, 4> start{0, 0, slab.z, slab.time};
    const std::array<std::int64_t, 4> size{image.extent.x, image.extent.y, slab.depth, 1};
    for (unsigned axis = 0; axis < dimensions; ++axis) {
        region.SetIndex(axis, axis < 4 ? start[axis] : 0);
        region.SetSize(axis, axis < 4 ? size[axis] : 1);
    }
    return region;
}

itk::ImageIORegion whole_region(const itk::ImageIOBase& io) {
    itk::ImageIORegion region(io.GetNumberOfDimensions());
    for (unsigned axis = 0; axis < io.GetNumberOfDimensions(); ++axis)
        region.SetSize(axis, io.GetDimensions(axis));
    return region;
}

}  // namespace volfilter::itk_module
