#include "core/history.hpp"

#include <algorithm>

#include "core/affine.hpp"
#include "core/text.hpp"

namespace volfilter {
namespace {

/// The first holds the words of the flags that are set, and the second the numbers of the map.
constexpr const char* changes_key = "history.changes";
constexpr const char* map_key = "history.index map";

constexpr std::array<std::pair<std::string_view, bool History::*>, 6> history_flags{{
    {"values", &History::values_changed},
    {"blended", &History::blended},
    {"quantity", &History::quantity_changed},
    {"frames", &History::frames_changed},
    {"grid", &History::regridded},
    {"place", &History::moved},
}};

}  // namespace

History History::of(const VolumeInfo& info) {
    History history;
    if (const auto changes = info.metadata.find(changes_key); changes != info.metadata.end()) {
        const std::vector<std::string_view> words = text::words(changes->second);
        for (const auto& [word, flag] : history_flags) history.*flag = std::ranges::count(words, word) > 0;
    }
    if (const auto map = info.metadata.find(map_key); map != info.metadata.end())
        history.index_map = parse_affine(map->second);
    return history;
}

void History::store(VolumeInfo& info) const {
    if (info.metadata.empty()) return;
    std::string changes;
    for (const auto& [word, flag] : history_flags) {
        if (this->*flag) changes.append(changes.empty() ? "" : " ").append(word);
    }
    if (!changes.empty()) info.metadata[changes_key] = changes;
    if (regridded) info.metadata[map_key] = index_map ? affine_text(*index_map) : "";
}

History History::regridded_by(const std::optional<Affine>& map) const {
    History next = *this;
    next.values_changed = next.regridded = true;
    next.index_map = map && index_map ? std::optional(product(*map, *index_map)) : std::nullopt;
    return next;
}

}  // namespace volfilter
