#include <itkBSplineTransform.h>
#include <itkHDF5TransformIO.h>
#include <itkTransform.h>
#include <itkTransformFactory.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "requests.hpp"

namespace volfilter::itk_module {
namespace {

using AnyTransform = itk::TransformBaseTemplate<double>;
using Point = std::array<double, 3>;

/// One of two dimensions leaves z alone.
template <unsigned Dimensions>
void move_point(const AnyTransform& transform, Point& point) {
    const auto moved =
        static_cast<const itk::Transform<double, Dimensions, Dimensions>&>(transform).TransformPoint(
            itk::Point<double, Dimensions>(point.data()));
    std::copy_n(moved.begin(), Dimensions, point.begin());
}

/// ITK reads these without complaint, though their files lack what it takes to apply them.
void require_applicable(const std::string& kind) {
    for (const char* part : {"VelocityField", "ExponentialDiffeomorphic", "AzimuthElevation"}) {
        require(kind.find(part) == std::string::npos,
                "its " + kind + " cannot be applied as it is stored; save it as a displacement field");
    }
}

/// ITK's factory knows only cubic B-splines. Order 0 stays out, as ITK moves no point by such a spline.
void register_kinds() {
    itk::TransformFactory<itk::BSplineTransform<double, 2, 1>>::RegisterTransform();
    itk::TransformFactory<itk::BSplineTransform<double, 2, 2>>::RegisterTransform();
    itk::TransformFactory<itk::BSplineTransform<double, 3, 1>>::RegisterTransform();
    itk::TransformFactory<itk::BSplineTransform<double, 3, 2>>::RegisterTransform();
}

std::string unknown_kind(const std::string& kind) {
    return "it holds a '" + kind.substr(0, 80) + "', which ITK does not know" +
           (kind.starts_with("BSplineTransform") ? "; B-splines may be of order 1, 2 or 3" : "");
}

/// The displacement field of a MINC grid, in the file's own world.
Member field_of_grid(const std::string& path) {
    Reader reader(Codec::minc, path, false);
    const Image& image = reader.image();
    require(image.channels == 3 && image.times == 1, "its grid does not hold vectors");
    Member field{"DisplacementFieldTransform_double_3_3", {}, std::vector<double>(18)};
    for (int axis = 0; axis < 3; ++axis) {
        const double spacing =
            std::hypot(image.affine[0][axis], image.affine[1][axis], image.affine[2][axis]);
        field.fixed[axis] = static_cast<double>(image.extent[axis]);
        field.fixed[3 + axis] = image.affine[axis][3];
        field.fixed[6 + axis] = spacing;
        for (int row = 0; row < 3; ++row) field.fixed[9 + 3 * row + axis] = image.affine[row][axis] / spacing;
    }
    const std::span<const std::byte> bytes = reader.read({0, 0, image.extent.z});
    visit_type(image.type, [&]<class T>(T value) {
        field.parameters.resize(bytes.size() / sizeof value);
        for (std::size_t i = 0; i < field.parameters.size(); ++i) {
            std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
            field.parameters[i] = static_cast<double>(value);
        }
    });
    return field;
}

AnyTransform::Pointer make_transform(Member member) {
    if (!member.grid.empty()) member = field_of_grid(member.grid);
    std::string kind = member.kind;
    require_applicable(kind);
    if (const std::size_t at = kind.find("_float_"); at != std::string::npos) kind.replace(at, 7, "_double_");
    const itk::LightObject::Pointer made = itk::ObjectFactoryBase::CreateInstance(kind.c_str());
    AnyTransform::Pointer transform = dynamic_cast<AnyTransform*>(made.GetPointer());
    require(transform != nullptr, unknown_kind(member.kind));
    transform->UnRegister();  // the factory counts one more, for `New`

    const std::string damaged =
        "it is cut short or damaged: its " + member.kind + " has the wrong number of parameters";
    const std::size_t dimensions = transform->GetInputSpaceDimension();
    if (transform->GetTransformCategory() != AnyTransform::TransformCategoryEnum::Linear) {
        // The fixed parameters begin with the size of a grid, which ITK allocates at once.
        require(member.fixed.size() >= 3 * dimensions, damaged);
        auto count = static_cast<double>(dimensions);
        for (std::size_t axis = 0; axis < dimensions; ++axis) count *= member.fixed[axis];
        require(count == static_cast<double>(member.parameters.size()), damaged);
    }
    AnyTransform::FixedParametersType fixed;
    fixed.SetData(member.fixed.data(), member.fixed.size());
    transform->SetFixedParameters(fixed);
    require(transform->GetNumberOfParameters() == member.parameters.size(), damaged);
    AnyTransform::ParametersType parameters;
    parameters.SetData(member.parameters.data(), member.parameters.size());
    transform->SetParametersByValue(parameters);
    return transform;
}

Affine matrix_of(const AnyTransform& transform) {
    Affine affine{};
    for (int column = 3; column >= 0; --column) {
        Point point{};
        if (column < 3) point[column] = 1;
        (transform.GetInputSpaceDimension() == 2 ? move_point<2> : move_point<3>)(transform, point);
        for (int row = 0; row < 3; ++row)
            affine[row][column] = point[row] - (column < 3 ? affine[row][3] : 0);
    }
    return affine;
}

Part part_of(const AnyTransform& transform) {
    using Category = AnyTransform::TransformCategoryEnum;
    const std::string kind = transform.GetTransformTypeAsString();
    require_applicable(kind);
    const int n = static_cast<int>(transform.GetInputSpaceDimension());
    require((n == 2 || n == 3) && transform.GetOutputSpaceDimension() == transform.GetInputSpaceDimension(),
            "its " + kind + " is no transform of a plane or of space");
    const auto& fixed = transform.GetFixedParameters();
    require(transform.GetParameters().is_finite() && fixed.is_finite(),
            "its " + kind + " holds numbers that are not finite");
    const Category category = transform.GetTransformCategory();
    if (category == Category::Linear) return {.dimensions = n, .affine = matrix_of(transform)};
    require(category == Category::BSpline || category == Category::DisplacementField,
            "its " + kind + " cannot be applied as it is stored; save it as a displacement field");

    Part part{.kind = category == Category::BSpline ? Part::Kind::spline : Part::Kind::field,
              .dimensions = n};
    // A spline's name ends in its two dimensions, and then in its order unless that is 3.
    if (part.kind == Part::Kind::spline)
        part.order = std::ranges::count(kind, '_') > 3 ? kind.back() - '0' : 3;
    const std::string damaged = "it is cut short or damaged: its " + kind + " has no proper grid";
    require(static_cast<int>(fixed.size()) >= n * (3 + n), damaged);
    for (int axis = 0; axis < n; ++axis) {
        part.extent[axis] = static_cast<std::int64_t>(fixed[axis]);
        require(part.extent[axis] > part.order, damaged);
        part.affine[axis][3] = fixed[n + axis];
        for (int row = 0; row < n; ++row)
            part.affine[row][axis] = fixed[3 * n + n * row + axis] * fixed[2 * n + axis];
    }
    require(static_cast<std::int64_t>(transform.GetParameters().size()) ==
                n * part.extent.x * part.extent.y * part.extent.z,
            damaged);
    return part;
}

/// A field holds one vector after another, and a spline one dimension after another.
void send_vectors(const AnyTransform& transform, const Part& part, Wire& wire) {
    const auto& parameters = transform.GetParameters();
    const std::size_t points = parameters.size() / part.dimensions;
    const bool is_field = part.kind == Part::Kind::field;
    std::vector<float> values(points);
    for (int axis = 0; axis < part.dimensions; ++axis) {
        const double* first = parameters.data_block() + (is_field ? axis : axis * points);
        for (std::size_t i = 0; i < points; ++i)
            values[i] = static_cast<float>(first[is_field ? i * part.dimensions : i]);
        wire.send(std::as_bytes(std::span(values)));
    }
}

std::vector<AnyTransform::Pointer> read_hdf5(const std::string& path) {
    allow_time_for(4 * std::filesystem::file_size(path));
    check_hdf5(path, "TransformGroup", false);
    const auto io = itk::HDF5TransformIOTemplate<double>::New();
    io->SetFileName(path);
    try {
        io->Read();
    } catch (const itk::ExceptionObject& error) {
        // ITK goes on to list every kind that it knows.
        const std::string said = error.GetDescription();
        const std::string lead = "Could not create an instance of \"";
        if (said.find(lead) == std::string::npos) throw;
        const std::string rest = said.substr(said.find(lead) + lead.size());
        throw std::runtime_error(unknown_kind(rest.substr(0, rest.find('"'))));
    }
    auto& all = io->GetReadTransformList();
    const bool is_composite =
        !all.empty() && all.front()->GetTransformTypeAsString().starts_with("CompositeTransform");
    if (is_composite) all.pop_front();
    require(!all.empty(), "it holds no transform");
    require(is_composite || all.size() == 1,
            "it holds several transforms and no CompositeTransform that joins them");
    return {all.begin(), all.end()};
}

}  // namespace

void load_transform(const std::string& path, std::vector<Member> members, Wire& wire) {
    static std::once_flag registered;
    std::call_once(registered, register_kinds);
    std::vector<AnyTransform::Pointer> all;
    if (!path.empty()) all = read_hdf5(path);
    for (Member& member : members) {
        allow_time_for(member.parameters.size() * sizeof(double));
        all.push_back(make_transform(std::move(member)));
    }
    std::ranges::reverse(all);
    std::vector<Part> parts(all.size());
    std::ranges::transform(all, parts.begin(), [](const auto& transform) { return part_of(*transform); });
    wire.put(std::string(), parts.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
        wire.put(parts[i]);
        if (parts[i].kind == Part::Kind::matrix) continue;
        allow_time_for(all[i]->GetParameters().size() * sizeof(double));
        send_vectors(*all[i], parts[i], wire);
    }
}

}  // namespace volfilter::itk_module
