#include "volfilter/extend/choice.hpp"

#include <algorithm>

namespace volfilter::frameworks {
namespace {

class Choice final : public MapStage {
public:
    explicit Choice(std::vector<Candidate> candidates)
        : candidates_(std::move(candidates)), first_(*candidates_.front().stage) {}

    double cost(const Target& target) const override { return on(target, nullptr).cost(target); }
    std::optional<Extent> least_task(const Target& target) const override {
        return on(target, nullptr).least_task(target);
    }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        std::size_t most = on(target, nullptr).scratch(target, extent);
        for (const Candidate& candidate : candidates_) {
            if (candidate.takes && suits(candidate, target))
                most = std::max(most, candidate.stage->scratch(target, extent));
        }
        return most;
    }
    void run(const Launch& launch) const override { on(launch.target, &launch).run(launch); }
    void rehearse(const Launch& launch) const override { on(launch.target, &launch).rehearse(launch); }
    const MapStage* stand_in(const Target& target) const override {
        const auto is_better = [&](const Candidate& other) {
            return suits(other, target) && other.stage->cost(target) < first_.cost(target);
        };
        return std::ranges::any_of(candidates_, is_better) ? &first_ : nullptr;
    }

    Region needs(std::size_t input, const Region& output) const override {
        return first_.needs(input, output);
    }
    Extent grain() const override { return first_.grain(); }
    bool samples() const override { return first_.samples(); }
    bool interpolates() const override { return first_.interpolates(); }
    double texture_gain() const override { return first_.texture_gain(); }
    bool needs_textures() const override { return first_.needs_textures(); }
    bool writes_textures() const override {
        return std::ranges::all_of(candidates_,
                                   [](const Candidate& one) { return one.stage->writes_textures(); });
    }
    std::size_t host_memory() const override { return first_.host_memory(); }
    std::vector<std::byte> table() const override { return first_.table(); }
    std::size_t table_bytes() const override { return first_.table_bytes(); }
    bool raises_flags() const override { return first_.raises_flags(); }
    void on_flags(std::uint32_t flags, Messages& messages) const override {
        first_.on_flags(flags, messages);
    }
    std::vector<AnyValue> values() const override { return first_.values(); }
    int components(std::size_t input) const override { return first_.components(input); }
    int output_components() const override { return first_.output_components(); }

private:
    static bool suits(const Candidate& candidate, const Target& target) {
        return !candidate.suits || candidate.suits(target);
    }

    /// With no launch, among those that can do any.
    const MapStage& on(const Target& target, const Launch* launch) const {
        const MapStage* best = &first_;
        for (const Candidate& candidate : candidates_) {
            if (!suits(candidate, target) ||
                (candidate.takes && (launch == nullptr || !candidate.takes(*launch))))
                continue;
            if (candidate.stage->cost(target) < best->cost(target)) best = candidate.stage.get();
        }
        return *best;
    }

    std::vector<Candidate> candidates_;
    const MapStage& first_;
};

}  // namespace

std::shared_ptr<const MapStage> cheapest_of(std::vector<Candidate> candidates) {
    if (candidates.empty() || candidates.front().suits || candidates.front().takes)
        throw ArgumentError("the first of a filter's kernels must do any launch on any target");
    return candidates.size() == 1 ? candidates.front().stage
                                  : std::make_shared<Choice>(std::move(candidates));
}

}  // namespace volfilter::frameworks
