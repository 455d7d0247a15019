#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "filters/bias/field.hpp"
#include "filters/bias/fit.hpp"
#include "frameworks/masks.hpp"
#include "volfilter/filters/bias.hpp"

namespace volfilter {
namespace {

using bias::SampleGrid;

/// The weight of each time point in the volume that is fitted. A diffusion series is fitted at its lowest b.
std::vector<float> time_weights(const VolumeInfo& info) {
    constexpr double shell_width = 50;
    std::vector<float> weights(info.times, 1);
    if (const auto& table = info.meaning.gradients; table.size() == weights.size()) {
        const double lowest = std::ranges::min(table, {}, &Meaning::Gradient::b_value).b_value;
        for (std::size_t t = 0; t < table.size(); ++t)
            weights[t] = table[t].b_value > lowest + shell_width ? 0 : 1;
    }
    const auto count = static_cast<float>(std::ranges::count(weights, 1.0F));
    for (float& weight : weights) weight /= count;
    return weights;
}

/// Picks the samples, and makes a volume of each channel's control points. It takes the volume last. Before
/// that it takes any mask twice: for the box that the samples are to fill, and then for those within it.
class FindingBias final : public HostStage {
public:
    FindingBias(const VolumeInfo& info, const Node& mask, const std::optional<Extent>& step,
                const bias::FitSettings& settings)
        : info_(info), step_(step), settings_(settings), weights_(time_weights(info)) {
        if (mask) mask_ = mask->info;
    }

    bool reports() const override { return false; }
    bool uses_device() const override { return true; }
    void use(const Target& target) override { target_ = target; }
    /// Time points are added up in their order.
    Access access(std::size_t input) const override {
        return is_volume(input) && info_.times > 1 ? Access::sequential : Access::random;
    }
    std::size_t host_memory() const override {
        const Extent extent = step_ ? SampleGrid::over(info_.whole(), *step_).extent : info_.extent;
        const std::int64_t samples =
            step_ ? voxel_count(extent) : std::min(voxel_count(extent), SampleGrid::usual_count);
        const std::size_t each =
            samples * (sizeof(float) + 1) + voxel_count(settings_.finest().controls()) * sizeof(float);
        return info_.channels * each + bias::fit_memory(settings_, extent, samples);
    }

    void take(std::size_t input, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        if (mask_ && input == 0) return frameworks::widen_to_mask(box_, region, voxels);
        if (samples_.empty()) choose_samples();
        if (!is_volume(input)) return bias::mark_samples(grid_, region, voxels, marks_[frame / mask_->times]);
        if (const float weight = weights_[frame % info_.times]; weight > 0)
            bias::add_samples(grid_, region, voxels, weight, samples_[frame / info_.times]);
    }
    void finish(Messages& messages) override {
        controls_.clear();
        for (std::int64_t channel = 0; channel < info_.channels; ++channel)
            controls_.push_back(fit(channel, messages));
        restart();
    }
    void restart() override {
        box_.reset();
        samples_.clear();
        marks_.clear();
    }
    void give(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        const auto* bytes = reinterpret_cast<const std::byte*>(controls_[frame].data());
        copy_voxels(
            ConstVoxelSpan::packed(bytes, PixelType::float32, settings_.finest().controls()).part(region),
            into);
    }

private:
    /// With fewer, the histogram's peaks are chance.
    static constexpr std::int64_t enough_samples = 500;

    bool is_volume(std::size_t input) const { return input == (mask_ ? 2 : 0); }

    void choose_samples() {
        if (mask_ && !box_) throw VolumeError("the mask is empty", {.step = "n4", .parameter = "mask"});
        grid_ = step_ ? SampleGrid::over(info_.whole(), *step_)
                      : SampleGrid::for_spacing(box_.value_or(info_.whole()), info_.geometry.spacing());
        samples_.resize(info_.channels);
        marks_.resize(mask_ ? mask_->channels : 1);
        for (auto& own : samples_) own.resize(voxel_count(grid_.extent));
        for (auto& own : marks_) own.resize(mask_ ? voxel_count(grid_.extent) : 0);
    }

    std::vector<float> fit(std::int64_t channel, Messages& messages) {
        const bias::Usable usable =
            bias::take_logarithms(samples_[channel], marks_[marks_.size() > 1 ? channel : 0]);
        const std::string what = (info_.channels > 1 ? fmt::format("channel {}", channel) : "the volume");
        const bool sees_all = grid_.step == Extent{1, 1, 1};
        const std::string where =
            std::string(mask_ ? " within the mask" : "") + (sees_all ? "" : " wherever it was sampled");
        if (usable.is_constant) {
            messages.warn(fmt::format("n4: {} is constant{}, so its field is 1", what, where));
            return std::vector<float>(voxel_count(settings_.finest().controls()));
        }
        // A thin mask may lie between the samples.
        if (usable.count == 0 && (sees_all || !mask_)) {
            throw VolumeError(
                fmt::format("{} has no positive value{}, and a bias field is a factor on positive values",
                            what, where),
                {.step = "n4"});
        }
        if (usable.count < enough_samples && !sees_all) {
            throw VolumeError(
                fmt::format(
                    "at a resolution of {}vox, {} has {} positive sample(s) {}, and the fit needs {}; "
                    "a finer --resolution gives more",
                    to_string(grid_.step), what, usable.count,
                    mask_ ? "within the mask" : "above the background", enough_samples),
                {.step = "n4", .remedy = "resolution"});
        }
        return bias::fit_field(*target_, settings_, grid_, samples_[channel], usable.count, messages);
    }

    VolumeInfo info_;
    std::optional<VolumeInfo> mask_;
    std::optional<Extent> step_;
    bias::FitSettings settings_;
    std::vector<float> weights_;
    std::optional<Target> target_;

