#pragma once

// The one header that includes VTK, 9.0 or later. Link volfilter::vtk.
#include <vtkCellArray.h>
#include <vtkCellData.h>
#include <vtkImageData.h>
#include <vtkMatrix3x3.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPoints.h>
#include <vtkPolyData.h>
#include <vtkUnsignedIntArray.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include "volfilter/compute.hpp"
#include "volfilter/detail/vtk_arrays.hpp"

namespace volfilter {

/// Where the axes of VTK's world point in the patient, which VTK itself leaves open.
enum class VtkWorld {
    lps,  ///< left, posterior, superior: as in DICOM and ITK, and in images that came from ITK
    ras,  ///< right, anterior, superior: as in NIfTI and in 3D Slicer's scene
};

namespace detail {

/// What a coordinate is multiplied by, between that world and our RAS.
constexpr double vtk_sign(VtkWorld world, int world_axis) {
    return world == VtkWorld::lps && world_axis < 2 ? -1 : 1;
}

/// Its first voxel is the first of the image's extent.
inline VolumeInfo grid_of(vtkImageData& image, VtkWorld world) {
    VolumeInfo info;
    Index start;
    Affine affine{};
    for (int row = 0; row < 3; ++row) {
        const int* ends = image.GetExtent() + std::ptrdiff_t{2} * row;
        start[row] = ends[0];
        info.extent[row] = std::int64_t{ends[1]} - ends[0] + 1;
        for (int axis = 0; axis < 3; ++axis) {
            affine[row][axis] = vtk_sign(world, row) * image.GetDirectionMatrix()->GetElement(row, axis) *
                                image.GetSpacing()[axis];
        }
        affine[row][3] = vtk_sign(world, row) * image.GetOrigin()[row];
    }
    info.geometry = Geometry::from_affine(affine).starting_at(start);
    return info;
}

inline void describe(vtkImageData& image, const VolumeInfo& info, VtkWorld world) {
    const Affine& affine = info.geometry.affine;
    const Vec3<double> spacing = info.geometry.spacing();
    if (!(std::min({spacing.x, spacing.y, spacing.z}) > 0))
        throw ArgumentError("a vtkImageData cannot have a spacing of zero");
    std::array<double, 9> direction{};
    std::array<double, 3> origin{};
    for (int row = 0; row < 3; ++row) {
        for (int axis = 0; axis < 3; ++axis)
            direction[3 * row + axis] = vtk_sign(world, row) * affine[row][axis] / spacing[axis];
        origin[row] = vtk_sign(world, row) * affine[row][3];
    }
    const Extent& extent = info.extent;
    image.SetDimensions(static_cast<int>(extent.x), static_cast<int>(extent.y), static_cast<int>(extent.z));
    image.SetSpacing(spacing.x, spacing.y, spacing.z);
    image.SetOrigin(origin.data());
    image.SetDirectionMatrix(direction.data());
}

}  // namespace detail

/// The scalars of the image's points, or else their vectors, with its geometry. One component is not copied:
/// the volume holds the array, also when the image is gone or a filter fills it anew. Do not resize that
/// array.
///
/// Several components are copied, and become channels. Those are vectors if the array is the image's active
/// vectors, and colour if they are three or four unsigned bytes.
inline Volume from_vtk(vtkImageData* image, VtkWorld world = VtkWorld::lps) {
    if (image == nullptr) throw ArgumentError("the image is a null pointer");
    vtkPointData& points = *image->GetPointData();
    vtkDataArray* given = points.GetScalars() != nullptr ? points.GetScalars() : points.GetVectors();
    if (given == nullptr || image->GetNumberOfPoints() == 0) {
        throw ArgumentError(
            image->GetCellData()->GetNumberOfArrays() > 0
                ? "the image has values on its cells and none on its points; use vtkCellDataToPointData"
                : "the image has no scalars; call Update, AllocateScalars or SetActiveScalars first");
    }
    VolumeInfo info = detail::grid_of(*image, world);
    if (given->GetNumberOfTuples() != voxel_count(info.extent)) {
        throw ArgumentError("the image has " + std::to_string(given->GetNumberOfTuples()) + " values for " +
                            to_string(info.extent) + " points; call AllocateScalars after SetExtent");
    }
    const detail::VtkArray array = detail::packed(given);
    info.type = detail::type_of(*array);
    info.channels = array->GetNumberOfComponents();
    if (info.channels == 1)
        return Volume::view(array->GetVoidPointer(0), info, std::make_shared<detail::VtkArray>(array));

    const bool are_vectors = given == points.GetVectors();
    const bool is_colour = info.type == PixelType::uint8 && (info.channels == 3 || info.channels == 4);
    Volume volume(are_vectors ? info.treated_as(Content::vectors)
                  : is_colour ? info.treated_as(Content::colour)
                              : info);
    detail::reorder(array->GetVoidPointer(0), volume.mutable_frame(0).data, info, true,
                    are_vectors && world == VtkWorld::ras);
    return volume;
}

/// An image that shares the volume's voxels and keeps them alive. Its extent begins at 0. VTK would write to
/// a view of const memory, knows no scaling, and keeps a voxel's components together, so those three are
/// copied.
inline vtkSmartPointer<vtkImageData> to_vtk(Volume volume, VtkWorld world = VtkWorld::lps) {
    if (volume.empty()) throw ArgumentError("the volume is empty");
    if (const std::int64_t times = volume.info().times; times > 1)
        throw ArgumentError("a vtkImageData cannot hold " + std::to_string(times) + " time points; pick one");
    if ((volume.is_read_only() && volume.info().channels == 1) || !volume.info().scaling.is_identity())
        volume = read(as_source(volume));
    const VolumeInfo& info = volume.info();
    auto image = vtkSmartPointer<vtkImageData>::New();
    detail::describe(*image, info, world);

    const bool are_vectors = info.content == Content::vectors;
    const detail::VtkArray array =
        info.channels == 1 ? detail::VtkLoans::array_on(volume) : detail::new_vtk_array(info.type);
    if (info.channels > 1) {
        array->SetNumberOfComponents(static_cast<int>(info.channels));
        array->SetNumberOfTuples(voxel_count(info.extent));
        if (array->GetNumberOfTuples() != voxel_count(info.extent)) throw std::bad_alloc();
        detail::reorder(volume.frame(0).data, array->GetVoidPointer(0), info, false,
                        are_vectors && world == VtkWorld::ras);
    }
    array->SetName("values");
    image->GetPointData()->SetScalars(array);
    if (are_vectors && info.channels == 3) image->GetPointData()->SetActiveVectors("values");
    return image;
}

/// A copy of the triangles, which face outwards in either world. Any labels become the scalars of the cells.
inline vtkSmartPointer<vtkPolyData> to_vtk(const Mesh& mesh, VtkWorld world = VtkWorld::lps) {
    const double sign = detail::vtk_sign(world, 0);
    const vtkNew<vtkPoints> points;
    points->Allocate(static_cast<vtkIdType>(mesh.vertices.size()));
    for (const auto& [x, y, z] : mesh.vertices) points->InsertNextPoint(sign * x, sign * y, z);
    const vtkNew<vtkCellArray> triangles;
    triangles->AllocateEstimate(static_cast<vtkIdType>(mesh.triangles.size()), 3);
    for (const auto& [a, b, c] : mesh.triangles) triangles->InsertNextCell({a, b, c});
    auto surface = vtkSmartPointer<vtkPolyData>::New();
    surface->SetPoints(points);
    surface->SetPolys(triangles);
    if (mesh.labels.empty()) return surface;

    const vtkNew<vtkUnsignedIntArray> labels;
    labels->SetName("labels");
    std::copy(mesh.labels.begin(), mesh.labels.end(),
              labels->WritePointer(0, static_cast<vtkIdType>(mesh.labels.size())));
    surface->GetCellData()->SetScalars(labels);
    return surface;
}

}  // namespace volfilter
