// A mosaic holds the slices of one time point side by side, row after row.

#include <algorithm>

#include "io/common/messages.hpp"
#include "io/dicom/reading/images.hpp"

namespace volfilter::io::dicom {
namespace {

constexpr Tag siemens_slice_count{0x0019'100A, "US", "SIEMENS MR HEADER"};
constexpr Tag siemens_slice_times{0x0019'1029, "FD", "SIEMENS MR HEADER"};
constexpr Tag uih_slice_count{0x0065'1050, "DS", "Image Private Header"};
constexpr Tag uih_slices{0x0065'1051, "SQ", "Image Private Header"};

/// Siemens counts slices towards the left, the back or the head, whichever way the rows and columns run.
Point siemens_normal(const Image& image) {
    const Point normal = image.plane.normal();
    const std::vector<double> stated = csa_numbers(image.attributes, "SliceNormalVector");
    const double sense = stated.size() == 3
                             ? dot(normal, {stated[0], stated[1], stated[2]})
                             : std::max({normal.x, normal.y, normal.z},
                                        [](double a, double b) { return std::abs(a) < std::abs(b); });
    return scaled(normal, sense < 0 ? -1 : 1);
}

double slices_in(const Attributes& image, bool is_siemens) {
    if (!is_siemens)
        return image.number(uih_slice_count, static_cast<double>(image.items(uih_slices).size()));
    const std::vector<double> stated = csa_numbers(image, "NumberOfImagesInMosaic");
    if (!stated.empty()) return stated[0];
    return image.number(siemens_slice_count, static_cast<double>(image.numbers(siemens_slice_times).size()));
}

}  // namespace

void part_mosaic(Image& image) {
    const Attributes& own = image.attributes;
    const bool is_siemens = own.holds(tag::image_type, "MOSAIC");
    const bool is_uih = own.holds(tag::image_type, "VFRAME") || own.items(uih_slices).size() > 1;
    if (!is_siemens && !is_uih) return;
    Slice whole = image.slices.front();
    const double stated = slices_in(own, is_siemens);
    // Siemens XA parts a mosaic into the frames of an enhanced file, and leaves the word in its type.
    if (own.elements.contains(tag::image_position_patient.code) &&
        (stated < 1 || whole.frame.file->frames > 1))
        return;
    if (stated < 1) {
        refuse(
            "{} is a mosaic of slices, but the private attributes that count them are gone; export it again "
            "with them",
            whole.frame.path());
    }
    const auto count = static_cast<std::int64_t>(std::min(stated, 0x1p32));
    const auto across = static_cast<std::int64_t>(std::ceil(std::sqrt(count)));
    const std::int64_t down = is_siemens ? across : (count + across - 1) / across;
    if (count > 65535 || image.columns % across != 0 || image.rows % down != 0) {
        refuse("{} is damaged: {} slices make no mosaic of {}x{}", whole.frame.path(), count, image.columns,
               image.rows);
    }
    const std::int64_t columns = image.columns / across;
    const std::int64_t rows = image.rows / down;

    std::optional<Point> first = whole.position;
    // Siemens gives the corner of a slice as large as the mosaic, about the first slice's centre.
    if (first && is_siemens) {
        first = *first + scaled(image.plane.step_x(), (image.columns - columns) / 2.0) +
                scaled(image.plane.step_y(), (image.rows - rows) / 2.0);
    }
    const double distance =
        std::abs(own.number(tag::spacing_between_slices, own.number(tag::slice_thickness, 0)));
    const Point step = scaled(is_siemens ? siemens_normal(image) : image.plane.normal(), distance);
    // A gradient and its opposite weight alike. dcm2niix gives the opposite where slices run against the
    // normal.
    if (is_siemens && dot(siemens_normal(image), image.plane.normal()) < 0)
        whole.gradient.direction = Point{} - whole.gradient.direction;
    const std::span<const Attributes> listed = own.items(uih_slices);
    image.slices.assign(count, whole);
    for (std::int64_t i = 0; i < count; ++i) {
        Slice& slice = image.slices[i];
        slice.left = i % across * columns;
        slice.top = i / across * rows;
        slice.rank = i;
        slice.position = first && distance > 0 ? std::optional(*first + scaled(step, i)) : std::nullopt;
        if (i >= std::ssize(listed)) continue;
        if (const std::vector<double> at = listed[i].numbers(tag::image_position_patient); at.size() == 3)
            slice.position = Point{at[0], at[1], at[2]};
    }
    image.columns = columns;
    image.rows = rows;
}

}  // namespace volfilter::io::dicom
