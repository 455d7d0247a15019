#include "volfilter/extend/voxelwise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "core/tiling.hpp"
#include "frameworks/formula.hpp"
#include "graph/work.hpp"

namespace volfilter::frameworks {
namespace fusion {
namespace {

/// `Place` in voxelwise.cl, or `TexturePlace`.
using Place = std::array<std::int64_t, 3>;

Place place_of(const Brick& brick, const Index& position) {
    const Brick::Shape& shape = brick.shape;
    Index index;
    for (int axis = 0; axis < 3; ++axis) {
        index[axis] = position[axis] - shape.origin.at(axis);
        if (index[axis] < 0) index[axis] += shape.volume_extent.at(axis);
    }
    if (brick.memory.is_texture()) return {index.x, index.y, index.z};
    return {index.x + index.y * shape.row_pitch + index.z * shape.slice_pitch, shape.row_pitch,
            shape.slice_pitch};
}

/// Rows that follow each other without a gap in every buffer are one long row, which has only one ragged end.
Extent with_rows_joined(Extent extent, const std::vector<Brick>& bricks) {
    for (const auto& [axis, pitch] :
         {std::pair(1, &Brick::Shape::row_pitch), std::pair(2, &Brick::Shape::slice_pitch)}) {
        const auto follows = [&, pitch = pitch](const Brick& brick) {
            return !brick.memory.is_texture() && brick.shape.*pitch == extent.x;
        };
        if (extent[axis] > 1 && !std::ranges::all_of(bricks, follows)) break;
        extent.x *= std::exchange(extent[axis], 1);
    }
    return extent;
}

class FormulaStage final : public MapStage, public TakesWideVoxels {
public:
    FormulaStage(Formula formula, const VolumeInfo& output)
        : formula(std::move(formula)),
          times_(this->formula.varies_in_time() ? output.times : 1),
          channels_(output.channels),
          type_(output.type) {}

    double cost(const Target& /*target*/) const override { return formula.cost; }
    bool samples() const override {
        return formula.inputs.size() == 1 && is_native(formula.inputs.front()->info.type);
    }
    bool writes_textures() const override { return is_native(type_); }
    std::vector<AnyValue> values() const override { return formula.values; }
    bool raises_flags() const override { return !formula.warnings.empty(); }
    std::size_t table_bytes() const override {
        return takes_numbers_by_value() ? 0
                                        : times_ * channels_ * formula.number_count() * sizeof(std::int64_t);
    }

    std::vector<std::byte> table() const override {
        std::vector<std::int64_t> numbers;
        for (std::int64_t row = 0; !takes_numbers_by_value() && row < times_ * channels_; ++row)
            formula.append_numbers(row / channels_, row % channels_, numbers);
        return to_table(numbers);
    }

    void rehearse(const Launch& launch) const override { kernel_of(launch); }
    void run(const Launch& launch) const override {
        std::vector<Brick> bricks = launch.inputs;
        bricks.push_back(*launch.output);
        std::vector<Place> places;
        places.reserve(bricks.size());
        for (const Brick& brick : bricks) places.push_back(place_of(brick, launch.region.start));
        const Extent extent = with_rows_joined(launch.region.extent, bricks);

        const Target& target = launch.target;
        const bool on_cpu = target.uses_cpu_schedule();
        const std::int64_t piece = on_cpu ? 32768 : 1024;
        const std::int64_t pieces = ceil_div(extent.x, piece) * extent.y * extent.z;
        const std::int64_t rows = on_cpu ? 1 : group_rows(target);
        // Enough groups to fill a GPU; each takes many pieces, and raises its flags once.
        const std::int64_t groups =
            std::min<std::int64_t>(ceil_div(pieces, rows), on_cpu ? cpu_workers(target, extent)
                                                                  : 16 * target.device.info().compute_units);

        const Int3 joined = to_int3(extent);
        std::vector<detail::Argument> arguments(2 * bricks.size() + 5);
        detail::Argument* next = arguments.data();
        for (std::size_t i = 0; i < bricks.size(); ++i) {
            detail::append(next, bricks[i].memory);
            detail::append(next, places[i]);
        }
        detail::append(next, joined);
        detail::append(next, piece);
        std::vector<std::int64_t> numbers;
        if (takes_numbers_by_value()) formula.append_numbers(launch.time, launch.channel, numbers);
        numbers.push_back(0);  // an array cannot be empty
        const detail::Bytes by_value{numbers.data(), numbers.size() * sizeof(std::int64_t)};
        takes_numbers_by_value() ? detail::append(next, by_value) : detail::append(next, launch.table);
        const std::int64_t row_of_numbers = launch.time % times_ * channels_ + launch.channel;
        detail::append(next, row_of_numbers);
        detail::append(next, launch.flags);

        kernel_of(launch).launch({on_cpu ? 1 : group_width, groups * rows}, arguments.data(),
                                 arguments.size());
    }

