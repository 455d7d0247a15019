#include "io/dicom/writing/segmented.hpp"

#include <algorithm>
#include <set>

#include "core/history.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/dataset/encode.hpp"
#include "volfilter/version.hpp"

namespace volfilter::io::dicom {
namespace {

bool is_along(const Point& a, const Point& b) {
    return norm(cross(a, b)) < 1e-3;
}

Attributes dimension(const std::string& organization, const Tag& index, const Tag& group) {
    const auto pointer = [](const Tag& tag) {
        const std::uint32_t halves = tag.code << 16 | tag.code >> 16;
        return std::string(reinterpret_cast<const char*>(&halves), sizeof halves);
    };
    return Attributes()
        .set(tag::dimension_organization_uid, organization)
        .set(tag::dimension_index_pointer, pointer(index))
        .set(tag::functional_group_pointer, pointer(group));
}

Attributes instance_item(const SourceImages& source, const SourceImages::Image& image) {
    return Attributes()
        .set(tag::referenced_sop_class_uid, source.storage_class)
        .set(tag::referenced_sop_instance_uid, image.uid);
}

std::optional<SourceImages> source_of(const VolumeInfo& info, const std::optional<Reference>& reference) {
    if (!reference && History::of(info).moved) return std::nullopt;
    std::optional<SourceImages> source = SourceImages::of(reference ? reference->info : info);
    if (source && source->frame_of_reference != info.meaning.frame_of_reference) source.reset();
    return source;
}

}  // namespace

int axis_across_source(const VolumeInfo& info, const std::optional<Reference>& reference) {
    const std::optional<SourceImages> source = source_of(info, reference);
    if (!source || !info.geometry.spacing_known) return 2;
    const auto direction = [&](int axis) {
        const Affine& affine = info.geometry.affine;
        const Point step = mirrored({affine[0][axis], affine[1][axis], affine[2][axis]});
        return scaled(step, 1 / norm(step));
    };
    for (const int axis : {0, 1}) {
        if (is_along(cross(direction(1 - axis), direction(2)), source->plane.normal())) return axis;
    }
    return 2;
}

VolumeInfo sliced_along(int axis, VolumeInfo info) {
    if (axis == 2) return info;
    Affine affine = info.geometry.affine;
    for (int row = 0; row < 3; ++row) {
        const auto old = affine[row];
        affine[row] = {old[1 - axis], old[2], old[axis], old[3]};
    }
    info.geometry = Geometry::from_affine(affine);
    info.extent = {info.extent[1 - axis], info.extent.z, info.extent[axis]};
    return info;
}

SegmentationHeader::SegmentationHeader(const VolumeInfo& info, const std::optional<Reference>& reference,
                                       const std::string& path, const WriteOptions& options)
    : series_(info, reference, path, options),
      stacking_(info.geometry, path),
      raster_{.columns = info.extent.x, .rows = info.extent.y, .row_step = info.extent.x},
      source_(source_of(info, reference)) {
    if (!info.geometry.spacing_known)
        refuse_without("spacing", "cannot write {}: a segmentation needs a spacing; give --spacing", path);
    if (info.times > 1)
        refuse_without("time", "cannot write {} time points to the segmentation {}; pick one with --time",
                       info.times, path);
    if (info.extent.x > 65535 || info.extent.y > 65535)
        refuse("cannot write {}: a DICOM frame has at most 65535 pixels a side", path);
    if (source_) turn_as(source_->plane);

    Attributes measures;
    Attributes orientation;
    stacking_.set_measures(measures);
    stacking_.set_orientation(orientation);
    const std::string organization = new_uid();
    const bool was_lossy = carried_value(reference ? reference->info : info, "LossyImageCompression") == "01";
    set_now(series_.attributes, tag::content_date, tag::content_time);
    series_.attributes.set(tag::sop_class_uid, storage::segmentation)
        .set(tag::sop_instance_uid, new_uid())
        .set(tag::modality, "SEG")
        .set(tag::image_type, R"(DERIVED\PRIMARY)")
        .set(tag::manufacturer, "volfilter")
        .set(tag::manufacturer_model_name, "volfilter")
        .set(tag::device_serial_number, "0")
        .set(tag::software_versions, version())
        .set_number(tag::instance_number, 1)
        .set(tag::content_label, "SEGMENTATION")
        .set(tag::content_description, "")
        .set(tag::content_creator_name, "")
        .set(tag::segmentation_type, "BINARY")
        .set(tag::segments_overlap, info.channels == 1 ? "NO" : "UNDEFINED")
        .set(tag::lossy_image_compression, was_lossy ? "01" : "00")
        .set(tag::photometric_interpretation, "MONOCHROME2")
        .set_number(tag::samples_per_pixel, 1)
        .set_number(tag::rows, raster_.rows)
        .set_number(tag::columns, raster_.columns)
        .set_number(tag::bits_allocated, 1)
        .set_number(tag::bits_stored, 1)
        .set_number(tag::high_bit, 0)
        .set_number(tag::pixel_representation, 0)
        .set_items(tag::dimension_organization_sequence,
                   {Attributes().set(tag::dimension_organization_uid, organization)})
        .set_items(
            tag::dimension_index_sequence,
            {dimension(organization, tag::referenced_segment_number, tag::segment_identification_sequence),
             dimension(organization, tag::image_position_patient, tag::plane_position_sequence)})
        .set_items(tag::shared_functional_groups_sequence,
                   {Attributes()
                        .set_items(tag::pixel_measures_sequence, {measures})
                        .set_items(tag::plane_orientation_sequence, {orientation})});
}

void SegmentationHeader::turn_as(const Plane& plane) {
    Plane& own = stacking_.plane;
    if (is_along(own.along_row, plane.along_column) && is_along(own.along_column, plane.along_row)) {
        own = {own.along_column, own.along_row, own.height, own.width};
        raster_ = {raster_.rows, raster_.columns, 0, raster_.row_step, raster_.column_step};
    }
    if (!is_along(own.along_row, plane.along_row) || !is_along(own.along_column, plane.along_column)) return;
    const auto mirror = [&](Point& direction, double spacing, std::int64_t count, std::int64_t& step) {
        stacking_.origin = stacking_.origin + scaled(direction, spacing * (count - 1));
        raster_.first += step * (count - 1);
        direction = scaled(direction, -1);
        step = -step;
    };
    if (dot(own.along_row, plane.along_row) < 0)
        mirror(own.along_row, own.width, raster_.columns, raster_.column_step);
    if (dot(own.along_column, plane.along_column) < 0)
        mirror(own.along_column, own.height, raster_.rows, raster_.row_step);
}

std::vector<Attributes> SegmentationHeader::derivation_of(const Point& position) const {
    const Plane& own = stacking_.plane;
    if (!source_ || !is_along(own.normal(), source_->plane.normal())) return {};
    // NIfTI rounds its affine to float32.
    const double tolerance = std::max(same_place, 0.05 * std::abs(dot(stacking_.step, own.normal())));
    const Point normal = source_->plane.normal();
    const auto height = [&](const SourceImages::Image& image) {
        return dot(image.position - position, normal);
    };
    const auto image = std::ranges::lower_bound(source_->images, -tolerance, {}, height);
    if (image == source_->images.end() || height(*image) > tolerance) return {};

    const double drift = norm(image->position - position) +
                         norm(own.step_x() - source_->plane.step_x()) * raster_.columns +
                         norm(own.step_y() - source_->plane.step_y()) * raster_.rows;
    const bool is_same_raster = image->is_whole && raster_.columns == source_->columns &&
                                raster_.rows == source_->rows &&
                                drift < 0.1 * std::min(own.width, own.height);
    Attributes item = instance_item(*source_, *image);
    if (image->frame > 0) item.set_number(tag::referenced_frame_number, image->frame);
    item.set(tag::spatial_locations_preserved, is_same_raster ? "YES" : "NO")
        .set_items(tag::purpose_of_reference_code_sequence,
                   {code_item("121322", "DCM", "Source image for image processing operation")});
    return {Attributes()
                .set_items(tag::source_image_sequence, {item})
                .set_items(tag::derivation_code_sequence, {code_item("113076", "DCM", "Segmentation")})};
}

void SegmentationHeader::add(const Segment& segment, bool is_mask, const std::vector<std::int64_t>& slices) {
    const auto number = static_cast<double>(segments_.size() + 1);
    segments_.push_back(item_of(segment, std::ssize(segments_) + 1, is_mask));
    for (const std::int64_t z : slices) {
        const Point at = stacking_.position(z);
        frames_.emplace_back()
            .set_items(tag::frame_content_sequence,
                       {Attributes().set_numbers(tag::dimension_index_values, {number, z + 1.0})})
            .set_items(tag::plane_position_sequence,
                       {Attributes().set_numbers(tag::image_position_patient, {at.x, at.y, at.z})})
            .set_items(tag::segment_identification_sequence,
                       {Attributes().set_number(tag::referenced_segment_number, number)});
        if (source_) frames_.back().set_items(tag::derivation_image_sequence, derivation_of(at));
    }
}

void SegmentationHeader::refer_to_source() {
    if (!source_) return;
    std::set<std::string_view> seen;
    std::vector<Attributes> instances;
    for (const SourceImages::Image& image : source_->images) {
        if (seen.insert(image.uid).second) instances.push_back(instance_item(*source_, image));
    }
    series_.attributes.set_items(tag::source_image_sequence, instances)
        .set_items(tag::referenced_series_sequence,
                   {Attributes()
                        .set(tag::series_instance_uid, source_->series)
                        .set_items(tag::referenced_instance_sequence, instances)});
}

std::string SegmentationHeader::encode(std::size_t pixel_bytes) {
    refer_to_source();
    series_.attributes.set_number(tag::number_of_frames, std::ssize(frames_))
        .set_items(tag::segment_sequence, std::move(segments_))
        .set_items(tag::per_frame_functional_groups_sequence, std::move(frames_));
    series_.settle_text();
    return encode_header(series_.attributes, pixel_bytes);
}

}  // namespace volfilter::io::dicom
