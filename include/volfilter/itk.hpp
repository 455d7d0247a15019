#pragma once

// The one header that includes ITK, 5.2 or later. Link volfilter::itk.
#include <itkImage.h>
#include <itkImageToImageFilter.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "volfilter/compute.hpp"
#include "volfilter/detail/itk_image.hpp"
#include "volfilter/outline.hpp"

namespace volfilter {

/// The image's buffered region, with no copy and with its geometry. A fourth dimension is time.
///
/// The volume keeps the voxels alive when the image is gone or released. They are still the image's, so
/// call `DisconnectPipeline` on a filter's output before that filter runs again.
///
/// An image of `itk::Vector`, such as a displacement field, is copied, and its content is vectors.
template <class Pixel, unsigned Dimension>
Volume from_itk(itk::Image<Pixel, Dimension>* image) {
    return detail::view_of(image);
}
/// The same for a const image, which is never written.
template <class Pixel, unsigned Dimension>
Volume from_itk(const itk::Image<Pixel, Dimension>* image) {
    return detail::view_of(image);
}
template <class Image>
Volume from_itk(const itk::SmartPointer<Image>& image) {
    return from_itk(image.GetPointer());
}

/// An image that shares the volume's voxels and keeps them alive. ITK would write to a view of const
/// memory, and knows no scaling, so those two are copied, as vectors are. Throws if `Image` cannot hold the
/// volume.
template <class Image>
typename Image::Pointer to_itk(Volume volume) {
    using Pixel = typename Image::PixelType;
    if (volume.empty()) throw ArgumentError("the volume is empty");
    if (volume.is_read_only() || !volume.info().scaling.is_identity()) volume = read(as_source(volume));
    if constexpr (detail::PixelParts<Pixel>::is_vector) {
        return detail::field_of<Image>(volume);
    } else {
        const auto image = Image::New();
        detail::describe(*image, volume.info());
        image->SetRegions(image->GetLargestPossibleRegion());
        const auto container = detail::SharedPixels<Pixel>::New();
        container->share(std::move(volume));
        image->SetPixelContainer(container);
        return image;
    }
}

/// Runs a pipeline inside an ITK pipeline. It computes only the requested region, and asks its input only
/// for what that needs. Events come on the thread that calls `Update`, and failures as ITK's exceptions.
///
/// The result is cast to the output's pixel type, rounded and saturated. Where the steps would keep an
/// integer type and the output is real, they work in float32 instead, so that no fraction is lost.
template <class InputImage, class OutputImage = InputImage>
class ItkFilter : public itk::ImageToImageFilter<InputImage, OutputImage> {
public:
    using Self = ItkFilter;
    using Superclass = itk::ImageToImageFilter<InputImage, OutputImage>;
    using Pointer = itk::SmartPointer<Self>;
    using ConstPointer = itk::SmartPointer<const Self>;

    itkFactorylessNewMacro(Self);
    const char* GetNameOfClass() const override { return "ItkFilter"; }

    void SetPipeline(Pipeline pipeline) {
        pipeline_ = std::move(pipeline);
        this->Modified();
    }
    const Pipeline& GetPipeline() const { return pipeline_; }

    /// The filter sets `region` and `output` itself. Warnings go to `on_warning`, else to ITK's window.
    void SetRunOptions(RunOptions options) {
        options_ = std::move(options);
        this->Modified();
    }
    const RunOptions& GetRunOptions() const { return options_; }

protected:
    ItkFilter() = default;

    void GenerateOutputInformation() override {
        translating_errors([&] {
            const InputImage& input = *this->GetInput();
            OutputImage& output = *this->GetOutput();
            const VolumeInfo info = detail::info_of(input, input.GetLargestPossibleRegion());
            complete_pipeline(info);
            const VolumeInfo& result = outline_->result();
            if constexpr (InputImage::ImageDimension == OutputImage::ImageDimension) {
                if (result.extent == info.extent && result.frames() == info.frames() &&
                    result.geometry.affine == info.geometry.affine) {
                    detail::mark_content(output, result.content);
                    return output.CopyInformation(&input);
                }
            }
            detail::describe(output, result);
        });
    }

    void EnlargeOutputRequestedRegion(itk::DataObject* /*output*/) override {
        OutputImage& output = *this->GetOutput();
        if (!outline_ || !outline_->is_local()) return output.SetRequestedRegionToLargestPossibleRegion();
        if constexpr (OutputImage::ImageDimension == 4)
            output.SetRequestedRegion(detail::to_itk_region(output, requested()));  // every time point
    }

