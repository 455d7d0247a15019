#pragma once

#include <optional>
#include <string>
#include <variant>

#include "volfilter/filters/geometry.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Brings all time points of a series into line: `MotionCorrect{}`, or
/// `MotionCorrect{MotionCorrect::To::mean, MotionCorrect::Model::translation}`. It also gives a Report with a
/// row for each time point, for which `csv` names a file and `json` sets the style.
///
/// Each frame is fitted by inverse compositional Gauss-Newton steps from coarse to fine (Baker and Matthews,
/// 2004), with a gain and an offset for each small tile. Framewise displacement is that of Power et al.
/// (2012).
struct MotionCorrect {
    enum class To {
        first,
        mean,      ///< of the series, once that has been brought into line with its first time point
        previous,  ///< the motions from each time point to the next are added up
    };
    /// One of those, a time point from 0, or a volume.
    using Reference = std::variant<To, int, Operand>;
    enum class Model { rigid, translation };
    enum class Metric {
        automatic,  ///< `ncc`, but `mi` for frames whose contrast is not the reference's
        ncc,        ///< correlation within small tiles
        mi,         ///< mutual information
    };

    Reference to = To::first;
    Model model = Model::rigid;
    Metric metric = Metric::automatic;
    /// Where the reference is compared.
    std::optional<Operand> mask{};
    /// The channel whose motion is measured. All of them are moved.
    int by_channel = 0;
    /// The spacing at which it is measured. If not given, the series' own, or that of 2^22 voxels if it has
    /// more.
    std::optional<Length> resolution{};
    /// A time point that matches nowhere is then no error. Its row is NaN, and it is moved as the one before
    /// it.
    bool keep_unmatched = false;
    std::optional<Interpolation> interpolation{};
    std::optional<double> fill{};
    Border border = Border::constant;
    bool json = false;
    std::optional<std::string> csv{};

    static void declare(Declaration<MotionCorrect>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(MotionCorrect::Reference, "first|mean|previous|integer|volume");
VOLFILTER_CHOICE_TEXT(MotionCorrect::Model, "rigid|translation");
VOLFILTER_CHOICE_TEXT(MotionCorrect::Metric, "auto|ncc|mi");

}  // namespace volfilter
#pragma GCC visibility pop
