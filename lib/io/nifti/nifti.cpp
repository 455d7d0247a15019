#include "io/nifti/nifti.hpp"

#include <cmath>
#include <cstring>

namespace volfilter::io::flat::nifti {
namespace {

template <class To, class From>
To convert(const From& from) {
    To to{};
    for (int i = 0; i < 8; ++i) {
        to.dim[i] = from.dim[i];
        to.pixdim[i] = from.pixdim[i];
    }
    for (int i = 0; i < 4; ++i) {
        to.srow_x[i] = from.srow_x[i];
        to.srow_y[i] = from.srow_y[i];
        to.srow_z[i] = from.srow_z[i];
    }
    to.datatype = from.datatype;
    to.bitpix = from.bitpix;
    to.vox_offset = std::abs(from.vox_offset) < 0x1p62 ? from.vox_offset : -1;
    to.scl_slope = from.scl_slope;
    to.scl_inter = from.scl_inter;
    to.xyzt_units = from.xyzt_units;
    to.toffset = from.toffset;

    to.intent_code = from.intent_code;
    to.intent_p1 = from.intent_p1;
    to.intent_p2 = from.intent_p2;
    to.intent_p3 = from.intent_p3;
    std::memcpy(to.intent_name, from.intent_name, sizeof to.intent_name);
    std::memcpy(to.descrip, from.descrip, sizeof to.descrip);
    std::memcpy(to.aux_file, from.aux_file, sizeof to.aux_file);

    to.dim_info = from.dim_info;
    to.slice_code = from.slice_code;
    to.slice_start = from.slice_start;
    to.slice_end = from.slice_end;
    to.slice_duration = from.slice_duration;

    to.qform_code = from.qform_code;
    to.sform_code = from.sform_code;
    to.quatern_b = from.quatern_b;
    to.quatern_c = from.quatern_c;
    to.quatern_d = from.quatern_d;
    to.qoffset_x = from.qoffset_x;
    to.qoffset_y = from.qoffset_y;
    to.qoffset_z = from.qoffset_z;
    return to;
}

bool has_voxel_size(const Header& header, int axis) {
    return std::isnormal(header.pixdim[axis + 1]);
}

double voxel_size(const Header& header, int axis) {
    return has_voxel_size(header, axis) ? std::abs(header.pixdim[axis + 1]) : 1;
}

std::optional<Affine> usable(const Affine& form, const Header& header) {
    const Affine affine = fill_flat_axes(scaled(form, millimetres_per_unit(header)),
                                         {header.dim[1], header.dim[2], header.dim[3]});
    return inverse(affine) ? std::optional(affine) : std::nullopt;
}

}  // namespace

Header widen(const nifti_1_header& header) {
    return convert<Header>(header);
}

nifti_1_header narrow(const Header& header) {
    return convert<nifti_1_header>(header);
}

Header inherited_header(const VolumeInfo& info, const std::string& prefix) {
    Header header{};
    const std::string_view bytes = metadata_value(info, prefix + header_key);
    if (bytes.size() == sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
    return header;
}

std::string bare_header(std::string_view bytes) {
    Header header{};
    if (bytes.size() != sizeof header) return {};
    std::memcpy(&header, bytes.data(), sizeof header);
    std::memset(header.descrip, 0, sizeof header.descrip);
    std::memset(header.aux_file, 0, sizeof header.aux_file);
    std::memset(header.intent_name, 0, sizeof header.intent_name);
    header.dim_info = 0;
    header.slice_code = 0;
    header.slice_start = header.slice_end = 0;
    header.slice_duration = header.toffset = 0;
    return {reinterpret_cast<const char*>(&header), sizeof header};
}

double millimetres_per_unit(const Header& header) {
    const int unit = XYZT_TO_SPACE(header.xyzt_units);
    return unit == NIFTI_UNITS_METER ? 1e3 : unit == NIFTI_UNITS_MICRON ? 1e-3 : 1;
}

double time_step(const Header& header) {
    const double step = std::isfinite(header.pixdim[4]) && header.pixdim[4] > 0 ? header.pixdim[4] : 0;
    switch (XYZT_TO_TIME(header.xyzt_units)) {
        case NIFTI_UNITS_SEC: return step;
        case NIFTI_UNITS_MSEC: return step / 1e3;
        case NIFTI_UNITS_USEC: return step / 1e6;
        case NIFTI_UNITS_UNKNOWN: return header.dim[4] > 1 ? step : 0;
        default: return 0;  // a spectrum
    }
}

std::optional<Affine> qform(const Header& header) {
    if (header.qform_code <= 0) return std::nullopt;
    const nifti_dmat44 matrix =
        nifti_quatern_to_dmat44(header.quatern_b, header.quatern_c, header.quatern_d, header.qoffset_x,
                                header.qoffset_y, header.qoffset_z, voxel_size(header, 0),
                                voxel_size(header, 1), voxel_size(header, 2), header.pixdim[0] < 0 ? -1 : 1);
    Affine form;
    std::memcpy(form.data(), matrix.m, sizeof form);
    return usable(form, header);
}

std::optional<Affine> sform(const Header& header) {
    if (header.sform_code <= 0) return std::nullopt;
    Affine form;
    for (int i = 0; i < 4; ++i) {
        form[0][i] = header.srow_x[i];
        form[1][i] = header.srow_y[i];
        form[2][i] = header.srow_z[i];
    }
    return usable(form, header);
}

bool has_right_angles(const Affine& affine) {
    const Affine unit = Geometry::from_affine(affine).with_spacing({1, 1, 1}).affine;
    for (int a = 0; a < 3; ++a) {
        const int b = (a + 1) % 3;
        if (!(std::abs(unit[0][a] * unit[0][b] + unit[1][a] * unit[1][b] + unit[2][a] * unit[2][b]) < 1e-4))
            return false;
    }
    return true;
}

Geometry geometry(const Header& header) {
    if (const auto form = sform(header)) return Geometry::from_affine(*form);
    bool known = has_voxel_size(header, 0);
    Affine centred{};
    for (int axis = 0; axis < 3; ++axis) {
        known = known && (has_voxel_size(header, axis) || header.dim[axis + 1] == 1);
        centred[axis][axis] = voxel_size(header, axis) * millimetres_per_unit(header) * (axis == 0 ? -1 : 1);
        centred[axis][3] = centred[axis][axis] * (1 - static_cast<double>(header.dim[axis + 1])) / 2;
    }
    if (const auto form = qform(header)) return {*form, known};
    return known ? Geometry::from_affine(centred) : Geometry{};
}

bool names_pair(const std::string& path) {
    return has_extension(path, ".hdr") || has_extension(path, ".img") || has_extension(path, ".hdr.gz") ||
           has_extension(path, ".img.gz");
}

std::string pair_member(const std::string& path, std::string_view extension) {
    const std::size_t stem = path.size() - (has_extension(path, ".gz") ? 3 : 0);
    const std::string plain = path.substr(0, stem);
    return has_extension(plain, extension) ? path
                                           : replace_extension(plain, 4, extension) + path.substr(stem);
}

}  // namespace volfilter::io::flat::nifti
