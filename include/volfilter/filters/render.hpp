#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "volfilter/filters/geometry.hpp"
#include "volfilter/filters/voxelwise.hpp"
#include "volfilter/picture_size.hpp"
#include "volfilter/point.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// How values look in a shaded rendering. Each curve runs straight between its points, which are in the order
/// of their values, and is level beyond them. All colours and opacities are from 0 to 1.
struct Transfer {
    /// A value, and the share of the light that a layer of it stops.
    std::vector<std::array<double, 2>> opacity{};
    /// A value, and its red, green and blue. With none, all is white.
    std::vector<std::array<double, 4>> colour{};
    /// A change of value from voxel to voxel, and a factor for the opacity there. With none, that is 1.
    std::vector<std::array<double, 2>> gradient_opacity{};
    /// Of that layer. By default it is 1 mm or, where voxels are finer than 0.05 mm, one voxel.
    std::optional<Length> thickness{};
    double ambient = 0.2;
    double diffuse = 0.8;
    double specular = 0.18;
    double shininess = 40;
    /// The share of its brightness that the far side of the volume loses, which shows depth.
    double fade = 0;
    /// Whether it asks for the nearest voxel, in place of a blend of eight.
    bool is_nearest = false;
    /// The file that it was read from.
    std::string path{};

    /// Reads a table with the columns `value red green blue opacity`, or a volume property of 3D Slicer
    /// (`.vp`). Throws a FileError that names the line at fault.
    static Transfer read(const std::string& path);
    static Transfer parse(std::string_view text, const std::string& name = "the transfer function");
};

/// A picture of the whole volume, by casting a ray through each pixel:
///
///     Render render;
///     render.preset = Render::Preset::ct_bone;
///     render.azimuth = 30_deg;
///
/// Rays are composited from front to back (Levoy 1988), with the extinction integrated between samples (Engel
/// et al. 2001). See also `Project`, for the lines along an index axis.
struct Render {
    enum class Mode { shaded, mip, xray };
    /// A side of the patient.
    enum class Side { anterior, posterior, left, right, superior, inferior };
    enum class Preset {
        automatic,
        ct,
        ct_bone,
        ct_skin,
        ct_muscle,
        ct_lung,
        ct_angiography,
        mr,
        angiography,
        microscopy,
        glass,
    };
    enum class Sampling { linear, nearest };

    struct Background {
        Meaning::Colour colour{};
    };
    /// A plane. What lies on the side to which its normal points is taken away.
    struct Clip {
        Vec3<double> normal{};           ///< in RAS
        std::optional<Point> through{};  ///< else the volume's centre
    };

    Mode mode = Mode::shaded;
    /// Where the camera stands: by default in front or, for a thin stack, before its face.
    std::optional<Side> view{};
    /// From there the camera goes round to its right, and then up.
    Angle azimuth{};
    Angle elevation{};
    Preset preset = Preset::automatic;
    std::optional<Transfer> transfer{};
    std::optional<Operand> labels{};
    PictureSize size{};
    /// The pictures of a full turn, as time points.
    int turn = 1;
    /// Where matter begins, and where it is brightest. A preset that is given this needs no histogram.
    std::optional<IntensityRange> range{};
    /// A factor for the density of the scan.
    double opacity = 1;
    std::optional<Point> at{};
    double zoom = 1;
    std::optional<Length> pixel{};
    bool perspective = false;
    /// Of the eye, or the X-ray source, from `at`. It implies `perspective`.
    std::optional<Length> distance{};
    std::vector<Clip> clip{};
    std::optional<Length> step{};
    std::optional<Sampling> interpolation{};
    Background background{};
    /// Of a maximum projection, where a ray meets no value: by default 0, or -1000 in HU.
    std::optional<double> fill{};

    static void declare(Declaration<Render>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_CHOICE_TEXT(Render::Mode, "shaded|mip|xray");
VOLFILTER_CHOICE_TEXT(Render::Side, "anterior|posterior|left|right|superior|inferior");
VOLFILTER_CHOICE_TEXT(
    Render::Preset,
    "auto|ct|ct-bone|ct-skin|ct-muscle|ct-lung|ct-angiography|mr|angiography|microscopy|glass");
VOLFILTER_CHOICE_TEXT(Render::Sampling, "linear|nearest");
VOLFILTER_VALUE_TEXT(Render::Background, "text");
VOLFILTER_VALUE_TEXT(std::vector<Render::Clip>, "text...");
VOLFILTER_VALUE_TEXT(Transfer, "file");

}  // namespace volfilter
#pragma GCC visibility pop