    std::optional<Region> box_;
    SampleGrid grid_;
    /// For each channel.
    std::vector<std::vector<float>> samples_;
    std::vector<std::vector<std::uint8_t>> marks_;
    std::vector<std::vector<float>> controls_;
};

std::optional<Extent> sample_step(const std::optional<Length>& resolution, const VolumeInfo& info) {
    constexpr std::int64_t most_samples = 1 << 28;
    if (!resolution) return std::nullopt;
    const Vec3<double> voxels = resolution->in_voxels(info.geometry);
    Extent step;
    for (int axis = 0; axis < 3; ++axis)
        step[axis] = std::llround(std::clamp(voxels[axis], 1.0, static_cast<double>(info.extent[axis])));
    if (voxel_count(SampleGrid::over(info.whole(), step).extent) > most_samples) {
        throw ArgumentError(
            fmt::format("a resolution of {} leaves more than 2^28 samples", to_string(*resolution)),
            {.parameter = "resolution"});
    }
    return step;
}

/// Three quarters of the longest side. For a head in a field of view of 256 mm, that is near the 200 mm that
/// are usual with ANTs.
Vec3<double> usual_distance(const VolumeInfo& info) {
    const Vec3<double> spacing = info.geometry.spacing();
    double longest = 0;
    for (int axis = 0; axis < 3; ++axis)
        longest = std::max(longest, static_cast<double>(info.extent[axis] - 1) * spacing[axis]);
    // With fewer, the fourth level would have more spans than there are voxels.
    constexpr double fewest_voxels = 8;
    Vec3<double> distance;
    for (int axis = 0; axis < 3; ++axis)
        distance[axis] = std::max(fewest_voxels, 0.75 * longest / spacing[axis]);
    return distance;
}

bias::SplineGrid first_spline(const N4& how, const VolumeInfo& info) {
    constexpr double most_spans = 256;
    const Vec3<double> distance =
        how.distance ? how.distance->in_voxels(info.geometry) : usual_distance(info);
    bias::SplineGrid spline{};
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t side = info.extent[axis];
        if (side > 1 &&
            !(std::ldexp(static_cast<double>(side - 1) / distance[axis], how.levels - 1) <= most_spans)) {
            throw ArgumentError(
                fmt::format(
                    "the last level would have more than {} spans along {}; give a longer --distance, or "
                    "fewer --levels",
                    most_spans, "xyz"[axis]),
                {.parameter = "distance"});
        }
        spline.axes[axis] = bias::SplineAxis::over(side, distance[axis]);
    }
    return spline;
}

}  // namespace

void N4::declare(Declaration<N4>& step) {
    step.name = "n4";
    step.family = "Registration";
    step.summary = "Remove the smooth shading of an MRI or a microscope's image";
    step.definition =
        "Gives float32: every voxel divided by a smooth field, which is found by N4 (Tustison et al. 2010) "
        "as "
        "in ITK. The fit looks at a grid of single voxels, and uses those that are positive, finite and "
        "within "
        "the mask. Without a mask it uses those above a third of the mean of the voxels above Otsu's level. "
        "The "
        "field's geometric mean over them is 1, so the result keeps the input's level. Each channel has its "
        "own field. It serves all time points, and is fitted to their mean, or to the mean of those with the "
        "lowest b-value. A constant volume passes unchanged, with a warning. An empty mask is an error, and "
        "so "
        "is a volume with no positive value.";
    step.effect = {Effect::Values::averaged, Effect::Anatomy::stays};
    step.frames = FrameScope::each_channel;
    step.example = "n4 --mask brain.nii.gz";
    step.option("mask", &N4::mask, "Fit only where this is neither 0 nor NaN").type = "volume";
    step.option("save-field", &N4::save_field, "Writes the field there");
    step.option(
        "resolution", &N4::resolution,
        "Between the voxels of the fit; 4vox is ITK's shrink factor 4. By default there are up to 262,144");
    step.option("distance", &N4::distance,
                "Between the spline's knots at the first level; by default 3/4 of the longest side");
    step.option("levels", &N4::levels, "Each one halves that distance").within(1, 8);
    step.option("iterations", &N4::iterations, "The most in each level").within(1, 10'000);
    step.option("convergence", &N4::convergence,
                "A level ends once an iteration's change of the field has no more than this coefficient of "
                "variation")
        .within(0, 1);
    step.option("fwhm", &N4::fwhm, "The width of the bias in the histogram of the logarithms")
        .within(0.001, 10);
}

Node N4::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    if (info.content == Content::vectors) {
        throw ArgumentError(
            "a field for each component would turn the vectors; put 'treat-as intensity' first if they are "
            "plain channels");
    }
    const Node within =
        mask ? frameworks::mask_in_bytes(graph, mask->exactly_on_grid_of(graph, input)) : nullptr;
    if (within && within->info.channels != 1 && within->info.channels != info.channels) {
        throw VolumeError(fmt::format("the mask has {} channels, and the volume {}; it needs as many, or one",
                                      within->info.channels, info.channels),
                          {.step = "n4", .parameter = "mask"});
    }
    const bias::FitSettings settings{first_spline(*this, info), levels, iterations, convergence, fwhm};
    const bias::SplineGrid spline = settings.finest();
    const Node controls =
        graph.on_host(std::make_shared<FindingBias>(info, within, sample_step(resolution, info), settings),
                      within ? std::vector{within, within, input} : std::vector{input},
                      {spline.controls(), PixelType::float32, {}, 1, info.channels});
    if (save_field) save_field->write(graph, bias::field_of(graph, controls, spline, info));
    return bias::divided_by_field(graph, controls, spline, input);
}

}  // namespace volfilter
