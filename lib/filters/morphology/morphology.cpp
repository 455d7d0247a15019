#include "volfilter/filters/morphology.hpp"

#include "filters/morphology/of_labels.hpp"
#include "frameworks/wide/codes.hpp"
#include "frameworks/wide/terms.hpp"
#include "graph/work.hpp"
#include "meaning/unmarked.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter {
namespace {

using enum MorphologyOperation;

struct Wording {
    const char* name;
    const char* summary;
    const char* in_scipy;
    const char* of_labels;
};

constexpr std::array<Wording, 6> wordings{{
    {"dilate", "The greatest value around each voxel", "grey_dilation",
     "Labels grow into the background alone: the nearest wins, and then the lowest."},
    {"erode", "The least value around each voxel", "grey_erosion", "Labels are each eroded by themselves."},
    {"open", "Erode, then dilate: removes small bright things", "grey_opening",
     "Labels are each opened by themselves."},
    {"close", "Dilate, then erode: fills small dark things", "grey_closing",
     "Labels are each closed by themselves, and take only background; the lowest wins."},
    {"top-hat", "The volume less its opening: small bright things", "white_tophat",
     "Of labels it gives those voxels that open takes away."},
    {"black-hat", "The closing less the volume: small dark things", "black_tophat",
     "Of labels it gives those voxels that close adds."},
}};

Node of_values(Graph& graph, const Node& input, const Extreme& extreme, MorphologyOperation operation) {
    if (operation == dilate) return extreme.greatest(graph, input);
    if (operation == erode) return extreme.least(graph, input);
    const bool opens = operation == open || operation == top_hat;
    Node both = opens ? extreme.greatest(graph, extreme.least(graph, input))
                      : extreme.least(graph, extreme.greatest(graph, input));
    if (operation == open || operation == close) return both;
    const frameworks::Expression v = input;
    return frameworks::voxelwise(graph, opens ? v - both : both - v, input, input->info.type);
}

Node of_labels(Graph& graph, const Node& input, const Extreme& extreme, MorphologyOperation operation) {
    if (operation == dilate) return dilate_labels(graph, input, extreme);
    if (operation == erode) return erode_labels(graph, input, extreme);
    const bool opens = operation == open || operation == top_hat;
    Node both = (opens ? open_labels : close_labels)(graph, input, extreme);
    if (operation == open || operation == close) return both;
    graph.work().picks_values = true;
    return labels_where(graph, !frameworks::Expression(opens ? both : input), opens ? input : both);
}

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
                      "the greatest value. " +
                      wording.of_labels;
    step.effect = {Operation >= top_hat ? Effect::Values::computed : Effect::Values::picked,
                   Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = step.name + " 2mm";
    step.method_sizes = {"2vox", "12vox"};
    step.argument("radius", &Morphology::radius,
                  "How far the window reaches; 0 on an axis leaves that axis alone");
    step.option("shape", &Morphology::shape, "The window's form");
    frameworks::declare_border(step);
}

template <MorphologyOperation Operation>
Node Morphology<Operation>::lower(Graph& graph, const Node& input) const {
    const VolumeInfo& info = input->info;
    frameworks::require_fill(border, fill, info.type, true);
    Extreme extreme{frameworks::Footprint::on(info, radius, shape), border, fill};
    if (info.content == Content::labels) {
        meaning::require_true_mark(graph, input);
        const frameworks::wide::Codes codes(graph, {input}, fill);
        extreme.fill = codes.fill();
        return codes.decoded(graph, of_labels(graph, codes[0], extreme, Operation));
    }
    // A hat is a difference.
    const Node values = Operation >= top_hat ? frameworks::wide::narrowed(graph, input) : input;
    frameworks::require_fill(border, fill, values->info.type, true);
    return of_values(graph, values, extreme, Operation);
}

template struct Morphology<dilate>;
template struct Morphology<erode>;
template struct Morphology<open>;
template struct Morphology<close>;
template struct Morphology<top_hat>;
template struct Morphology<black_hat>;

}  // namespace volfilter
