// Judged by ITK's own geometry, streaming and median. scripts/check-package builds it against the package.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#include <doctest/doctest.h>
#include <itkCastImageFilter.h>
#include <itkMedianImageFilter.h>
#include <itkStreamingImageFilter.h>

#include <numeric>
#include <random>
#include <thread>
#include <volfilter/itk.hpp>

namespace vf = volfilter;

namespace {

using Image = itk::Image<short, 3>;
using Filter = vf::ItkFilter<Image>;

/// Noise on an oblique grid whose indices do not start at 0.
Image::Pointer oblique_noise() {
    auto image = Image::New();
    image->SetRegions(Image::RegionType({{5, -3, 2}}, {{20, 16, 12}}));
    image->SetSpacing(std::array{0.5, 1.0, 2.0}.data());
    image->SetOrigin(std::array{10.0, -20.0, 30.0}.data());
    const std::array turn{0.6, -0.8, 0.0, 0.0, 0.0, 1.0, 0.8, 0.6, 0.0};
    image->SetDirection(Image::DirectionType(Image::DirectionType::InternalMatrixType(turn.data())));
    image->Allocate();
    std::generate_n(image->GetBufferPointer(), 20 * 16 * 12,
                    [random = std::minstd_rand(1)]() mutable { return static_cast<short>(random() % 1000); });
    return image;
}

Image::PointType point_of(const Image& image, const Image::IndexType& index) {
    return image.TransformIndexToPhysicalPoint<double>(index);
}

bool same_in(const Image::RegionType& region, const Image& a, const Image& b) {
    for (itk::ImageRegionConstIterator<Image> one(&a, region), other(&b, region); !one.IsAtEnd();
         ++one, ++other) {
        if (one.Get() != other.Get()) return false;
    }
    return true;
}

Filter::Pointer filter_of(const Image* input, const vf::Pipeline& pipeline) {
    auto filter = Filter::New();
    filter->SetInput(input);
    filter->SetPipeline(pipeline);
    return filter;
}

/// Computes only what it is asked for, so its buffered region tells what that was.
auto upstream_of(const Image* image) {
    auto copy = itk::CastImageFilter<Image, Image>::New();
    copy->InPlaceOff();
    copy->SetInput(image);
    return copy;
}

}  // namespace

TEST_CASE("an image and its volume share their voxels, and agree on where each lies") {
    const Image::Pointer image = oblique_noise();
    const vf::Volume volume = vf::from_itk(image);
    const Image::Pointer back = vf::to_itk<Image>(volume);

    CHECK(volume.data<short>() == image->GetBufferPointer());
    CHECK(back->GetBufferPointer() == image->GetBufferPointer());
    const Image::PointType lps = point_of(*image, {{5 + 7, -3 + 4, 2 + 9}});
    const vf::Vec3<double> ras = volume.geometry().to_world({7, 4, 9});
    CHECK(std::hypot(ras.x + lps[0], ras.y + lps[1], ras.z - lps[2]) < 1e-9);
    CHECK(point_of(*back, {{7, 4, 9}}).EuclideanDistanceTo(lps) < 1e-9);
    CHECK((back->GetSpacing() - image->GetSpacing()).GetNorm() < 1e-9);
}

TEST_CASE("each side keeps the voxels alive, and const ones are not handed out for writing") {
    Image::Pointer image = oblique_noise();
    bool freed = false;
    image->GetPixelContainer()->AddObserver(itk::DeleteEvent(),
                                            [&](const itk::EventObject&) { freed = true; });
    const vf::Volume fixed = vf::from_itk(Image::ConstPointer(oblique_noise()));
    CHECK(fixed.is_read_only());
    CHECK(vf::to_itk<Image>(fixed)->GetBufferPointer() != fixed.data<short>());

    vf::Volume volume = vf::from_itk(image);
    image->ReleaseData();
    CHECK_THROWS_AS(vf::from_itk(image), vf::ArgumentError);
    image = vf::to_itk<Image>(volume);
    volume = {};
    CHECK(!freed);
    CHECK(image->GetPixel({{3, 0, 0}}) == fixed.data<short>()[3]);
    image = nullptr;
    CHECK(freed);
}

