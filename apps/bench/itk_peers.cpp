#include "itk_peers.hpp"

#include <itkCastImageFilter.h>
#include <itkDiscreteGaussianImageFilter.h>
#include <itkMedianImageFilter.h>
#include <itkOtsuThresholdImageFilter.h>
#include <itkSmoothingRecursiveGaussianImageFilter.h>
#include <itkSubtractImageFilter.h>

namespace volfilter::bench {
namespace {

template <class T>
using Image = itk::Image<T, 3>;

/// Neither the input nor the output is copied.
template <class Filter, class Setup>
Peer peer(std::string name, Setup setup) {
    return {std::move(name), [setup](const Volume& volume) {
                using Input = typename Filter::InputImageType;
                using T = typename Input::PixelType;
                typename Input::SizeType size;
                for (int axis = 0; axis < 3; ++axis) size[axis] = volume.extent()[axis];
                const auto input = Input::New();
                input->SetRegions(size);
                input->GetPixelContainer()->SetImportPointer(const_cast<T*>(volume.data<T>()),
                                                             voxel_count(volume.extent()));
                const auto filter = Filter::New();
                filter->SetInput(input);
                if constexpr (requires { filter->InPlaceOff(); }) filter->InPlaceOff();
                setup(*filter);
                filter->Update();
                const auto output =
                    std::make_shared<typename Filter::OutputImageType::Pointer>(filter->GetOutput());
                return Volume::view((*output)->GetBufferPointer(), volume.extent(), output);
            }};
}

template <class T>
std::vector<Peer> peers_for(const std::string& words) {
    using In = Image<T>;
    if (words == "gaussian 2vox") {
        return {peer<itk::SmoothingRecursiveGaussianImageFilter<In, In>>(
                    "recursive", [](auto& filter) { filter.SetSigma(2); }),
                peer<itk::DiscreteGaussianImageFilter<In, In>>("discrete",
                                                               [](auto& filter) { filter.SetVariance(4); })};
    }
    if (words == "median 1vox" || words == "median 2vox") {
        const unsigned radius = words == "median 1vox" ? 1 : 2;
        return {peer<itk::MedianImageFilter<In, In>>("median",
                                                     [radius](auto& filter) { filter.SetRadius(radius); })};
    }
    if (words == "cast int32")
        return {peer<itk::CastImageFilter<In, Image<std::int32_t>>>("cast", [](auto&) {})};
    if (words == "subtract 7") {
        return {peer<itk::SubtractImageFilter<In, Image<float>, Image<float>>>(
            "subtract", [](auto& filter) { filter.SetConstant2(7); })};
    }
    return {peer<itk::OtsuThresholdImageFilter<In, Image<std::uint8_t>>>("Otsu", [](auto& filter) {
        filter.SetInsideValue(0);
        filter.SetOutsideValue(1);
    })};
}

}  // namespace

std::vector<Peer> itk_peers(const std::string& words, PixelType type) {
    if (type == PixelType::uint8) return peers_for<std::uint8_t>(words);
    return type == PixelType::int16 ? peers_for<std::int16_t>(words) : peers_for<float>(words);
}

}  // namespace volfilter::bench
