#include "io/dicom/reading/increments.hpp"

#include <algorithm>
#include <numeric>

#include "io/common/messages.hpp"

namespace volfilter::io::dicom {
namespace {

bool points_at(const Attributes& file, const Tag& target) {
    const std::vector<double> halves =
        Attributes().set(tag::lut_data, file.bytes(tag::frame_increment_pointer)).numbers(tag::lut_data);
    for (std::size_t i = 0; i + 1 < halves.size(); i += 2) {
        if (halves[i] * 65536 + halves[i + 1] == target.code) return true;
    }
    return false;
}

std::vector<double> film_times(const Attributes& file, std::size_t frames) {
    const bool has_position = !file.text(tag::image_position_patient).empty();
    if (has_position && !points_at(file, tag::frame_time) && !points_at(file, tag::frame_time_vector))
        return {};
    std::vector<double> times = file.numbers(tag::frame_time_vector);
    if (times.size() < frames) {
        const double step = file.number(tag::frame_time, 0);
        if (step <= 0) return {};
        times.assign(frames, step);
    }
    times[0] = 0;
    std::partial_sum(times.begin(), times.end(), times.begin());
    for (double& time : times) time /= 1000;
    return times;
}

/// In milliseconds. The phases of a dynamic study each have frames of one length.
double start_in_phases(const Attributes& file, double phase, double time_slice) {
    double start = 0;
    for (const Attributes& item : file.items(tag::phase_information_sequence)) {
        const double pause = item.number(tag::pause_between_frames, 0);
        const double step = item.number(tag::actual_frame_duration, 0) + pause;
        start += item.number(tag::phase_delay, 0);
        if (--phase < 1) return start + (time_slice - 1) * step;
        start += item.number(tag::number_of_frames_in_phase, 0) * step - pause;
    }
    return 0;
}

}  // namespace

Increments::Increments(const Header& header, std::size_t frames)
    : file_(*header.attributes), times_(film_times(file_, frames)) {
    constexpr std::array<Tag, axes> tags{
        tag::energy_window_vector, tag::detector_vector, tag::rotation_vector,
        tag::rr_interval_vector,   tag::phase_vector,    tag::time_slot_vector,
        tag::time_slice_vector,    tag::slice_vector,    tag::angular_view_vector};
    const auto vector_of = [&](const Tag& tag) {
        std::vector<double> values = file_.numbers(tag);
        if (values.size() >= frames) return values;
        if (frames > 1 && (!values.empty() || points_at(file_, tag)) && tag.vr == "DS")
            refuse("{} is damaged: it gives {} offsets for {} frames", header.path, values.size(), frames);
        if (values.size() > 1)
            refuse("{} is damaged: it gives {} indices for {} frames", header.path, values.size(), frames);
        return std::vector<double>();
    };
    std::ranges::transform(tags, vectors_.begin(), vector_of);
    // A reconstruction may name its one energy window and detector, and leave its slices to be counted.
    is_nuclear_ = std::ranges::any_of(vectors_, [](const std::vector<double>& indices) {
        return !indices.empty() && std::ranges::max(indices) > 1;
    });
    offsets_ = vector_of(tag::grid_frame_offset_vector);
    if (offsets_.empty()) offsets_ = vector_of(tag::slice_location_vector);
    for (const Tag& clock : {tag::temporal_position_index, tag::temporal_position_time_offset,
                             tag::nominal_cardiac_trigger_delay_time}) {
        frames_differ_in_time_ |=
            !header.frames.empty() && header.frames.front().bytes(clock) != header.frames.back().bytes(clock);
    }
}

void Increments::place_nuclear(Image& image, std::size_t frame) const {
    constexpr std::array names{"energy window", "detector", "rotation", "R-R interval"};
    for (const Axis axis : {energy_window, detector, rotation, rr_interval}) {
        const std::vector<double>& indices = vectors_[axis];
        if (!indices.empty() && indices.front() != indices.back())
            image.part += fmt::format("{}{} {}", image.part.empty() ? "" : ", ", names[axis], indices[frame]);
    }
    Slice& own = image.slices.front();
    own.rank = index(vectors_[slice].empty() ? view : slice, frame) - 1;
    own.moment.indices = {index(phase, frame), index(time_slot, frame), index(time_slice, frame)};
    const double slot = file_.first_item(tag::gated_information_sequence)
                            .first_item(tag::data_information_sequence)
                            .number(tag::frame_time, 0);
    own.moment.offset = (start_in_phases(file_, index(phase, frame), index(time_slice, frame)) +
                         (index(time_slot, frame) - 1) * slot) /
                        1000;
}

void Increments::place(Image& image) const {
    Slice& own = image.slices.front();
    const auto frame = static_cast<std::size_t>(own.frame.number);
    const auto has_own = [&](const Tag& tag) { return image.attributes.elements.contains(tag.code); };
    if (has_own(tag::image_position_patient)) return;
    if (!offsets_.empty() && own.frame.file->frames > 1) {
        own.position =
            own.position.value_or(Point{}) + scaled(image.plane.normal(), offsets_[frame] - offsets_[0]);
        return;
    }
    if (is_nuclear_) {
        place_nuclear(image, frame);
    } else if (has_own(tag::in_stack_position_number)) {
        own.rank = image.attributes.number(tag::in_stack_position_number, 1) - 1;
    } else if (!times_.empty()) {
        own.rank = 0;
        own.moment.offset = times_[frame];
    } else if (frames_differ_in_time_ && own.position) {
        own.rank = 0;
    }
    if (!own.position) return;
    // The file gives the first frame's position. A negative distance stacks the others against the normal.
    const double step = file_.number(tag::spacing_between_slices, file_.number(tag::slice_thickness, 0));
    const double rank = own.frame.file->frames == 1 ? 0 : own.rank.value_or(frame);
    own.position = *own.position + scaled(image.plane.normal(), step * rank);
}

}  // namespace volfilter::io::dicom
