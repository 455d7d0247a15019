#include "io/nifti/forms.hpp"

#include <cmath>

#include "io/common/messages.hpp"

namespace volfilter::io::flat::nifti {
namespace {

Extent extent_of(const Header& header) {
    return {header.dim[1], header.dim[2], header.dim[3]};
}

/// How two forms contradict each other, if they do.
std::string_view contradiction(Affine first, const Affine& second, const Extent& extent) {
    // The depth of an image, and the side that it faces, move no voxel.
    for (int row = 0; extent.z == 1 && row < 3; ++row) first[row][2] = second[row][2];
    const double ratio = determinant(first) / determinant(second);
    if (ratio < 0) return "are mirror images, so left and right are in doubt";
    return std::abs(ratio - 1) > 0.01 ? "give its voxels different volumes" : "";
}

/// ITK and FSL take the spacing from `pixdim` alone.
Affine with_pixdim(const Affine& affine, const Header& header) {
    const Geometry geometry = Geometry::from_affine(affine);
    Vec3<double> spacing = geometry.spacing();
    for (int axis = 0; axis < 3; ++axis) {
        if (std::isnormal(header.pixdim[axis + 1]))
            spacing[axis] = std::abs(header.pixdim[axis + 1]) * millimetres_per_unit(header);
    }
    return geometry.with_spacing(spacing).affine;
}

/// As in ITK 5.4. Where that refuses the file, it is placed as we place it.
Affine placed_by_itk(const Header& header, const Affine& ours) {
    const std::optional<Affine> by_qform = qform(header);
    const std::optional<Affine> by_sform = sform(header);
    if (!by_qform && !by_sform) return with_pixdim(flip_lps(Geometry{}.affine), header);
    if (by_sform && has_right_angles(*by_sform) &&
        (!by_qform || header.sform_code == NIFTI_XFORM_SCANNER_ANAT))
        return with_pixdim(*by_sform, header);
    return by_qform.value_or(ours);
}

}  // namespace

void settle_forms(Header& header, const std::string& name, const ReadOptions& options) {
    const std::optional<Affine> by_qform = qform(header);
    const std::optional<Affine> by_sform = sform(header);
    const bool takes_sform =
        header.sform_code > 0 && (options.form != NiftiForm::qform || (header.qform_code <= 0 && by_sform));
    const bool takes_qform =
        header.qform_code > 0 && !takes_sform && (options.form != NiftiForm::sform || by_qform);
    if (takes_sform && !by_sform) {
        refuse_without("form",
                       "the sform of {} is not usable: it is not finite, or spans no volume; give --form "
                       "qform to go by {}",
                       name, by_qform ? "its qform" : "its voxel sizes alone");
    }
    if (takes_qform && !by_qform) {
        refuse_without("form",
                       "the qform of {} is not usable: it is not finite; give --form sform to go by {}", name,
                       by_sform ? "its sform" : "its voxel sizes alone");
    }
    if (!by_qform || !by_sform) return;
    const bool both_scanner =
        header.qform_code == NIFTI_XFORM_SCANNER_ANAT && header.sform_code == NIFTI_XFORM_SCANNER_ANAT;
    const std::string_view doubt = both_scanner ? contradiction(*by_qform, *by_sform, extent_of(header)) : "";
    if (!options.form && !doubt.empty()) {
        refuse_without("form",
                       "the sform ({}) and the qform ({}) of {} both claim to be the scanner's, but {}; give "
                       "--form sform or --form qform",
                       Geometry::from_affine(*by_sform).orientation(),
                       Geometry::from_affine(*by_qform).orientation(), name, doubt);
    }
    if (takes_qform &&
        !same_grid(Geometry::from_affine(*by_qform), Geometry::from_affine(*by_sform), extent_of(header)))
        header.sform_code = 0;
    if (takes_qform || doubt.empty()) return;
    header.qform_code = 0;
    for (int axis = 0; axis < 3; ++axis)
        header.pixdim[axis + 1] =
            Geometry::from_affine(*by_sform).spacing()[axis] / millimetres_per_unit(header);
}

void note_other_worlds(const Header& header, VolumeInfo& info) {
    const std::optional<Affine> to_index = inverse(info.geometry.affine);
    if (!info.geometry.spacing_known || !to_index) return;
    const auto note = [&](const char* key, const Affine& theirs) {
        if (!same_grid(info.geometry, Geometry::from_affine(theirs), info.extent))
            info.metadata[key] = affine_text(product(theirs, *to_index));
    };
    note("world.itk", placed_by_itk(header, info.geometry.affine));
    note("world.fsl", with_pixdim(geometry(header).affine, header));
}

}  // namespace volfilter::io::flat::nifti
