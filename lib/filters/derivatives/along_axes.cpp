#include <algorithm>
#include <cmath>

#include "filters/smoothing/round_gaussian.hpp"
#include "filters/smoothing/taps.hpp"
#include "frameworks/float_range.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/filters/derivatives.hpp"

namespace volfilter {
namespace {

constexpr const char* taps_definition =
    "Gives float32. The taps are a Gaussian's, to 4 sigma, corrected to be exact on constants, ramps and "
    "parabolas; with no sigma, or a small one, they are central differences. The error, per voxel, is within "
    "1e-5 of the input's largest magnitude. On a sheared grid the derivatives are those in the world, and a "
    "physical sigma is round, as for gaussian.";
constexpr const char* sigma_help = "The scale; 0 on some axes leaves those out";

template <class Filter>
void declare_unit_and_border(Declaration<Filter>& step) {
    step.family = "Derivatives";
    step.option("unit", &Filter::unit, "What it is taken by; default mm, or vox where there is no spacing");
    frameworks::declare_border(step);
}

using frameworks::Expression;

/// Order 1 gives the length of three derivatives, and order 2 their sum.
Expression combined(int order, const Expression& x, const Expression& y, const Expression& z) {
    if (order == 2) return x + y + z;
    // A power of two keeps the squares within the range of floats.
    const Expression size = Expression::abs(x) + Expression::abs(y) + Expression::abs(z);
    const Expression scale =
        Expression::where(size > 0x1p40, 0x1p-70, Expression::where(size < 0x1p-40, 0x1p80, 1));
    const auto square = [&](const Expression& slope) {
        const Expression scaled = slope * scale;
        return scaled * scaled;
    };
    return Expression::function("sqrt", square(x) + square(y) + square(z)) / scale;
}

/// One step's work on one input.
class AlongAxes {
public:
    /// `along` is above 0 for the axes that take part.
    template <class Filter>
    AlongAxes(const Filter& filter, Graph& graph, const Node& input, int order, const Vec3<double>& along)
        : graph_(graph),
          input_(input),
          floats_(frameworks::with_values(input->info, PixelType::float32)),
          order_(order),
          border_(filter.border),
          fill_(filter.fill) {
        const VolumeInfo& info = input->info;
        frameworks::require_fill(border_, fill_, info.type, false);
        const Unit unit = filter.unit.value_or(default_unit(info.geometry));
        voxels_per_unit_ = Length({1, 1, 1}, unit).in_voxels(info.geometry);
        upright_ = upright_directions(metric_along(unit == Unit::vox ? Vec3<double>{} : along, info));
    }

    /// `sets` has the taps of each order, per voxel. The result is multiplied by `gain`.
    Node by_taps(std::array<frameworks::SeparableTaps, 3> sets, double gain) const;
    Node by_round_gaussian(const Spread& spread) const;

private:
    /// Past so many taps, the halos of one stage cost more than storing each axis's result.
    static constexpr std::size_t most_taps_at_once = 33;

    /// The entry of the metric's inverse: what the Laplacian takes of the derivative along two axes.
    double share(int a, int b) const {
        return upright_[0][a] * upright_[0][b] + upright_[1][a] * upright_[1][b] +
               upright_[2][a] * upright_[2][b];
    }
    /// For a gradient: what y's slope gains from x's, and z's from x's and from y's, once each is scaled by
    /// its own entry of `upright_`.
    std::array<float, 3> mixing() const {
        const auto of = [&](int to, int from) {
            return static_cast<float>(upright_[to][from] / upright_[from][from]);
        };
        return {of(1, 0), of(2, 0), of(2, 1)};
    }
    bool mixes() const { return order_ == 1 && mixing() != std::array<float, 3>{}; }

    Node at_once(const frameworks::SeparableTaps& smooth, const frameworks::SeparableTaps& derivative,
                 double gain) const;
    Node axis_by_axis(const frameworks::SeparableTaps& smooth, const frameworks::SeparableTaps& derivative,
                      double gain) const;

