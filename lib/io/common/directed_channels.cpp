#include "io/common/directed_channels.hpp"

#include <algorithm>

#include "core/affine.hpp"
#include "core/history.hpp"
#include "core/text.hpp"
#include "io/common/messages.hpp"
#include "io/nifti/nifti.hpp"
#include "io/nrrd/nrrd.hpp"

namespace volfilter::io {
namespace {

using flat::metadata_value;

/// Headers round their axes to float32, which is no turn.
bool is_a_turn(const Affine& rotation) {
    return rotation[0][0] + rotation[1][1] + rotation[2][2] < 3 - 1e-10;
}

bool are_channels_as_read(const VolumeInfo& info) {
    return info.content == Content::intensity && !History::of(info).quantity_changed;
}

bool has_directed_intent(const VolumeInfo& info) {
    const flat::nifti::Header header = flat::nifti::inherited_header(info);
    const int intent = header.intent_code;
    return header.dim[5] == info.channels &&
           (intent == NIFTI_INTENT_GENMATRIX || intent == NIFTI_INTENT_SYMMATRIX ||
            intent == NIFTI_INTENT_POINTSET || intent == NIFTI_INTENT_QUATERNION);
}

/// What readers take for the frame of a NRRD file that gives none.
Affine axes_of_nrrd_space(const VolumeInfo& info) {
    return flat::nrrd::flip_space(Geometry{}.affine, std::string(metadata_value(info, "nrrd.space")));
}

}  // namespace

int axes_of_channel_kind(const VolumeInfo& info) {
    const std::vector<std::string_view> kept = text::words(metadata_value(info, "nrrd.channel kind"));
    if (kept.size() != 2 || text::to_integer(kept[0]) != info.channels) return 0;
    const std::string kind = text::lower(kept[1]);
    if (kind.ends_with("-matrix")) return kind.starts_with("3d") ? 3 : 2;
    if (kind == "quaternion") return 4;
    static const std::vector<std::string_view> arrows =
        text::words("point covariant-vector normal 2-vector 3-vector 3-gradient 3-normal");
    return std::ranges::count(arrows, kind) > 0 && info.channels <= 3 ? static_cast<int>(info.channels) : 0;
}

std::optional<Affine> turn_of_contents(const VolumeInfo& info) {
    const History history = History::of(info);
    if (!history.moved) return Geometry{}.affine;
    const std::optional<Affine> to_index =
        inverse(info.metadata.contains(flat::nifti::header_key)
                    ? flat::nifti::geometry(flat::nifti::inherited_header(info)).affine
                    : parse_affine(metadata_value(info, nrrd_affine_key)).value_or(Affine{}));
    if (!to_index || !history.index_map) return std::nullopt;
    const Affine motion = product(info.geometry.affine, product(*history.index_map, *to_index));
    return inverse(motion) ? std::optional(nearest_rotation(motion)) : std::nullopt;
}

bool contents_have_turned(const VolumeInfo& info) {
    const std::optional<Affine> turn = turn_of_contents(info);
    return !turn || is_a_turn(*turn);
}

std::optional<Affine> measurement_frame(const VolumeInfo& info) {
    const std::optional<Affine> turn = turn_of_contents(info);
    if (!turn || !are_channels_as_read(info) || !info.geometry.spacing_known) return std::nullopt;
    const int axes = axes_of_channel_kind(info);
    if (is_a_turn(*turn) && axes != 0 && axes != 3) return std::nullopt;
    if (const std::optional<Affine> frame = parse_affine(metadata_value(info, measurement_frame_key)))
        return is_a_turn(*turn) ? product(*turn, *frame) : *frame;
    if (axes == 0 || !is_a_turn(*turn)) return std::nullopt;
    return product(*turn, axes_of_nrrd_space(info));
}

void warn_of_unturned_channels(const VolumeInfo& info, bool holds_frame, const std::string& path,
                               const WriteOptions& options) {
    if (info.channels == 1 || !are_channels_as_read(info)) return;
    const bool had_frame = info.metadata.contains(measurement_frame_key);
    if (!had_frame && axes_of_channel_kind(info) == 0 && !has_directed_intent(info)) return;
    const std::optional<Affine> frame = measurement_frame(info);
    if (frame && holds_frame) return;
    if (contents_have_turned(info)) {
        warn(
            options.on_warning,
            "the channels are components of a tensor or direction, and were not turned with the contents; {} "
            "cannot record the turn, and holds them as plain channels",
            path);
    } else if (frame && is_a_turn(product(axes_of_nrrd_space(info), *frame))) {
        warn(options.on_warning,
             "{} cannot hold the measurement frame, and the components were not turned out of it; NRRD can",
             path);
    }
}

}  // namespace volfilter::io
