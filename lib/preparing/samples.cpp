#include "preparing/samples.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>

#include "core/text.hpp"
#include "volfilter/filters.hpp"

namespace volfilter::preparing {
namespace {

constexpr Extent scan_extent{64, 56, 48};

/// For the steps that choose among several kernels, or whose example names a file. Any other runs its
/// example. The words `scan`, `moved`, `mask`, `field`, `weights` and `series` stand for volumes.
const std::map<std::string_view, std::vector<std::string_view>> jobs_by_step{
    {"gaussian",
     {"gaussian 0.5vox", "gaussian 1vox", "gaussian 1.5vox", "gaussian 2vox", "gaussian 3vox",
      "gaussian 4vox", "gaussian 6vox"}},
    {"mean", {"mean 1vox", "mean 2vox", "mean 4vox"}},
    {"convolve", {"convolve weights --method direct", "convolve weights --method fft"}},
    {"median", {"median 1vox", "median 1x1x0vox", "median 2vox", "median 2vox --shape ball", "median 5vox"}},
    {"dilate", {"dilate 1vox", "dilate 2vox", "dilate 1vox --shape box", "threshold 60 dilate 2vox"}},
    {"erode", {"erode 1vox", "erode 2vox", "erode 1vox --shape box", "threshold 60 erode 2vox"}},
    {"gradient", {"gradient", "gradient 1vox"}},
    {"laplacian", {"laplacian", "laplacian 1vox"}},
    {"nlm", {"nlm --search 1vox"}},
    {"deconvolve",
     {"deconvolve weights --iterations 2 --method direct", "deconvolve weights --iterations 2 --method fft"}},
    {"calc", {}},
    {"mask", {"mask mask"}},
    {"cast", {"cast uint8", "cast int16", "cast uint16", "cast float32"}},
    {"resample",
     {"resample 1.5mm", "resample 1.5mm --interpolation nearest", "resample 1.5mm --interpolation cubic",
      "resample 1.5mm --interpolation label"}},
    {"transform",
     {"transform 0.9,0.1,0,1,-0.1,0.9,0.1,4,0,-0.1,0.9,1 --convention ras",
      "transform 0.9,0.1,0,1,-0.1,0.9,0.1,4,0,-0.1,0.9,1 --convention ras --interpolation label"}},
    {"warp", {"warp field", "warp field --interpolation label"}},
    {"jacobian", {"use field jacobian"}},
    {"rotate", {"rotate 30deg --axis z", "rotate 30deg --axis x"}},
    {"crop", {"crop 1:20,:,:"}},
    {"threshold", {"threshold otsu", "threshold 60"}},
    {"label", {"threshold 60 label"}},
    {"mesh", {"mesh --iso 60", "threshold 60 mesh", "threshold 60 label mesh"}},
    {"grow", {"grow 24,26,22vox --range 60..127"}},
    {"distance", {"threshold 60 distance", "threshold 60 distance --nearest"}},
    {"expand-labels", {"expand-labels 2vox", "threshold 60 label expand-labels 2vox"}},
    {"thickness", {"threshold 60 thickness", "threshold 60 label thickness"}},
    {"skeletonize", {"threshold 60 skeletonize", "threshold 60 label skeletonize"}},
    {"stats", {"stats", "stats --mask mask"}},
    {"label-stats",
     {"threshold 60 label-stats", "threshold 60 label-stats --intensity @input",
      "threshold 60 label label-stats", "threshold 60 label label-stats --intensity @input",
      "threshold 60 label-stats --intensity @input --percentiles 50 --shape"}},
    {"compare",
     {"compare scan", "threshold 60 compare mask", "threshold 60 compare mask --labels",
      "threshold 60 compare mask --surface"}},
    {"register",
     {"register moved --model rigid", "register moved --model deformable",
      "register moved --model deformable --metric mi"}},
    {"n4", {"n4", "n4 --mask mask"}},
    {"motion-correct", {"use series motion-correct"}},
    {"slice", {"slice axial", "slice 1,2,3 --interpolation label"}},
    {"colormap", {"colormap gray", "window 50 100 colormap gray"}},
    {"overlay", {"slice axial overlay mask", "slice axial window 50 100 overlay mask"}},
    {"render", {"render", "render --mode mip", "render --mode xray", "render --labels mask"}},
    {"kernel", {}},
};

VolumeInfo sample_info(const Extent& extent, PixelType type) {
    VolumeInfo info{extent, type};
    info.geometry = Geometry::from_affine(Geometry{}.affine);
    return info;
}

/// `value` takes a position, and the number of its frame.
template <class Value>
Volume filled(const VolumeInfo& info, Value value) {
    Volume volume(info);
    visit_type(info.type, [&]<class T>(T) {
        T* next = volume.mutable_data<T>();
        for (std::int64_t frame = 0; frame < info.frames(); ++frame) {
            for (Index at; at.z < info.extent.z; ++at.z) {
                for (at.y = 0; at.y < info.extent.y; ++at.y) {
                    for (at.x = 0; at.x < info.extent.x; ++at.x) *next++ = static_cast<T>(value(at, frame));
                }
            }
        }
    });
    return volume;
}

/// From 0 to 100.
double balls_at(const Index& at, double shift) {
    constexpr std::array<std::array<double, 4>, 3> balls{
        {{24, 26, 22, 15}, {46, 20, 28, 8}, {42, 42, 16, 6}}};
    double value = 0;
    for (const auto& [x, y, z, radius] : balls) {
        const double distance = std::hypot(static_cast<double>(at.x) - x - shift,
                                           static_cast<double>(at.y) - y, static_cast<double>(at.z) - z);
        value = std::max(value, 100 * std::clamp((radius - distance) / 3 + 0.5, 0.0, 1.0));
    }
    return value;
}

/// Each time point lies a little further along x.
Volume noisy_balls(PixelType type, double shift, std::int64_t times) {
    VolumeInfo info = sample_info(scan_extent, type);
    info.times = times;
    std::minstd_rand random;  // NOLINT: the same on every system
    return filled(info, [&](const Index& at, std::int64_t time) {
        return balls_at(at, shift + static_cast<double>(time)) + static_cast<double>(random() % 2700) / 100;
    });
}

Volume sample_named(const std::string& name, PixelType type) {
    if (name == "moved") return noisy_balls(type, 2, 1);
    if (name == "series") return noisy_balls(type, 0, 2);
    if (name == "mask") {
        VolumeInfo info = sample_info(scan_extent, PixelType::uint8);
        info.content = Content::mask;
        return filled(info, [](const Index& at, std::int64_t) { return balls_at(at, 0) > 50; });
    }
    if (name == "weights")
        return filled(sample_info({5, 5, 5}, PixelType::float32),
                      [](const Index&, std::int64_t) { return 0.008; });
    if (name != "field") return sample_scan(type);
    VolumeInfo info = sample_info(scan_extent, PixelType::float32);
    info.channels = 3;
    info.content = Content::vectors;
    return filled(info, [](const Index& at, std::int64_t) { return balls_at(at, 0) / 100; });
}

}  // namespace

Volume sample_scan(PixelType type) {
    return noisy_balls(type, 0, 1);
}

std::vector<Pipeline> usual_jobs(const StepInfo& step, PixelType type) {
    Catalogue steps = filter_catalogue();
    steps.open = [type](const std::string& name) { return as_source(sample_named(name, type)); };
    const auto listed = jobs_by_step.find(step.name);
    std::vector<Pipeline> jobs;
    for (const std::string_view line :
         listed != jobs_by_step.end() ? listed->second : std::vector<std::string_view>{step.example}) {
        const std::vector<std::string_view> words = text::words(line);
        jobs.push_back(Pipeline::parse({words.begin(), words.end()}, steps));
    }
    return jobs;
}

std::vector<std::string> common_steps() {
    return {"gaussian",     "mean",       "median",    "dilate", "erode",      "gradient",  "cast",
            "mask",         "resample",   "transform", "crop",   "reorient",   "threshold", "label",
            "keep-largest", "fill-holes", "distance",  "stats",  "label-stats"};
}

}  // namespace volfilter::preparing