    void on_flags(std::uint32_t flags, Messages& messages) const override {
        for (std::size_t bit = 0; bit < formula.warnings.size(); ++bit) {
            const Expression::Term& term = *formula.warnings[bit];
            if ((flags >> bit & 1) == 0) continue;
            if (term.refusal) throw VolumeError(term.warning, *term.refusal);
            messages.warn(term.warning);
        }
    }

    const Formula formula;

private:
    /// Where they fit the 1,024 bytes that OpenCL promises for arguments.
    bool takes_numbers_by_value() const { return formula.number_count() <= 48 && formula.inputs.size() <= 8; }

    Kernel kernel_of(const Launch& launch) const {
        const Target& target = launch.target;
        std::call_once(written_, [this] { source_ = formula.source(); });
        std::string options =
            fmt::format("-DGROUP_ROWS={}", target.uses_cpu_schedule() ? 1 : group_rows(target));
        if (target.device.info().rounds_division)
            options += " -DROUNDS_DIVISION -cl-fp32-correctly-rounded-divide-sqrt";
        KernelSource source{source_,
                            "expression",
                            options,
                            true,
                            {kernel_struct<Place>("Place"), kernel_struct<Place>("TexturePlace")},
                            true};
        if (takes_numbers_by_value()) {
            source.options += " -DNUMBERS_BY_VALUE";
            source.structs.push_back({"Numbers", (formula.number_count() + 1) * sizeof(std::int64_t)});
        }
        return launch.kernel(std::move(source), "voxelwise");
    }

    mutable std::once_flag written_;
    mutable std::string source_;
    /// The table of numbers has a row for each pair of these.
    std::int64_t times_;
    std::int64_t channels_;
    PixelType type_;
};

/// Null if the node is of another kind.
const Formula* formula_of(const Node& node) {
    const auto* stage = dynamic_cast<const FormulaStage*>(node->stage.get());
    return stage != nullptr ? &stage->formula : nullptr;
}

/// Those of the candidates that are computed in any case, because they are measured or another kind of stage
/// reads them. To fuse them would be to compute them again, in every round of a chain that comes back to a
/// name.
std::set<Node> computed_anyway(const Graph& graph, std::set<Node> candidates) {
    std::set<Node> found;
    const auto note = [&](const std::vector<Node>& inputs) {
        for (const Node& input : inputs) {
            if (candidates.erase(input) > 0) found.insert(input);
        }
    };
    for (const Action& action : graph.work().actions) {
        if (action.reduction) note(action.volumes);
    }
    // A node's readers all come after it.
    const auto& nodes = graph.work().nodes;
    for (auto node = nodes.rbegin(); node != nodes.rend() && !candidates.empty(); ++node) {
        candidates.erase(*node);
        if (formula_of(*node) == nullptr) note((*node)->inputs);
    }
    return found;
}

Node add_node(Graph& graph, Formula formula, const VolumeInfo& info) {
    std::vector<Node> inputs = formula.inputs;
    return graph.map(std::make_shared<FormulaStage>(std::move(formula), info), std::move(inputs), info);
}

}  // namespace
}  // namespace fusion

Node voxelwise(Graph& graph, const Expression& value, const Node& like, PixelType type, Content content) {
    Expression root = value.to(type);
    if (root->makes_nan) root = Expression(Expression::Term{.code = "one_nan({0})", .operands = {root}});
    Formula formula(root, like, {});
    if (formula.inputs.size() > max_voxelwise_inputs)
        throw ArgumentError(fmt::format("an expression reads at most {} volumes", max_voxelwise_inputs));
    for (const Node& input : formula.inputs) {
        if (input->info.extent == like->info.extent) continue;
        throw ArgumentError(fmt::format("an expression of {} voxels cannot read a volume of {}",
                                        to_string(like->info.extent), to_string(input->info.extent)));
    }
    const VolumeInfo info = with_values(like->info, type, content);
    // This checks the time points and channels. It costs nothing if a fused node takes its place.
    Node alone = fusion::add_node(graph, formula, info);

    for (const Node& input : alone->inputs) {
        const Formula* before = fusion::formula_of(input);
        // What was computed before a loop is not computed again in each round.
        const auto& loops = graph.work().open_loops;
        if (before == nullptr || (!loops.empty() && input->number < loops.back()->first_node)) continue;
        std::set<Node> fused = before->fused;
        fused.insert(input);
        for (const Node& node : fusion::computed_anyway(graph, fused)) fused.erase(node);
        if (!fused.contains(input)) continue;
        fused.insert(formula.fused.begin(), formula.fused.end());
        Formula longer(root, like, [&](const Node& node) {
            // An evaluation may have stored it meanwhile.
            const Formula* own = fused.contains(node) ? fusion::formula_of(node) : nullptr;
            return own != nullptr ? &own->root : nullptr;
        });
        if (longer.fits_one_launch()) formula = std::move(longer);
    }
    if (formula.steps.empty()) return alone;
    if (formula.steps.back() != alone->step) formula.steps.push_back(alone->step);
    graph.work().step = fmt::format("{}", fmt::join(formula.steps, "+"));
    Node node = fusion::add_node(graph, std::move(formula), info);
    graph.work().step = alone->step;
    return node;
}

}  // namespace volfilter::frameworks
