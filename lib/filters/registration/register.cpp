#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/registration/sides.hpp"
#include "filters/transforms/chain.hpp"
#include "filters/transforms/found.hpp"
#include "filters/transforms/output.hpp"
#include "filters/voxelwise/naming.hpp"
#include "graph/work.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter {
namespace {

/// The fit, and what the linear part does to the middle of the fixed volume.
Report fit_report(const registration::Match& found, const VolumeInfo& fixed) {
    const Affine& map = found.linear;
    const auto middle = [&](int axis) { return static_cast<double>(fixed.extent[axis] - 1) / 2; };
    const Vec3<double> from = fixed.geometry.to_world({middle(0), middle(1), middle(2)});
    const Vec3<double> shift = Geometry{map}.to_world(from) - from;
    const Affine turn = nearest_rotation(map);
    // A mirror, which only --initial can bring, is no part of the angle.
    const double cosine = (turn[0][0] + turn[1][1] + turn[2][2] - determinant(turn)) / 2;
    const double degrees = std::acos(std::clamp(cosine, -1.0, 1.0)) * 180 / std::numbers::pi;
    const bool is_image = std::min({fixed.extent.x, fixed.extent.y, fixed.extent.z}) == 1;
    const double scale = std::pow(std::abs(determinant(map)), is_image ? 1.0 / 2 : 1.0 / 3);

    const auto rounded = [](double value, double parts) { return std::round(value * parts) / parts; };
    const Vec3<double> spacing = fixed.geometry.spacing();
    const double shift_parts =
        std::pow(10, 2 - std::round(std::log10(std::min({spacing.x, spacing.y, spacing.z, 1.0}))));
    const char* shift_name = fixed.geometry.spacing_known ? "shift_mm" : "shift_vox";
    return {.step = "register",
            .columns = {"correlation", "chance", "overlap", shift_name, "rotation_deg", "scale"},
            .rows = {{rounded(found.fit.correlation, 1e3), rounded(found.fit.chance, 1e3),
                      rounded(found.fit.overlap, 1e2),
                      rounded(std::hypot(shift.x, shift.y, shift.z), shift_parts), rounded(degrees, 1e2),
                      rounded(scale, 1e3)}},
            .name = "fit"};
}

/// What can be refused without a look at the voxels.
void require_sound(const Register& step, const VolumeInfo& input) {
    for (const auto* file : {&step.save_transform, &step.save_inverse}) {
        if (*file) transforms::require_holds(**file, step.model != Model::deformable);
    }
    if (step.name) require_name(*step.name);
    if (step.convention && !step.initial) throw ArgumentError("--convention has no effect without --initial");
    frameworks::require_fill(step.border, grids::fill_for(step.fill, step.border, input), input.type, false);
}

const registration::Match& evaluated(Graph& graph, const Value<registration::Match>& match) {
    try {
        return graph.evaluate(match);
    } catch (const BudgetError& error) {
        if (!std::string_view(error.what()).starts_with("register")) throw;
        throw BudgetError(
            fmt::format(
                "register holds both volumes whole, so this job needs at least --memory {}; with a coarser "
                "--resolution it needs less, and the result still has full size",
                text::format_bytes(error.least())),
            error.least());
    }
}

}  // namespace

