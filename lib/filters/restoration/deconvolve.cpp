#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "filters/convolution/convolution.hpp"
#include "filters/measurement/histogram.hpp"
#include "filters/restoration/denoising.hpp"
#include "frameworks/rows.hpp"
#include "volfilter/filters/restoration.hpp"

namespace volfilter {
namespace {

/// Not an expression for `voxelwise`: that would fuse each estimate with all those before it, and keep every
/// iteration's correction in memory.
class RichardsonLucyStage final : public MapStage {
public:
    /// These match richardson_lucy.cl.
    enum class Part { first_estimate, ratio, correction };

    /// It waits for the `checks` of its input.
    explicit RichardsonLucyStage(Part part, std::vector<AnyValue> checks = {})
        : part_(part), checks_(std::move(checks)) {}

    std::vector<AnyValue> values() const override { return checks_; }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const Brick& first = launch.inputs.front();
        const Brick& second = launch.inputs.back();
        frameworks::built_in(launch, "restoration/richardson_lucy.cl", "richardson_lucy")(
            frameworks::row_grid(launch.target, launch.region.extent), first.memory, first.shape,
            second.memory, second.shape, launch.output->memory, launch.output->shape,
            to_int3(launch.region.start), to_int3(launch.region.extent), part_, launch.flags);
    }

    void on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const override {
        throw VolumeError("deconvolve: the volume holds NaN or an infinity; replace those first");
    }

private:
    Part part_;
    std::vector<AnyValue> checks_;
};

/// The method is for counts. Noise about a background that was taken away may count as 0, but a signal not.
void require_counts(const FiniteRange& range, const char* what, Messages& messages) {
    if (range.least >= 0) return;
    if (-range.least <= range.greatest / 4) {
        return messages.warn(fmt::format("deconvolve: negative values of {}, down to {:g}, are taken as 0",
                                         what, range.least));
    }
    throw VolumeError(
        fmt::format("deconvolve: {} has negative values, down to {:g}; 'add' an offset to it first, or set "
                    "them to 0 with 'clamp 0 inf'",
                    what, range.least));
}

/// Programs write this spacing where they know none.
bool has_placeholder_spacing(const VolumeInfo& info) {
    return info.geometry.spacing() == Vec3<double>{1, 1, 1};
}

void normalise_psf(Messages& messages, std::span<float> psf) {
    require_counts({std::ranges::min(psf), std::ranges::max(psf)}, "the PSF", messages);
    for (float& weight : psf) weight = std::max(weight, 0.0F);
    const double sum = std::accumulate(psf.begin(), psf.end(), 0.0);
    if (sum == 0) throw VolumeError("deconvolve: the PSF has no value above 0");
    for (float& weight : psf) weight = static_cast<float>(weight / sum);
}

}  // namespace

void Deconvolve::declare(Declaration<Deconvolve>& step) {
    step.name = "deconvolve";
    step.family = "Restoration";
    step.summary = "Richardson-Lucy deconvolution";
    step.definition =
        "Starts from the input, as ITK does, and in each iteration multiplies the estimate by "
        "correlate(input / convolve(estimate, psf), psf). The PSF is scaled to a sum of 1 and centred as for "
        "convolve. The ratio is 0 where either side is, at most 65,536, and 1 beyond a constant border. "
        "NaN and infinities are refused. Negative values count as 0, with a warning, and are refused if they "
        "pass "
        "a quarter of the greatest value. A PSF that is known to be on another grid is refused too. Gives "
        "float32. Each "
        "convolution has the accuracy of convolve.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.example = "deconvolve psf.tif --iterations 20";
    step.argument("psf", &Deconvolve::psf, "The point spread function, at the volume's spacing");
    step.option("iterations", &Deconvolve::iterations, "More sharpen further, and raise the noise")
        .within(1, denoising::max_iterations);
    step.option("method", &Deconvolve::method, "As for convolve");
    frameworks::declare_border(step);
}

Node Deconvolve::lower(Graph& graph, const Node& input) const {
    using enum RichardsonLucyStage::Part;
    const VolumeInfo& info = input->info;
    frameworks::require_fill(border, fill, PixelType::float32, false);
    if (!(fill >= 0 && std::isfinite(fill))) throw ArgumentError("the fill must be finite, and not negative");
    const auto weights = convolution::Weights::fetch(
        graph, psf, info, "deconvolve", std::bind_front(normalise_psf, std::ref(graph.messages())));
    if (const auto mismatch = convolution::grid_mismatch(weights->info, info)) {
        const std::string message = fmt::format(
            "deconvolve: the PSF's {}; resample one of them, or if the PSF's file is wrong, "
            "convert it with --spacing",
            *mismatch);
        if (!has_placeholder_spacing(weights->info)) throw VolumeError(message);
        graph.messages().warn(message);
    }
    std::vector<AnyValue> checks;
    if (lowest_value(info.type) < 0) {
        const auto check = [&messages = graph.messages()](const std::vector<FiniteRange>& channels) {
            for (const FiniteRange& range : channels) require_counts(range, "the volume", messages);
            return true;
        };
        checks.push_back(graph.derive(check, finite_ranges(graph, input)));
    }
    const auto blur = convolution::stage(graph, {weights, false, border, info.extent}, fill, method);
    const auto spread = convolution::stage(graph, {weights, true, border, info.extent}, 1, method);

    const VolumeInfo result = frameworks::with_values(info, PixelType::float32);
    const VolumeInfo state = denoising::state_for(info, info.extent);
    const auto dividing = std::make_shared<RichardsonLucyStage>(ratio);
    const auto correcting = std::make_shared<RichardsonLucyStage>(correction);
    const auto improved = [&](const Node& estimate, const VolumeInfo& output) {
        const Node ratios = graph.map(dividing, {input, graph.map(blur, {estimate}, state)}, state);
        return graph.map(correcting, {estimate, graph.map(spread, {ratios}, state)}, output);
    };
    const Node first =
        graph.map(std::make_shared<RichardsonLucyStage>(first_estimate, checks), {input}, state);
    return improved(
        graph.repeat(first, iterations - 1, [&](const Node& before) { return improved(before, state); }),
        result);
}

}  // namespace volfilter
