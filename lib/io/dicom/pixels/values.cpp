#include "io/dicom/pixels/values.hpp"

#include <cmath>
#include <cstring>
#include <optional>

#include "io/common/messages.hpp"

namespace volfilter::io::dicom {
namespace {

constexpr std::size_t most_entries = 65536;

/// These have the sign of the pixels, which a file with implicit VRs does not show.
double as_stored(double value, const Frame& frame) {
    if (lowest_value(frame.format().type) == 0) return value < 0 ? value + 65536 : value;
    return value > 32767 ? value - 65536 : value;
}

[[noreturn]] void bad_table(const Frame& frame) {
    refuse("{} is damaged: its look-up table is not of the size that it claims", frame.path());
}

std::vector<double> words_in(std::string_view bytes) {
    return Attributes().set(tag::lut_data, bytes).numbers(tag::lut_data);
}

/// PS3.3 C.7.9.2: runs of values, ramps, and repeats of earlier segments.
void expand_segments(const std::vector<double>& words, std::size_t at, std::size_t segments, bool may_repeat,
                     std::vector<double>& entries, const Frame& frame) {
    for (; segments > 0 && at + 2 < words.size() && entries.size() < most_entries; --segments) {
        const double kind = words[at];
        const auto count = static_cast<std::size_t>(words[at + 1]);
        at += 2;
        if (kind == 0 && count > 0 && at + count <= words.size()) {
            entries.insert(entries.end(), &words[at], &words[at] + count);
            at += count;
        } else if (kind == 1 && count > 0 && !entries.empty()) {
            const double from = entries.back();
            for (std::size_t i = 1; i <= count; ++i)
                entries.push_back(std::rint(from + (words[at] - from) * i / count));
            ++at;
        } else if (kind == 2 && may_repeat && at + 1 < words.size()) {
            expand_segments(words, static_cast<std::size_t>(words[at] + 65536 * words[at + 1]) / 2, count,
                            false, entries, frame);
            at += 2;
        } else {
            bad_table(frame);
        }
    }
}

/// Appends one channel. PS3.3 C.11.1.1: the descriptor has the count, the first value mapped and the bits.
void add_channel(const std::vector<double>& descriptor, std::string_view plain, std::string_view segmented,
                 const Frame& frame, Table& table) {
    if (descriptor.size() != 3 || std::abs(descriptor[0]) > 65535) bad_table(frame);
    const auto count = static_cast<std::size_t>(descriptor[0] <= 0 ? descriptor[0] + 65536 : descriptor[0]);
    std::vector<double> entries;
    if (plain.empty()) {
        expand_segments(words_in(segmented), 0, most_entries, true, entries, frame);
    } else if (descriptor[2] <= 8 && plain.size() < 2 * count) {
        for (const unsigned char entry : plain) entries.push_back(entry);
    } else {
        entries = words_in(plain);
    }
    if (entries.size() < count || table.entries.size() % count != 0) bad_table(frame);
    entries.resize(count);
    table.first = as_stored(descriptor[1], frame);
    table.entries.insert(table.entries.end(), entries.begin(), entries.end());
    table.type =
        descriptor[2] <= 8 && std::ranges::max(table.entries) < 256 ? PixelType::uint8 : PixelType::uint16;
}

Table palette_of(const Attributes& image, const Frame& frame) {
    Table table{.channels = 3, .entries = {}};
    for (std::uint32_t channel = 0; channel < 3; ++channel) {
        const auto own = [&](const Tag& red) { return Tag{red.code + channel, red.vr}; };
        add_channel(image.numbers(tag::red_palette_color_lookup_table_descriptor),
                    image.bytes(own(tag::red_palette_color_lookup_table_data)),
                    image.bytes(own(tag::segmented_red_palette_color_lookup_table_data)), frame, table);
    }
    return table;
}

Scaling rescale_of(const Attributes& image) {
    const double slope = image.number(tag::rescale_slope, 1);
    return {slope == 0 ? 1 : slope, image.number(tag::rescale_intercept, 0)};
}

Scaling line_of(const Attributes& mapping) {
    return {mapping.number(tag::real_world_value_slope, 0),
            mapping.number(tag::real_world_value_intercept, 0)};
}

/// Items in one unit each map a range of their own. Empty if a single line does it.
std::optional<Table> real_world_table(const Attributes& image, const Attributes& first, const Frame& frame) {
    const auto range_of = [&](const Attributes& item) {
        const auto end = [&](const Tag& tag) {
            return as_stored(std::clamp(item.number(tag, 0), -32768.0, 65535.0), frame);
        };
        return std::pair(end(tag::real_world_value_first_value_mapped),
                         end(tag::real_world_value_last_value_mapped));
    };
    const auto unit_code = [](const Attributes& item) {
        return item.first_item(tag::measurement_units_code_sequence).text(tag::code_value);
    };
    auto [lowest, highest] = range_of(first);
    std::vector<const Attributes*> pieces{&first};
    for (const Attributes& item : image.items(tag::real_world_value_mapping_sequence)) {
        const auto [from, to] = range_of(item);
        if (unit_code(item) != unit_code(first) || from > to || (from <= highest && to >= lowest)) continue;
        pieces.push_back(&item);
        lowest = std::min(lowest, from);
        highest = std::max(highest, to);
    }
    if (pieces.size() == 1 && first.bytes(tag::real_world_value_lut_data).empty()) return std::nullopt;
    if (highest < lowest) bad_table(frame);
    Table table{lowest, 1, PixelType::float32, std::vector<double>(highest - lowest + 1, std::nan(""))};
    for (const Attributes* piece : pieces) {
        const auto [from, to] = range_of(*piece);
        const std::vector<double> listed = piece->numbers(tag::real_world_value_lut_data);
        const auto [slope, intercept] = line_of(*piece);
        if (!listed.empty() && listed.size() < to - from + 1) bad_table(frame);
        for (std::int64_t i = 0; i <= to - from; ++i) {
            table.entries[static_cast<std::size_t>(from - lowest) + i] =
                listed.empty() ? (from + i) * slope + intercept : listed[i];
        }
    }
    return table;
}

std::optional<Table> table_of(const Attributes& image, const Frame& frame) {
    if (image.text(tag::photometric_interpretation) == "PALETTE COLOR") return palette_of(image, frame);
    if (const Attributes* mapping = real_world_mapping(image))
        return real_world_table(image, *mapping, frame);
    if (image.bytes(tag::lut_descriptor).empty()) return std::nullopt;
    Table table;
    add_channel(image.numbers(tag::lut_descriptor), image.bytes(tag::lut_data), {}, frame, table);
    return table;
}

}  // namespace

const Attributes* real_world_mapping(const Attributes& image) {
    const Attributes& mapping = image.first_item(tag::real_world_value_mapping_sequence);
    const auto [slope, intercept] = line_of(mapping);
    if (slope == 0 && mapping.bytes(tag::real_world_value_lut_data).empty()) return nullptr;
    if (!image.text(tag::dose_grid_scaling).empty()) return nullptr;
    // Both start from stored values. Where they differ, the rescale is what viewers show.
    const Scaling rescale = rescale_of(image);
    const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-5 * std::abs(b); };
    return rescale.is_identity() || (near(slope, rescale.slope) && near(intercept, rescale.intercept))
               ? &mapping
               : nullptr;
}

Values ValueFinder::operator()(const Attributes& image, const Frame& frame) {
    // The palette of a label map only colours its labels.
    if (frame.format().samples > 1 || image.text(tag::modality) == "SEG") return {};
    const bool is_own = image.elements.contains(tag::real_world_value_mapping_sequence.code);
    if (!is_own && last_is_for_ == frame.file) return {{}, last_};
    if (std::optional<Table> table = table_of(image, frame)) {
        if (!last_ || *last_ != *table) last_ = std::make_shared<const Table>(std::move(*table));
        last_is_for_ = is_own ? nullptr : frame.file;
        return {{}, last_};
    }
    if (const double dose = image.number(tag::dose_grid_scaling, 0); dose != 0) return {{dose, 0}, {}};
    const Scaling rescale = rescale_of(image);
    const Attributes* mapping = real_world_mapping(image);
    return {mapping != nullptr && rescale.is_identity() ? line_of(*mapping) : rescale, {}};
}

}  // namespace volfilter::io::dicom
