#include "io/mgh/footer.hpp"

#include <cmath>
#include <utility>

#include "io/common/flat/bytes.hpp"
#include "io/common/flat/common.hpp"
#include "io/common/meaning_key.hpp"

namespace volfilter::io::flat::mgh {
namespace {

/// Repetition time in ms, flip angle, echo time, inversion time and field of view.
constexpr std::size_t parameter_bytes = 20;
constexpr std::size_t longest_footer = 16 << 20;

/// A tag is a number, a length of 64 bits, and that many bytes. These old ones have no length, or a short
/// one.
constexpr std::int32_t colour_table_tag = 1, real_ras_tag = 2, surface_tag = 20, transform_tag = 30;
/// Ours, "volf": the number of channels, and then our key. FreeSurfer passes over tags that it does not know.
constexpr std::int32_t own_tag = 0x766f6c66;

/// Takes big-endian numbers and texts off the front. Once that has failed, it is empty.
struct FooterBytes {
    std::string_view rest;

    std::string_view take(std::int64_t count) {
        const bool fits = count >= 0 && count <= std::ssize(rest);
        const std::string_view taken = rest.substr(0, fits ? count : 0);
        rest.remove_prefix(fits ? count : rest.size());
        return taken;
    }

    template <class T = std::int32_t>
    T number() {
        const Record record{std::string(take(sizeof(T))), true};
        return record.bytes.empty() ? 0 : record.get<T>(0);
    }
};

/// It begins with the number of its entries, or with -2 if each entry names its label.
void read_colour_table(FooterBytes& bytes, VolumeInfo& info) {
    std::int32_t count = bytes.number();
    const bool is_sparse = count == -2;
    if (is_sparse) bytes.number();
    bytes.take(bytes.number());  // the file that it came from
    if (is_sparse) count = bytes.number();
    for (std::int32_t i = 0; i < count && !bytes.rest.empty(); ++i) {
        const std::int32_t label = is_sparse ? bytes.number() : i;
        const std::string_view name = up_to_zero(bytes.take(bytes.number()));
        Meaning::Colour colour{};
        for (std::uint8_t& part : colour) part = bytes.number();
        bytes.number();  // transparency
        // Tools pass a table on to what they derive, probabilities included.
        if (label == 0 || name.empty() || !is_integer(info.type)) continue;
        info.content = Content::labels;
        info.meaning.label_names[label] = name;
        info.meaning.label_colours[label] = colour;
    }
}

}  // namespace

void read_footer(Decoder& stream, VolumeInfo& info) {
    std::string all;
    for (std::size_t size = 0; all.size() == size && size < longest_footer;) {
        all.resize(size += 64 << 10);
        const auto next = std::as_writable_bytes(std::span(all)).last(64 << 10);
        all.resize(size - next.size() + stream.read_some(next));
    }
    FooterBytes bytes{all};
    const std::string_view parameters = bytes.take(std::min(parameter_bytes, all.size()));
    const auto repetition = FooterBytes{parameters}.number<float>();
    if (std::isnormal(repetition)) info.time_step = std::abs(repetition) / 1e3;
    if (!parameters.empty()) info.metadata["mgh.parameters"] = parameters;

    for (std::int32_t tag = 0; (tag = bytes.number()) != 0 && tag != surface_tag;) {
        if (tag == colour_table_tag) {
            read_colour_table(bytes, info);
        } else if (tag == real_ras_tag) {
            bytes.number();
        } else if (tag == transform_tag) {
            bytes.take(bytes.number());
        } else if (FooterBytes body{bytes.take(bytes.number<std::int64_t>())}; tag == own_tag) {
            if (body.number() == info.times) info.channels = std::exchange(info.times, 1);
            apply_meaning_key(body.rest, info);
        }
    }
}

std::string footer_for(const VolumeInfo& stored) {
    Record footer{std::string(metadata_value(stored, "mgh.parameters")), true};
    footer.bytes.resize(parameter_bytes);
    footer.set<float>(0, stored.time_step * 1e3);
    const std::string key = meaning_key(stored);
    if (key.empty() && stored.channels == 1) return footer.bytes;
    Record tag{std::string(16, '\0'), true};
    tag.set(0, own_tag);
    tag.set<std::int64_t>(4, 4 + key.size());
    tag.set<std::int32_t>(12, stored.channels);
    return footer.bytes + tag.bytes + key;
}

}  // namespace volfilter::io::flat::mgh
