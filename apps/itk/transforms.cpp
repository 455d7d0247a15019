#include <itkBSplineTransform.h>
#include <itkHDF5TransformIO.h>
#include <itkTransform.h>
#include <itkTransformFactory.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <thread>

#include "requests.hpp"

namespace volfilter::itk_module {
namespace {

using AnyTransform = itk::TransformBaseTemplate<double>;
using Point = std::array<double, 3>;

Point times(const Affine& affine, const Point& point) {
    Point result{};
    for (int row = 0; row < 3; ++row) {
        const auto& line = affine[row];
        result[row] = line[0] * point[0] + line[1] * point[1] + line[2] * point[2] + line[3];
    }
    return result;
}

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

class ItkChain final : public Chain {
public:
    void add(const AnyTransform::Pointer& transform) {
        const std::string kind = transform->GetTransformTypeAsString();
        require_applicable(kind);
        const unsigned dimensions = transform->GetInputSpaceDimension();
        require((dimensions == 2 || dimensions == 3) && transform->GetOutputSpaceDimension() == dimensions,
                "its " + kind + " is no transform of a plane or of space");
        require(transform->GetParameters().is_finite() && transform->GetFixedParameters().is_finite(),
                "its " + kind + " holds numbers that are not finite");
        links_.insert(links_.begin(),
                      {transform, dimensions == 2 ? move_point<2> : move_point<3>,
                       transform->GetTransformCategory() == AnyTransform::TransformCategoryEnum::Linear});
    }

    Summary summary() const override {
        Summary summary;
        for (int column = 3; column >= 0; --column) {
            Point point{};
            if (column < 3) point[column] = 1;
            for (const Link& link : links_) {
                if (link.is_linear) link.move(*link.transform, point);
            }
            for (int row = 0; row < 3; ++row)
                summary.linear[row][column] = point[row] - (column < 3 ? summary.linear[row][3] : 0);
        }
        for (const Link& link : links_) {
            summary.is_linear = summary.is_linear && link.is_linear;
            // While it reads them, ITK holds the parameters three times.
            summary.held_bytes += 3 * sizeof(double) * link.transform->GetNumberOfParameters();
        }
        return summary;
    }

    std::vector<float> displace(const Displacing& how, const Slab& slab) const override {
        const std::int64_t rows = how.extent.y * slab.depth;
        std::vector<float> vectors(3 * how.extent.x * rows);
        allow_time_for(vectors.size() * sizeof(float) * links_.size());
        const auto work = [&](std::int64_t first) {
            for (std::int64_t row = first; row < rows; row += how.threads) {
                const std::int64_t z = slab.z + row / how.extent.y;
                Point index{0, static_cast<double>(row % how.extent.y), static_cast<double>(z)};
                float* to = &vectors[3 * how.extent.x * row];
                for (std::int64_t x = 0; x < how.extent.x; ++x) {
                    index[0] = static_cast<double>(x);
                    Point point = times(how.to_world, index);
                    const Point straight = times(how.linear, point);
                    for (const Link& link : links_) link.move(*link.transform, point);
                    for (int axis = 0; axis < 3; ++axis)
                        *to++ = static_cast<float>(point[axis] - straight[axis]);
                }
            }
        };
        std::vector<std::jthread> threads;
        for (int i = 1; i < how.threads; ++i) threads.emplace_back(work, i);
        work(0);
        threads.clear();
        return vectors;
    }

private:
    struct Link {
        AnyTransform::Pointer transform;
        void (*move)(const AnyTransform&, Point&);
        bool is_linear;
    };

    std::vector<Link> links_;  // in the order in which they are applied
};

}  // namespace

std::unique_ptr<Chain> load_chain(const std::string& path, std::vector<Member> members) {
    static std::once_flag registered;
    std::call_once(registered, register_kinds);
    auto chain = std::make_unique<ItkChain>();
    for (Member& member : members) {
        allow_time_for(member.parameters.size() * sizeof(double));
        chain->add(make_transform(std::move(member)));
    }
    if (path.empty()) return chain;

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
    for (const AnyTransform::Pointer& transform : all) chain->add(transform);
    return chain;
}

}  // namespace volfilter::itk_module
