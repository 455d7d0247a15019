#pragma once

#include <map>

#include "volfilter/extend/graph.hpp"

namespace volfilter::objects {

/// Tells, for each frame of a volume that nothing marks, whether its values are labels.
class Look final : public Reduction {
public:
    explicit Look(const Extent& volume) : volume_(volume) {}

    /// Labels are whole numbers, two or more besides zero, that lie in flat patches.
    bool is_of_labels(std::int64_t time, std::int64_t channel) const;

    bool reports() const override { return false; }
    bool raises_flags() const override { return false; }
    Region needs(std::size_t input, const Region& output) const override;
    std::size_t scratch(const Target& target, const Extent& extent) const override;
    void rehearse(const Launch& launch) const override;
    Partial run(const Launch& launch) const override;
    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override;

private:
    Extent volume_;
    std::map<std::pair<std::int64_t, std::int64_t>, Partial> frames_;
};

}  // namespace volfilter::objects
