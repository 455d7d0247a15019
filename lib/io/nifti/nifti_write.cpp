#include <algorithm>
#include <cmath>

#include "core/history.hpp"
#include "io/common/flat/flat_sink.hpp"
#include "io/common/messages.hpp"
#include "io/common/ras_vectors.hpp"
#include "io/flat_formats.hpp"
#include "io/nifti/gradient_files.hpp"
#include "io/nifti/nifti_meaning.hpp"

namespace volfilter::io::flat {
namespace {

using nifti::Header;
using nifti::inherited_header;

bool is_inherited(const Header& old) {
    return old.dim[0] > 0;
}

void set_size(Header& header, const Header& old, const VolumeInfo& info) {
    const bool colours = nifti::is_stored_as_rgb(info);
    header.datatype = !colours             ? code_for(nifti::types, info.type)
                      : info.channels == 3 ? DT_RGB24
                                           : DT_RGBA32;
    header.bitpix = 8 * size_of(info.type) * nifti::colours_of(header.datatype);
    const std::int64_t sizes[]{
        info.extent.x, info.extent.y, info.extent.z, info.times, colours ? 1 : info.channels, 1, 1};
    bool unchanged = true;
    header.dim[0] = 3;
    header.pixdim[0] = 1;
    for (int i = 1; i < 8; ++i) {
        header.dim[i] = sizes[i - 1];
        header.pixdim[i] = 1;
        if (i > 3 && header.dim[i] > 1) header.dim[0] = i;
        unchanged = unchanged && header.dim[i] == old.dim[i];
    }
    // Keeps a 2D image 2D, and a fourth axis of one time point.
    if (unchanged) header.dim[0] = old.dim[0];
}

void set_units(Header& header, const Header& old, const VolumeInfo& info) {
    int space = XYZT_TO_SPACE(old.xyzt_units);
    if (space == NIFTI_UNITS_UNKNOWN || space > NIFTI_UNITS_MICRON) space = NIFTI_UNITS_MM;
    if (!info.geometry.spacing_known) space = NIFTI_UNITS_UNKNOWN;
    int time = info.time_step > 0 ? NIFTI_UNITS_SEC : NIFTI_UNITS_UNKNOWN;
    header.pixdim[4] = info.time_step;
    if (is_inherited(old) && nifti::time_step(old) == info.time_step) {
        time = XYZT_TO_TIME(old.xyzt_units);
        header.pixdim[4] = old.pixdim[4];
        if (info.times == old.dim[4]) header.toffset = old.toffset;
    }
    header.xyzt_units = SPACE_TIME_TO_XYZT(space, time);
}

void set_sform(Header& header, const Affine& affine, int code) {
    const Affine form = scaled(affine, 1 / nifti::millimetres_per_unit(header));
    header.sform_code = code;
    for (int i = 0; i < 4; ++i) {
        header.srow_x[i] = form[0][i];
        header.srow_y[i] = form[1][i];
        header.srow_z[i] = form[2][i];
    }
}

/// Leaves the header alone if the affine is sheared, which a qform cannot be.
void set_qform(Header& header, const Affine& affine, int code) {
    const Affine form = scaled(affine, 1 / nifti::millimetres_per_unit(header));
    if (!nifti::has_right_angles(form)) return;
    nifti_dmat44 matrix{};
    std::memcpy(matrix.m, form.data(), sizeof form);
    double q[10];  // the header is packed, so its fields cannot be pointed to
    nifti_dmat44_to_quatern(matrix, q, q + 1, q + 2, q + 3, q + 4, q + 5, q + 7, q + 8, q + 9, q + 6);
    header.qform_code = code;
    header.quatern_b = q[0];
    header.quatern_c = q[1];
    header.quatern_d = q[2];
    header.qoffset_x = q[3];
    header.qoffset_y = q[4];
    header.qoffset_z = q[5];
    for (int i = 0; i < 4; ++i) header.pixdim[i] = q[6 + i];
}

/// The header with the input's forms, bit for bit.
Header with_old_forms(Header header, const Header& old) {
    for (int i = 0; i < 4; ++i) {
        header.pixdim[i] = old.pixdim[i];
        header.srow_x[i] = old.srow_x[i];
        header.srow_y[i] = old.srow_y[i];
        header.srow_z[i] = old.srow_z[i];
    }
    header.qform_code = nifti::qform(old) ? old.qform_code : 0;
    header.sform_code = nifti::sform(old) ? old.sform_code : 0;
    header.quatern_b = old.quatern_b;
    header.quatern_c = old.quatern_c;
    header.quatern_d = old.quatern_d;
    header.qoffset_x = old.qoffset_x;
    header.qoffset_y = old.qoffset_y;
    header.qoffset_z = old.qoffset_z;
    return header;
}

void set_geometry(Header& header, const Header& old, const Geometry& geometry) {
    if (!geometry.spacing_known) {
        for (int i = 1; i < 4; ++i) header.pixdim[i] = 0;
        return;
    }
    const Header kept = with_old_forms(header, old);
    const Geometry before = nifti::geometry(kept);
    if (before.spacing_known && before.affine == geometry.affine) {
        header = kept;
        return;
    }

    if (header.dim[0] < 3) header.dim[0] = 3;
    for (int axis = 0; axis < 3; ++axis) {
        header.pixdim[axis + 1] = geometry.spacing()[axis] / nifti::millimetres_per_unit(header);
    }
    const std::optional<Affine> old_qform = nifti::qform(old);
    const std::optional<Affine> old_sform = nifti::sform(old);
    const int fallback = is_inherited(old) ? NIFTI_XFORM_ALIGNED_ANAT : NIFTI_XFORM_SCANNER_ANAT;
    const int code = old_sform ? old.sform_code : old_qform ? old.qform_code : fallback;
    set_sform(header, geometry.affine, code);
    if (old_qform && old_sform) {
        // The two forms lead to different worlds. The map between those holds for any grid.
        const Affine to_old_voxels = product(inverse(*old_sform).value_or(Affine{}), geometry.affine);
        set_qform(header, product(*old_qform, to_old_voxels), old.qform_code);
    } else if (!old_sform) {
        set_qform(header, geometry.affine, code);
    }
}

/// The axis that an axis of the input's file runs along now, if the grid is not oblique to the old one.
std::optional<int> axis_after(const Affine& index_map, int old_axis) {
    const auto is_zero = [&](int row, int column) { return std::abs(index_map[row][column % 3]) < 1e-6; };
    for (int axis = 0; axis < 3; ++axis) {
        if (is_zero(axis, old_axis + 1) && is_zero(axis, old_axis + 2) && is_zero((axis + 1) % 3, old_axis) &&
            is_zero((axis + 2) % 3, old_axis))
            return axis;
    }
    return std::nullopt;
}

/// The axes of frequency, phase and slices follow the voxels. The timing holds while the same slices are
/// there, in either order.
void set_slice_timing(Header& header, const Header& old, const VolumeInfo& info) {
    const History history = History::of(info);
    if (!history.index_map) return;
    const Affine& map = *history.index_map;
    const auto follow = [&](int dim) { return dim == 0 ? 0 : axis_after(map, dim - 1).value_or(-1) + 1; };
    const int old_slices = DIM_INFO_TO_SLICE_DIM(old.dim_info);
    header.dim_info = FPS_INTO_DIM_INFO(follow(DIM_INFO_TO_FREQ_DIM(old.dim_info)),
                                        follow(DIM_INFO_TO_PHASE_DIM(old.dim_info)), follow(old_slices));

    const int from = old_slices == 0 ? 2 : old_slices - 1;  // readers take z if the header does not say
    const std::optional<int> to = axis_after(map, from);
    if (!to || info.extent[*to] != old.dim[from + 1] || (old_slices == 0 && *to != from)) return;
    const std::int64_t last = info.extent[*to] - 1;
    const bool is_reversed = map[*to][from] < 0;
    if (std::abs(std::abs(map[*to][from]) - 1) > 1e-6 ||
        std::abs(map[*to][3] - static_cast<double>(is_reversed ? last : 0)) > 1e-3)
        return;
    header.slice_duration = old.slice_duration;
    header.slice_code = old.slice_code;
    header.slice_start = old.slice_start;
    header.slice_end = old.slice_end;
    if (!is_reversed) return;
    // Each odd code is an ascending order, and the next one is the same order from the other end.
    const bool is_known = old.slice_code >= NIFTI_SLICE_SEQ_INC && old.slice_code <= NIFTI_SLICE_ALT_DEC2;
    header.slice_code = is_known ? old.slice_code + (old.slice_code % 2 == 1 ? 1 : -1) : 0;
    if (old.slice_start == 0 && old.slice_end == 0) return;
    header.slice_start = old.slice_end > 0 ? last - std::min(+old.slice_end, last) : 0;
    header.slice_end = last - std::clamp<std::int64_t>(+old.slice_start, 0, last);
}

/// cal_min and cal_max stay 0, which tells a viewer to find its own range.
Header make_header(const VolumeInfo& info) {
    const Header old = inherited_header(info);
    Header header{};
    set_size(header, old, info);
    set_units(header, old, info);
    set_geometry(header, info.metadata.contains("grid.") ? inherited_header(info, "grid.") : old,
                 info.geometry);
    set_slice_timing(header, old, info);
    header.scl_slope = info.scaling.slope;
    header.scl_inter = info.scaling.intercept;
    metadata_value(info, nifti::description_key).copy(header.descrip, sizeof header.descrip);
    return header;
}

template <class Struct>
std::string serialise(Struct header, const char* magic) {
    header.sizeof_hdr = sizeof header;
    std::memcpy(header.magic, magic, sizeof header.magic);
    return {reinterpret_cast<const char*>(&header), sizeof header};
}

Encoded encode_nifti(const VolumeInfo& info, const std::string& path, const WriteOptions& options) {
    if (info.scaling.slope == 0) refuse("{} cannot hold a scaling whose slope is 0", path);
    warn_of_lost_metadata(info, "nifti.", path, options);
    Header header = make_header(info);
    if (metadata_value(info, nifti::description_key).size() > sizeof header.descrip) {
        warn(options.on_warning, "{} holds only the first 80 bytes of the description", path);
    }
    const std::string extensions = nifti::write_meaning(info, header);

    // NIfTI-1 has 16-bit sizes, and a float for the offset.
    bool wide = extensions.size() >= 1 << 27;
    for (int i = 1; i < 8; ++i) wide = wide || header.dim[i] > 32767;
    const bool pair = nifti::names_pair(path);
    header.vox_offset = pair ? 0 : (wide ? sizeof(Header) : sizeof(nifti_1_header)) + 4 + extensions.size();
    nifti_1_header narrow = nifti::narrow(header);
    narrow.regular = 'r';

    Encoded encoded;
    encoded.header = wide ? serialise(header, pair ? "ni2\0\r\n\x1a\n" : "n+2\0\r\n\x1a\n")
                          : serialise(narrow, pair ? "ni1" : "n+1");
    encoded.header += std::string{static_cast<char>(extensions.empty() ? 0 : 1), 0, 0, 0} + extensions;
    encoded.compresses_header = has_extension(path, ".gz");
    encoded.compression = encoded.compresses_header ? Compression::gzip : Compression::none;
    encoded.interleaves = nifti::colours_of(header.datatype) > 1;
    return encoded;
}

}  // namespace

std::string nifti_header_for(const VolumeInfo& info, const std::string& name, const WriteOptions& options) {
    return encode_nifti(info, name, options).header;
}

std::shared_ptr<Sink> create_nifti(const std::string& path, const WriteOptions& options) {
    Destination destination{.path = path, .holds_scaling = true};
    if (nifti::names_pair(path)) {
        destination.path = nifti::pair_member(path, ".hdr");
        destination.data_path = nifti::pair_member(path, ".img");
        destination.is_named_by_data = destination.data_path == path;
    }
    std::shared_ptr<Sink> sink = flat_sink(std::move(destination), options, [=](const VolumeInfo& info) {
        return encode_nifti(info, path, options);
    });
    return nifti::with_gradient_files(vectors_to_ras(std::move(sink), nifti::is_stored_in_ras), path);
}

}  // namespace volfilter::io::flat