TEST_CASE("an image that cannot hold a volume is refused") {
    CHECK_THROWS_WITH(vf::to_itk<Image>(vf::Volume({2, 2, 2}, vf::PixelType::uint8)),
                      "the volume holds uint8, not int16");
    vf::VolumeInfo series{{2, 2, 2}, vf::PixelType::int16};
    series.times = 3;
    series.time_step = 1.5;
    CHECK_THROWS_AS(vf::to_itk<Image>(vf::Volume(series)), vf::ArgumentError);
    const vf::Volume back = vf::from_itk(vf::to_itk<itk::Image<short, 4>>(vf::Volume(series)));
    CHECK(back.info().times == 3);
    CHECK(back.info().time_step == 1.5);
}

TEST_CASE("a volume goes through a pipeline and back") {
    const Image::Pointer image = oblique_noise();
    const vf::Pipeline median = vf::Median{vf::vox(1)};
    const Image::Pointer smooth = vf::to_itk<Image>(median(vf::from_itk(image)));
    CHECK(smooth->GetBufferedRegion().GetSize() == image->GetBufferedRegion().GetSize());
}

TEST_CASE("the filter gives ITK's median, whole and streamed, from only the input that it needs") {
    const Image::Pointer image = oblique_noise();
    const Image::RegionType all = image->GetLargestPossibleRegion();
    const auto theirs = itk::MedianImageFilter<Image, Image>::New();
    theirs->SetInput(image);
    theirs->SetRadius(1);
    theirs->Update();

    const auto upstream = upstream_of(image);
    const auto ours = filter_of(upstream->GetOutput(), vf::Median{vf::vox(1)});
    const Image::RegionType part({{8, -3, 6}}, {{6, 5, 1}});
    ours->GetOutput()->SetRequestedRegion(part);
    ours->Update();
    CHECK(ours->GetOutput()->GetBufferedRegion() == part);
    CHECK(upstream->GetOutput()->GetBufferedRegion() == Image::RegionType({{7, -3, 5}}, {{8, 6, 3}}));
    CHECK(same_in(part, *ours->GetOutput(), *theirs->GetOutput()));

    const auto streamer = itk::StreamingImageFilter<Image, Image>::New();
    streamer->SetInput(ours->GetOutput());
    streamer->SetNumberOfStreamDivisions(4);
    streamer->Update();
    CHECK(same_in(all, *streamer->GetOutput(), *theirs->GetOutput()));

    ours->UpdateLargestPossibleRegion();
    CHECK(ours->GetOutput()->GetLargestPossibleRegion() == all);
    CHECK(ours->GetOutput()->GetOrigin() == image->GetOrigin());
    CHECK(same_in(all, *ours->GetOutput(), *theirs->GetOutput()));
}

TEST_CASE("a part equals the whole where steps wrap around, move voxels or look at them all") {
    const Image::Pointer image = oblique_noise();
    const Image::RegionType part({{5, 1, 2}}, {{3, 4, 2}});
    for (const std::vector<std::string>& words :
         std::vector<std::vector<std::string>>{{"median", "1vox", "--border", "wrap"},
                                               {"flip", "z", "median", "1vox"},
                                               {"threshold", "otsu"}}) {
        const vf::Pipeline pipeline = vf::Pipeline::parse(words, vf::filter_catalogue());
        const auto whole = filter_of(image, pipeline);
        const auto upstream = upstream_of(image);
        const auto partial = filter_of(upstream->GetOutput(), pipeline);
        whole->Update();
        partial->GetOutput()->SetRequestedRegion(part);
        partial->Update();
        CHECK_MESSAGE(same_in(part, *partial->GetOutput(), *whole->GetOutput()), words[0]);
    }
}

TEST_CASE("a step that changes the grid moves nothing in the world") {
    const Image::Pointer image = oblique_noise();
    const auto crop = filter_of(image, vf::Pipeline::parse({"crop", "2:9,3:8,4:6"}, vf::filter_catalogue()));
    crop->Update();
    const Image& output = *crop->GetOutput();
    const Image::IndexType there{{5 + 2 + 1, -3 + 3 + 2, 2 + 4 + 1}};
    CHECK(output.GetLargestPossibleRegion() == Image::RegionType(Image::SizeType{{7, 5, 2}}));
    CHECK(point_of(output, {{1, 2, 1}}).EuclideanDistanceTo(point_of(*image, there)) < 1e-9);
    CHECK(output.GetPixel({{1, 2, 1}}) == image->GetPixel(there));
}

