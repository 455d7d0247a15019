#include "filters/transforms/chain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "filters/geometry/grids.hpp"
#include "filters/transforms/found.hpp"
#include "graph/work.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::transforms {
namespace {

using Convention = Transform::Convention;

/// From an index to FSL's coordinates: millimetres along the index axes, x reversed if they are right-handed.
Affine flirt_affine(const VolumeInfo& info) {
    const Geometry seen = grids::as_seen_by(grids::Program::fsl, info);
    Affine affine = Geometry::from_spacing(seen.spacing()).affine;
    if (determinant(seen.affine) > 0) {
        auto& x = affine[0];
        x[3] = x[0] * static_cast<double>(info.extent.x - 1);
        x[0] = -x[0];
    }
    return affine;
}

/// From a point to an index of a link's grid. One of the plane is the same at every z.
Affine index_in(const Affine& to_point, bool is_flat) {
    Affine to_index = grids::world_to_index(Geometry::from_affine(to_point));
    if (is_flat) to_index[2] = {};
    return to_index;
}

void follow_link(Graph& graph, Trace& trace, const Link& link) {
    if (link.is_matrix()) return trace.through(link.affine);
    const Affine to_index = index_in(link.affine, link.vectors.info().channels == 2);
    if (link.spline_order > 0) return trace.through_spline(link, to_index);
    trace.through_field(graph.input(as_source(link.vectors)), to_index, link.bounds);
}

}  // namespace

Affine to_point(World world, const VolumeInfo& volume) {
    if (world == World::fsl) return flirt_affine(volume);
    if (world == World::ras) return volume.geometry.affine;
    return flip_lps(
        (world == World::itk ? grids::as_seen_by(grids::Program::itk, volume) : volume.geometry).affine);
}

bool is_axial_image(const VolumeInfo& volume) {
    const Affine& affine = volume.geometry.affine;
    const Vec3<double> spacing = volume.geometry.spacing();
    const auto is_small = [&](int row, int column) {
        return std::abs(affine[row][column]) < 1e-6 * spacing[column];
    };
    return volume.extent.z == 1 && is_small(2, 0) && is_small(2, 1) && is_small(0, 2) && is_small(1, 2);
}

void require_field(const Graph& graph, const VolumeInfo& field) {
    if (field.times != 1 || (field.channels != 3 && (field.channels != 2 || field.extent.z != 1))) {
        throw VolumeError(
            fmt::format("{}: an ITK displacement field has 3 channels (2 for an image) and 1 time point, "
                        "not {} and {}{}",
                        graph.work().step, field.channels, field.times,
                        field.times == 3 ? "; FSL's and MRtrix's fields must be converted first" : ""));
    }
    grids::require_placed(field, "the field");
}

Chain::Chain(Graph& graph, std::vector<Transform::Matrix> members,
             const std::optional<Convention>& convention, bool inverse)
    : graph_(&graph) {
    for (Transform::Matrix& member : members) member = resolved(graph, member);
    const auto takes_it = [&](const Transform::Matrix& one) {
        return !one.convention() || one.convention() == convention;
    };
    if (convention && std::ranges::none_of(members, takes_it)) {
        const detail::Mapping& first = members.at(0).mapping();
        throw ArgumentError(
            first.found ? "a registration's transform knows what it means; leave out --convention"
            : first.word == "identity"
                ? "identity is the same in every convention; leave out --convention"
                : fmt::format("{} is an ITK transform; leave out --convention", first.called()));
    }
    if (inverse) std::ranges::reverse(members);
    for (const Transform::Matrix& member : members)
        members_.push_back(member_of(inverse ? member.inverted() : member, convention));
}

Chain::Member Chain::member_of(const Transform::Matrix& transform,
                               const std::optional<Convention>& convention) const {
    const detail::Mapping& mapping = transform.mapping();
    for (const std::string& file : mapping.files) graph_->note_input_file(file);
    if (const auto& found = mapping.found) return {transform, World::lps, {}, found->from, found->to};
    if (mapping.field) {
        const Node field = mapping.field->volume(*graph_);
        if (field->info.frames() == 1 && !mapping.path.empty()) {
            throw FileError(
                fmt::format("{} is neither an ITK transform nor a displacement field, which has 3 channels",
                            mapping.path));
        }
        require_field(*graph_, field->info);
        VolumeInfo grid = field->info;
        grid.geometry = grids::own_geometry(*graph_, field);
        if (grid.geometry.affine != field->info.geometry.affine) grid.metadata.erase("info.own spacing");
        // A field is ITK's, and refers to where that would place the volumes, unless it is known not to.
        return {transform, grid.metadata.contains("world.true") ? World::lps : World::itk, field, grid};
    }

    const std::optional<Convention> meaning = mapping.convention ? mapping.convention : convention;
    if (mapping.is_minc && meaning.value_or(Convention::fsl) == Convention::fsl) {
        throw ArgumentError(
            fmt::format("MINC's tools and ITK apply {} in opposite ways; give --convention ras --inverse to "
                        "do as mincresample does, or --convention itk to do as ITK does",
                        mapping.called()),
            {.remedy = "convention"});
    }
    if (!meaning) {
        throw ArgumentError(fmt::format(
            "{} does not say what its numbers mean; give --convention ras, itk or fsl", mapping.called()));
    }
    if (!inverse(mapping.linear))
        throw VolumeError(
            fmt::format("transform: {} is not finite, or flattens the volume", mapping.called()));
    if (meaning == Convention::fsl) return {transform.inverted(), World::fsl};
    return {transform, meaning == Convention::ras ? World::ras : World::itk};
}

