#pragma once

#include <map>
#include <optional>
#include <string>

#include "volfilter/operand.hpp"

// Neighbouring steps of this kind run as one launch, and give the same bits as they do one at a time.
#pragma GCC visibility push(default)
namespace volfilter {

/// Adds a number, or a volume on the same grid, to each voxel. Gives float32.
struct Add {
    Operand operand{};

    static void declare(Declaration<Add>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Takes a number, or a volume on the same grid, from each voxel. Gives float32.
struct Subtract {
    Operand operand{};

    static void declare(Declaration<Subtract>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Multiplies each voxel by a number, or by a volume on the same grid. Gives float32.
struct Multiply {
    Operand operand{1.0};

    static void declare(Declaration<Multiply>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Divides each voxel by a number, or by a volume on the same grid. Gives float32, correctly rounded.
struct Divide {
    Operand operand{1.0};

    static void declare(Declaration<Divide>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// The lesser of each voxel and the operand, or NaN if either is. Gives float32.
struct Min {
    Operand operand{};

    static void declare(Declaration<Min>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// The greater of each voxel and the operand, or NaN if either is. Gives float32.
struct Max {
    Operand operand{};

    static void declare(Declaration<Max>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// An expression of the voxel `v` and of other operands: `Calc{"(v - b) / max(b, 1)", {{"b", baseline}}}`.
/// Gives float32. See docs/expressions.md.
struct Calc {
    using Operands = std::map<std::string, Operand>;

    std::string expression{};
    Operands with{};

    static void declare(Declaration<Calc>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Keeps the voxels where another volume is not zero, and fills the others. Keeps the type.
struct Mask {
    Operand mask{};
    double fill = 0;

    static void declare(Declaration<Mask>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// A voxel value, given as it is or as a percentile of the volume: `40.0`, `Intensity::percentile(99)`.
struct Intensity {
    Intensity(double value = 0) : value(value) {}
    static Intensity percentile(double percent) {
        Intensity intensity(percent);
        intensity.is_percentile = true;
        return intensity;
    }

    double value;
    bool is_percentile = false;
};

struct IntensityRange {
    Intensity low;
    Intensity high;
};

/// Limits the voxels to a range. Keeps the type.
struct Clamp {
    Intensity low{};
    Intensity high{};

    static void declare(Declaration<Clamp>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Maps a range of values linearly to another, and what lies beyond it to the ends. Gives float32.
struct Rescale {
    double low = 0;
    double high = 1;
    /// By default, from the least finite value to the greatest.
    std::optional<IntensityRange> from{};

    static void declare(Declaration<Rescale>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Maps `level - width / 2` to `low` and `level + width / 2` to `high`, as a viewer does. Gives float32.
struct Window {
    double level = 0;
    double width = 1;
    double low = 0;
    double high = 1;

    static void declare(Declaration<Window>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Changes the type, rounding to nearest and saturating.
struct Cast {
    PixelType type = PixelType::float32;

    static void declare(Declaration<Cast>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(Calc::Operands, "name=number|volume");
VOLFILTER_VALUE_TEXT(Intensity, "number|percentile%");
VOLFILTER_VALUE_TEXT(IntensityRange, "low high");

}  // namespace volfilter
#pragma GCC visibility pop
