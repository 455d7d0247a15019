#include "filters/transforms/found.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/affine.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/transforms/field_survey.hpp"
#include "filters/transforms/mapping.hpp"
#include "filters/voxelwise/naming.hpp"
#include "graph/work.hpp"
#include "platform/threads.hpp"

namespace volfilter::transforms {
namespace {

/// Turns a field that takes p to p + field(p) into one that takes it there by linear(p + field(p)).
Found::Field before_linear(Volume field, const Affine& back_in_ras) {
    if (field.empty()) return {};
    if (field.type() != PixelType::float32 || field.info().channels != 3 || field.info().times != 1)
        throw ArgumentError("the field of a registration has three channels of float32");
    const Affine back = flip_lps(product(back_in_ras, flip_lps(grids::identity)));
    const Affine to_point = flip_lps(field.geometry().affine);
    const Affine way = weighted_sum(product(back, to_point), -1, to_point);
    const Extent& extent = field.extent();
    const auto width = static_cast<int>(extent.x);
    const std::array frames{field.mutable_frame(0), field.mutable_frame(1), field.mutable_frame(2)};
    std::vector<Bounds> of_slices(extent.z);
    parallel_for(extent.z, [&](std::int64_t z) {
        std::vector<float> rows(3 * extent.x);
        const float* l = rows.data();
        const float* p = l + width;
        const float* s = p + width;
        for (std::int64_t y = 0; y < extent.y; ++y) {
            const auto row = [&](int axis) { return reinterpret_cast<float*>(frames[axis].row(y, z)); };
            for (int axis = 0; axis < 3; ++axis) std::copy_n(row(axis), width, &rows[axis * extent.x]);
            for (int axis = 0; axis < 3; ++axis) {
                const std::array<double, 4> by = back[axis];
                const double step = way[axis][0];
                const double first = value_at(way[axis], {0, y, z});
                float* to = row(axis);
                for (int x = 0; x < width; ++x)
                    to[x] = static_cast<float>(first + step * x + by[0] * l[x] + by[1] * p[x] + by[2] * s[x]);
                widen_bounds({to, static_cast<std::size_t>(width)}, of_slices[z].least[axis],
                             of_slices[z].most[axis]);
            }
        }
    });
    Bounds bounds;
    for (const Bounds& slice : of_slices) {
        for (int axis = 0; axis < 3; ++axis) {
            bounds.least[axis] = std::min(bounds.least[axis], slice.least[axis]);
            bounds.most[axis] = std::max(bounds.most[axis], slice.most[axis]);
        }
    }
    return {field.with_content(Content::intensity), bounds};
}

}  // namespace

Transform::Matrix between(const VolumeInfo& fixed, const VolumeInfo& moving, const Affine& linear,
                          Volume field, Volume inverse) {
    const std::optional<Affine> back = volfilter::inverse(linear);
    if (!back) throw VolumeError("the transform that was found is not finite, or flattens the volume");
    return matrix_of({fixed, moving, linear, before_linear(std::move(field), *back),
                      before_linear(std::move(inverse), linear)});
}

void set_name(Graph& graph, const std::string& name, const Transform::Matrix& transform) {
    require_name(name);
    graph.work().names.erase(name);
    graph.work().transform_names[name] = Value<Transform::Matrix>(transform);
}

Transform::Matrix resolved(Graph& graph, const Transform::Matrix& transform) {
    const detail::Mapping& mapping = transform.mapping();
    if (mapping.name.empty()) return transform;
    const Work& work = graph.work();
    const auto named = work.transform_names.find(mapping.name);
    if (named == work.transform_names.end() && !work.names.contains(mapping.name)) {
        throw ArgumentError(
            fmt::format("no transform is named @{0}; put 'register --name {0}' earlier or, for a "
                        "file, write ./@{0}",
                        mapping.name));
    }
    const Transform::Matrix meant = named == work.transform_names.end()
                                        ? Transform::Matrix::field(Operand::named(mapping.name))
                                        : *static_cast<const Transform::Matrix*>(named->second.cell()->get());
    return mapping.is_inverse_of_name ? meant.inverted() : meant;
}

void Naming::declare(Declaration<Naming>& step) {
    step.name = "name";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.measures = true;
}

Node Naming::lower(Graph& graph, const Node& input) const {
    set_name(graph, name, transform);
    return input;
}

}  // namespace volfilter::transforms
