// Bio-Rad's PIC: a header, the pictures, and a chain of notes. ITK refuses 16 bits with notes, looks for the
// notes after the first picture, and takes their micrometres for metres.

#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "io/common/chunked/calibration.hpp"
#include "io/common/flat/bytes.hpp"
#include "io/common/flat/flat_source.hpp"
#include "io/common/messages.hpp"
#include "io/itk/itk.hpp"
#include "platform/file.hpp"

namespace volfilter::io::with_itk {
namespace {

constexpr std::size_t pic_header_bytes = 76;
constexpr std::size_t pic_note_bytes = 96;

flat::Record pic_record(const File& file, std::uint64_t offset, std::size_t bytes) {
    if (offset + bytes > file.size()) refuse("{} is cut short", file.name());
    flat::Record record{std::string(bytes, '\0')};
    file.read_at(offset, std::as_writable_bytes(std::span(record.bytes)));
    return record;
}

/// A note such as "AXIS_2 001 0.0 0.25 microns" gives an axis' kind, origin and step. 2 is x, and 4 the
/// pictures.
void apply_pic_note(std::string_view note, VolumeInfo& info, Vec3<double>& spacing) {
    const std::vector<std::string_view> words = text::words(note);
    if (words.size() < 4 || (words[0] != "AXIS_2" && words[0] != "AXIS_3" && words[0] != "AXIS_4")) return;
    const int axis = words[0].back() - '2';
    const std::int64_t kind = text::to_integer(words[1]).value_or(0) & 0xFF;
    const double step = std::abs(text::to_number(words[3]).value_or(0));
    constexpr int distance = 1;
    constexpr int time = 2;
    constexpr int channel = 11;
    if (kind == distance && (words.size() < 5 || text::lower(words[4]) != "pixels"))
        spacing[axis] = step * 1e-3;
    if (axis < 2 || info.extent.z == 1 || (kind != time && kind != channel)) return;
    (kind == time ? info.times : info.channels) = std::exchange(info.extent.z, 1);
    if (kind == time && std::isfinite(step)) info.time_step = step;
}

}  // namespace

std::shared_ptr<Source> open_biorad(const std::string& path, const ReadOptions& options) {
    const File file = File::open(path);
    const flat::Record header = pic_record(file, 0, pic_header_bytes);
    if (header.get<std::uint16_t>(54) != 12345) refuse("{} is no Bio-Rad PIC file", path);
    VolumeInfo info{
        .extent = {header.get<std::uint16_t>(0), header.get<std::uint16_t>(2), header.get<std::uint16_t>(4)},
        .type = header.get<std::uint16_t>(14) == 1 ? PixelType::uint8 : PixelType::uint16};

    Vec3<double> spacing;
    bool has_more = header.get<std::uint32_t>(10) != 0;
    // ITK writes no notes, and one spacing where the microscope has its magnification.
    if (!has_more && header.get<std::uint16_t>(64) == 1)
        spacing.x = spacing.y = spacing.z = header.get<float>(66);
    for (std::uint64_t offset = pic_header_bytes + info.bytes(); has_more; offset += pic_note_bytes) {
        const flat::Record note = pic_record(file, offset, pic_note_bytes);
        apply_pic_note(flat::up_to_zero(std::string_view(note.bytes).substr(16)), info, spacing);
        has_more = note.get<std::uint32_t>(2) != 0;
    }
    calibrate(info, spacing, {}, path, options);
    info.metadata[unoriented_tiff];
    return flat::flat_source(path, info, {.pieces = {{path, pic_header_bytes}}}, flat::planar, options);
}

}  // namespace volfilter::io::with_itk
