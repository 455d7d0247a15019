#include <fmt/core.h>

#include <cmath>
#include <queue>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/objects/enclosures.hpp"
#include "filters/objects/objects.hpp"
#include "frameworks/words.hpp"
#include "graph/work.hpp"
#include "volfilter/extend/graph.hpp"

namespace volfilter {
namespace {

using objects::checked_connectivity;
using objects::Gives;
using objects::Members;
using objects::Object;
using objects::ObjectTable;
using objects::Treatment;

constexpr int most_kept = 1'000'000;
constexpr std::uint32_t kept = UINT32_MAX;
constexpr const char* connectivity_help =
    "Neighbours share a face (6), an edge too (18), or a corner too (26)";
constexpr const char* axes_help = "The axes whose ends are the border, such as xy";

template <class Filter>
void declare_objects(Declaration<Filter>& step) {
    step.family = "Segmentation";
    step.wide = WideInput::picked;
    step.definition +=
        " An object is a connected set of non-zero voxels or, in labels, of equal ones. Input that nothing "
        "marks "
        "counts as labels if it has several whole values besides zero that lie in flat patches. What stays "
        "keeps its value and type.";
    step.option("connectivity", &Filter::connectivity,
                "6, 18 or 26 neighbours; default 6, and 26 for labels and with --by-value");
    step.option("by-value", &Filter::by_value, "Take any volume as labels");
}

bool is_unmarked(const VolumeInfo& info) {
    return info.content == Content::intensity && !info.meaning.content_is_stated && info.meaning.unit.empty();
}

/// For the steps that set whole objects to zero.
template <class Filter>
Treatment sifting(const Filter& filter, const VolumeInfo& info, const Axes& border = {}) {
    const auto connection = [&](Members members, int connectivity) {
        return objects::Connection{members, checked_connectivity(filter.connectivity.value_or(connectivity))};
    };
    const objects::Connection of_labels = connection(Members::equal_values, 26);
    if (filter.by_value || info.content == Content::labels) return {of_labels, Gives::input, border};
    Treatment treatment{connection(Members::non_zeros, 6), Gives::input, border};
    if (is_unmarked(info)) {
        treatment.of_labels = of_labels;
        treatment.mixed_warning = fmt::format(
            "{} took touching voxels of different values for one object, as they look like a scan's; if they "
            "are labels, add --by-value",
            step_info<Filter>().name);
    }
    return treatment;
}

template <class Rule>
auto each_by(Rule value_of) {
    return [value_of](ObjectTable& table, std::int64_t frame, Messages& messages) {
        table.assign(frame, messages, value_of);
    };
}

void keep_largest(std::size_t count, ObjectTable& table, std::int64_t frame, Messages& messages) {
    std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> largest;
    table.visit(frame, messages, [&](const Object& object) {
        if (largest.size() == count && object.voxels > largest.top()) largest.pop();
        if (largest.size() < count) largest.push(object.voxels);
    });
    const std::uint64_t least = largest.empty() ? 0 : largest.top();
    std::int64_t ties = 0;
    for (; !largest.empty() && largest.top() == least; largest.pop()) ++ties;
    table.assign(frame, messages, [&](const Object& object) {
        return object.voxels > least || (object.voxels == least && ties-- > 0) ? kept : 0;
    });
}

double in_voxels(const ObjectSize& size, const Geometry& geometry) {
    if (!(size.value >= 0) || !std::isfinite(size.value))
        throw ArgumentError(fmt::format("a size must be finite and not negative, unlike {}", size.value));
    if (size.unit == Unit::vox) return size.value;
    if (!geometry.spacing_known) {
        throw ArgumentError(fmt::format(
            "{} is a physical size, but the volume has no spacing; give one with --spacing, or use vox",
            ValueText<ObjectSize>::write(size).front()));
    }
    const double side = Length({1, 1, 1}, size.unit).in_millimetres().x;
    // Spacings are stored with limited precision, which must not decide for an object of just this size.
    return size.value * side * side * side / std::abs(determinant(geometry.affine)) * (1 - 1e-6);
}

}  // namespace

void Label::declare(Declaration<Label>& step) {
    step.name = "label";
    step.family = "Segmentation";
    step.summary = "Numbers the connected objects";
    step.definition =
        "As scipy.ndimage.label, exactly. Gives uint32: 0 where the input is zero, and elsewhere the number "
        "of the voxel's object, from 1, in x-fastest order of first appearance. NaN is not zero. Known "
        "labels are always taken by value, so that those that touch stay apart.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::compared;
    step.example = "threshold 120 label";
    step.option("connectivity", &Label::connectivity, connectivity_help);
    step.option("by-value", &Label::by_value, "Join only equal neighbours, as skimage.measure.label does");
}

Node Label::lower(Graph& graph, const Node& input) const {
    const bool parts = by_value || input->info.content == Content::labels;
    Treatment treatment{
        {parts ? Members::equal_values : Members::non_zeros, checked_connectivity(connectivity)}};
    treatment.judge = [](ObjectTable& table, std::int64_t frame, Messages& messages) {
        std::uint32_t count = 0;
        table.assign(frame, messages, [&](const Object& /*object*/) {
            if (count == UINT32_MAX)
                throw VolumeError("label: there are more objects than uint32 can number; remove-small first");
            return ++count;
        });
    };
    if (!parts) {
        treatment.mixed_warning =
            "label joined touching voxels of different values, as it joins all that are not zero; threshold "
            "first, or add --by-value";
    }
    return objects::treat_objects(graph, input, std::move(treatment));
}

void KeepLargest::declare(Declaration<KeepLargest>& step) {
    step.name = "keep-largest";
    step.summary = "Sets all but the largest objects to zero";
    step.definition = "Of objects of one size, the one that appears first is taken first.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.example = "threshold 120 keep-largest";
    step.option("count", &KeepLargest::count, "How many objects stay").within(1, most_kept);
    declare_objects(step);
}

Node KeepLargest::lower(Graph& graph, const Node& input) const {
    if (count < 1) throw ArgumentError("the count is at least 1");
    Treatment treatment = sifting(*this, input->info);
    treatment.judge = std::bind_front(keep_largest, count);
    treatment.judge_memory = 2 * sizeof(std::uint64_t) * count;
    return objects::treat_objects(graph, input, std::move(treatment));
}

void RemoveSmall::declare(Declaration<RemoveSmall>& step) {
    step.name = "remove-small";
    step.summary = "Sets the objects below a size to zero";
    step.definition = "An object of exactly that size stays.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.example = "threshold 120 remove-small 20mm3";
    step.argument("size", &RemoveSmall::size, "Voxels (50vox), or a volume (20mm3, 500um3)");
    declare_objects(step);
}

Node RemoveSmall::lower(Graph& graph, const Node& input) const {
    Treatment treatment = sifting(*this, input->info);
    treatment.judge = each_by([least = in_voxels(size, input->info.geometry)](const Object& object) {
        return static_cast<double>(object.voxels) >= least ? kept : 0;
    });
    return objects::treat_objects(graph, input, std::move(treatment));
}

void ClearBorder::declare(Declaration<ClearBorder>& step) {
    step.name = "clear-border";
    step.summary = "Sets the objects that touch the border to zero";
    step.definition = "An axis that is one voxel long has no border.";
    step.effect = {Effect::Values::picked, Effect::Anatomy::stays};
    step.example = "threshold 60 --below clear-border";
    step.option("axes", &ClearBorder::axes, axes_help);
    declare_objects(step);
}

Node ClearBorder::lower(Graph& graph, const Node& input) const {
    Treatment treatment = sifting(*this, input->info, axes);
    treatment.judge = each_by([](const Object& object) { return object.is_marked ? 0 : kept; });
    return objects::treat_objects(graph, input, std::move(treatment));
}

void FillHoles::declare(Declaration<FillHoles>& step) {
    step.name = "fill-holes";
    step.family = "Segmentation";
    step.summary = "Fills the enclosed hollows of a mask, or of each label";
    step.definition =
        "As scipy.ndimage.binary_fill_holes, exactly. Gives uint8: 1 where the input is not zero, and where "
        "no path of zeros leads to the border. An axis that is one voxel long has no border. Known labels "
        "keep their type and their voxels: each takes the background that it encloses by itself, and the "
        "innermost wins.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.wide = WideInput::picked;
    step.example = "threshold 120 fill-holes";
    step.option("axes", &FillHoles::axes, axes_help);
    step.option("connectivity", &FillHoles::connectivity, "Of the zeros: 6, 18 or 26 neighbours");
}

Node FillHoles::lower(Graph& graph, const Node& input) const {
    if (input->info.content == Content::labels) {
        graph.work().picks_values = true;
        Treatment treatment{{Members::regions, checked_connectivity(connectivity)}, Gives::voxels, axes};
        treatment.judge =
            std::bind_front(objects::fill_enclosures, frameworks::magnitude_bits(input->info.type));
        return objects::treat_objects(graph, input, std::move(treatment));
    }
    Treatment treatment{{Members::zeros, checked_connectivity(connectivity)}, Gives::mask, axes};
    treatment.judge = each_by([](const Object& object) { return object.is_marked ? 0U : 1U; });
    return objects::treat_objects(graph, input, std::move(treatment));
}

void ValueText<ObjectSize>::read(ObjectSize& value, std::string_view text, const Catalogue& /*from*/) {
    const std::string typed = text::lower(text::trim(text));
    if (text::to_number(typed))
        throw ArgumentError(fmt::format("the size '{0}' has no unit; write {0}vox or {0}mm3", typed));
    std::string_view length = typed;
    for (const std::string_view cubed : {"^3", "\u00b3", "3"}) {
        if (length.size() == typed.size() && length.ends_with(cubed)) length.remove_suffix(cubed.size());
    }
    try {
        const Length side = Length::parse(length);
        const bool is_one_number = length.find('x') >= length.size() - 1;
        if (is_one_number && (side.unit() == Unit::vox) == (length.size() == typed.size())) {
            value = {side.values().x, side.unit()};
            return;
        }
    } catch (const ArgumentError&) {  // its words are about lengths
    }
    throw ArgumentError(fmt::format("'{}' is not a size; write it like 50vox, 20mm3 or 500um3", text));
}

std::vector<std::string> ValueText<ObjectSize>::write(const ObjectSize& value) {
    return {to_string(Length({value.value, value.value, value.value}, value.unit)) +
            (value.unit == Unit::vox ? "" : "3")};
}

void ValueText<Axes>::read(Axes& value, std::string_view text, const Catalogue& /*from*/) {
    const std::string typed = text::lower(text);
    for (int axis = 0; axis < 3; ++axis) value[axis] = typed.find("xyz"[axis]) != std::string::npos;
    if (value == Axes{} || typed.find_first_not_of("xyz, ") != std::string::npos)
        throw ArgumentError(fmt::format("'{}' names no axes; write some of x, y and z, such as xy", text));
}

std::vector<std::string> ValueText<Axes>::write(const Axes& value) {
    return {std::string(value.x ? "x" : "") + (value.y ? "y" : "") + (value.z ? "z" : "")};
}

}  // namespace volfilter
