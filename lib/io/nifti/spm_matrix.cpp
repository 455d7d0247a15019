// Just enough of MATLAB's files of levels 4 and 5 for a 4x4 matrix of real numbers.

#include <map>

#include "io/common/flat/bytes.hpp"
#include "io/common/flat/decoder.hpp"
#include "io/common/messages.hpp"
#include "io/nifti/forms.hpp"
#include "platform/file.hpp"

namespace volfilter::io::flat::nifti {
namespace {

using MatlabMatrices = std::map<std::string, Affine>;

constexpr TypeCode<std::uint32_t> level4_types[]{{0, PixelType::float64}, {1, PixelType::float32},
                                                 {2, PixelType::int32},   {3, PixelType::int16},
                                                 {4, PixelType::uint16},  {5, PixelType::uint8}};
constexpr TypeCode<std::uint32_t> level5_types[]{
    {1, PixelType::int8},  {2, PixelType::uint8},  {3, PixelType::int16},   {4, PixelType::uint16},
    {5, PixelType::int32}, {6, PixelType::uint32}, {7, PixelType::float32}, {9, PixelType::float64}};
constexpr std::uint32_t matrix_element = 14, compressed_element = 15;

/// Columns come one after another. Of several matrices, one for each time point, the first counts.
void note_matrix(const std::string& name, const Record& values, std::optional<PixelType> type,
                 MatlabMatrices& found) {
    if (!type || values.bytes.size() < 16 * size_of(*type)) return;
    Affine& affine = found[name];
    for (std::size_t i = 0; i < 16; ++i) {
        if (i % 4 == 3) continue;
        affine[i % 4][i / 4] =
            visit_type(*type, [&]<class T>(T) { return static_cast<double>(values.get<T>(i * sizeof(T))); });
    }
}

void read_level4(Decoder& stream, std::uint64_t size, MatlabMatrices& found) {
    while (stream.position() < size) {
        Record head{stream.read_string(20)};  // kind, rows, columns, whether complex, length of the name
        head.big_endian = head.get<std::uint32_t>(0) >= 1000;
        const std::optional<PixelType> type = type_for(level4_types, head.get<std::uint32_t>(0) / 10 % 100);
        const std::uint64_t count = std::uint64_t{head.get<std::uint32_t>(4)} * head.get<std::uint32_t>(8);
        if (!type || count > size || head.get<std::uint32_t>(12) != 0) return;
        const std::string name(up_to_zero(stream.read_string(head.get<std::uint32_t>(16))));
        note_matrix(name, {stream.read_string(count * size_of(*type)), head.big_endian}, type, found);
    }
}

/// Its type, and its bytes. One of up to four bytes shares a word with its tag.
std::pair<std::uint32_t, Record> read_element(Decoder& stream, bool big_endian) {
    const Record tag{stream.read_string(8), big_endian};
    const auto first = tag.get<std::uint32_t>(0);
    if (first >> 16 != 0) return {first & 0xffff, {tag.bytes.substr(4, first >> 16), big_endian}};
    const std::size_t size = tag.get<std::uint32_t>(4);
    if (size > 1 << 20) refuse("{} holds more than a matrix", stream.input().name());
    return {first, {stream.read_string(size + (-size & 7)).substr(0, size), big_endian}};
}

void read_level5(const std::shared_ptr<File>& file, bool big_endian, MatlabMatrices& found) {
    for (std::uint64_t at = 128; at + 8 <= file->size();) {
        std::unique_ptr<Decoder> stream = make_decoder({file, at}, Encoding::raw);
        Record tag{stream->read_string(8), big_endian};
        const std::uint64_t body = at + 8;
        at = body + tag.get<std::uint32_t>(4);
        if (tag.get<std::uint32_t>(0) == compressed_element) {
            stream = make_decoder({file, body}, Encoding::deflate);
            tag.bytes = stream->read_string(8);
        }
        if (tag.get<std::uint32_t>(0) != matrix_element) continue;
        read_element(*stream, big_endian);  // flags
        read_element(*stream, big_endian);  // sizes
        const std::string name = read_element(*stream, big_endian).second.bytes;
        if (name != "mat" && name != "M") continue;
        const auto [type, values] = read_element(*stream, big_endian);
        note_matrix(name, values, type_for(level5_types, type), found);
    }
}

}  // namespace

std::optional<Affine> read_spm_matrix(const std::string& path) {
    Input input(path);
    const std::string start(input.peek(128).substr(0, 128));
    if (start.find('\0') == std::string::npos && !start.starts_with("MATLAB")) return std::nullopt;
    MatlabMatrices found;
    if (start.starts_with("MATLAB 5")) {
        read_level5(input.file(), start.ends_with("MI"), found);
    } else if (!start.starts_with("MATLAB")) {
        read_level4(*make_decoder({input.file(), 0}, Encoding::raw), input.size().value_or(0), found);
    }
    // The older `M` leaves out that x points to the left. Both count voxels from 1.
    Affine affine = found.contains("mat") ? found["mat"] : found["M"];
    for (double& value : affine[0]) value *= found.contains("mat") ? 1 : -1;
    if (!inverse(affine))
        refuse("{} should hold SPM's orientation, but no usable matrix 'mat' or 'M' can be read from it",
               path);
    return product(affine, shift_by({1, 1, 1}));
}

}  // namespace volfilter::io::flat::nifti
