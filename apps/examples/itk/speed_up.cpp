// Denoises a scan with ITK's median and Gaussian, then with volfilter's in their place, and prints the
// speed-up.
#include <itkDiscreteGaussianImageFilter.h>
#include <itkImageFileReader.h>
#include <itkMedianImageFilter.h>
#include <itkTimeProbe.h>

#include <cmath>
#include <iostream>
#include <volfilter/itk.hpp>

namespace vf = volfilter;
using Image = itk::Image<float, 3>;

Image::Pointer denoise_with_itk(const Image* scan) {
    auto median = itk::MedianImageFilter<Image, Image>::New();
    median->SetInput(scan);
    median->SetRadius(1);
    auto gaussian = itk::DiscreteGaussianImageFilter<Image, Image>::New();
    gaussian->SetInput(median->GetOutput());
    gaussian->SetVariance(3.0 * 3.0);
    gaussian->Update();
    return gaussian->GetOutput();
}

Image::Pointer denoise_with_volfilter(const Image* scan) {
    auto filter = vf::ItkFilter<Image>::New();
    filter->SetInput(scan);
    filter->SetPipeline(vf::Median{vf::vox(1)} | vf::Gaussian{vf::mm(3)});
    filter->Update();
    return filter->GetOutput();
}

/// The best of three runs. The very first compiles kernels, which later processes find in a cache.
double seconds_of(Image::Pointer (*denoise)(const Image*), const Image* scan, Image::Pointer& result) {
    itk::TimeProbe probe;
    for (int run = 0; run < 3; ++run) {
        probe.Start();
        result = denoise(scan);
        probe.Stop();
    }
    return probe.GetMinimum();
}

/// Root mean square, relative to that of `a`. ITK's taps are Bessel functions, so it is not quite zero.
double difference(const Image& a, const Image& b) {
    double squares = 0;
    double errors = 0;
    for (std::size_t i = 0; i < a.GetBufferedRegion().GetNumberOfPixels(); ++i) {
        squares += std::pow(a.GetBufferPointer()[i], 2);
        errors += std::pow(a.GetBufferPointer()[i] - b.GetBufferPointer()[i], 2);
    }
    return std::sqrt(errors / squares);
}

int main(int argc, char** argv) try {
    if (argc != 2) throw std::invalid_argument("usage: speed_up SCAN");
    auto reader = itk::ImageFileReader<Image>::New();
    reader->SetFileName(argv[1]);
    reader->Update();

    Image::Pointer theirs;
    Image::Pointer ours;
    const double before = seconds_of(denoise_with_itk, reader->GetOutput(), theirs);
    const double after = seconds_of(denoise_with_volfilter, reader->GetOutput(), ours);
    const double apart = difference(*theirs, *ours);
    std::cout.precision(3);
    std::cout << "ITK " << before << " s, volfilter " << after << " s: " << before / after
              << " times as fast\n"
              << "the results differ by " << 100 * apart << "%\n";
    return apart < 0.05 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
