#include <itkBMPImageIO.h>
#include <itkMetaDataObject.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "requests.hpp"

namespace volfilter::itk_module {
namespace {

/// A false count in a header then fails, and does not fill the machine's memory.
class HeaderMemory {
public:
    HeaderMemory() {
        getrlimit(RLIMIT_DATA, &before_);
        const rlimit limit{std::min<rlim_t>(before_.rlim_cur, rlim_t{1} << 30), before_.rlim_max};
#ifndef __SANITIZE_ADDRESS__
        setrlimit(RLIMIT_DATA, &limit);
#endif
    }
    ~HeaderMemory() {
        setrlimit(RLIMIT_DATA, &before_);
    }
    HeaderMemory(const HeaderMemory&) = delete;
    HeaderMemory& operator=(const HeaderMemory&) = delete;

private:
    rlimit before_{};
};

/// Whether each value of a picture stands for the grey of that value.
bool has_grey_palette(const itk::BMPImageIO& io) {
    int level = 0;
    for (const auto& colour : io.GetColorPalette()) {
        if (colour[0] != level || colour[1] != level || colour[2] != level) return false;
        ++level;
    }
    return true;
}

}  // namespace

Reader::Reader(Codec codec, const std::string& path, bool trust_paths) : codec_(codec), io_(make_io(codec)) {
    allow_time_for(std::filesystem::file_size(path));
    read_header(path, trust_paths);
    describe();
    if (codec == Codec::minc) part_minc_time();
    if (codec == Codec::bruker) amend_bruker(*io_, image_);
    const std::string unknown = text_entry(*io_, own_entry(codec, "volfilter_unknown"));
    image_.spacing_known = unknown.find("spacing") == std::string::npos;
    if (unknown.find("time") != std::string::npos) image_.time_step = 0;

    streams_ = codec == Codec::hdf5 || codec == Codec::minc;
    // ITK deflates a series in HDF5 by whole volumes.
    const bool by_volume = codec == Codec::hdf5 && io_->GetNumberOfDimensions() > 3;
    image_.slab_depth = by_volume ? image_.extent.z : slab_depth_for(image_.slice_bytes(), image_.extent.z);
    // The libraries hold copies of their own, JPEG 2000's in 32 bits.
    image_.held_bytes = streams_ ? 3 * image_.slice_bytes() * image_.slab_depth
                                 : image_.bytes() * (codec == Codec::jpeg2000 ? 6
                                                     : codec == Codec::gipl   ? 1
                                                                              : 3);
}

void Reader::read_header(const std::string& path, bool trust_paths) {
    const HeaderMemory limited;
    std::array<char, 3> magic{};
    std::ifstream(path).read(magic.data(), magic.size());
    const bool is_minc_1 = codec_ == Codec::minc && magic == std::array{'C', 'D', 'F'};
    if (is_minc_1) {
        // It is converted to MINC 2 first. The library has put it into a folder that it will clear.
        setenv("TMPDIR", std::filesystem::path(path).parent_path().c_str(), 1);
    } else if (codec_ == Codec::minc || codec_ == Codec::hdf5) {
        check_hdf5(path, codec_ == Codec::minc ? "minc-2.0" : "ITKImage", trust_paths);
    }
    io_->SetFileName(path);
    io_->SetExpandRGBPalette(codec_ != Codec::bmp);
    try {
        io_->ReadImageInformation();
    } catch (const itk::ExceptionObject& error) {
        require(!is_minc_1 || !std::strstr(error.GetDescription(), "Could not open"),
                "it is damaged, or this build of ITK lacks MINC 1; 'mincconvert -2' makes MINC 2 of it");
        throw;
    }
    if (codec_ == Codec::bmp && !has_grey_palette(static_cast<itk::BMPImageIO&>(*io_))) {
        io_->SetExpandRGBPalette(true);
        io_->ReadImageInformation();
    }
}

void Reader::describe() {
    const unsigned dimensions = io_->GetNumberOfDimensions();
    require(io_->GetPixelType() != itk::IOPixelEnum::COMPLEX, "its values are complex");
    image_.type = type_of(io_->GetComponentType());
    image_.channels = io_->GetNumberOfComponents();
    double bytes = static_cast<double>(image_.channels * size_of(image_.type));
    for (unsigned axis = 0; axis < dimensions; ++axis) {
        bytes *= static_cast<double>(io_->GetDimensions(axis));
        require(axis < 4 || io_->GetDimensions(axis) == 1, "it has more axes than x, y, z and time");
    }
    require(dimensions > 0 && bytes > 0 && bytes < 0x1p56, "its header is damaged");

    image_.affine = {};
    for (unsigned axis = 0; axis < std::min(dimensions, 3U); ++axis) {
        image_.extent[static_cast<int>(axis)] = static_cast<std::int64_t>(io_->GetDimensions(axis));
        const std::vector<double> direction = io_->GetDirection(axis);
        for (std::size_t row = 0; row < std::min<std::size_t>(direction.size(), 3); ++row)
            image_.affine[row][axis] = direction[row] * io_->GetSpacing(axis);
        image_.affine[axis][3] = io_->GetOrigin(axis);
    }
    if (dimensions == 2) image_.affine[2][2] = image_.affine[2][0] == 0 && image_.affine[2][1] == 0 ? 1 : 0;
    if (dimensions < 4) return;
    image_.times = static_cast<std::int64_t>(io_->GetDimensions(3));
    image_.time_step = io_->GetSpacing(3);
}

/// ITK shows MINC's time as components, which it reads all at once, and overlooks an axis of one component.
/// It passes a region on to libminc as it is, so that axis can be given as the first of the image instead.
void Reader::part_minc_time() {
    const std::string order = text_entry(*io_, "dimension_order");
    const bool has_time = order.find('T') != std::string::npos;
    const unsigned dimensions = io_->GetNumberOfDimensions();
    if (dimensions > 3 || (!has_time && (order.find('V') == std::string::npos || image_.channels > 1)))
        return;
    image_.times = std::exchange(image_.channels, 1);
    itk::ExposeMetaData(io_->GetMetaDataDictionary(), "tstep", image_.time_step);
    time_runs_first_ = true;
    io_->SetNumberOfDimensions(dimensions + 1);
    io_->SetNumberOfComponents(1);
}

std::span<const std::byte> Reader::read(const Slab& slab) {
    const std::size_t bytes = image_.slice_bytes() * slab.depth;
    if (streams_) {
        allow_time_for(bytes + std::filesystem::file_size(io_->GetFileName()));
        itk::ImageIORegion region = region_of(image_, slab, io_->GetNumberOfDimensions());
        if (time_runs_first_) {
            for (unsigned axis = region.GetImageDimension() - 1; axis > 0; --axis) {
                region.SetIndex(axis, region.GetIndex(axis - 1));
                region.SetSize(axis, region.GetSize(axis - 1));
            }
            region.SetIndex(0, slab.time);
            region.SetSize(0, 1);
        }
        voxels_.resize(bytes);
        io_->SetIORegion(region);
        io_->Read(voxels_.data());
        return voxels_;
    }
    if (voxels_.empty()) {
        allow_time_for(image_.bytes());
        std::vector<std::byte> whole(image_.bytes());
        io_->SetIORegion(whole_region(*io_));
        // ITK swaps the bytes of GIPL's floats, and not of its integers of that size.
        if (codec_ == Codec::gipl && size_of(image_.type) == 4)
            io_->SetComponentType(itk::IOComponentEnum::FLOAT);
        io_->Read(whole.data());
        voxels_ = std::move(whole);
    }
    return std::span(voxels_).subspan((slab.time * image_.extent.z + slab.z) * image_.slice_bytes(), bytes);
}

}  // namespace volfilter::itk_module
