#include <fmt/core.h>

#include "filters/skeletons/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

class CastStage final : public MapStage {
public:
    explicit CastStage(PixelType type) : type_(type) {}

    void run(const Launch& launch) const override {
        skeletons::run_voxelwise(launch, "voxelwise/cast.cl", 0);
    }

    void on_flags(std::uint32_t flags, Messages& messages) const override {
        if ((flags & 1) != 0) {
            messages.warn(fmt::format("cast: values beyond the range of {}, {} to {}, were saturated",
                                      to_string(type_), lowest_value(type_), highest_value(type_)));
        }
        if ((flags & 2) != 0) messages.warn("cast: NaN became 0");
    }

private:
    PixelType type_;
};

}  // namespace

void Cast::declare(Declaration<Cast>& step) {
    step.name = "cast";
    step.family = "Voxel by voxel";
    step.summary = "Change the voxel type";
    step.definition =
        "Rounds to nearest, ties to even, and saturates. NaN becomes 0 in an integer type. Warns if either "
        "changed a value.";
    step.example = "cast uint8";
    step.argument("type", &Cast::type, "The new type");
}

Node Cast::lower(Graph& graph, const Node& input) const {
    if (type == input->info.type) return input;
    return graph.map(std::make_shared<CastStage>(type), {input},
                     skeletons::with_values(input->info, type, input->info.content));
}

}  // namespace volfilter
