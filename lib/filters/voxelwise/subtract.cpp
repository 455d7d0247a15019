#include <cmath>

#include "filters/skeletons/voxelwise.hpp"
#include "volfilter/filters/voxelwise.hpp"

namespace volfilter {
namespace {

class SubtractStage final : public MapStage {
public:
    explicit SubtractStage(std::optional<double> number) : number_(number) {}

    void run(const Launch& launch) const override {
        const double number = number_.value_or(0);
        const double whole = std::abs(number) < 0x1p62 ? std::rint(number) : 0;
        const struct {
            std::int64_t whole;
            float rest;
            float number;
        } parameters{static_cast<std::int64_t>(whole), static_cast<float>(number - whole),
                     static_cast<float>(number)};
        skeletons::run_voxelwise(launch, "voxelwise/subtract.cl", parameters, number_ ? "-DNUMBER" : "");
    }

private:
    std::optional<double> number_;
};

}  // namespace

void Subtract::declare(Declaration<Subtract>& step) {
    step.name = "subtract";
    step.family = "Voxel by voxel";
    step.summary = "Subtract a number or another volume";
    step.definition =
        "Gives float32; the difference of two integers is rounded only once. The other volume must lie on "
        "the same grid. "
        "If it has one time point or channel, that serves for all. @input is the volume that the steps began "
        "with.";
    step.example = "subtract @input";
    step.argument("operand", &Subtract::operand, "What to subtract");
}

Node Subtract::lower(Graph& graph, const Node& input) const {
    std::vector<Node> inputs{input};
    if (!operand.number()) inputs.push_back(operand.on_grid_of(graph, input));
    return graph.map(std::make_shared<SubtractStage>(operand.number()), std::move(inputs),
                     skeletons::with_values(input->info, PixelType::float32));
}

}  // namespace volfilter
