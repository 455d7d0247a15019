#include "frameworks/voxelwise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "core/tiling.hpp"

namespace volfilter::frameworks {
namespace fusion {
namespace {

/// Fusion stops here: longer programs are slow to build, and no longer bound by memory.
constexpr std::size_t max_lines = 400;
/// The bits of a stage's flags.
constexpr std::size_t max_warnings = 32;

/// An expression as the function `apply` of voxelwise.cl.
class Program {
public:
    /// The nodes in `fused` are computed rather than read.
    Program(Expression root, const Node& like, std::set<Node> fused)
        : root(std::move(root)), fused(std::move(fused)) {
        result_ = add(this->root, like->info.channels);
        std::erase_if(this->fused, [this](const Node& node) { return !names_.contains(node.get()); });
        if (inputs.empty()) inputs.push_back(like);  // a stage needs one
    }

    bool fits_one_launch() const {
        return inputs.size() <= max_voxelwise_inputs && warnings.size() <= max_warnings &&
               lines_.size() <= max_lines;
    }

    std::string source() const {
        std::string list;
        std::string parameters;
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            const std::string_view type = Expression(inputs[i])->type();
            list += fmt::format(" DO({}, in{})", type, i);
            parameters += fmt::format("{} in{}, ", type, i);
        }
        return fmt::format(
            "#include <frameworks/arithmetic.cl>\n"
            "#define FOR_EACH_INPUT(DO){}\n"
            "#define NUMBERS {}\n"
            "INLINE Output apply({}const long* numbers, uint* raised) {{\n{}\nreturn {};\n}}\n"
            "#include <frameworks/voxelwise.cl>\n",
            list, numbers_.size(), parameters, fmt::join(lines_, "\n"), result_);
    }

    /// Integers as they are, and floats as their bits.
    void append_numbers(std::int64_t channel, std::vector<std::int64_t>& table) const {
        for (const auto& [number, channels] : numbers_) {
            const double value = number->value(channel % channels);
            table.push_back(number->kind == Expression::Term::Kind::integer
                                ? static_cast<std::int64_t>(value)
                                : std::bit_cast<std::int32_t>(static_cast<float>(value)));
        }
    }

    Expression root;
    std::set<Node> fused;
    std::vector<Node> inputs;
    /// One for each bit of the flags.
    std::vector<std::string> warnings;
    std::vector<const Reduction*> relies_on;
    /// The steps of the fused nodes, in order.
    std::vector<std::string> steps;
    double cost = 4;

private:
    struct Number {
        Expression term;
        std::int64_t channels;  ///< of the node that it belongs to
    };

    /// Each gives the name of the variable that holds the value.
    const std::string& add(const Expression& term, std::int64_t channels);
    const std::string& add(const Node& node);

    std::map<const void*, std::string> names_;
    std::vector<std::string> lines_;
    std::vector<Number> numbers_;
    std::string result_;
};

/// `Place` in voxelwise.cl.
struct Place {
    std::int64_t first;
    std::int64_t row_pitch;
    std::int64_t slice_pitch;
};

Place place_of(const Brick::Shape& brick, const Index& position) {
    Index index;
    for (int axis = 0; axis < 3; ++axis) {
        index[axis] = position[axis] - brick.origin.at(axis);
        if (index[axis] < 0) index[axis] += brick.volume_extent.at(axis);
    }
    return {index.x + index.y * brick.row_pitch + index.z * brick.slice_pitch, brick.row_pitch,
            brick.slice_pitch};
}

/// Rows that follow each other without a gap in every brick are one long row, which has only one ragged end.
Extent with_rows_joined(Extent extent, const std::vector<Place>& places) {
    for (const auto& [axis, pitch] : {std::pair(1, &Place::row_pitch), std::pair(2, &Place::slice_pitch)}) {
        const auto follows = [&, pitch = pitch](const Place& place) { return place.*pitch == extent.x; };
        if (extent[axis] > 1 && !std::ranges::all_of(places, follows)) break;
        extent.x *= std::exchange(extent[axis], 1);
    }
    return extent;
}

class ProgramStage final : public MapStage {
public:
    ProgramStage(Program program, std::int64_t channels)
        : program(std::move(program)), source_(this->program.source()), channels_(channels) {}

    double cost(const Target& /*target*/) const override { return program.cost; }
    std::vector<const Reduction*> relies_on() const override { return program.relies_on; }

    std::vector<std::byte> table() const override {
        std::vector<std::int64_t> numbers;
        for (std::int64_t channel = 0; channel < channels_; ++channel)
            program.append_numbers(channel, numbers);
        return to_table(numbers);
    }