    Graph& graph_;
    Node input_;
    VolumeInfo floats_;
    int order_;
    Border border_;
    double fill_;
    Vec3<double> voxels_per_unit_;
    Matrix3 upright_;
};

Node AlongAxes::at_once(const frameworks::SeparableTaps& smooth, const frameworks::SeparableTaps& derivative,
                        double gain) const {
    const std::array mix = mixing();
    const std::array<float, 8> parameters{order_ == 1 ? 1.0F : 0, static_cast<float>(gain), mix[0], mix[1],
                                          mix[2]};
    return frameworks::separable(
        graph_, input_,
        {frameworks::embedded("derivatives/along_axes.cl", mixes() ? "-DSHEARED" : ""),
         std::vector{smooth, derivative}, 3, [parameters](std::int64_t) { return parameters; }},
        border_, fill_);
}

Node AlongAxes::axis_by_axis(const frameworks::SeparableTaps& smooth,
                             const frameworks::SeparableTaps& derivative, double gain) const {
    const auto along = [&](const Node& node, int axis, const frameworks::SeparableTaps& set, double fill) {
        frameworks::SeparableTaps taps{{{1}, {1}, {1}}};
        taps[axis] = set[axis];
        return frameworks::separable(graph_, node, taps, border_, fill, floats_);
    };
    // The derivative of a constant border is 0.
    const Node across = along(input_, 0, smooth, fill_);
    const Expression x = along(along(along(input_, 0, derivative, fill_), 1, smooth, 0), 2, smooth, 0);
    const Expression y = along(along(across, 1, derivative, fill_), 2, smooth, 0);
    const Expression z = along(along(across, 1, smooth, fill_), 2, derivative, fill_);
    const std::array mix = mixing();
    const Expression all =
        mixes() ? combined(1, x, y + mix[0] * x, z + mix[1] * x + mix[2] * y) : combined(order_, x, y, z);
    return frameworks::voxelwise(graph_, all * gain, input_, PixelType::float32);
}

Node AlongAxes::by_taps(std::array<frameworks::SeparableTaps, 3> sets, double gain) const {
    frameworks::SeparableTaps& derivative = sets[order_];
    double greatest = 0;
    for (int axis = 0; axis < 3; ++axis) {
        if (floats_.extent[axis] == 1 && border_ != Border::constant) {
            sets[0][axis] = {1};
            derivative[axis] = {0};
        }
        const double factor = std::pow(voxels_per_unit_[axis], order_) *
                              (order_ == 1 ? upright_[axis][axis] : share(axis, axis));
        // An axis that is left out may have a spacing of 0.
        for (double& tap : derivative[axis]) tap *= tap == 0 ? 1 : factor;
        greatest = std::max(greatest, frameworks::gain_of(derivative[axis]));
    }
    // So that no sum on the way leaves the range of floats.
    const double scale = frameworks::normaliser(4 * greatest);
    for (std::vector<double>& taps : derivative) {
        for (double& tap : taps) tap *= scale;
    }
    const bool is_wide =
        std::ranges::any_of(sets[0], [](const auto& taps) { return taps.size() > most_taps_at_once; });
    Node result = is_wide ? axis_by_axis(sets[0], derivative, gain / scale)
                          : at_once(sets[0], derivative, gain / scale);

    for (int a = 0; a < 3 && order_ == 2; ++a) {
        const int b = (a + 1) % 3;
        if (share(a, b) == 0) continue;
        frameworks::SeparableTaps taps = sets[0];
        taps[a] = sets[1][a];
        taps[b] = sets[1][b];
        const Expression mixed = frameworks::separable(graph_, input_, taps, border_, fill_, floats_);
        const double factor = 2 * gain * share(a, b) * voxels_per_unit_[a] * voxels_per_unit_[b];
        result = frameworks::voxelwise(graph_, result + factor * mixed, input_, PixelType::float32);
    }
    return result;
}

Node AlongAxes::by_round_gaussian(const Spread& spread) const {
    const RoundGaussian gaussian(graph_, input_, spread, border_, fill_);
    const auto along = [&](int i) -> Expression {
        if (spread.sigma[i] == 0) return 0.0;
        Vec3<double> direction;
        for (int axis = 0; axis < 3; ++axis) {
            if (upright_[i][axis] != 0) direction[axis] = upright_[i][axis] * voxels_per_unit_[axis];
        }
        return gaussian.derivative(std::vector(order_, direction));
    };
    const Expression x = along(0);
    const Expression y = along(1);
    return frameworks::voxelwise(graph_, combined(order_, x, y, along(2)), input_, PixelType::float32);
}

template <class Filter>
Node of_gaussian(const Filter& filter, Graph& graph, const Node& input, int order) {
    const Length length = filter.sigma.value_or(Length());
    const Spread spread(length, input->info, filter.border);
    const Vec3<double> sigma = length.in_voxels(input->info.geometry);
    const AlongAxes work(filter, graph, input, order,
                         sigma == Vec3<double>{} ? Vec3<double>{1, 1, 1} : sigma);
    return spread.leans() ? work.by_round_gaussian(spread) : work.by_taps(derivative_taps(sigma), 1);
}

}  // namespace

void Gradient::declare(Declaration<Gradient>& step) {
    step.name = "gradient";
    step.summary = "The length of the gradient";
    step.definition =
        std::string("As scipy.ndimage.gaussian_gradient_magnitude, per millimetre. ") + taps_definition;
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "gradient 1mm";
    step.method_sizes = {"1vox", "5vox"};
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
    step.method_sizes = {"1vox", "5vox"};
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
        "it is 32 times the slope of a ramp; 8 times in an image, and twice on a line, as an axis that is "
        "one voxel long is left out. On a sheared grid it is the gradient in the world. Gives float32.";
    step.effect = {Effect::Values::derived, Effect::Anatomy::stays};
    step.example = "sobel";
    step.option("normalize", &Sobel::normalize, "Divide by that factor, which gives the slope itself");
    declare_unit_and_border(step);
}

Node Sobel::lower(Graph& graph, const Node& input) const {
    frameworks::SeparableTaps smooth;
    frameworks::SeparableTaps difference;
    // SciPy's taps are 1, 2, 1 and -1, 0, 1.
    double gain = 0.5;
    for (int axis = 0; axis < 3; ++axis) {
        const bool counts = input->info.extent[axis] > 1;
        smooth[axis] = counts ? std::vector{0.25, 0.5, 0.25} : std::vector{1.0};
        difference[axis] = counts ? std::vector{-0.5, 0.0, 0.5} : std::vector{0.0};
        gain *= counts ? 4 : 1;
    }
    return AlongAxes(*this, graph, input, 1, {1, 1, 1}).by_taps({smooth, difference}, normalize ? 1 : gain);
}

}  // namespace volfilter
