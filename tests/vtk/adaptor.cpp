// Judged by VTK's own geometry and arrays. scripts/check-package builds it against the package.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#define DOCTEST_CONFIG_SUPER_FAST_ASSERTS
#include <doctest/doctest.h>
#include <vtkSOADataArrayTemplate.h>
#include <vtkTriangle.h>

#include <volfilter/vtk.hpp>

namespace vf = volfilter;

namespace {

using Image = vtkSmartPointer<vtkImageData>;
using Place = std::array<double, 3>;

/// Values that count up, on an oblique and mirrored grid whose extent does not begin at 0.
Image oblique(int type = VTK_SHORT, int components = 1) {
    auto image = Image::New();
    image->SetExtent(5, 9, -3, 0, 2, 4);
    image->SetSpacing(0.5, 1, 2);
    image->SetOrigin(10, -20, 30);
    image->SetDirectionMatrix(0.6, -0.8, 0, 0, 0, 1, 0.8, 0.6, 0);
    image->AllocateScalars(type, components);
    vtkDataArray& values = *image->GetPointData()->GetScalars();
    for (int i = 0; i < 60 * components; ++i) values.SetComponent(i / components, i % components, i % 120);
    return image;
}

Place place_of(vtkImageData* image, int x, int y, int z) {
    Place place{};
    image->TransformIndexToPhysicalPoint(x, y, z, place.data());
    return place;
}

bool is_near(const Place& a, const Place& b) {
    return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) < 1e-9;
}

/// A view of an array of its own, whose end `watch` tells.
vf::Volume watched(std::weak_ptr<const void>& watch) {
    const auto voxels = std::make_shared<std::array<float, 8>>(std::array<float, 8>{1, 2, 3, 4, 5, 6, 7, 8});
    watch = voxels;
    return vf::Volume::view(voxels->data(), {2, 2, 2}, voxels);
}

}  // namespace

TEST_CASE("every voxel keeps its place in the patient, in both worlds and both ways") {
    const Image image = oblique();
    for (const vf::VtkWorld world : {vf::VtkWorld::lps, vf::VtkWorld::ras}) {
        const vf::Volume volume = vf::from_vtk(image, world);
        CHECK(volume.extent() == vf::Extent{5, 4, 3});
        const Place expected = place_of(image, 8, -1, 3);
        const vf::Vec3<double> ras = volume.geometry().to_world({3, 2, 1});
        const double sign = world == vf::VtkWorld::lps ? -1 : 1;
        CHECK(is_near({sign * ras.x, sign * ras.y, ras.z}, expected));
        const Image back = vf::to_vtk(volume, world);
        CHECK(is_near(place_of(back, 3, 2, 1), expected));
        CHECK(back->GetScalarComponentAsDouble(3, 2, 1, 0) == image->GetScalarComponentAsDouble(8, -1, 3, 0));
    }
    const auto sheared = vf::Geometry::from_affine({{{1, 0, 0, 4}, {0, 2, 0.7, 5}, {0, 0, 3, 6}}});
    CHECK(is_near(place_of(vf::to_vtk(vf::Volume({3, 3, 3}, vf::PixelType::uint8, sheared)), 1, 1, 2),
                  {-5, -8.4, 12}));
}

TEST_CASE("every scalar type is shared, and not copied") {
    for (const int type : {VTK_CHAR, VTK_SIGNED_CHAR, VTK_UNSIGNED_CHAR, VTK_SHORT, VTK_UNSIGNED_SHORT,
                           VTK_INT, VTK_UNSIGNED_INT, VTK_LONG, VTK_UNSIGNED_LONG, VTK_LONG_LONG,
                           VTK_UNSIGNED_LONG_LONG, VTK_ID_TYPE, VTK_FLOAT, VTK_DOUBLE}) {
        INFO(type);
        const Image image = oblique(type);
        const vf::Volume volume = vf::from_vtk(image);
        CHECK(volume.frame(0).data == image->GetScalarPointer());
        const Image back = vf::to_vtk(volume);
        CHECK(back->GetScalarPointer() == image->GetScalarPointer());
        CHECK(back->GetScalarComponentAsDouble(4, 3, 2, 0) == 59);
        CHECK(back->GetPointData()->GetScalars()->GetDataTypeMin() ==
              image->GetPointData()->GetScalars()->GetDataTypeMin());
    }
}

TEST_CASE("a pipeline runs between two images") {
    const Image image = oblique();
    const vf::Pipeline steps = vf::Crop{vf::Region{{1, 1, 1}, {3, 2, 2}}} | vf::Threshold{30.0};
    const vtkSmartPointer<vtkImageData> mask = vf::to_vtk(steps(vf::from_vtk(image)));
    CHECK(is_near(place_of(mask, 0, 0, 0), place_of(image, 6, -2, 3)));
    CHECK(mask->GetScalarComponentAsDouble(2, 0, 0, 0) == 0);
    CHECK(mask->GetScalarComponentAsDouble(0, 1, 0, 0) == 1);
}

TEST_CASE("a volume keeps its voxels when the image is filled anew, and when it is gone") {
    Image image = oblique();
    const vf::Volume volume = vf::from_vtk(image);
    image->AllocateScalars(VTK_SHORT, 1);  // as a filter does before each run
    image->GetPointData()->GetScalars()->Fill(-1);
    image = nullptr;
    CHECK(volume.data<std::int16_t>()[59] == 59);
}

