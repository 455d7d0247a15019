#pragma once

#include <optional>
#include <string>
#include <vector>

#include "volfilter/extend/graph.hpp"
#include "volfilter/operand.hpp"

namespace volfilter {

/// Of a table. It holds every 64-bit value.
using TableRow = std::vector<long double>;

/// The voxels that a measurement takes, in *groups*: the channels or, with `per_time`, the frames.
struct Selection {
    Selection(Node input) : input(std::move(input)) {}
    Selection(Graph& graph, Node input, const std::optional<Operand>& mask, bool per_time);

    /// What a reduction over them reads.
    std::vector<Node> nodes() const { return mask ? std::vector{input, mask} : std::vector{input}; }
    std::int64_t times() const { return per_time ? input->info.times : 1; }
    std::int64_t groups() const { return input->info.channels * times(); }
    std::int64_t group_of(std::int64_t time, std::int64_t channel) const {
        return channel * times() + time % times();
    }

    /// `names` after the columns that tell the groups apart; and a group's values for those.
    std::vector<std::string> columns(const std::vector<std::string>& names) const;
    TableRow row_start(std::int64_t group) const;

    Node input;
    /// Null, or of 8 bits.
    Node mask{};
    bool per_time = false;
};

/// Whether `operand` has a frame for each of `input`: its own, or one for all time points or channels.
bool serves_frames(const VolumeInfo& operand, const VolumeInfo& input);
/// Throws unless it has.
void require_frames(const VolumeInfo& operand, const VolumeInfo& input, const std::string& name);

template <class Filter>
void declare_selection(Declaration<Filter>& step) {
    step.option("mask", &Filter::mask, "Takes only the voxels where this volume is neither 0 nor NaN").type =
        "volume";
    step.option("per-time", &Filter::per_time, "Keeps the time points apart");
}

}  // namespace volfilter
