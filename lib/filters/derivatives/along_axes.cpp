#include <algorithm>
#include <cmath>

#include "filters/smoothing/taps.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/derivatives.hpp"

namespace volfilter {
namespace {

constexpr const char* taps_definition =
    "Gives float32. The taps are a Gaussian's, to 4 sigma, corrected to be exact on constants, ramps and "
    "parabolas; with no sigma, or a small one, they are central differences. The error, per voxel, is within "
    "1e-5 of the input's largest magnitude.";
constexpr const char* sigma_help = "The scale; 0 on some axes leaves those out";

template <class Filter>
void declare_unit_and_border(Declaration<Filter>& step) {
    step.family = "Derivatives";
    step.option("unit", &Filter::unit, "What it is taken by; default mm, or vox where there is no spacing");
    frameworks::declare_border(step);
}

/// Past so many taps, the halos of one stage cost more than storing each axis's result.
constexpr std::size_t most_taps_at_once = 33;

/// The same as `along_axes`, with a stage for each filter along each axis.
template <class Filter>
Node axis_by_axis(const Filter& filter, Graph& graph, const Node& input, int order,
                  const frameworks::SeparableTaps& smooth, const frameworks::SeparableTaps& derivative) {
    const VolumeInfo floats = frameworks::with_values(input->info, PixelType::float32);
    const auto along = [&](const Node& node, int axis, const frameworks::SeparableTaps& set, double fill) {
        frameworks::SeparableTaps taps{{{1}, {1}, {1}}};
        taps[axis] = set[axis];
        return frameworks::separable(graph, node, taps, filter.border, fill, floats);
    };
    // The derivative of a constant border is 0.
    const double fill = filter.fill;
    const Node across = along(input, 0, smooth, fill);
    const frameworks::Expression x =
        along(along(along(input, 0, derivative, fill), 1, smooth, 0), 2, smooth, 0);
    const frameworks::Expression y = along(along(across, 1, derivative, fill), 2, smooth, 0);
    const frameworks::Expression z = along(along(across, 1, smooth, fill), 2, derivative, fill);
    const auto result =
        order == 1 ? frameworks::Expression::function("sqrt", x * x + y * y + z * z) : x + y + z;
    return frameworks::voxelwise(graph, result, input, PixelType::float32);
}

/// `smooth` and `derivative` are per voxel. Order 1 gives the length of the three axes' results, and order 2
/// their sum.
template <class Filter>
Node along_axes(const Filter& filter, Graph& graph, const Node& input, int order,
                frameworks::SeparableTaps smooth, frameworks::SeparableTaps derivative) {
    const VolumeInfo& info = input->info;
    frameworks::require_fill(filter.border, filter.fill, info.type, false);
    const Unit unit = filter.unit.value_or(default_unit(info.geometry));
    const Vec3<double> voxels_per_unit = Length({1, 1, 1}, unit).in_voxels(info.geometry);
    for (int axis = 0; axis < 3; ++axis) {
        for (double& tap : derivative[axis]) tap *= std::pow(voxels_per_unit[axis], order);
    }
    if (std::ranges::any_of(smooth, [](const auto& taps) { return taps.size() > most_taps_at_once; }))
        return axis_by_axis(filter, graph, input, order, smooth, derivative);
    const auto parameters = [order](std::int64_t /*channel*/) {
        return std::array<float, 8>{order == 1 ? 1.0F : 0};
    };
    return frameworks::separable(graph, input,
                                 {frameworks::embedded("derivatives/along_axes.cl"),
                                  std::vector{std::move(smooth), std::move(derivative)}, 3, parameters},
                                 filter.border, filter.fill);
}

template <class Filter>
Node of_gaussian(const Filter& filter, Graph& graph, const Node& input, int order) {
    auto sets = derivative_taps(filter.sigma.value_or(Length()).in_voxels(input->info.geometry));
    return along_axes(filter, graph, input, order, std::move(sets[0]), std::move(sets[order]));
}

}  // namespace

void Gradient::declare(Declaration<Gradient>& step) {
    step.name = "gradient";
    step.summary = "The length of the gradient";
    step.definition =
        std::string("As scipy.ndimage.gaussian_gradient_magnitude, per millimetre. ") + taps_definition;
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "gradient 1mm";
    step.argument("sigma", &Gradient::sigma, sigma_help);
    declare_unit_and_border(step);
}

Node Gradient::lower(Graph& graph, const Node& input) const {
    return of_gaussian(*this, graph, input, 1);
}

void Laplacian::declare(Declaration<Laplacian>& step) {
    step.name = "laplacian";
    step.summary = "The sum of the second derivatives";
    step.definition =
        std::string("As scipy.ndimage.gaussian_laplace, per square millimetre. ") + taps_definition;
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "laplacian 1.5mm";
    step.argument("sigma", &Laplacian::sigma, sigma_help);
    declare_unit_and_border(step);
}

Node Laplacian::lower(Graph& graph, const Node& input) const {
    return of_gaussian(*this, graph, input, 2);
}

void Sobel::declare(Declaration<Sobel>& step) {
    step.name = "sobel";
    step.summary = "The length of the gradient by Sobel's operator";
    step.definition =
        "As scipy.ndimage.generic_gradient_magnitude with scipy.ndimage.sobel, per millimetre. Like SciPy's, "
        "it is 32 times the slope of a ramp. Gives float32.";
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "sobel";
    step.option("normalize", &Sobel::normalize, "Divide by 32, which gives the slope itself");
    declare_unit_and_border(step);
}

Node Sobel::lower(Graph& graph, const Node& input) const {
    const std::vector<double> smooth{1, 2, 1};
    const double weight = normalize ? 1.0 / 32 : 1;
    const std::vector<double> difference{-weight, 0, weight};
    return along_axes(*this, graph, input, 1, {smooth, smooth, smooth}, {difference, difference, difference});
}

}  // namespace volfilter
