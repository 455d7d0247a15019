#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "filters/convolution/convolution.hpp"
#include "frameworks/float_range.hpp"
#include "volfilter/extend/stencil.hpp"

namespace volfilter {
namespace convolution {
namespace {

/// Up to here, summing is as fast as the FFT.
constexpr std::int64_t usual_direct_taps = 11 * 11 * 11;
/// Sums of more taps than this could drift past the stated accuracy.
constexpr std::int64_t max_direct_taps = 1 << 17;

/// What one frame's weights are multiplied by, so that no partial sum overflows.
float scale_for(std::span<const float> weights) {
    const double gain = frameworks::gain_of({weights.begin(), weights.end()});
    return static_cast<float>(std::min(frameworks::normaliser(gain), 1.0));
}

/// Each frame has room for its whole box, and begins with its weights that are not zero. The others are left
/// out, as in SciPy, so they do not spread NaN.
std::vector<frameworks::Tap> taps_of(const Footprint& footprint) {
    const std::vector<float> values = footprint.values();
    const Extent box = footprint.size();
    const auto count = static_cast<std::size_t>(voxel_count(box));
    std::vector<frameworks::Tap> taps;
    for (std::size_t first = 0; first < values.size(); first += count) {
        const float scale = scale_for(std::span(values).subspan(first, count));
        for (std::int64_t i = 0; i < voxel_count(box); ++i) {
            const Int3 at =
                to_int3(Index{i % box.x, i / box.x % box.y, i / (box.x * box.y)} - footprint.reach);
            if (values[first + i] != 0) taps.push_back({at[0], at[1], at[2], values[first + i] * scale});
        }
        taps.resize(first + count);
    }
    return taps;
}

std::shared_ptr<const MapStage> direct_stage(Graph& graph, const Footprint& footprint, double fill) {
    const std::int64_t room = voxel_count(footprint.size());
    struct Parameters {
        std::int32_t first_tap;
        std::int32_t tap_count;
        float gain;
    };
    const auto describe = [footprint, room](const std::vector<float>& /*weights*/) {
        const std::vector<float> values = footprint.values();
        std::vector<Parameters> all;
        for (std::int64_t first = 0; first < std::ssize(values); first += room) {
            const auto own = std::span(values).subspan(first, room);
            all.push_back({static_cast<std::int32_t>(first),
                           static_cast<std::int32_t>(room - std::ranges::count(own, 0.0F)),
                           1 / scale_for(own)});
        }
        return all;
    };
    const auto frames = graph.derive(describe, footprint.weights->values);
    const auto parameters = [=](const Launch& launch) {
        return (*frames)[footprint.weights->frame_for(launch)];
    };
    return frameworks::stencil_stage(
        {.source = frameworks::embedded("convolution/direct.cl"),
         .reach = footprint.reach,
         .border = footprint.border,
         .fill = fill,
         .cost = 16 + static_cast<double>(room),
         .cpu_batch = {8, 1},
         .values = {frames},
         .taps = [footprint] { return taps_of(footprint); },
         .tap_count = static_cast<std::size_t>(room * footprint.weights->info.frames()),
         .checks_reach = false},
        footprint.volume, parameters);
}

}  // namespace

std::shared_ptr<const MapStage> stage(Graph& graph, const Footprint& footprint, double fill,
                                      Convolve::Method method) {
    const Extent size = footprint.size();
    const bool suits_fft = std::max({size.x, size.y, size.z}) <= max_fft_side;
    const bool by_fft = method == Convolve::Method::automatic
                            ? suits_fft && voxel_count(size) > usual_direct_taps
                            : method == Convolve::Method::fft;
    if (by_fft ? !suits_fft : voxel_count(size) > max_direct_taps) {
        throw ArgumentError(
            fmt::format("a kernel of {} is past the limit: {} voxels in all for --method direct, and "
                        "{} along each axis for --method fft",
                        to_string(footprint.weights->info.extent), max_direct_taps, max_fft_side));
    }
    return by_fft ? fft_stage(footprint, fill) : direct_stage(graph, footprint, fill);
}

}  // namespace convolution

void Convolve::declare(Declaration<Convolve>& step) {
    step.name = "convolve";
    step.family = "Smoothing";
    step.summary = "Convolution with a volume of weights";
    step.definition =
        "As scipy.ndimage.convolve: the kernel is applied voxel for voxel and is not normalised, and along "
        "an axis of n voxels its centre is voxel floor(n / 2). If it has one time point or channel, that "
        "serves for all. Gives float32, within 1e-5 of the input's largest magnitude times the sum of the "
        "kernel's magnitudes. Kernels past 11x11x11 voxels in all go through an FFT, which refuses NaN, "
        "infinities and sums past 3e38, and whose last bits depend on the memory budget.";
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "convolve kernel.nii";
    step.argument("kernel", &Convolve::kernel, "The volume of weights");
    step.option("method", &Convolve::method,
                "Sum the products, or multiply spectra; auto goes by the kernel's size");
    frameworks::declare_border(step);
}

Node Convolve::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    frameworks::require_fill(border, fill, PixelType::float32, false);
    const auto weights = convolution::Weights::fetch(graph, kernel, info, "convolve");
    if (const auto mismatch = convolution::grid_mismatch(weights->info, info)) {
        graph.messages().warn(fmt::format(
            "convolve: the kernel's {}; it is applied voxel for voxel, so resample it if that is not meant",
            *mismatch));
    }
    return graph.map(convolution::stage(graph, {weights, false, border, info.extent}, fill, method), {input},
                     frameworks::with_values(info, PixelType::float32));
}

}  // namespace volfilter
