#include "io/itk/door.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "io/common/flat/bytes.hpp"
#include "io/common/flat/decoder.hpp"
#include "io/common/messages.hpp"
#include "io/common/references.hpp"
#include "platform/pending_file.hpp"

namespace volfilter::io::with_itk {
namespace {

/// ITK heeds no checksum, and libminc would hand the name to a shell.
std::string inflated(const std::string& path, std::string_view name, Staging& staging) {
    const std::unique_ptr<flat::Decoder> decoder = flat::open_unpacked(path);
    if (decoder->encoding() == flat::Encoding::raw) return path;
    std::string plain = staging.place(name);
    PendingFile copy(plain, {});
    std::vector<std::byte> block(1 << 20);
    while (const std::size_t count = decoder->read_some(block))
        copy.file().write(std::span(block).first(count));
    copy.commit();
    return plain;
}

void require_size(const std::string& name, double actual, double needed) {
    if (actual < needed)
        refuse("{} is cut short: it has {:.0f} of the {:.0f} bytes that its header describes", name, actual,
               needed);
}

Admitted admit_gipl(const std::string& path, Staging& staging, const ReadOptions& options) {
    const std::string plain = inflated(path, "plain.gipl", staging);
    const File file = File::open(plain);
    const auto size = static_cast<double>(file.size());
    require_size(path, size, 256);
    flat::Record header{std::string(256, '\0'), true};
    file.read_at(0, std::as_writable_bytes(std::span(header.bytes)));
    const auto magic = header.get<std::uint32_t>(252);
    if (magic != 0xEFFFE9B0 && magic != 0x2AE389B8) refuse("{} is no GIPL file", path);

    const std::map<int, double> sizes{{1, 1},  {7, 1},  {8, 1},  {15, 2}, {16, 2},
                                      {31, 4}, {32, 4}, {64, 4}, {65, 8}};
    const int type = header.get<std::uint16_t>(8);
    if (!sizes.contains(type)) refuse("{} holds complex values or a surface, which are not read", path);
    const auto side = [&](std::size_t axis) {
        return std::max<double>(header.get<std::uint16_t>(2 * axis), 1);
    };
    const double slice = side(0) * side(1) * sizes.at(type);
    const double needed = 256 + slice * side(2) * side(3);
    require_size(path, size, needed);
    if (size >= needed + slice && !options.lenient) {
        refuse_without("lenient",
                       "{} has {:.0f} bytes more than its header describes; --lenient leaves them out", path,
                       size - needed);
    }
    // By the name, ITK tells whether it is gzipped.
    return {plain.ends_with(".gz") ? staging.link("plain.gipl", plain) : plain};
}

/// Finds where the data of a classic netCDF file ends. The library gives zeros for what is missing.
class NetcdfHeader {
public:
    explicit NetcdfHeader(const std::string& path) : file_(flat::open_unpacked(path)) {}

    double needed_bytes() {
        const bool has_long_offsets = (word() & 0xFF) == 2;
        const double records = word();
        std::vector<std::uint32_t> lengths;
        for (std::uint32_t left = list_length(); left > 0; --left) {
            text();
            lengths.push_back(word());
        }
        says_irregular();
        double end = 0;
        double end_of_first_record = 0;
        double record_bytes = 0;
        for (std::uint32_t left = list_length(); left > 0; --left) {
            const bool is_spatial = text().ends_with("space");
            double bytes = 1;
            bool has_records = false;
            for (std::uint32_t axes = word(); axes > 0; --axes) {
                const std::uint32_t axis = word();
                const std::uint32_t length = axis < lengths.size() ? lengths[axis] : 1;
                has_records = has_records || length == 0;
                bytes *= std::max(length, 1U);
            }
            if (says_irregular() && is_spatial)
                refuse("the slices of {} are not evenly spaced", file_->input().name());
            bytes *= static_cast<double>(size_of_type());
            word();  // the size again, if it fits
            double begin = word();
            if (has_long_offsets) begin = begin * 0x1p32 + word();
            double& own_end = has_records ? end_of_first_record : end;
            own_end = std::max(own_end, begin + bytes);
            if (has_records) record_bytes += bytes;
        }
        return records == 0 ? end : std::max(end, end_of_first_record + (records - 1) * record_bytes);
    }

private:
    std::uint32_t word() { return flat::Record{file_->read_string(4), true}.get<std::uint32_t>(0); }

    std::uint32_t list_length() {
        word();  // what it lists
        return word();
    }

    /// The types are byte, char, short, int, float and double, from 1.
    std::uint64_t size_of_type() {
        const std::uint32_t type = word();
        return type < 3 ? 1 : type == 3 ? 2 : type < 6 ? 4 : 8;
    }

    /// The beginning of a name or a value, whose elements have `size` bytes.
    std::string text(std::uint64_t size = 1) {
        const std::uint64_t bytes = size * word();
        std::string start = file_->read_string(std::min<std::uint64_t>(bytes, 16));
        file_->skip_to(file_->position() - start.size() + (bytes + 3) / 4 * 4);
        return start;
    }

    /// Goes through a list of attributes.
    bool says_irregular() {
        bool found = false;
        for (std::uint32_t left = list_length(); left > 0; --left) {
            const bool is_spacing = text() == "spacing";
            found = (text(size_of_type()).starts_with("irregular") && is_spacing) || found;
        }
        return found;
    }

