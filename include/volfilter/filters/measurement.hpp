#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "volfilter/filters/voxelwise.hpp"
#include "volfilter/operand.hpp"

// These steps pass their volume on, and give a Report: `Pipeline(Stats{}).measure(volume)`. In each, `csv`
// names a file for the table, and `json` sets the report's style.

#pragma GCC visibility push(default)
namespace volfilter {

VOLFILTER_VALUE_TEXT(std::vector<double>, "number,...");

/// Count, extremes, mean, standard deviation, sum and percentiles: a row for each channel.
struct Stats {
    std::optional<Operand> mask{};
    /// Each from 0 to 100.
    std::vector<double> percentiles{1, 25, 50, 75, 99};
    bool per_time = false;
    bool json = false;
    std::optional<std::string> csv{};

    static void declare(Declaration<Stats>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// Counts in bins of equal width: a row for each bin of each channel.
struct Histogram {
    /// If not given, 256; or for integers, as many of a whole width as it takes, up to that.
    std::optional<int> bins{};
    /// If not given, from the least finite value to the greatest.
    std::optional<IntensityRange> range{};
    std::optional<Operand> mask{};
    bool per_time = false;
    bool json = false;
    std::optional<std::string> csv{};

    static void declare(Declaration<Histogram>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// How the volume differs from a reference, and overlaps it: a row for each channel.
struct Compare {
    Operand reference{};
    /// In place of that, a row for each label.
    bool labels = false;
    /// For the PSNR. If not given, the range of the reference's finite values.
    std::optional<double> peak{};
    std::optional<Operand> mask{};
    bool per_time = false;
    bool json = false;
    std::optional<std::string> csv{};
    /// Adds the distances between the two surfaces, as in Nikolov et al. (2018).
    bool surface = false;
    /// How far apart surfaces may be and still agree, for the surface Dice.
    std::optional<Length> tolerance{};
    /// Of the distances. If not given, millimetres, or voxels where there is no spacing.
    std::optional<Unit> unit{};

    static void declare(Declaration<Compare>& step);
    Node lower(Graph& graph, const Node& input) const;
};

/// What labels are called. With no names and no file, it stands for those that the volume has itself.
struct LabelNames {
    std::map<std::int64_t, std::string> by_label{};
    /// The file that they came from, if any.
    std::string file{};

    /// Reads FreeSurfer's colour table, ITK-SNAP's label file, a TSV or CSV, JSON, or lines of a number and a
    /// name.
    static LabelNames from_file(const std::string& path);
};
VOLFILTER_VALUE_TEXT(LabelNames, "file");

/// Size, centroid, bounding box, intensities and shape: a row for each label of each frame.
struct LabelStats {
    std::optional<Operand> intensity{};
    /// Of the volume. If not given, millimetres, or voxels where there is no spacing.
    std::optional<Unit> unit{};
    bool json = false;
    std::optional<std::string> csv{};
    /// Adds the volume and area of the surface, the diameter and the axes, as IBSI defines them.
    bool shape = false;
    /// Of the intensities, each from 0 to 100.
    std::vector<double> percentiles{};
    std::optional<LabelNames> names{};

    static void declare(Declaration<LabelStats>& step);
    Node lower(Graph& graph, const Node& input) const;
};

}  // namespace volfilter
#pragma GCC visibility pop
