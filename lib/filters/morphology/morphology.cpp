#include "volfilter/filters/morphology.hpp"

#include <algorithm>

#include "filters/morphology/marching.hpp"
#include "frameworks/box.hpp"
#include "frameworks/window.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter {
namespace {

using enum MorphologyOperation;

/// A dilation or an erosion.
struct Extreme {
    Vec3<double> radius;
    Shape shape;
    Border border;
    double fill;

    Node operator()(Graph& graph, const Node& input, MorphologyOperation operation) const {
        const char* options = operation == dilate ? "-DEXTREME=VECTOR_MAX" : "-DEXTREME=VECTOR_MIN";
        const VolumeInfo& info = input->info;
        Node node = input;
        const MarchingExtreme on_gpu{operation == erode, border, fill};
        const auto cheapest = [&](const Extent& reach, frameworks::TileKernel kernel,
                                  const std::optional<frameworks::Candidate>& marching) {
            kernel.options = options;
            kernel.cost *=
                static_cast<double>(size_of(info.type)) / 4;  // a vector holds more of a narrow type
            std::vector<frameworks::Candidate> kernels{
                {frameworks::tile_stage(info, reach, border, fill, std::move(kernel))}};
            if (marching) kernels.push_back(*marching);
            return frameworks::cheapest_of(std::move(kernels));
        };

        Extent reach = frameworks::reach_of(radius, frameworks::max_box_radius, info.extent);
        if (shape == Shape::ball) {
            frameworks::Window window(radius, shape, border, info.extent);
            if (!window.is_even_box) {
                window.reach.x = within_side(window.reach.x, info.extent.x);
                const auto stage =
                    cheapest(window.reach, ball_kernel(std::move(window.whole_rows), window.reach.x),
                             on_gpu.ball(radius, info.extent));
                return graph.map(stage, {input}, info);
            }
        }
        for (int axis = 0; axis < 3; ++axis) reach[axis] = within_side(reach[axis], info.extent[axis]);
        for (const Extent& part : frameworks::box_parts(reach)) {
            const auto stage =
                cheapest(part, frameworks::box_kernel("morphology/box.cl", part, 1), on_gpu.box(part));
            node = graph.map(stage, {node}, info);
        }
        return node;
    }

    /// A longer reach would meet no other values.
    std::int64_t within_side(std::int64_t reach, std::int64_t side) const {
        return std::min(reach, border == Border::constant ? side : side - 1);
    }

    static frameworks::TileKernel ball_kernel(std::vector<frameworks::Window::Row> rows, std::int64_t reach) {
        // Of rows that have been folded onto one another, the widest is enough.
        std::ranges::sort(rows, std::greater{},
                          [](const auto& row) { return std::tuple(row.z, row.y, row.half_width); });
        const auto same_place = [](const auto& a, const auto& b) { return a.z == b.z && a.y == b.y; };
        rows.erase(std::unique(rows.begin(), rows.end(), same_place), rows.end());
        for (auto& row : rows) row.half_width = std::min(row.half_width, static_cast<std::int32_t>(reach));
        std::ranges::stable_sort(rows, std::greater{}, &frameworks::Window::Row::half_width);
        return {.file = "morphology/ball.cl",
                .cost = static_cast<double>(20 + 2 * std::ssize(rows) + 4 * reach),
                .slices = 2,
                .cached_bytes = 256 << 10,
                .table = to_table(rows),
                .entries = static_cast<std::int32_t>(rows.size()),
                .structs = {kernel_struct<frameworks::Window::Row>("Entry")}};
    }
};

struct Wording {
    const char* name;
    const char* summary;
    const char* in_scipy;
};

constexpr std::array<Wording, 6> wordings{{
    {"dilate", "The greatest value around each voxel", "grey_dilation"},
    {"erode", "The least value around each voxel", "grey_erosion"},
    {"open", "Erode, then dilate: removes small bright things", "grey_opening"},
    {"close", "Dilate, then erode: fills small dark things", "grey_closing"},
    {"top-hat", "The volume less its opening: small bright things", "white_tophat"},
    {"black-hat", "The closing less the volume: small dark things", "black_tophat"},
}};

}  // namespace

template <MorphologyOperation Operation>
void Morphology<Operation>::declare(Declaration<Morphology>& step) {
    const Wording& wording = wordings[static_cast<std::size_t>(Operation)];
    step.name = wording.name;
    step.family = "Morphology";
    step.summary = wording.summary;
    step.definition = std::string("As scipy.ndimage.") + wording.in_scipy +
                      " with a flat footprint, exactly. Keeps the type" +
                      (Operation >= top_hat ? ", and saturates. " : ". ") +
                      "A box costs nearly the same at any radius, and a ball the square of it. NaN counts as "
                      "the greatest value.";
    step.effect = {Operation >= top_hat ? Effect::Values::computed : Effect::Values::picked,
                   Effect::Anatomy::stays};
    step.example = step.name + " 2mm";
    step.argument("radius", &Morphology::radius,
                  "How far the window reaches; 0 on an axis leaves that axis alone");
    step.option("shape", &Morphology::shape, "The window's form");
    frameworks::declare_border(step);
}

template <MorphologyOperation Operation>
Node Morphology<Operation>::lower(Graph& graph, const Node& input) const {
    frameworks::require_fill(border, fill, input->info.type, true);
    const Extreme extreme{radius.in_voxels(input->info.geometry), shape, border, fill};
    if (Operation == dilate || Operation == erode) return extreme(graph, input, Operation);
    const bool opens = Operation == open || Operation == top_hat;
    Node both = extreme(graph, extreme(graph, input, opens ? erode : dilate), opens ? dilate : erode);
    if (Operation == open || Operation == close) return both;
    const frameworks::Expression v = input;
    return frameworks::voxelwise(graph, opens ? v - both : both - v, input, input->info.type);
}

template struct Morphology<dilate>;
template struct Morphology<erode>;
template struct Morphology<open>;
template struct Morphology<close>;
template struct Morphology<top_hat>;
template struct Morphology<black_hat>;

}  // namespace volfilter