    void run(const Launch& launch) const override {
        std::vector<Brick> bricks = launch.inputs;
        bricks.push_back(*launch.output);
        std::vector<Place> places;
        places.reserve(bricks.size());
        for (const Brick& brick : bricks) places.push_back(place_of(brick.shape, launch.region.start));
        const Extent extent = with_rows_joined(launch.region.extent, places);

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
        detail::append(next, launch.table);
        detail::append(next, launch.channel);
        detail::append(next, launch.flags);

        std::string options = fmt::format("-DGROUP_ROWS={}", rows);
        if (target.device.info().rounds_division)
            options += " -DROUNDS_DIVISION -cl-fp32-correctly-rounded-divide-sqrt";
        launch.kernel({source_, "expression", options}, "voxelwise")
            .launch({on_cpu ? 1 : group_width, groups * rows}, arguments.data(), arguments.size());
    }

    void on_flags(std::uint32_t flags, Messages& messages) const override {
        for (std::size_t bit = 0; bit < program.warnings.size(); ++bit) {
            if ((flags >> bit & 1) != 0) messages.warn(program.warnings[bit]);
        }
    }

    const Program program;

private:
    std::string source_;
    std::int64_t channels_;
};

/// Null if the node is of another kind.
const Program* program_of(const Node& node) {
    const auto* stage = dynamic_cast<const ProgramStage*>(node->stage.get());
    return stage != nullptr ? &stage->program : nullptr;
}

const std::string& Program::add(const Node& node) {
    if (const auto known = names_.find(node.get()); known != names_.end()) return known->second;
    if (!fused.contains(node)) {
        inputs.push_back(node);
        return names_[node.get()] = fmt::format("in{}", inputs.size() - 1);
    }
    const std::string name = add(program_of(node)->root, node->info.channels);
    const std::string step = node->step.substr(node->step.rfind('+') + 1);
    if (steps.empty() || steps.back() != step) steps.push_back(step);
    return names_[node.get()] = name;
}

const std::string& Program::add(const Expression& term, std::int64_t channels) {
    if (term->node) return add(term->node);
    if (const auto known = names_.find(term.operator->()); known != names_.end()) return known->second;
    std::string code;
    if (term->value) {
        const bool whole = term->kind == Expression::Term::Kind::integer;
        code =
            fmt::format(fmt::runtime(whole ? "numbers[{}]" : "as_float((int)numbers[{}])"), numbers_.size());
        numbers_.push_back({term, channels});
        relies_on.insert(relies_on.end(), term->relies_on.begin(), term->relies_on.end());
    } else {
        std::array<std::string, 3> operands;
        for (std::size_t i = 0; i < term->operands.size(); ++i)
            operands.at(i) = add(term->operands[i], channels);
        code = fmt::format(fmt::runtime(term->code), operands[0], operands[1], operands[2]);
        cost += term->cost;
        if (!term->warning.empty()) {
            lines_.push_back(fmt::format("*raised |= (uint){} << {};", operands[1], warnings.size()));
            warnings.push_back(term->warning);
        }
    }
    const std::string name = fmt::format("t{}", lines_.size());
    lines_.push_back(fmt::format("const {} {} = {};", term->type(), name, code));
    return names_[term.operator->()] = name;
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
    for (const Graph::Action& action : graph.actions()) {
        if (action.reduction) note(action.inputs);
    }
    // A node's readers all come after it.
    for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend() && !candidates.empty(); ++node) {
        candidates.erase(*node);
        if (program_of(*node) == nullptr) note((*node)->inputs);
    }
    return found;
}

Node add_node(Graph& graph, const Program& program, const VolumeInfo& info) {
    return graph.map(std::make_shared<ProgramStage>(program, info.channels), program.inputs, info);
}

}  // namespace
}  // namespace fusion

Node voxelwise(Graph& graph, const Expression& value, const Node& like, PixelType type, Content content) {
    using fusion::Program;
    Expression root = value.to(type);
    if (root->makes_nan) root = Expression(Expression::Term{.code = "one_nan({0})", .operands = {root}});
    Program program(root, like, {});
    if (program.inputs.size() > max_voxelwise_inputs)
        throw ArgumentError(fmt::format("an expression reads at most {} volumes", max_voxelwise_inputs));
    const VolumeInfo info = with_values(like->info, type, content);
    // This checks the time points and channels. It costs nothing if a fused node takes its place.
    Node alone = fusion::add_node(graph, program, info);

    for (const Node& input : alone->inputs) {
        const Program* before = fusion::program_of(input);
        if (before == nullptr) continue;
        std::set<Node> fused = before->fused;
        fused.insert(input);
        for (const Node& node : fusion::computed_anyway(graph, fused)) fused.erase(node);
        if (!fused.contains(input)) continue;
        fused.insert(program.fused.begin(), program.fused.end());
        Program longer(root, like, std::move(fused));
        if (longer.fits_one_launch()) program = std::move(longer);
    }
    if (program.steps.empty()) return alone;
    if (program.steps.back() != alone->step) program.steps.push_back(alone->step);
    graph.begin_step(fmt::format("{}", fmt::join(program.steps, "+")));
    Node node = fusion::add_node(graph, program, info);
    graph.begin_step(alone->step);
    return node;
}

}  // namespace volfilter::frameworks
