#pragma once

#include <itkImage.h>
#include <itkMetaDataObject.h>
#include <itkVector.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <type_traits>
#include <utility>

#include "volfilter/error.hpp"
#include "volfilter/volume.hpp"

/// Between ITK's description of an image and ours. Our regions count from the start of ITK's largest one.
namespace volfilter::detail {

/// ITK's world is LPS, and ours RAS.
constexpr double lps_sign(unsigned world_axis) {
    return world_axis < 2 ? -1 : 1;
}

constexpr unsigned spatial_axes(unsigned dimension) {
    return dimension < 3 ? dimension : 3;
}

template <unsigned Dimension>
Region from_itk_region(const itk::ImageBase<Dimension>& image, const itk::ImageRegion<Dimension>& region) {
    Region result{{}, {1, 1, 1}};
    for (unsigned axis = 0; axis < spatial_axes(Dimension); ++axis) {
        const int own = static_cast<int>(axis);
        result.start[own] = region.GetIndex(axis) - image.GetLargestPossibleRegion().GetIndex(axis);
        result.extent[own] = static_cast<std::int64_t>(region.GetSize(axis));
    }
    return result;
}

/// With every time point.
template <unsigned Dimension>
itk::ImageRegion<Dimension> to_itk_region(const itk::ImageBase<Dimension>& image, const Region& region) {
    itk::ImageRegion<Dimension> result = image.GetLargestPossibleRegion();
    for (unsigned axis = 0; axis < spatial_axes(Dimension); ++axis) {
        const int own = static_cast<int>(axis);
        result.SetIndex(axis, result.GetIndex(axis) + region.start[own]);
        result.SetSize(axis, static_cast<itk::SizeValueType>(region.extent[own]));
    }
    return result;
}

/// Where ITK's NIfTI reader leaves a file's intent.
constexpr const char* intent_key = "intent_code";

inline bool is_marked_as_labels(const itk::Object& image) {
    std::string intent;
    itk::ExposeMetaData(image.GetMetaDataDictionary(), intent_key, intent);
    return intent == "1002" || intent == "1003";
}

inline void mark_content(itk::Object& image, Content content) {
    image.GetMetaDataDictionary().Erase(intent_key);
    if (content == Content::labels)
        itk::EncapsulateMetaData<std::string>(image.GetMetaDataDictionary(), intent_key, "1002");
}

/// A pixel is a number, or a vector of them.
template <class Pixel>
struct PixelParts {
    using Number = Pixel;
    static constexpr unsigned count = 1;
    static constexpr bool is_vector = false;
};
template <class T, unsigned Count>
struct PixelParts<itk::Vector<T, Count>> {
    using Number = T;
    static constexpr unsigned count = Count;
    static constexpr bool is_vector = true;
};

/// A region of an image, as a volume of its own.
template <class Pixel, unsigned Dimension>
VolumeInfo info_of(const itk::Image<Pixel, Dimension>& image, const itk::ImageRegion<Dimension>& region) {
    static_assert(Dimension >= 2 && Dimension <= 4, "an image has two, three or four dimensions");
    VolumeInfo info{from_itk_region(image, region).extent,
                    pixel_type_of<typename PixelParts<Pixel>::Number>()};
    if (is_marked_as_labels(image)) info.content = Content::labels;
    Geometry geometry = Geometry::from_affine({{{-1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, 1, 0}}});
    Index start;
    for (unsigned row = 0; row < spatial_axes(Dimension); ++row) {
        for (unsigned axis = 0; axis < spatial_axes(Dimension); ++axis)
            geometry.affine[row][axis] =
                lps_sign(row) * image.GetDirection()(row, axis) * image.GetSpacing()[axis];
        geometry.affine[row][3] = lps_sign(row) * image.GetOrigin()[row];
        start[static_cast<int>(row)] = region.GetIndex(row);
    }
    info.geometry = geometry.starting_at(start);
    if constexpr (Dimension == 4) {
        info.times = static_cast<std::int64_t>(region.GetSize(3));
        info.time_step = image.GetSpacing()[3];
    }
    info.channels = PixelParts<Pixel>::count;
    return PixelParts<Pixel>::is_vector ? info.treated_as(Content::vectors) : info;
}

template <unsigned Dimension>
void require_room_for(const VolumeInfo& info) {
    const std::string image = "an itk::Image of " + std::to_string(Dimension) + " dimensions";
    if (info.channels > 1)
        throw ArgumentError(image + " cannot hold " + std::to_string(info.channels) + " channels; pick one");
    if (Dimension < 4 && info.times > 1)
        throw ArgumentError(image + " cannot hold " + std::to_string(info.times) + " time points; use 4");
    if (Dimension == 2 && info.extent.z > 1)
        throw ArgumentError(image + " cannot hold " + to_string(info.extent) + " voxels; use 3");
    const Vec3<double> spacing = info.geometry.spacing();
    const auto& upwards = info.geometry.affine[2];
    if (Dimension == 2 &&
        (std::abs(upwards[0]) > 1e-6 * spacing.x || std::abs(upwards[1]) > 1e-6 * spacing.y))
        throw ArgumentError(image + " cannot hold a slice that is not axial; use 3");
    if (!(std::min({spacing.x, spacing.y, spacing.z}) > 0))
        throw ArgumentError(image + " cannot have a spacing of zero");
}

/// Gives an image the size and geometry of a volume.
template <unsigned Dimension>
void describe(itk::ImageBase<Dimension>& image, const VolumeInfo& info) {
    static_assert(Dimension >= 2 && Dimension <= 4, "an image has two, three or four dimensions");
    require_room_for<Dimension>(info);
    using Image = itk::ImageBase<Dimension>;
    typename Image::SizeType size;
    typename Image::SpacingType spacing;
    typename Image::PointType origin;
    typename Image::DirectionType direction;
    direction.SetIdentity();
    for (unsigned axis = 0; axis < spatial_axes(Dimension); ++axis) {
        size[axis] = static_cast<itk::SizeValueType>(info.extent[static_cast<int>(axis)]);
        spacing[axis] = info.geometry.spacing()[static_cast<int>(axis)];
        origin[axis] = lps_sign(axis) * info.geometry.affine[axis][3];
        for (unsigned row = 0; row < spatial_axes(Dimension); ++row)
            direction(row, axis) = lps_sign(row) * info.geometry.affine[row][axis] / spacing[axis];
    }
    if constexpr (Dimension == 4) {
        size[3] = static_cast<itk::SizeValueType>(info.times);
        spacing[3] = info.time_step > 0 ? info.time_step : 1;
        origin[3] = 0;
    }
    image.SetLargestPossibleRegion(typename Image::RegionType(size));
    image.SetSpacing(spacing);
    image.SetOrigin(origin);
    image.SetDirection(direction);
    mark_content(image, info.content);
}

/// A copy, since a volume keeps the components apart.
template <class Pixel>
Volume planes_of(const Pixel* vectors, const VolumeInfo& info) {
    Volume volume(info);
    auto* planes = volume.mutable_data<typename Pixel::ValueType>();
    const std::int64_t count = voxel_count(info.extent) * info.times;
    for (std::int64_t i = 0; i < count; ++i) {
        for (unsigned part = 0; part < Pixel::Dimension; ++part) planes[part * count + i] = vectors[i][part];
    }
    return volume;
}

/// And back, from any type.
template <class Image>
typename Image::Pointer field_of(const Volume& volume) {
    using Pixel = typename Image::PixelType;
    static_assert(std::is_floating_point_v<typename Pixel::ValueType>, "vectors hold float or double");
    const VolumeInfo& info = volume.info();
    if (info.channels != Pixel::Dimension) {
        throw ArgumentError("vectors of " + std::to_string(Pixel::Dimension) + " components cannot hold " +
                            std::to_string(info.channels) + " channel(s)");
    }
    const auto image = Image::New();
    describe(*image, info.of_channel(0));
    image->SetRegions(image->GetLargestPossibleRegion());
    image->Allocate();
    Pixel* vectors = image->GetBufferPointer();
    const std::int64_t count = voxel_count(info.extent) * info.times;
    visit_type(info.type, [&](auto zero) {
        const auto* planes = volume.data<decltype(zero)>();
        for (std::int64_t i = 0; i < count; ++i) {
            for (unsigned part = 0; part < Pixel::Dimension; ++part)
                vectors[i][part] = static_cast<typename Pixel::ValueType>(planes[part * count + i]);
        }
    });
    return image;
}

/// The owner holds the pixel container and not the image, which lets go of its container when it is released.
template <class Image>
Volume view_of(Image* image) {
    if (image == nullptr || image->GetBufferPointer() == nullptr)
        throw ArgumentError("the image has no voxels; call Update or Allocate first");
    const VolumeInfo info = info_of(*image, image->GetBufferedRegion());
    const typename Image::PixelContainerConstPointer container = image->GetPixelContainer();
    if (container->Size() < image->GetBufferedRegion().GetNumberOfPixels())
        throw ArgumentError("the image has fewer voxels than its buffered region; call Allocate first");
    if constexpr (PixelParts<typename Image::PixelType>::is_vector) {
        return planes_of(image->GetBufferPointer(), info);
    } else {
        return Volume::view(image->GetBufferPointer(), info,
                            std::make_shared<decltype(container)>(container));
    }
}

/// A pixel container that stands on a volume's voxels.
template <class Pixel>
class SharedPixels : public itk::ImportImageContainer<itk::SizeValueType, Pixel> {
public:
    using Self = SharedPixels;
    using Pointer = itk::SmartPointer<Self>;

    itkFactorylessNewMacro(Self);

    void share(Volume volume) {
        volume_ = std::move(volume);
        this->SetImportPointer(volume_.mutable_data<Pixel>(), volume_.info().bytes() / sizeof(Pixel), false);
    }

private:
    Volume volume_;
};

}  // namespace volfilter::detail
