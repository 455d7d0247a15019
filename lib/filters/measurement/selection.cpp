#include "filters/measurement/selection.hpp"

#include <fmt/core.h>

#include "frameworks/masks.hpp"

namespace volfilter {

Selection::Selection(Graph& graph, Node input, const std::optional<Operand>& mask, bool per_time)
    : input(std::move(input)), per_time(per_time) {
    if (!mask) return;
    const Node given = mask->exactly_on_grid_of(graph, this->input);
    require_frames(given->info, this->input->info, "mask");
    this->mask = frameworks::mask_in_bytes(graph, given);
}

std::vector<std::string> Selection::columns(const std::vector<std::string>& names) const {
    std::vector<std::string> all;
    if (input->info.channels > 1) all.emplace_back("channel");
    if (times() > 1) all.emplace_back("time");
    all.insert(all.end(), names.begin(), names.end());
    return all;
}

TableRow Selection::row_start(std::int64_t group) const {
    const std::int64_t channel = group / times();
    TableRow row;
    if (input->info.channels > 1) row.push_back(static_cast<double>(channel));
    if (times() > 1) row.push_back(static_cast<double>(group % times()));
    return row;
}

bool serves_frames(const VolumeInfo& operand, const VolumeInfo& input) {
    return (operand.times == 1 || operand.times == input.times) &&
           (operand.channels == 1 || operand.channels == input.channels);
}

void require_frames(const VolumeInfo& operand, const VolumeInfo& input, const std::string& name) {
    if (serves_frames(operand, input)) return;
    throw VolumeError(fmt::format(
        "the {} has {} time point(s) and {} channel(s), and the volume {} and {}; it needs as many, or one",
        name, operand.times, operand.channels, input.times, input.channels));
}

}  // namespace volfilter
