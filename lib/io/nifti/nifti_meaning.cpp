#include "io/nifti/nifti_meaning.hpp"

#include <utility>

#include "core/history.hpp"
#include "io/common/directed_channels.hpp"
#include "io/common/flat/bytes.hpp"
#include "io/common/meaning_key.hpp"
#include "io/common/messages.hpp"
#include "io/common/reuse.hpp"
#include "io/nifti/label_tables.hpp"

namespace volfilter::io::flat::nifti {
namespace {

/// Where there is just one short thing to say, it stands in `intent_name` after this, and needs no extension.
/// It is a content or "unit", then the code of the datatype, which has no scaling, and then "=" and a unit.
constexpr std::string_view mark_prefix = "vf:";

struct Extension {
    int code = 0;
    std::string_view body;

    std::string bytes() const {
        const std::size_t size = (body.size() + 8 + 15) / 16 * 16;
        Record record{std::string(size, '\0'), host_is_big_endian};
        record.set<std::int32_t>(0, size);
        record.set<std::int32_t>(4, code);
        body.copy(&record.bytes[8], body.size());
        return record.bytes;
    }
};

std::vector<Extension> extensions_in(std::string_view all) {
    std::vector<Extension> list;
    while (all.size() >= 8) {
        const Record start{std::string(all.substr(0, 8)), host_is_big_endian};
        const std::size_t size = start.get<std::uint32_t>(0);
        if (size < 8 || size > all.size()) break;
        list.push_back({start.get<std::int32_t>(4), all.substr(8, size - 8)});
        all.remove_prefix(size);
    }
    return list;
}

constexpr bool is_label_intent(int intent) {
    return intent == NIFTI_INTENT_LABEL || intent == NIFTI_INTENT_NEURONAME;
}

Content content_of(const Header& header, const VolumeInfo& info) {
    const int intent = header.intent_code;
    const bool is_colour = colours_of(header.datatype) > 1 ||
                           (intent == NIFTI_INTENT_RGB_VECTOR && info.channels == 3) ||
                           (intent == NIFTI_INTENT_RGBA_VECTOR && info.channels == 4);
    if (is_colour) return Content::colour;
    if (intent == NIFTI_INTENT_DISPVECT && (info.channels == 3 || (info.channels == 2 && info.extent.z == 1)))
        return Content::vectors;
    return is_label_intent(intent) ? Content::labels : Content::intensity;
}

/// Returns whether the header, if it speaks of labels, is to be believed.
bool read_short_mark(Header& header, VolumeInfo& info) {
    const std::string name(up_to_zero({header.intent_name, sizeof header.intent_name}));
    if (!name.starts_with(mark_prefix)) return is_whole(info.scaling);
    std::memset(header.intent_name, 0, sizeof header.intent_name);
    const std::size_t sign = std::min(name.find('='), name.size());
    const auto says = [&](std::string_view word) {
        return info.scaling.is_identity() &&
               name.substr(0, sign) == fmt::format("{}{}{}", mark_prefix, word, +header.datatype);
    };
    if (says("unit") && sign < name.size()) info.meaning.unit = name.substr(sign + 1);
    if (says("intensity")) info.meaning.content_is_stated = true;
    if (says("mask")) info.content = Content::mask;
    const bool marks_labels = name.substr(mark_prefix.size()).starts_with("labels");
    return mark_holds(Content::labels, info, !marks_labels || says("labels"));
}

/// Returns whether there was a place for it.
bool set_short_mark(Header& header, std::string_view word, const std::string& unit, const Scaling& scaling) {
    const std::string mark =
        fmt::format("{}{}{}{}{}", mark_prefix, word, +header.datatype, unit.empty() ? "" : "=", unit);
    if (header.intent_name[0] != 0 || !scaling.is_identity() || mark.size() >= sizeof header.intent_name ||
        printable(unit) != unit)
        return false;
    mark.copy(header.intent_name, sizeof header.intent_name);
    return true;
}

/// Does nothing unless a short mark can say all that the key would, and returns whether it can.
bool mark_in_place_of_key(Header& header, VolumeInfo rest) {
    const Content content = std::exchange(rest.content, Content::intensity);
    const std::string unit = content == Content::intensity ? std::exchange(rest.meaning.unit, {}) : "";
    rest.meaning.content_is_stated = false;
    return (content == Content::intensity || content == Content::mask) && meaning_key(rest).empty() &&
           set_short_mark(header, unit.empty() ? to_string(content) : "unit", unit, rest.scaling);
}

void set_intent(Header& header, const VolumeInfo& info) {
    const Header old = inherited_header(info);
    const History history = History::of(info);
    if (info.content == Content::labels) {
        header.intent_code = is_label_intent(old.intent_code) ? old.intent_code : NIFTI_INTENT_LABEL;
    } else if (header.dim[5] > 1) {
        header.intent_code = is_stored_in_ras(info) ? NIFTI_INTENT_DISPVECT : NIFTI_INTENT_VECTOR;
    }
    // From 1004 on, an intent relates the values of a voxel to one another, or to directions in the world.
    const bool has_parts = old.intent_code >= NIFTI_INTENT_GENMATRIX;
    const bool says_no_more = info.content == Content::intensity &&
                              content_of(old, info) == Content::intensity && header.dim[5] == old.dim[5] &&
                              (old.intent_code != 0 || header.intent_code == 0) &&
                              !(has_parts && (contents_have_turned(info) || history.frames_changed));
    if (history.quantity_changed || (header.intent_code != old.intent_code && !says_no_more)) return;
    header.intent_code = old.intent_code;
    header.intent_p1 = old.intent_p1;
    header.intent_p2 = old.intent_p2;
    header.intent_p3 = old.intent_p3;
    std::memcpy(header.intent_name, old.intent_name, sizeof header.intent_name);
    std::memcpy(header.aux_file, old.aux_file, sizeof header.aux_file);
}

std::string extensions_that_hold(const VolumeInfo& info) {
    const bool unknown_holds = unknown_metadata_holds(info);
    // AFNI's repeats the header, gives the range of each frame, and may mark labels.
    const bool afni_holds =
        unknown_holds && !History::of(info).values_changed && !info.meaning.content_is_stated;
    std::string kept;
    for (const Extension& extension : extensions_in(metadata_value(info, extensions_key))) {
        if (extension.code == NIFTI_ECODE_COMMENT ||
            (extension.code == NIFTI_ECODE_AFNI ? afni_holds : unknown_holds))
            kept += extension.bytes();
    }
    return kept;
}

}  // namespace

void read_meaning(Header& header, std::string_view extensions, VolumeInfo& info) {
    const bool may_be_labels = read_short_mark(header, info);
    if (!may_be_labels && is_label_intent(header.intent_code)) header.intent_code = NIFTI_INTENT_NONE;
    const Content marked = content_of(header, info);
    if (marked != Content::intensity) info.content = marked;
    std::string_view key;
    std::string others;
    int count = 0;
    for (const Extension& extension : extensions_in(extensions)) {
        const std::string_view text = up_to_zero(extension.body);
        const bool is_table =
            info.content != Content::colour && info.content != Content::vectors &&
            (extension.code == NIFTI_ECODE_AFNI ? read_afni_table : read_caret_table)(text, info.meaning);
        if (is_table && !may_be_labels) {
            info.meaning.label_names.clear();
            info.meaning.label_colours.clear();
            continue;
        }
        if (is_table) info.content = Content::labels;
        if (is_meaning_key(text)) {
            key = text;
        } else if (!is_table || extension.code == NIFTI_ECODE_AFNI) {
            others += extension.bytes();
            info.metadata["info.extensions"] = std::to_string(++count);
        }
    }
    if (!others.empty()) info.metadata[extensions_key] = std::move(others);
    apply_meaning_key(key, info);
    // Another program may have set the intent since.
    if (marked != Content::intensity) info.content = marked;
}

bool is_stored_in_ras(const VolumeInfo& info) {
    const bool are_floats = !is_integer(info.type) || !info.scaling.is_identity();
    return info.content == Content::vectors && ((info.channels == 3 && are_floats) ||
                                                inherited_header(info).intent_code == NIFTI_INTENT_DISPVECT);
}

bool is_stored_as_rgb(const VolumeInfo& info) {
    const bool was_rgb = colours_of(inherited_header(info).datatype) == info.channels &&
                         info.content == Content::intensity && !info.meaning.content_is_stated;
    return (info.content == Content::colour || was_rgb) && (info.channels == 3 || info.channels == 4) &&
           info.type == PixelType::uint8 && info.scaling.is_identity();
}

std::string write_meaning(const VolumeInfo& info, Header& header) {
    set_intent(header, info);
    std::string extensions;
    if (info.content == Content::labels &&
        !(info.meaning.label_names.empty() && info.meaning.label_colours.empty()))
        extensions = Extension{NIFTI_ECODE_CARET, caret_table(info.meaning)}.bytes();
    extensions += extensions_that_hold(info);

    VolumeInfo rest = info;
    rest.meaning.label_names.clear();
    rest.meaning.label_colours.clear();
    if (content_of(header, info) != Content::intensity) {
        rest.content = Content::intensity;
        rest.meaning.content_is_stated = false;
    }
    // The intent says it already, but not for which datatype.
    if (info.content == Content::labels) set_short_mark(header, "labels", "", info.scaling);
    const std::string key = meaning_key(rest);
    if (key.empty() || mark_in_place_of_key(header, rest)) return extensions;
    return extensions + Extension{NIFTI_ECODE_IGNORE, key}.bytes();
}

}  // namespace volfilter::io::flat::nifti
