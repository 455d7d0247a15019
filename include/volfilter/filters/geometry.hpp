#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "volfilter/destination.hpp"
#include "volfilter/interpolation.hpp"
#include "volfilter/operand.hpp"
#include "volfilter/run_options.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

namespace detail {
struct Mapping;
}

/// An index axis.
enum class SpatialAxis { x, y, z };

/// An angle. It cannot be made from a bare number.
class Angle {
public:
    constexpr Angle() = default;
    static constexpr Angle from_degrees(double value) { return Angle(value); }
    static constexpr Angle from_radians(double value) { return Angle(value * 57.295779513082320877); }

    constexpr double degrees() const { return degrees_; }

private:
    constexpr explicit Angle(double degrees) : degrees_(degrees) {}

    double degrees_ = 0;
};

namespace literals {
// clang-format off
constexpr Angle operator""_deg(long double value) { return Angle::from_degrees(static_cast<double>(value)); }
constexpr Angle operator""_deg(unsigned long long value) { return Angle::from_degrees(static_cast<double>(value)); }
// clang-format on
}  // namespace literals

// In the four steps that sample, `interpolation` is by default `label` for labels and masks, and `linear` for
// all else. There and in `Pad`, `fill` is by default -1000 where the unit is known to be HU, and otherwise 0.

/// Samples the volume on another grid. Give one of `spacing`, `size` and `like`, or `orthogonal` alone.
struct Resample {
    std::optional<Length> spacing{};
    std::optional<Interpolation> interpolation{};
    std::optional<double> fill{};
    std::optional<Extent> size{};
    std::optional<Operand> like{};
    bool antialias = false;
    Border border = Border::constant;
    bool orthogonal = false;

    static void declare(Declaration<Resample>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Applies a transform: `Transform{affine, Transform::Convention::ras}`, or
/// `Transform{Transform::Matrix::read("rigid.tfm")}`.
struct Transform {
    enum class Convention {
        ras,  ///< from a point of the result to a point of the input, in RAS millimetres
        itk,  ///< the same in LPS millimetres
        fsl,  ///< from the input to the result, in FLIRT's scaled voxels
    };

    /// A transform of any kind, from a point of the result to a point of the input: a matrix, a displacement
    /// field, what a file holds, or what a registration has found. Copies share their contents.
    class Matrix {
    public:
        Matrix() : Matrix(Geometry{}.affine) {}
        Matrix(const Affine& affine);
        /// Reads any of ITK's transform files, or a 4x4 matrix as text.
        static Matrix read(const std::string& path);
        /// A displacement field as `Warp` takes it: `Matrix::field(open("1Warp.nii.gz"))`.
        static Matrix field(Operand vectors);
        /// The transform, or the field, that an earlier step has given this name.
        static Matrix named(const std::string& name);

        /// Throws unless it is linear, or comes from a registration.
        Matrix inverted() const;
        /// False if there is a B-spline or a displacement field in it, and for a name.
        bool is_linear() const;
        /// Throws unless it is linear.
        const Affine& affine() const;
        /// Empty for a bare matrix, which does not say what it means. A registration's is `ras`.
        const std::optional<Convention>& convention() const;
        /// Empty unless it was read from a file.
        const std::string& path() const;

        explicit Matrix(std::shared_ptr<const detail::Mapping> mapping) : mapping_(std::move(mapping)) {}
        const detail::Mapping& mapping() const { return *mapping_; }

    private:
        std::shared_ptr<const detail::Mapping> mapping_;
    };

    Matrix matrix{};
    std::optional<Convention> convention{};
    std::optional<Interpolation> interpolation{};
    std::optional<double> fill{};
    std::optional<Operand> like{};
    bool inverse = false;
    Border border = Border::constant;
    /// A point of the result goes through `matrix`, and then through each of these.
    std::vector<Matrix> then{};

    /// As a pipeline of this one step.
    Volume operator()(const Volume& input, const RunOptions& options = {}) const;

    static void declare(Declaration<Transform>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Where a step saves a transform: `TransformFile{"rigid.tfm"}`. The endings .tfm, .txt, .mat and .h5 give
/// ITK's files, and the name of a volume gives a displacement field.
struct TransformFile {
    std::string path{};
    /// For the name of a volume: `create(path)`.
    std::optional<Destination> volume{};
};

/// The factor by which a displacement field, or the transform `of`, changes volumes.
struct Jacobian {
    bool log = false;
    std::optional<Transform::Matrix> of{};
    std::vector<Transform::Matrix> then{};
    std::optional<Transform::Convention> convention{};

    static void declare(Declaration<Jacobian>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Applies an ITK displacement field: a volume whose channels are LPS millimetres.
struct Warp {
    Operand field{};
    std::optional<Interpolation> interpolation{};
    std::optional<double> fill{};
    std::optional<Operand> like{};
    Border border = Border::constant;

    static void declare(Declaration<Warp>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Turns the contents about the volume's centre, and keeps the grid: `Rotate{30_deg, SpatialAxis::x}`.
struct Rotate {
    Angle angle{};
    SpatialAxis axis = SpatialAxis::z;
    std::optional<Interpolation> interpolation{};
    std::optional<double> fill{};
    Border border = Border::constant;

    static void declare(Declaration<Rotate>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Keeps a box of voxels, which stay where they are in the world: `Crop{Region{{10, 0, 0}, {64, 64, 32}}}`.
struct Crop {
    /// Half-open. An end that is left out is the volume's, and a negative one counts back from the far end.
    struct Range {
        std::optional<std::int64_t> start{};
        std::optional<std::int64_t> end{};
    };
    struct Ranges {
        Ranges() = default;
        Ranges(Range x, Range y, Range z) : axes{x, y, z} {}
        /// Throws if it is empty or starts below 0.
        Ranges(const Region& region);

        std::array<Range, 3> axes{};
    };

    Ranges ranges{};

    static void declare(Declaration<Crop>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Adds voxels at both ends of each axis.
struct Pad {
    Length length{};
    Border border = Border::constant;
    std::optional<double> fill{};

    static void declare(Declaration<Pad>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Mirrors the voxels, and leaves the affine.
struct Flip {
    SpatialAxis axis = SpatialAxis::x;

    static void declare(Declaration<Flip>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Swaps and reverses axes, and the affine with them, so that nothing moves in the world.
struct Reorient {
    /// Where x, y and z are to point to.
    std::string orientation = "RAS";

    static void declare(Declaration<Reorient>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_CHOICE_TEXT(Interpolation, "linear|nearest|cubic|label|hardware");
VOLFILTER_CHOICE_TEXT(SpatialAxis, "x|y|z");
VOLFILTER_CHOICE_TEXT(Transform::Convention, "ras|itk|fsl");
VOLFILTER_VALUE_TEXT(Angle, "angle");
VOLFILTER_VALUE_TEXT(Extent, "size");
VOLFILTER_VALUE_TEXT(Transform::Matrix, "transform");
VOLFILTER_VALUE_TEXT(std::vector<Transform::Matrix>, "transform...");
VOLFILTER_VALUE_TEXT(TransformFile, "file");
VOLFILTER_VALUE_TEXT(Crop::Ranges, "ranges");

/// A linear one has the array "matrix", in RAS millimetres.
template <>
struct ResultKind<Transform::Matrix> {
    static constexpr const char* name = "transform";
    static void describe(const Transform::Matrix& value, Report& report);
};

}  // namespace volfilter
#pragma GCC visibility pop