    std::unique_ptr<flat::Decoder> file_;
};

/// HDF5, which holds MINC 2, knows its own length.
Admitted admit_minc(const std::string& path, Staging& staging) {
    const std::string plain = inflated(path, "plain.mnc", staging);
    if (flat::first_bytes(plain, 3) != "CDF") return {plain};
    require_size(path, static_cast<double>(File::open(plain).size()), NetcdfHeader(path).needed_bytes());
    return {plain == path ? staging.link("plain.mnc", path) : plain};
}

/// ITK never returns from a list of parameters that is cut short.
Admitted admit_bruker(const std::string& path) {
    const std::filesystem::path folder = std::filesystem::absolute(path).lexically_normal().parent_path();
    Admitted admitted{path, {}, {folder / "visu_pars"}};
    if (flat::file_exists(folder / "../../method")) admitted.companions.push_back(folder / "../../method");
    for (const std::string& list : admitted.companions) {
        if (read_small_file(list, 256 << 20).find("\n##END") == std::string::npos)
            refuse("{} is cut short: it has no line ##END", list);
    }
    return admitted;
}

/// ITK looks for its keywords anywhere in a line, and for the data wherever the header says. So it gets a
/// header of our making.
Admitted admit_stimulate(const std::string& path, Staging& staging, const ReadOptions& options) {
    std::map<std::string, std::string> fields;
    flat::Input input(path);
    while (const std::optional<std::string> line = input.line()) {
        const std::size_t colon = line->find(':');
        if (colon != std::string::npos)
            fields[text::lower(text::trim(line->substr(0, colon)))] =
                text::trim(std::string_view(*line).substr(colon + 1));
    }
    std::string data =
        std::filesystem::path(path).replace_extension(path.ends_with(".SPR") ? ".SDT" : ".sdt");
    // Writers put in the path that they were given, which is of no use once the pair has moved.
    const std::string& named = fields["stimfilename"];
    if (!named.empty() && std::filesystem::path(named).filename() != std::filesystem::path(data).filename()) {
        if (printable(named, 4096) != named && !flat::file_exists(referenced_path(path, named, options)))
            refuse("{} has a bad header: '{}' is no name of a file", path, printable(named));
        data = referenced_path(path, named, options);
    }

    const std::map<std::string, double> sizes{{"BYTE", 1}, {"WORD", 2}, {"LWORD", 4}, {"REAL", 4}};
    const std::string& type = fields["datatype"];
    if (!sizes.contains(type)) refuse("{} has the dataType '{}', which is not read", path, printable(type));
    const std::vector<std::string_view> sides = text::words(fields["dim"]);
    if (sides.size() < 2 || sides.size() > 4)
        refuse("{} has a bad header: dim must have 2 to 4 numbers", path);
    double bytes = sizes.at(type);
    for (const std::string_view side : sides)
        bytes *= static_cast<double>(text::to_integer(side).value_or(0));
    if (const auto size = static_cast<double>(File::open(data).size()); size != bytes)
        refuse("{} is cut short or damaged: it has {:.0f} bytes, and {} describes {:.0f}", data, size, path,
               bytes);
    if (sides.size() == 4 && text::to_integer(sides[2]) == 1 && text::to_integer(sides[3]) != 1)
        refuse("{} is a series of one slice, which ITK cannot read from Stimulate", path);

    // ITK takes LWORD for WORD.
    std::string header =
        fmt::format("numDim: {}\ndim: {}\ndataType: {}\nendian: {}\n", sides.size(), fields["dim"],
                    type == "LWORD" ? "REAL" : type, fields["endian"] == "ieee-le" ? "ieee-le" : "ieee-be");
    for (const char* name : {"origin", "fov", "interval"}) {
        const std::vector<std::string_view> numbers = text::words(fields[name]);
        if (numbers.empty()) continue;
        if (numbers.size() < sides.size() || !std::ranges::all_of(numbers, [](std::string_view word) {
                return text::to_number(word).has_value();
            }))
            refuse("{} has a bad header: {} must have a number for each axis", path, name);
        header += fmt::format("{}: {}\n", name, fields[name]);
    }
    staging.link("pair.sdt", data);
    return {.path = staging.write("pair.spr", header + "stimFileName: pair.sdt\n"),
            .type = type == "LWORD" ? std::optional(PixelType::int32) : std::nullopt,
            .companions = {data},
            .has_spacing = !fields["fov"].empty() || !fields["interval"].empty()};
}

}  // namespace

Admitted admit(Codec codec, const std::string& path, Staging& staging, const ReadOptions& options) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored))
        refuse("cannot read {}: {} must be a file, and no folder or pipe", path, format_of(codec).name);
    File::open(path);  // which says why it cannot be
    if (is_picture(codec)) return admit_picture(codec, path, staging);
    if (codec == Codec::gipl) return admit_gipl(path, staging, options);
    if (codec == Codec::minc) return admit_minc(path, staging);
    if (codec == Codec::bruker) return admit_bruker(path);
    if (codec == Codec::stimulate) return admit_stimulate(path, staging, options);
    return {path};
}

}  // namespace volfilter::io::with_itk