void Register::declare(Declaration<Register>& step) {
    step.name = "register";
    step.family = "Registration";
    step.summary = "Aligns the volume with a fixed one, and samples it on that one's grid";
    step.definition =
        "Finds the transform from each point of the fixed volume to the same place in the input, and applies "
        "it as "
        "transform does. Both are volumes, or both are images, on any grids. It searches for its own start "
        "among all "
        "rotations, and prefers the one that the headers give. The metric auto is ncc for one contrast, and "
        "mi for two. "
        "Time points and channels are averaged for the fit, and all move alike. NaN is outside the mask. It "
        "fails if "
        "a volume is constant, a mask is empty, nothing overlaps, or the fit is no better than chance. Both "
        "volumes "
        "are held whole, and count against --memory.";
    step.effect = {Effect::Values::sampled, Effect::Anatomy::moves};
    step.wide = WideInput::exact;
    step.example = "rotate 40deg register fixed.nii.gz --model rigid";
    step.argument("fixed", &Register::fixed, "The volume to align with").type = "volume";
    step.option("model", &Register::model,
                "What it may do to the volume; deformable begins with an affine fit");
    step.option("metric", &Register::metric, "Local correlation, mutual information or squared differences");
    step.option("mask", &Register::mask,
                "Compares the fixed volume only where this is not 0; it may have any grid")
        .type = "volume";
    step.option("moving-mask", &Register::moving_mask, "The same for the input").type = "volume";
    step.option("initial", &Register::initial,
                "A linear transform to start from, in place of the search for one; identity starts where the "
                "volumes lie");
    step.option("convention", &Register::convention, "What a bare matrix as --initial means");
    step.option("resolution", &Register::resolution,
                "Registers at this coarser spacing, in less memory; the result still has full size");
    step.option("save-transform", &Register::save_transform,
                "Writes the transform as .tfm, .mat or .h5, or as a displacement field");
    step.option("save-inverse", &Register::save_inverse,
                "The same for its inverse, which brings the fixed volume onto the input");
    step.option("name", &Register::name, "Lets @NAME stand for the transform in later steps");
    grids::declare_sampling(step);
    step.results.push_back({"fit", "table", "How well the volumes agree, and how far the input has moved"});
    step.result<Transform::Matrix>("transform", "From a point of the fixed volume to the input");
    step.result<Transform::Matrix>("inverse", "From a point of the input to the fixed volume");
}

Node Register::lower(Graph& graph, const Node& input) const {
    require_sound(*this, input->info);
    const Node reference = fixed.exact_volume(graph);
    const registration::Sides sides = registration::sides_of(graph, *this, reference, input);
    VolumeInfo grid = reference->info;
    grid.geometry = grids::own_geometry(graph, reference);
    if (grid.geometry.affine != reference->info.geometry.affine) grid.metadata.erase("info.own spacing");

    registration::MatchingWishes wishes{
        model, metric, {}, save_inverse || name || graph.work().hands_over_values};
    if (initial)
        wishes.initial = transforms::Chain(graph, {*initial}, convention).linear_between(grid, input->info);
    const Value<registration::Match> match = registration::match(graph, sides.fixed, sides.moving, wishes);
    const registration::Match& found = evaluated(graph, match);
    const Transform::Matrix transform =
        transforms::between(grid, input->info, found.linear, found.field, found.inverse_field);

    graph.deliver([report = fit_report(found, grid), &to = graph.messages()] { to.report(report); });
    if (graph.work().hands_over_values) {
        graph.give("transform", Value(transform));
        graph.give("inverse", Value(transform.inverted()));
    }
    if (save_transform) transforms::save(graph, *save_transform, transform);
    if (save_inverse) transforms::save(graph, *save_inverse, transform.inverted());
    if (name) transforms::set_name(graph, *name, transform);
    const transforms::Chain chain(graph, {transform});
    return chain.sample(input, grids::Wishes(*this), chain.result_for(input->info));
}

Registration Register::find(const std::shared_ptr<Source>& moving, const RunOptions& options) const {
    RunOptions own = options;
    own.reads_only_rows = false;
    Registration found;
    for (const Report& report : Pipeline(*this).measure(moving, own)) {
        if (report.name == "fit") found.fit = {report.rows[0][0], report.rows[0][1], report.rows[0][2]};
        if (report.name == "transform") found.transform = report.get<Transform::Matrix>();
        if (report.name == "inverse") found.inverse = report.get<Transform::Matrix>();
    }
    return found;
}

}  // namespace volfilter