    void GenerateInputRequestedRegion() override {
        auto& input = const_cast<InputImage&>(*this->GetInput());
        // ITK itself refuses a request that lies outside.
        if (!outline_ || requested().empty() || !this->GetOutput()->VerifyRequestedRegion())
            return input.SetRequestedRegionToLargestPossibleRegion();
        input.SetRequestedRegion(detail::to_itk_region(input, outline_->needs(requested())));
    }

    void GenerateData() override {
        this->AllocateOutputs();
        if (requested().empty()) return;
        translating_errors([&] {
            const InputImage& input = *this->GetInput();
            const auto source =
                partial_source(detail::info_of(input, input.GetLargestPossibleRegion()), from_itk(&input),
                               detail::from_itk_region(input, input.GetBufferedRegion()).start);
            run(source, std::make_shared<VolumeSink>(from_itk(this->GetOutput())));
        });
    }

    void PrintSelf(std::ostream& stream, itk::Indent indent) const override {
        Superclass::PrintSelf(stream, indent);
        stream << indent << "Steps:";
        for (const Step& step : pipeline_.steps()) stream << ' ' << step.info().name;
        stream << '\n';
    }

private:
    using OutputPixel = typename OutputImage::PixelType;

    Region requested() const {
        return detail::from_itk_region(*this->GetOutput(), this->GetOutput()->GetRequestedRegion());
    }

    /// Adds the casts that the output's type asks for.
    void complete_pipeline(const VolumeInfo& input) {
        if (pipeline_.steps().empty()) throw ArgumentError("the filter has no steps; call SetPipeline");
        const auto take = [&](Pipeline pipeline) {
            completed_ = std::move(pipeline);
            return outline_.emplace(completed_, input).result();
        };
        constexpr PixelType wanted = pixel_type_of<OutputPixel>();
        VolumeInfo result = take(pipeline_);
        if (!is_integer(wanted) && is_integer(result.type) && result.type == input.type &&
            is_native(input.type) && result.content == Content::intensity) {
            result = take(Cast{PixelType::float32} | pipeline_);
        }
        if (result.type != wanted) take(completed_ | Cast{wanted});
    }

    /// The pipeline runs on the library's threads, so that this one is free to send the events.
    void run(const std::shared_ptr<Source>& source, const std::shared_ptr<Sink>& sink) {
        const auto fraction = std::make_shared<std::atomic<float>>(0.0F);
        const auto warnings = std::make_shared<std::string>();
        RunOptions options = options_;
        // A run on a region does not examine its input for being unmarked labels.
        const bool is_whole = requested() == outline_->result().whole();
        options.region = is_whole ? std::nullopt : std::optional(requested());
        options.on_progress = [fraction, callers = options.on_progress](const Progress& progress) {
            *fraction = static_cast<float>(progress.fraction);
            if (callers) callers(progress);
        };
        if (!options.on_warning)
            options.on_warning = [warnings](const std::string& message) { *warnings += message + '\n'; };

        this->UpdateProgress(0);
        if (this->GetAbortGenerateData()) throw Cancelled();
        const Future<void> future = completed_.run_async(source, sink, std::move(options));
        try {
            for (float sent = 0; !future.wait_for(std::chrono::milliseconds(10));) {
                if (const float now = *fraction; now > sent && now < 1) this->UpdateProgress(sent = now);
                if (this->GetAbortGenerateData()) throw Cancelled();
            }
        } catch (...) {
            future.cancel();
            future.wait();  // until then it may write to the output
            throw;
        }
        future.get();
        if (!warnings->empty() && itk::Object::GetGlobalWarningDisplay())
            itk::OutputWindowDisplayWarningText(warnings->c_str());
        this->UpdateProgress(1);
    }

    template <class Action>
    static void translating_errors(Action action) {
        try {
            action();
        } catch (const Cancelled&) {
            throw itk::ProcessAborted(__FILE__, __LINE__);
        } catch (const Error& error) {
            throw itk::ExceptionObject(__FILE__, __LINE__, error.what(), "volfilter::ItkFilter");
        }
    }

    Pipeline pipeline_;
    RunOptions options_;
    Pipeline completed_;
    std::optional<Outline> outline_;
};

}  // namespace volfilter
