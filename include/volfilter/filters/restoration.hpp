#pragma once

#include <optional>

#include "volfilter/filters/convolution.hpp"

#pragma GCC visibility push(default)
/// The denoisers keep the type. Each takes its strength from `noise`, the standard deviation of the noise; if
/// that is not given either, it is estimated for each channel and sent to `RunOptions::on_report`.
namespace volfilter {

/// Smooths by distance and by likeness of value: `Bilateral{1.5_mm}`.
struct Bilateral {
    Length sigma{};
    std::optional<double> range{};
    Border border = Border::nearest;
    double fill = 0;
    std::optional<double> noise{};
    double truncate = 2.5;

    static void declare(Declaration<Bilateral>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Averages the voxels whose surroundings look alike.
struct NonLocalMeans {
    std::optional<double> noise{};
    Length search = vox(2);
    Length patch = vox(1);
    Border border = Border::nearest;
    double fill = 0;
    double strength = 0.9;

    static void declare(Declaration<NonLocalMeans>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Perona and Malik's diffusion, which slows down at edges.
struct Diffusion {
    enum class Conduction { rational, exponential };

    std::optional<double> contrast{};
    int iterations = 5;
    Border border = Border::nearest;
    double fill = 0;
    std::optional<double> noise{};
    Conduction conduction = Conduction::rational;
    /// Stops once an iteration has changed no voxel by more than this.
    std::optional<double> tolerance{};

    static void declare(Declaration<Diffusion>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_CHOICE_TEXT(Diffusion::Conduction, "rational|exponential");

/// Total-variation denoising by Chambolle's projection.
struct TotalVariation {
    std::optional<double> weight{};
    int iterations = 20;
    Border border = Border::nearest;
    double fill = 0;
    std::optional<double> noise{};
    /// Stops once an iteration has changed no voxel by more than this.
    std::optional<double> tolerance{};

    static void declare(Declaration<TotalVariation>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Richardson-Lucy deconvolution. Gives float32.
struct Deconvolve {
    Operand psf{};
    int iterations = 10;
    Border border = Border::nearest;
    double fill = 0;
    Convolve::Method method = Convolve::Method::automatic;

    static void declare(Declaration<Deconvolve>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
