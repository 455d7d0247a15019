#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/common/flat/bytes.hpp"
#include "io/common/flat/flat_source.hpp"
#include "io/common/messages.hpp"
#include "io/common/ras_vectors.hpp"
#include "io/common/selection.hpp"
#include "io/flat_formats.hpp"
#include "io/nifti/forms.hpp"
#include "io/nifti/gradient_files.hpp"
#include "io/nifti/nifti_meaning.hpp"

namespace volfilter::io::flat {
namespace {

using nifti::Header;

struct Parsed {
    Header header{};
    int version = 0;  ///< 0 for Analyze
    bool big_endian = false;
    bool single_file = false;
    /// SPM's origin in an Analyze header, in voxels counted from 1.
    Index origin{};
};

/// The header's size, from its first four bytes, which also settle its byte order. 0 if it is not a header.
std::size_t header_size(Record& start) {
    for (const bool big_endian : {false, true}) {
        start.big_endian = big_endian;
        const auto size = start.get<std::uint32_t>(0);
        if (size == sizeof(nifti_1_header) || size == sizeof(Header)) return size;
    }
    return 0;
}

Parsed read_header(Decoder& stream) {
    const std::string& name = stream.input().name();
    Record record{stream.read_string(4)};
    const std::size_t size = header_size(record);
    if (size == 0)
        refuse_without("raw", "{} is not NIfTI or Analyze; if it has no header, give --raw XxYxZ:TYPE", name);
    record.bytes += stream.read_string(size - 4);

    Parsed parsed{.big_endian = record.big_endian};
    const bool swapped = record.big_endian != host_is_big_endian;
    const std::string_view magic =
        up_to_zero(std::string_view(record.bytes).substr(size == 348 ? 344 : 4, 4));
    parsed.single_file = magic.starts_with("n+");
    if (size == sizeof(Header)) {
        if (magic != "n+2" && magic != "ni2")
            refuse("{} has a bad header: the NIfTI-2 magic is missing", name);
        parsed.version = 2;
        std::memcpy(&parsed.header, record.bytes.data(), size);
        if (swapped) nifti_swap_as_nifti2(&parsed.header);
        return parsed;
    }
    nifti_1_header narrow{};
    std::memcpy(&narrow, record.bytes.data(), size);
    if (swapped) nifti_swap_as_nifti1(&narrow);
    const Header wide = nifti::widen(narrow);
    if (magic == "n+1" || magic == "ni1") {
        parsed.version = 1;
        parsed.header = wide;
        return parsed;
    }

    // Analyze has these fields where NIfTI does, with SPM's scaling. The rest mean other things.
    Header& header = parsed.header;
    for (int i = 0; i < 8; ++i) {
        header.dim[i] = wide.dim[i];
        header.pixdim[i] = i == 0 ? 1 : wide.pixdim[i];
    }
    header.datatype = wide.datatype;
    header.vox_offset = wide.vox_offset;
    header.scl_slope = wide.scl_slope;
    header.scl_inter = wide.scl_inter;
    std::memcpy(header.descrip, wide.descrip, sizeof header.descrip);
    header.xyzt_units = record.bytes.compare(56, 2, "um") == 0 ? NIFTI_UNITS_MICRON : NIFTI_UNITS_MM;
    for (int axis = 0; axis < 3; ++axis) parsed.origin[axis] = record.get<std::int16_t>(253 + 2 * axis);
    return parsed;
}

/// Reads up to byte `end` of the stream. An extension that does not fit ends the list.
std::string read_extensions(Decoder& stream, bool big_endian, std::uint64_t end) {
    const auto next = [&](std::size_t count) {
        Record record{std::string(count, '\0'), big_endian};
        const bool fits = stream.position() + count <= end;
        record.bytes.resize(fits ? stream.read_some(std::as_writable_bytes(std::span(record.bytes))) : 0);
        return record;
    };
    std::string all;
    const Record flag = next(4);
    if (flag.bytes.size() < 4 || flag.bytes[0] == 0) return all;
    for (Record start = next(8); start.bytes.size() == 8; start = next(8)) {
        const std::int64_t size = start.get<std::int32_t>(0);
        if (size < 8 || stream.position() + size - 8 > end) break;
        if (all.size() + size > 256 << 20)
            refuse("{} has more than 256MiB of extensions", stream.input().name());
        const std::int64_t padding = -size & 15;
        Record own{std::string(8, '\0'), host_is_big_endian};
        own.set<std::int32_t>(0, size + padding);
        own.set(4, start.get<std::int32_t>(4));
        all += own.bytes + stream.read_string(size - 8) + std::string(padding, '\0');
    }
    return all;
}

/// Sets the axes that are not in use to 1.
void read_size(Header& header, const std::string& name, VolumeInfo& info) {
    const std::int64_t axes = header.dim[0];
    if (axes < 1 || axes > 7)
        refuse("{} has a bad header: it claims {} axes, and NIfTI has 1 to 7", name, axes);
    for (int i = 1; i < 8; ++i) {
        if (i > axes || (i > 3 && header.dim[i] == 0)) header.dim[i] = 1;
    }
    if (header.dim[6] != 1 || header.dim[7] != 1) {
        refuse("{} has {} axes (CIFTI does); volfilter reads x, y, z, time and channel", name, axes);
    }
    const std::optional<PixelType> type = type_for(nifti::types, +header.datatype);
    if (!type) {
        refuse("{} holds datatype {} ({}); volfilter reads integers, float32, float64, RGB and RGBA", name,
               +header.datatype, nifti_datatype_string(header.datatype));
    }
    const int colours = nifti::colours_of(header.datatype);
    if (colours > 1 && header.dim[5] != 1)
        refuse("{} has both colours and a fifth axis; split it first", name);
    info.type = *type;
    info.extent = {header.dim[1], header.dim[2], header.dim[3]};
    info.times = header.dim[4];
    info.channels = colours * header.dim[5];
    validate_header(info, name);
}

void read_geometry(const Parsed& parsed, const ReadOptions& options, VolumeInfo& info) {
    const Header& header = parsed.header;
    const bool has_qform = nifti::qform(header).has_value();
    const bool has_sform = nifti::sform(header) && !(has_qform && options.form == NiftiForm::qform);
    Header chosen = header;
    if (!has_sform) chosen.sform_code = 0;
    info.geometry = nifti::geometry(chosen);

    bool has_origin = parsed.origin != Index{} && info.geometry.spacing_known;
    for (int axis = 0; axis < 3; ++axis) {
        const std::int64_t side = info.extent[axis];
        has_origin = has_origin && parsed.origin[axis] > -side && parsed.origin[axis] < 2 * side;
    }
    for (int axis = 0; has_origin && axis < 3; ++axis) {
        auto& row = info.geometry.affine[axis];
        row[3] = row[axis] * static_cast<double>(1 - parsed.origin[axis]);
    }

    if (has_sform || has_qform) {
        info.metadata["info.forms"] =
            fmt::format("qform code {}, sform code {}; the {} is used", +header.qform_code,
                        +header.sform_code, has_sform ? "sform" : "qform");
    } else if (info.geometry.spacing_known) {
        info.metadata["info.forms"] = "none, so left and right are assumed";
    }
}

VolumeInfo describe(Parsed& parsed, const std::string& name, const ReadOptions& options) {
    Header& header = parsed.header;
    VolumeInfo info;
    read_size(header, name, info);
    nifti::settle_forms(header, name, options);
    read_geometry(parsed, options, info);
    info.time_step = nifti::time_step(header);
    if (std::isfinite(header.scl_slope) && header.scl_slope != 0 && nifti::colours_of(header.datatype) == 1) {
        info.scaling = {header.scl_slope, std::isfinite(header.scl_inter) ? header.scl_inter : 0};
    }

    info.metadata["info.format"] =
        parsed.version == 0 ? "Analyze 7.5" : fmt::format("NIfTI-{}", parsed.version);
    if (header.intent_code != 0) info.metadata["info.intent"] = nifti_intent_string(header.intent_code);
    const std::string_view description = up_to_zero({header.descrip, sizeof header.descrip});
    if (!text::trim(description).empty()) {
        info.metadata[nifti::description_key] = info.metadata["info.description"] = description;
    }
    return info;
}

/// Returns the file that it has read, if there is one.
std::vector<std::string> read_spm_orientation(const std::string& path, const ReadOptions& options,
                                              VolumeInfo& info) {
    const std::string matrix = replace_extension(path, has_extension(path, ".gz") ? 7 : 4, ".mat");
    if (!file_exists(matrix)) return {};
    try {
        const std::optional<Affine> affine = nifti::read_spm_matrix(matrix);
        if (!affine) return {};
        info.geometry = Geometry::from_affine(*affine);
        info.metadata["info.forms"] = "none; SPM's .mat is used";
    } catch (const FileError& error) {
        if (!options.lenient)
            refuse_without("lenient", "{}; give --lenient to go by the header alone", error.what());
        warn(options.on_warning, "{}; it is ignored", error.what());
    }
    return {matrix};
}

/// The other half of a pair may differ in letter case, or in being gzipped.
std::string find_member(const std::string& path, std::string_view extension) {
    std::string expected = nifti::pair_member(path, extension);
    if (expected == path || file_exists(expected)) return expected;
    const std::string stem = path.substr(0, path.size() - (has_extension(path, ".gz") ? 7 : 4));
    for (const std::string_view cased :
         {extension, std::string_view(extension == ".hdr" ? ".HDR" : ".IMG")}) {
        for (const std::string_view zipped : {"", ".gz", ".GZ"}) {
            std::string candidate = fmt::format("{}{}{}", stem, cased, zipped);
            if (file_exists(candidate)) return candidate;
        }
    }
    refuse_without(extension == ".hdr" ? "raw" : "", "{} is half of a pair, and {} is missing{}", path,
                   expected, extension == ".hdr" ? "; if there is no header, give --raw XxYxZ:TYPE" : "");
}

}  // namespace

bool is_nifti(const std::string& path) {
    Record start{first_bytes(path, 348)};
    if (start.bytes.size() < 348) return false;
    const std::size_t size = header_size(start);
    return size != 0 && start.bytes.compare(size == 348 ? 344 : 4, 2, "n+") == 0;
}

std::shared_ptr<Source> open_nifti(const std::string& path, const ReadOptions& options) {
    const bool pair = nifti::names_pair(path) && !is_nifti(path);
    const std::string header_path = pair ? find_member(path, ".hdr") : path;
    std::unique_ptr<Decoder> stream = open_unpacked(header_path);
    const std::string name = stream->input().name();
    Parsed parsed = read_header(*stream);
    if (!pair && !parsed.single_file) {
        refuse("{} has the header of a pair of files; name them .hdr and .img, and open either", name);
    }
    VolumeInfo info = describe(parsed, name, options);

    if (parsed.header.vox_offset < 0) refuse("{} has a bad header: vox_offset is no place in a file", name);
    // Some writers leave the offset 0 in a single file.
    const auto offset = std::max<std::uint64_t>(parsed.header.vox_offset, pair ? 0 : stream->position() + 4);
    const std::string extensions = parsed.version > 0 ? read_extensions(*stream, parsed.big_endian,
                                                                        pair ? VolumeInfo::max_bytes : offset)
                                                      : "";

    std::vector<std::string> companions;
    if (pair && parsed.version == 0) companions = read_spm_orientation(path, options, info);
    Header& header = parsed.header;
    if (!options.form) nifti::note_other_worlds(header, info);
    if (header.dim[0] >= 3 && info.extent.z == 1 && info.channels == 1) info.metadata["world.deep"];
    nifti::read_meaning(header, extensions, info);
    info.metadata[nifti::header_key].assign(reinterpret_cast<const char*>(&header), sizeof header);
    std::ranges::move(nifti::read_gradient_files(path, options, info), std::back_inserter(companions));

    std::string data_path = path;
    if (pair) {
        stream->drain();
        data_path = find_member(path, ".img");
        stream = has_extension(data_path, ".gz") ? open_unpacked(data_path)
                                                 : make_decoder(Input(data_path), Encoding::raw);
    }
    Body body = body_after(std::move(stream), data_path, offset, parsed.big_endian);
    body.surplus = Surplus::suspect;
    body.companions = std::move(companions);
    const AxisOrder order = nifti::colours_of(header.datatype) > 1 ? interleaved : planar;
    const std::shared_ptr<Source> stored =
        flat_source(header_path, std::move(info), std::move(body), order, options);
    // What the user does not take as vectors are the numbers in the file.
    const bool turns = header.intent_code == NIFTI_INTENT_DISPVECT && !options.channel &&
                       options.content.value_or(Content::vectors) == Content::vectors;
    return turns ? vectors_from_ras(stored) : stored;
}

}  // namespace volfilter::io::flat
