#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "graph/work.hpp"

namespace volfilter {

/// The parameters of a prepared pipeline at one moment. Copies are cheap, and never change each other.
struct Settings {
    struct Change {
        /// Counts the changes, from 1.
        std::uint64_t number;
        std::size_t bytes;
        std::function<void(const void* from, void* to)> copy;
    };
    /// A step, and the offset of a field in its filter.
    using Place = std::pair<std::size_t, std::ptrdiff_t>;

    std::vector<std::shared_ptr<const void>> filters{};
    /// The last one of each field.
    std::map<Place, Change> changes{};
    std::optional<Region> region{};
};

/// Steps whose filters are changed where they lie, so that a graph can read its arguments again.
class SettableSteps {
public:
    explicit SettableSteps(const std::vector<Step>& given);

    const std::vector<Step>& steps() const { return steps_; }
    /// Takes those parameters, which may be older than its own, and says which fields have changed.
    std::vector<Field> take(const Settings& settings);

private:
    std::vector<std::shared_ptr<void>> filters_;
    std::vector<Step> steps_;
    /// The number is 0 where a field is as it was given.
    std::map<Settings::Place, Settings::Change> taken_;
};

}  // namespace volfilter
