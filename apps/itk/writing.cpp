#include <itkMetaDataObject.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "requests.hpp"

namespace volfilter::itk_module {
namespace {

/// MINC's readers divide by its width, and ITK's may be empty or NaN.
std::array<double, 2> range_of(std::span<const std::byte> voxels, PixelType type) {
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    visit_type(type, [&](auto value) {
        for (std::size_t at = 0; at < voxels.size(); at += sizeof value) {
            std::memcpy(&value, &voxels[at], sizeof value);
            least = std::min(least, static_cast<double>(value));
            most = std::max(most, static_cast<double>(value));
        }
    });
    if (least < most) return {least, most};
    return {std::min(least, 0.0), std::max(most, 1.0)};
}

}  // namespace

Writer::Writer(Codec codec, const std::string& path, const Image& image, const std::string& key)
    : codec_(codec), io_(make_io(codec)), image_(image) {
    const bool is_picture = codec == Codec::bmp || codec == Codec::jpeg || codec == Codec::jpeg2000;
    const bool is_minc_series = codec == Codec::minc && image.times > 1;
    const unsigned dimensions = is_picture ? 2 : image.times > 1 && !is_minc_series ? 4 : 3;
    const double time_step = image.time_step > 0 ? image.time_step : 1;
    io_->SetFileName(path);
    io_->SetNumberOfDimensions(dimensions);
    for (unsigned axis = 0; axis < dimensions; ++axis) {
        const auto& to = image.affine;
        const double spacing = axis < 3 ? std::hypot(to[0][axis], to[1][axis], to[2][axis]) : time_step;
        std::vector<double> direction(dimensions);
        for (unsigned row = 0; row < dimensions; ++row)
            direction[row] = row < 3 && axis < 3 ? to[row][axis] / spacing : row == axis ? 1 : 0;
        io_->SetDimensions(axis, axis < 3 ? image.extent[static_cast<int>(axis)] : image.times);
        io_->SetSpacing(axis, spacing);
        io_->SetOrigin(axis, axis < 3 ? to[axis][3] : 0);
        io_->SetDirection(axis, direction);
    }
    const std::int64_t count = is_minc_series ? image.times : image.channels;
    io_->SetComponentType(component_of(image.type));
    io_->SetNumberOfComponents(count);
    io_->SetPixelType(count == 1   ? itk::IOPixelEnum::SCALAR
                      : is_picture ? itk::IOPixelEnum::RGB
                                   : itk::IOPixelEnum::VECTOR);

    const auto set = [&](const std::string& name, const std::string& text) {
        if (!name.empty() && !text.empty())
            itk::EncapsulateMetaData(io_->GetMetaDataDictionary(), name, text);
    };
    set(own_entry(codec, "volfilter"), key);
    set(own_entry(codec, "volfilter_unknown"), std::string(image.spacing_known ? "" : "spacing ") +
                                                   (image.times > 1 && image.time_step <= 0 ? "time" : ""));
    if (is_minc_series) {
        set("dimension_order", "+T+Z+Y+X");
        itk::EncapsulateMetaData(io_->GetMetaDataDictionary(), "tstep", time_step);
    }
}

void Writer::write(const Slab& slab, std::span<const std::byte> voxels) {
    allow_time_for(image_.bytes());
    const std::size_t first = (slab.time * image_.extent.z + slab.z) * image_.slice_bytes();
    if (codec_ == Codec::hdf5) {
        io_->SetIORegion(region_of(image_, slab, io_->GetNumberOfDimensions()));
        io_->Write(voxels.data());
    } else if (codec_ == Codec::minc && image_.times > 1) {
        whole_.resize(image_.bytes());
        const std::size_t size = size_of(image_.type);
        std::byte* to = &whole_[slab.z * image_.slice_bytes() * image_.times + slab.time * size];
        for (std::size_t at = 0; at < voxels.size(); at += size)
            std::memcpy(to + at * image_.times, &voxels[at], size);
    } else {
        whole_.resize(image_.bytes());
        std::memcpy(&whole_[first], voxels.data(), voxels.size());
    }
    if (first + voxels.size() < image_.bytes()) return;
    if (codec_ != Codec::hdf5) write_whole();
    io_ = nullptr;  // which closes the file
}

void Writer::write_whole() {
    // ITK stores these big-endian, though the format and its own reader are little-endian.
    if (codec_ == Codec::biorad && image_.type == PixelType::uint16) {
        for (std::size_t at = 0; at < whole_.size(); at += 2) std::swap(whole_[at], whole_[at + 1]);
    }
    io_->SetIORegion(whole_region(*io_));
    io_->Write(whole_.data());
    if (codec_ == Codec::minc) set_minc_range(io_->GetFileName(), range_of(whole_, image_.type));
}

}  // namespace volfilter::itk_module