TEST_CASE("the voxels last as long as any array stands on them, and no longer") {
    std::weak_ptr<const void> watch;
    Image image = vf::to_vtk(watched(watch));
    vtkDataArray* values = image->GetPointData()->GetScalars();
    auto copy = vtkSmartPointer<vtkDataArray>::Take(values->NewInstance());
    copy->ShallowCopy(values);
    image = nullptr;
    REQUIRE(!watch.expired());
    CHECK(copy->GetComponent(7, 0) == 8);
    copy = nullptr;
    CHECK(watch.expired());

    image = vf::to_vtk(vf::from_vtk(vf::to_vtk(watched(watch))));
    CHECK(!watch.expired());
    image->GetPointData()->GetScalars()->Allocate(1000);
    CHECK(watch.expired());
}

TEST_CASE("const and scaled voxels are copied, as are bits and arrays with a block for each component") {
    const std::array<std::int16_t, 2> stored{3, 4};
    const vf::Volume constant = vf::Volume::view(stored.data(), {2, 1, 1});
    CHECK(vf::to_vtk(constant)->GetScalarPointer() != stored.data());
    vf::VolumeInfo scaled = constant.info();
    scaled.scaling = {0.5, -10};
    CHECK(vf::to_vtk(constant.with_info(scaled))->GetScalarComponentAsDouble(1, 0, 0, 0) == -8);

    const Image bits = oblique(VTK_BIT);
    bits->GetPointData()->GetScalars()->Fill(0);
    bits->GetPointData()->GetScalars()->SetComponent(9, 0, 1);
    const vf::Volume bytes = vf::from_vtk(bits);
    CHECK(std::find(bytes.data<std::uint8_t>(), bytes.data<std::uint8_t>() + 60, 1) ==
          bytes.data<std::uint8_t>() + 9);

    const Image image = oblique(VTK_FLOAT, 2);
    const vtkNew<vtkSOADataArrayTemplate<float>> blocks;
    blocks->DeepCopy(image->GetPointData()->GetScalars());
    image->GetPointData()->SetScalars(blocks);
    CHECK(vf::from_vtk(image).data<float>()[60 + 7] == 15);
}

TEST_CASE("components become channels and come back, and vectors point the same way in either world") {
    const vf::Volume colour = vf::from_vtk(oblique(VTK_UNSIGNED_CHAR, 3));
    CHECK(colour.info().content == vf::Content::colour);
    CHECK(colour.data<std::uint8_t>()[2 * 60 + 4] == 14);
    CHECK(vf::to_vtk(colour)->GetScalarComponentAsDouble(4, 0, 0, 2) == 14);

    const Image field = oblique(VTK_FLOAT, 3);
    CHECK(vf::from_vtk(field).info().content == vf::Content::intensity);
    field->GetPointData()->GetScalars()->SetName("shift");
    field->GetPointData()->SetActiveVectors("shift");
    const vf::Volume vectors = vf::from_vtk(field, vf::VtkWorld::ras);
    CHECK(vectors.info().content == vf::Content::vectors);
    const auto second = [&](vf::VtkWorld world) {
        Place vector{};
        vf::to_vtk(vectors, world)->GetPointData()->GetVectors()->GetTuple(1, vector.data());
        return vector;
    };
    CHECK(second(vf::VtkWorld::ras) == Place{3, 4, 5});
    CHECK(second(vf::VtkWorld::lps) == Place{-3, -4, 5});
}

TEST_CASE("what does not fit is refused") {
    CHECK_THROWS_AS(vf::from_vtk(nullptr), vf::ArgumentError);
    CHECK_THROWS_AS(vf::from_vtk(Image::New()), vf::ArgumentError);
    const Image image = oblique();
    image->SetExtent(0, 9, 0, 9, 0, 9);
    CHECK_THROWS_AS(vf::from_vtk(image), vf::ArgumentError);
    CHECK_THROWS_AS(vf::to_vtk(vf::Volume()), vf::ArgumentError);
    CHECK_THROWS_AS(vf::to_vtk(vf::Volume({{2, 2, 2}, vf::PixelType::uint8, {}, 3})), vf::ArgumentError);
}

TEST_CASE("a mesh keeps its place, its outside and its labels") {
    vf::Mesh mesh;
    mesh.vertices = {{1, 0, 0}, {1, 2, 0}, {1, 0, 3}};
    mesh.triangles = {{0, 1, 2}};  // it faces the patient's right
    mesh.labels = {7};
    for (const double right : {-1, 1}) {
        const auto surface = vf::to_vtk(mesh, right < 0 ? vf::VtkWorld::lps : vf::VtkWorld::ras);
        vtkPoints& corners = *surface->GetCell(0)->GetPoints();
        std::array<Place, 3> at{};
        for (int i = 0; i < 3; ++i) corners.GetPoint(i, at.at(i).data());
        Place normal{};
        vtkTriangle::ComputeNormal(at[0].data(), at[1].data(), at[2].data(), normal.data());
        CHECK(at[1] == Place{right, 2 * right, 0});
        CHECK(normal == Place{right, 0, 0});
        CHECK(surface->GetCellData()->GetScalars()->GetComponent(0, 0) == 7);
    }
}
