#pragma once

#include <cstdint>
#include <optional>

#include "volfilter/filters/geometry.hpp"
#include "volfilter/filters/voxelwise.hpp"
#include "volfilter/picture_size.hpp"
#include "volfilter/point.hpp"

/// In a picture, x runs to the right and y downwards.
#pragma GCC visibility push(default)
namespace volfilter {

/// A plane at any angle, as a volume that is one voxel deep and lies in its true place:
/// `Slice{Slice::coronal, Point::mm(0, -18, 20)}`.
struct Slice {
    /// In RAS, and of any length.
    struct Direction {
        constexpr Direction() : Direction(0, 0, 1) {}
        constexpr Direction(double x, double y, double z) : x(x), y(y), z(z) {}

        double x;
        double y;
        double z;
    };
    static const Direction axial, coronal, sagittal;
    enum class Mode { max, min, mean };

    Direction normal{};
    /// The middle of the picture. By default the volume's.
    std::optional<Point> at{};
    /// With neither of these, pixels are as fine as the voxels, and the picture as large as the volume looks
    /// along the normal. One of them follows from the other.
    std::optional<PictureSize> size{};
    std::optional<Length> pixel{};
    std::optional<Length> slab{};
    std::optional<Mode> mode{};
    /// With this, the plane is seen looking along `normal`. Else it is turned like the nearest named plane.
    std::optional<Direction> up{};
    std::optional<Interpolation> interpolation{};
    std::optional<double> fill{};

    static void declare(Declaration<Slice>& step);
    Node lower(Graph& graph, const Node& input) const;
};

inline constexpr Slice::Direction Slice::axial{0, 0, 1};
inline constexpr Slice::Direction Slice::coronal{0, 1, 0};
inline constexpr Slice::Direction Slice::sagittal{1, 0, 0};

/// Turns values into colours: `Window{40, 400} | Colormap{}`.
struct Colormap {
    // clang-format off
    enum class Name {
        automatic, gray, bone, hot, cool, jet, viridis, magma, inferno, plasma, coolwarm,
        red, green, blue, cyan, magenta, yellow, labels,
    };
    // clang-format on

    Name name = Name::automatic;
    /// By default what a `Window` or a `Rescale` before it gives, or else that of the finite values.
    std::optional<IntensityRange> range{};
    bool invert = false;

    static void declare(Declaration<Colormap>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Draws labels, which may lie on any grid, over a picture.
struct Overlay {
    Operand labels{};
    /// By default 0.5, and 1 for outlines.
    std::optional<double> opacity{};
    bool outline = false;

    static void declare(Declaration<Overlay>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(Slice::Direction, "direction");
VOLFILTER_CHOICE_TEXT(Slice::Mode, "max|min|mean");
VOLFILTER_VALUE_TEXT(Colormap::Name,
                     "auto|gray|bone|hot|cool|jet|viridis|magma|inferno|plasma|coolwarm|red|green|blue|cyan|"
                     "magenta|yellow|labels");

}  // namespace volfilter
#pragma GCC visibility pop
