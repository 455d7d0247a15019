#include "meaning/effects.hpp"

#include "core/affine.hpp"
#include "core/history.hpp"
#include "graph/work.hpp"
#include "meaning/display_range.hpp"
#include "meaning/unmarked.hpp"
#include "meaning/vectors.hpp"

namespace volfilter::meaning {
namespace {

using Values = Effect::Values;
using Anatomy = Effect::Anatomy;

bool spans_channels(Content content) {
    return content == Content::vectors || content == Content::colour;
}

bool keeps_quantity(Values values) {
    return values == Values::picked || values == Values::averaged || values == Values::sampled;
}

Content content_after(const Effect& effect, const VolumeInfo& input, const VolumeInfo& result) {
    if (effect.values == Values::unstated && result.content == input.content) return Content::intensity;
    const bool blends = effect.values == Values::averaged || effect.values == Values::sampled;
    const Content content = blends && spans_channels(input.content) ? input.content : result.content;
    // Three channels that a step has computed are a whole of its own, such as a picture of an RGBA volume.
    const bool is_own = effect.values == Values::computed && result.channels == 3;
    const bool is_parted = !is_own && content == input.content && result.channels != input.channels;
    return spans_channels(content) && is_parted ? Content::intensity : content;
}

Meaning meaning_after(const Effect& effect, const std::optional<Motion>& motion, const VolumeInfo& input,
                      const VolumeInfo& result) {
    Meaning meaning = result.meaning;
    const auto drop_unless = [&](bool holds, auto... parts) {
        const auto drop = [&](auto part) {
            if (!holds && meaning.*part == input.meaning.*part) meaning.*part = {};
        };
        (drop(parts), ...);
    };
    const bool is_same = keeps_quantity(effect.values);
    const bool stays = effect.anatomy == Anatomy::stays;
    const bool turns = motion && motion->forwards;
    const bool is_signal = result.content != Content::labels && result.content != Content::mask;
    drop_unless(is_same, &Meaning::unit);
    drop_unless(is_same && result.content == Content::labels, &Meaning::label_names, &Meaning::label_colours);
    drop_unless(result.channels == input.channels, &Meaning::channel_names, &Meaning::channel_colours);
    drop_unless((stays || turns) && is_signal && result.times == input.times, &Meaning::gradients);
    drop_unless(result.times == input.times, &Meaning::frame_times);
    drop_unless(stays, &Meaning::frame_of_reference);
    if (motion) meaning.frame_of_reference = motion->frame_of_reference;
    if (turns && !meaning.gradients.empty()) {
        const Affine rotation = nearest_rotation(*motion->forwards);
        for (Meaning::Gradient& gradient : meaning.gradients)
            gradient.direction = turned(rotation, gradient.direction);
    }
    return meaning;
}

/// From an index of the input to the index of the same contents in the result.
std::optional<Affine> index_map(const std::optional<Affine>& forwards, const VolumeInfo& input,
                                const VolumeInfo& result) {
    const std::optional<Affine> to_index = inverse(result.geometry.affine);
    // Without a spacing, the affine does not follow a change of the grid.
    const bool is_told = input.geometry.spacing_known || result.extent == input.extent;
    if (!forwards || !to_index || !is_told) return std::nullopt;
    return product(*to_index, product(*forwards, input.geometry.affine));
}

void record_history(const Effect& effect, const std::optional<Motion>& motion, const VolumeInfo& input,
                    VolumeInfo& result) {
    History history = History::of(input);
    const bool moves = effect.anatomy == Anatomy::moves;
    if (moves || result.extent != input.extent || result.geometry.affine != input.geometry.affine) {
        const std::optional<Affine> forwards =
            effect.anatomy == Anatomy::stays ? Geometry{}.affine : motion.value_or(Motion{}).forwards;
        history = history.regridded_by(index_map(forwards, input, result));
    }
    history.values_changed = true;
    history.blended |= effect.values == Values::averaged || effect.values == Values::derived;
    history.quantity_changed |= !keeps_quantity(effect.values) || result.meaning.unit != input.meaning.unit;
    history.frames_changed |= result.times != input.times || result.channels != input.channels;
    history.moved |= moves;
    history.store(result);
}

}  // namespace

Node apply_effect(Graph& graph, const Effect& effect, const Node& input, const Node& result) {
    Work& work = graph.work();
    const std::optional<Motion>& motion = work.motion;
    const Content content = content_after(effect, input->info, result->info);
    const bool turns = content == Content::vectors && motion && motion->forwards;
    Node node = turns ? turn_vectors(graph, result, *motion->forwards) : result;

    VolumeInfo& info = work.nodes[node->number]->info;
    const bool lost_direction = content == Content::vectors && effect.anatomy == Anatomy::moves && !motion;
    info.content = lost_direction ? Content::intensity : content;
    info.meaning = meaning_after(effect, motion, input->info, info);
    record_history(effect, motion, input->info, info);
    if (effect.values == Values::picked) pass_on_doubt(graph, input, node);
    if (effect.values == Values::picked || effect.values == Values::averaged)
        pass_on_display_range(graph, input, node);
    return node;
}

}  // namespace volfilter::meaning
