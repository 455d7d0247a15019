#include "io/dicom/writing/derived.hpp"

#include <algorithm>

#include "core/history.hpp"
#include "core/text.hpp"
#include "io/common/messages.hpp"
#include "io/dicom/dataset/encode.hpp"
#include "io/dicom/meaning.hpp"

namespace volfilter::io::dicom {
namespace {

std::string_view storage_for(const VolumeInfo& info) {
    const std::string modality = carried_value(info, "Modality");
    if (!info.geometry.spacing_known || info.channels > 1) return storage::secondary_capture;
    if (modality == "MR" || !info.meaning.gradients.empty()) return storage::mr;
    if (modality == "CT") return storage::ct;
    // Its Image Index has 16 bits.
    return modality == "PT" && info.extent.z * info.times <= 65535 ? storage::pet
                                                                   : storage::secondary_capture;
}

void require_writable(const VolumeInfo& info, const std::string& path) {
    const bool is_colour = info.content == Content::colour && info.channels == 3;
    if (info.channels > 1 && !is_colour) {
        refuse_without("channel", "cannot write {} channels to the DICOM series {}; pick one with --channel",
                       info.channels, path);
    }
    if (is_colour && info.type != PixelType::uint8 && info.type != PixelType::uint16) {
        refuse(
            "cannot write {}: colour in DICOM is uint8 or uint16; add the step cast uint8 for values from 0 "
            "to 255, "
            "or cast uint16 for values up to 65535, and scale any others first with calc",
            path);
    }
    if (info.extent.x > 65535 || info.extent.y > 65535 ||
        info.extent.x * info.extent.y * (is_colour ? 3 * static_cast<std::int64_t>(size_of(info.type)) : 2) >=
            0xFFFF'FFFF) {
        refuse("cannot write {}: a DICOM slice has at most 65535 pixels a side, and 4GiB", path);
    }
}

/// Laterality must be there for a part of which a body has two, or an unknown one, and for no other.
void settle_laterality(Attributes& image) {
    constexpr std::string_view single =
        "ABDOMEN ABDOMENPELVIS AORTA BACK BLADDER BRAIN CEREBELLUM CERVIX CHEST CHESTABDOMEN CHESTABDPELVIS "
        "CIRCLEOFWILLIS COCCYX COLON CORONARYARTERY CSPINE CTSPINE DUODENUM ESOPHAGUS FACE GALLBLADDER HEAD "
        "HEADNECK HEART ILEUM ILIUM JAW JEJUNUM LARYNX LIVER LSPINE LSSPINE MAXILLA MEDIASTINUM MOUTH NECK "
        "NECKCHEST NECKCHESTABDOMEN NECKCHESTABDPELV NOSE PANCREAS PELVIS PENIS PHARYNX PROSTATE RECTUM "
        "SCALP SKULL SPINE SPLEEN SSPINE STERNUM STOMACH THYMUS THYROID TLSPINE TONGUE TRACHEA TSPINE "
        "URETER URETHRA UTERUS VAGINA VULVA WHOLEBODY ";
    const std::string_view part = image.text(tag::body_part_examined);
    if (!part.empty() && std::ranges::count(text::words(single), part) > 0) {
        image.elements.erase(tag::laterality.code);
    } else if (image.find(tag::laterality) == nullptr) {
        image.set(tag::laterality, "");
    }
}

}  // namespace

DerivedSeries::DerivedSeries(const VolumeInfo& info, const std::optional<Reference>& reference,
                             const std::string& path, const WriteOptions& options)
    : info_(info), storage_(storage_for(info)) {
    require_writable(info, path);
    const bool is_ct = storage_ == storage::ct;
    const bool is_mr = storage_ == storage::mr;
    NewSeries series(info, reference, path, options);
    series.take(info, Scope::image);
    if (is_ct || is_mr) series.take(info, Scope::scan);
    if (storage_ != storage::secondary_capture)
        series.take(info, is_ct ? Scope::ct : is_mr ? Scope::mr : Scope::pet);
    series.settle_text();
    image_ = std::move(series.attributes);
    settle_laterality(image_);

    const std::string modality = is_mr ? "MR" : carried_value(info, "Modality");
    // These name objects of other classes than images.
    const bool is_foreign =
        modality.empty() || modality == "SEG" || modality == "SM" || modality.starts_with("RT");
    const bool is_colour = info.channels == 3;
    const bool is_inverted = carried_value(info, "PhotometricInterpretation") == "MONOCHROME1" &&
                             !History::of(info).quantity_changed && !is_pet();
    const int bits = is_colour && info.type == PixelType::uint8 ? 8 : 16;
    image_.set(tag::sop_class_uid, storage_)
        .set(tag::modality, is_foreign ? "OT" : modality)
        .set(tag::image_type, is_ct      ? R"(DERIVED\SECONDARY\AXIAL)"
                              : is_pet() ? R"(DERIVED\PRIMARY)"
                                         : R"(DERIVED\SECONDARY\OTHER)")
        .set(tag::acquisition_number, "")
        .set(tag::photometric_interpretation, is_colour     ? "RGB"
                                              : is_inverted ? "MONOCHROME1"
                                                            : "MONOCHROME2")
        .set_number(tag::samples_per_pixel, info.channels)
        .set_number(tag::rows, info.extent.y)
        .set_number(tag::columns, info.extent.x)
        .set_number(tag::bits_allocated, bits)
        .set_number(tag::bits_stored, bits)
        .set_number(tag::high_bit, bits - 1)
        .set_number(tag::pixel_representation, 0);
    if (is_colour) image_.set_number(tag::planar_configuration, 0);
    if (!is_colour && !is_pet()) image_.set(tag::rescale_type, rescale_type_of(info.meaning));
    if (storage_ == storage::secondary_capture)
        image_.set(tag::conversion_type, "WSD").set(tag::patient_orientation, "");
    if (is_mr) describe_mr();
    if (is_pet()) describe_pet();
    if (info.times > 1) image_.set_number(tag::number_of_temporal_positions, info.times);
    if (info.times > 1 && info.time_step > 0)
        image_.set_number(tag::temporal_resolution, info.time_step * 1000);
    if (info.geometry.spacing_known) {
        stacking_.emplace(info.geometry, path);
        stacking_->set_measures(image_);
        stacking_->set_orientation(image_);
    }
    write_meaning_key(info, image_);
}

void DerivedSeries::describe_mr() {
    // These may not be empty, and enhanced MR lacks them.
    if (image_.text(tag::scanning_sequence).empty()) image_.set(tag::scanning_sequence, "RM");
    if (image_.text(tag::sequence_variant).empty()) image_.set(tag::sequence_variant, "NONE");
    const std::string inversion(image_.text(tag::inversion_time));
    image_.elements.erase(tag::inversion_time.code);
    if (image_.holds(tag::scanning_sequence, "IR")) image_.set(tag::inversion_time, inversion);
    if (image_.holds(tag::scan_options, "CG") || image_.holds(tag::scan_options, "PPG"))
        image_.set(tag::trigger_time, "");
    // Readers take a maker's name to mean that maker's own way of giving gradients.
    if (!info_.meaning.gradients.empty()) image_.set(tag::manufacturer, "volfilter");
}

void DerivedSeries::describe_pet() {
    pet_frames_ = pet_frames_of(info_);
    if (image_.text(tag::series_date).empty() || image_.text(tag::series_time).empty())
        set_now(image_, tag::series_date, tag::series_time);
    if (image_.text(tag::counts_source).empty()) image_.set(tag::counts_source, "EMISSION");
    if (image_.text(tag::decay_correction).empty()) image_.set(tag::decay_correction, "NONE");
    image_.set(tag::units, pet_units_of(info_.meaning))
        .set(tag::series_type, info_.times > 1 ? R"(DYNAMIC\IMAGE)" : R"(STATIC\IMAGE)")
        .set(tag::acquisition_date, "")
        .set(tag::acquisition_time, "")
        .set_number(tag::number_of_slices, info_.extent.z);
    if (info_.times > 1) image_.set_number(tag::number_of_time_slices, info_.times);
}

void DerivedSeries::set_values(bool is_signed, const Scaling& rescale, double lowest, double highest) {
    image_.set_number(tag::pixel_representation, is_signed ? 1 : 0)
        .set_number(tag::rescale_slope, rescale.slope)
        .set_number(tag::rescale_intercept, rescale.intercept)
        .set_number(tag::window_center, lowest / 2 + highest / 2)
        .set_number(tag::window_width, std::max(1.0, highest - lowest));
}

void DerivedSeries::describe_time(std::int64_t time) {
    const Meaning& meaning = info_.meaning;
    const bool is_uneven = std::ssize(meaning.frame_times) == info_.times;
    const double start = is_uneven ? meaning.frame_times[time] : info_.time_step * time;
    if (info_.times > 1) image_.set_number(tag::temporal_position_identifier, time + 1);
    if (info_.times > 1 && (is_uneven || info_.time_step > 0))
        image_.set_number(tag::temporal_position_time_offset, start);
    if (storage_ == storage::mr && std::ssize(meaning.gradients) == info_.times) {
        const Point direction = mirrored(meaning.gradients[time].direction);
        image_.set_number(tag::diffusion_b_value, meaning.gradients[time].b_value)
            .set_numbers(tag::diffusion_gradient_orientation, {direction.x, direction.y, direction.z});
    }
    if (!is_pet()) return;
    const PetFrame& frame = pet_frames_[time];
    image_
        .set_number(tag::frame_reference_time,
                    frame.reference_time != 0 ? frame.reference_time : start * 1000)
        .set(tag::actual_frame_duration, frame.duration > 0 ? fmt::format("{:.0f}", frame.duration) : "");
    if (image_.text(tag::decay_correction) != "NONE")
        image_.set_number(tag::decay_factor, frame.decay_factor > 0 ? frame.decay_factor : 1);
}

std::string DerivedSeries::header(std::int64_t time, std::int64_t z, std::size_t pixel_bytes) {
    const std::int64_t number = time * info_.extent.z + z + 1;
    image_.set(tag::sop_instance_uid, new_uid()).set_number(tag::instance_number, number);
    if (is_pet()) image_.set_number(tag::image_index, number);
    if (stacking_) {
        const Point at = stacking_->position(z);
        image_.set_numbers(tag::image_position_patient, {at.x, at.y, at.z});
    }
    describe_time(time);
    return encode_header(image_, pixel_bytes);
}

}  // namespace volfilter::io::dicom
