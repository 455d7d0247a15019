#include "run/settings.hpp"

namespace volfilter {

SettableSteps::SettableSteps(const std::vector<Step>& given) {
    for (const Step& step : given) steps_.emplace_back(step.info(), filters_.emplace_back(step.copy()));
}

std::vector<Field> SettableSteps::take(const Settings& settings) {
    for (const auto& [place, change] : settings.changes) {
        if (!taken_.contains(place)) taken_[place] = {0, change.bytes, change.copy};
    }
    std::vector<Field> changed;
    for (auto& [place, taken] : taken_) {
        const auto wanted = settings.changes.find(place);
        const std::uint64_t number = wanted == settings.changes.end() ? 0 : wanted->second.number;
        if (std::exchange(taken.number, number) == number) continue;
        void* filter = filters_[place.first].get();
        taken.copy(settings.filters[place.first].get(), filter);
        changed.emplace_back(static_cast<const char*>(filter) + place.second, taken.bytes);
    }
    return changed;
}

}  // namespace volfilter