TEST_CASE("a real output keeps the fractions of a 2D integer image") {
    using Slice = itk::Image<short, 2>;
    std::array<short, 4> values{0, 1, 1, 0};
    const auto filter = vf::ItkFilter<Slice, itk::Image<double, 2>>::New();
    filter->SetInput(vf::to_itk<Slice>(vf::Volume::view(values.data(), {4, 1, 1})));
    filter->SetPipeline(vf::Mean{vf::vox(1, 0, 0)});
    filter->Update();
    CHECK(filter->GetOutput()->GetPixel({{1, 0}}) == doctest::Approx(2.0 / 3));
}

TEST_CASE("events come on the calling thread, an abort stops the run, and failures are ITK's") {
    const auto filter = filter_of(oblique_noise(), vf::Median{vf::vox(1)});
    std::vector<float> fractions;
    std::atomic<bool> aborting{false};
    const std::thread::id caller = std::this_thread::get_id();
    filter->AddObserver(itk::ProgressEvent(), [&](const itk::EventObject&) {
        CHECK(std::this_thread::get_id() == caller);
        fractions.push_back(filter->GetProgress());
        if (fractions.back() > 0 && aborting.exchange(false)) filter->AbortGenerateDataOn();
    });

    // The run pauses after its first brick, until the observer has seen that.
    vf::RunOptions options;
    options.on_progress = [&](const vf::Progress& progress) {
        for (int i = 0; i < 60'000 && aborting && progress.fraction > 0 && progress.fraction < 1; ++i)
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
    };
    filter->SetRunOptions(options);
    aborting = true;
    CHECK_THROWS_AS(filter->Update(), itk::ProcessAborted);

    fractions.clear();
    filter->Update();
    CHECK(std::is_sorted(fractions.begin(), fractions.end()));
    CHECK(fractions.back() == 1);

    filter->SetPipeline(vf::Median{vf::mm(0.1)});
    CHECK_THROWS_AS(filter->Update(), itk::ExceptionObject);
    filter->SetPipeline({});
    CHECK_THROWS_AS(filter->Update(), itk::ExceptionObject);
}

TEST_CASE("labels are known by their mark or by the caller's word, and unmarked ones are not interpolated") {
    const Image::Pointer labels = oblique_noise();
    for (int i = 0; i < 20 * 16 * 12; ++i)
        labels->GetBufferPointer()[i] = static_cast<short>(i / 10 % 3 * 50);
    const vf::Resample finer{vf::mm(0.4)};
    const auto has_only_labels = [](const Image* image) {
        const short* first = image->GetBufferPointer();
        return std::all_of(first, first + image->GetBufferedRegion().GetNumberOfPixels(),
                           [](short value) { return value % 50 == 0; });
    };
    CHECK_THROWS_WITH(filter_of(labels, finer)->Update(), doctest::Contains("looks like labels"));

    const auto stated = filter_of(labels, vf::TreatAs{vf::Content::labels} | vf::Flip{vf::SpatialAxis::x});
    const auto next = filter_of(stated->GetOutput(), finer);
    next->Update();
    CHECK(has_only_labels(next->GetOutput()));
    const vf::Volume volume = vf::from_itk(next->GetOutput());
    CHECK(volume.info().content == vf::Content::labels);
    CHECK(vf::from_itk(vf::to_itk<Image>(volume)).info().content == vf::Content::labels);
}

TEST_CASE("a displacement field moves an image as in ITK, and comes back as it was") {
    using Field = itk::Image<itk::Vector<double, 3>, 3>;
    const Image::Pointer image = oblique_noise();
    const auto field = Field::New();
    field->CopyInformation(image);
    field->SetRegions(image->GetLargestPossibleRegion());
    field->Allocate();
    field->FillBuffer(point_of(*image, {{7, -2, 5}}) - point_of(*image, {{5, -3, 2}}));

    const vf::Volume vectors = vf::from_itk(field);
    CHECK(vectors.info().content == vf::Content::vectors);
    const vf::Pipeline warp = vf::Warp{vectors, vf::Interpolation::nearest};
    CHECK(vf::to_itk<Image>(warp(vf::from_itk(image)))->GetPixel({{4, 4, 4}}) ==
          image->GetPixel({{11, 2, 9}}));
    CHECK(vf::to_itk<Field>(vectors)->GetPixel({{1, 2, 3}}) == field->GetPixel({{6, -1, 5}}));
    CHECK_THROWS_AS(vf::to_itk<Field>(vf::from_itk(image)), vf::ArgumentError);
}
