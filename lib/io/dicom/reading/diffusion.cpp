// Where the standard and each maker keep b-values and gradient directions, and along which axes. The makers'
// conventions are those that dcm2niix has checked against scans of known fibres.

#include <algorithm>

#include "core/text.hpp"
#include "io/dicom/reading/images.hpp"

namespace volfilter::io::dicom {
namespace {

constexpr Tag siemens_b_value{0x0019'100C, "IS", "SIEMENS MR HEADER"};
constexpr Tag siemens_direction{0x0019'100E, "FD", "SIEMENS MR HEADER"};
constexpr Tag siemens_matrix{0x0019'1027, "FD", "SIEMENS MR HEADER"};
constexpr Tag ge_b_value{0x0043'1039, "IS", "GEMS_PARM_01"};
constexpr Tag ge_direction_x{0x0019'10BB, "DS", "GEMS_ACQU_01"};  // y and z follow
constexpr Tag philips_b_value{0x2001'1003, "FL", "Philips Imaging DD 001"};
constexpr Tag philips_direction_x{0x2005'10B0, "FL", "Philips MR Imaging DD 001"};
constexpr Tag uih_b_value{0x0065'1009, "FD", "Image Private Header"};
constexpr Tag uih_direction{0x0065'1037, "FD", "Image Private Header"};

using Direction = std::optional<Point>;

Direction direction_in(const std::vector<double>& values) {
    return values.size() == 3 ? Direction({values[0], values[1], values[2]}) : std::nullopt;
}

Direction direction_from(const Attributes& image, Tag first) {
    std::vector<double> values;
    for (int axis = 0; axis < 3; ++axis, ++first.code) {
        if (const std::vector<double> own = image.numbers(first); !own.empty()) values.push_back(own[0]);
    }
    return direction_in(values);
}

/// The main axis of a b-matrix that is given as xx, xy, xz, yy, yz, zz.
Direction main_axis(const std::vector<double>& m) {
    if (m.size() != 6) return std::nullopt;
    const std::array<Point, 3> rows{{{m[0], m[1], m[2]}, {m[1], m[3], m[4]}, {m[2], m[4], m[5]}}};
    Point axis = std::ranges::max(rows, {}, norm);
    for (int round = 0; round < 32 && norm(axis) > 0; ++round) {
        axis = scaled(axis, 1 / norm(axis));
        axis = {dot(rows[0], axis), dot(rows[1], axis), dot(rows[2], axis)};
    }
    return norm(axis) > 0 ? scaled(axis, 1 / norm(axis)) : axis;
}

std::vector<double> standard_matrix(const Attributes& image) {
    std::vector<double> matrix;
    for (const Tag& element :
         {tag::diffusion_b_value_xx, tag::diffusion_b_value_xy, tag::diffusion_b_value_xz,
          tag::diffusion_b_value_yy, tag::diffusion_b_value_yz, tag::diffusion_b_value_zz}) {
        for (const double value : image.numbers(element)) matrix.push_back(value);
    }
    return matrix;
}

Point from_image_axes(const Plane& plane, const Point& along) {
    return scaled(plane.along_row, along.x) + scaled(plane.along_column, along.y) +
           scaled(plane.normal(), along.z);
}

/// From components along the frequency, phase and slice gradients.
Point from_gradient_axes(const Attributes& image, const Plane& plane, const Point& along) {
    const Point normal = plane.normal();
    const bool is_coronal = std::abs(normal.y) > std::max(std::abs(normal.x), std::abs(normal.z));
    const double phase = is_coronal ? along.y : -along.y;
    // A gradient and its opposite weight alike. dcm2niix gives the opposite for sagittal slices.
    const bool is_sagittal = std::abs(normal.x) > std::max(std::abs(normal.y), std::abs(normal.z));
    const Point direction = from_image_axes(plane, image.text(tag::in_plane_phase_encoding_direction) == "ROW"
                                                       ? Point{phase, along.x, along.z}
                                                       : Point{-along.x, phase, along.z});
    return scaled(direction, is_sagittal ? -1 : 1);
}

/// Canon writes "b=1500(0.445,0.000,0.895)" into the comments, with the phase component first.
Direction canon_direction(std::string_view comments) {
    const std::size_t open = comments.find('(');
    if (!comments.starts_with("b=") || open == std::string_view::npos) return std::nullopt;
    std::string list(comments.substr(open + 1, comments.find(')', open) - open - 1));
    std::ranges::replace(list, ',', '\\');
    Direction direction = direction_in(numbers_in(list));
    if (direction) std::swap(direction->x, direction->y);
    return direction;
}

double b_value_of(const Attributes& image) {
    for (const Tag& source : {tag::diffusion_b_value, siemens_b_value, philips_b_value, uih_b_value}) {
        if (const double value = image.number(source, -1); value >= 0) return value;
    }
    // GE has other uses for that element outside echo-planar imaging, and some releases add 1e9 to it.
    if (image.text(tag::scanning_sequence).empty() || image.holds(tag::scanning_sequence, "EP") ||
        image.holds(tag::scanning_sequence, "RM")) {
        if (const double value = image.number(ge_b_value, -1); value >= 0) return std::fmod(value, 1e5);
    }
    if (const std::vector<double> values = csa_numbers(image, "B_value"); !values.empty()) return values[0];
    const std::vector<double> matrix = standard_matrix(image);
    return matrix.size() == 6 ? matrix[0] + matrix[3] + matrix[5] : 0;
}

/// In the patient's axes.
Point direction_of(const Attributes& image, const Plane& plane, double& b_value) {
    if (image.text(tag::diffusion_directionality) == "ISOTROPIC") return {};
    for (const Direction& stated :
         {direction_in(image.numbers(tag::diffusion_gradient_orientation)),
          direction_in(csa_numbers(image, "DiffusionGradientDirection")),
          direction_in(image.numbers(siemens_direction)), direction_from(image, philips_direction_x),
          main_axis(standard_matrix(image)), main_axis(image.numbers(siemens_matrix))}) {
        if (stated && norm(*stated) > 0) return *stated;
    }
    if (const Direction along = direction_in(image.numbers(uih_direction)))
        return from_image_axes(plane, *along);
    if (const Direction along = direction_from(image, ge_direction_x)) {
        // GE states the greatest b-value of the series, and weakens the gradient for the other shells.
        if (const double strength = norm(*along); strength > 0.03 && strength < 0.97)
            b_value = std::max(5.0, 5 * std::round(b_value * strength * strength / 5));
        return from_gradient_axes(image, plane, *along);
    }
    const Direction along = canon_direction(image.text(tag::image_comments));
    return along ? from_gradient_axes(image, plane, *along) : Point{};
}

}  // namespace

Meaning::Gradient gradient_of(const Attributes& image, const Plane& plane) {
    if (image.text(tag::modality) != "MR") return {};
    double b_value = b_value_of(image);
    if (b_value <= 0) return {};
    // Maps that were computed from the weighted images keep their tags.
    const Tag& type = image.text(tag::frame_type).empty() ? tag::image_type : tag::frame_type;
    for (const char* map : {"ADC", "EADC", "EXP", "FA", "COLFA", "TENSOR", "DIFFUSION_ANISO"}) {
        if (image.holds(type, map)) return {};
    }
    const Point direction = direction_of(image, plane, b_value);
    const double length = norm(direction);
    // Siemens marks the lack of a direction with -1.0001 in each component.
    return {b_value, length > 1e-3 && length < 1.5 ? mirrored(scaled(direction, 1 / length)) : Point{}};
}

}  // namespace volfilter::io::dicom