VolumeInfo Chain::result_for(const VolumeInfo& input, const std::optional<Operand>& like) const {
    const std::optional<VolumeInfo>& own = members_.front().from;
    if (like || !own) return grids::result_like(*graph_, input, like);
    // What was found between volumes that have no spacing goes by their indices.
    const std::optional<VolumeInfo>& last = members_.back().to;
    if (!last || last->geometry.spacing_known) grids::require_placed(input, "the input");
    return grids::on_grid(input, *own);
}

Trace Chain::start(const VolumeInfo& grid) const {
    return {*graph_, grid, to_point(first_world(), grid)};
}

void Chain::follow(Trace& trace) const {
    for (auto member = members_.begin(); member != members_.end(); ++member) {
        if (member != members_.begin() && member->world != member[-1].world) {
            const std::optional<VolumeInfo>& between = member[-1].to ? member[-1].to : member->from;
            if (!between && (member->world == World::fsl || member[-1].world == World::fsl)) {
                throw ArgumentError(
                    "FLIRT's matrix refers to a volume that is not known here; chain it only with others of "
                    "its "
                    "kind, or apply it in a step of its own");
            }
            const VolumeInfo volume = between.value_or(VolumeInfo{});
            trace.through(product(to_point(member->world, volume),
                                  index_in(to_point(member[-1].world, volume), false)));
        }
        const detail::Mapping& mapping = member->transform.mapping();
        if (const Node& field = member->field; field && member->from) {
            const bool is_flat = field->info.channels == 2 && is_axial_image(*member->from);
            trace.through_field(field, index_in(to_point(member->world, *member->from), is_flat));
        } else if (const auto& found = mapping.found) {
            if (const auto& [vectors, bounds] = found->forwards; !vectors.empty())
                follow_link(*graph_, trace, {to_point(World::lps, vectors.info()), vectors, 0, bounds});
            trace.through(flip_lps(product(found->linear, flip_lps(grids::identity))));
        } else if (mapping.links.empty()) {
            trace.through(mapping.linear);
        }
        for (const Link& link : mapping.links) follow_link(*graph_, trace, link);
    }
}

Affine Chain::to_index_of(const VolumeInfo& input, const VolumeInfo& result) const {
    const auto is_flat = [](const Member& one) {
        return one.field ? one.field->info.channels == 2 : one.transform.mapping().is_flat;
    };
    // To ITK an image has no z, so two of them lie in one plane.
    return index_in(to_point(last_world(), input), std::ranges::all_of(members_, is_flat) &&
                                                       is_axial_image(input) && is_axial_image(result));
}

Node Chain::sample(const Node& input, const grids::Wishes& wishes, const VolumeInfo& result) const {
    Graph& graph = *graph_;
    const VolumeInfo& info = input->info;
    for (const Member& member : members_) {
        if (!member.field || member.field->info.channels == 3 || result.extent.z == 1) continue;
        throw VolumeError(
            fmt::format("{}: a displacement field for a volume has 3 channels, not 2", graph.work().step));
    }
    const auto is_linear = [](const Member& one) { return one.transform.is_linear(); };
    // Fields are read at once, so faults are told before that.
    if (!std::ranges::all_of(members_, is_linear))
        frameworks::require_fill(wishes.border, grids::fill_for(wishes.fill, wishes.border, info), info.type,
                                 true);

    Trace trace = start(result);
    if (info.content == Content::vectors) trace.keep_slopes();
    if (voxel_count(info.extent) > 1 << 20) trace.keep_rest_small();
    follow(trace);
    const frameworks::Resampling points = trace.points(to_index_of(info, result));
    const Affine to_index = index_in(to_point(last_world(), info), false);
    if (!trace.rest()) {
        grids::note_motion(graph, info, result, trace.points(to_index).to_input);
        return grids::sample(graph, input, wishes, points, result);
    }
    grids::note_motion(graph, info, result, std::nullopt);
    if (!info.meaning.gradients.empty())
        graph.messages().warn("a warp turns each voxel in its own way, so the result has no gradient table");
    Node moved = grids::sample(graph, input, wishes, points, result);
    if (info.content != Content::vectors) return moved;
    return trace.turned(moved, product(to_point(World::lps, info), to_index));
}

Affine Chain::linear_between(const VolumeInfo& fixed, const VolumeInfo& moving) const {
    for (const Member& member : members_) member.transform.affine();
    Trace trace = start(fixed);
    follow(trace);
    Affine to_input = trace.points(index_in(to_point(last_world(), moving), false)).to_input;
    to_input[2][3] = trace.points(to_index_of(moving, fixed)).to_input[2][3];
    return product(moving.geometry.affine, product(to_input, grids::world_to_index(fixed.geometry)));
}

}  // namespace volfilter::transforms
