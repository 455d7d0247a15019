#pragma once

#include <optional>
#include <string>

#include "io/dicom/dataset/attributes.hpp"
#include "volfilter/volume.hpp"

/// From DICOM's attributes to Content and Meaning, and back.
namespace volfilter::io::dicom {

/// Of the values of an image. Empty if it names none.
std::string unit_of(const Attributes& image);

/// Sets the unit and the frame of reference, and whatever our own key holds.
void read_meaning(const Attributes& image, VolumeInfo& info);

/// The value of Rescale Type, and that of PET's Units, that names the volume's unit.
std::string rescale_type_of(const Meaning& meaning);
std::string pet_units_of(const Meaning& meaning);

/// Our own key, for what the attributes of `image` do not say. Gradients and times are among those.
void write_meaning_key(VolumeInfo info, Attributes& image);

struct Segment {
    std::int64_t label = 0;  ///< its voxels' value
    std::string name{};
    std::optional<Meaning::Colour> colour{};
};

Segment segment_of(const Attributes& item, std::string_view character_set);
/// An item of the Segment Sequence, with its text in UTF-8.
Attributes item_of(const Segment& segment, std::int64_t number, bool is_mask);
/// Whether a segmentation was written from one mask.
bool is_marked_as_mask(const Attributes& file);

/// One value of at most `bytes` bytes, from any UTF-8.
std::string one_value(std::string_view text, std::size_t bytes);

/// An item of a code sequence.
Attributes code_item(std::string_view value, std::string_view scheme, std::string_view meaning);

}  // namespace volfilter::io::dicom
