#pragma once

#include <array>
#include <cstdint>
#include <string_view>

/// The part of the DICOM dictionary (PS3.6) that volfilter uses.
namespace volfilter::io::dicom {

struct Tag {
    std::uint32_t code;  ///< group and element
    std::string_view vr;
};

namespace tag {
inline constexpr Tag file_meta_information_group_length{0x0002'0000, "UL"};
inline constexpr Tag file_meta_information_version{0x0002'0001, "OB"};
inline constexpr Tag media_storage_sop_class_uid{0x0002'0002, "UI"};
inline constexpr Tag media_storage_sop_instance_uid{0x0002'0003, "UI"};
inline constexpr Tag transfer_syntax_uid{0x0002'0010, "UI"};
inline constexpr Tag implementation_class_uid{0x0002'0012, "UI"};
inline constexpr Tag specific_character_set{0x0008'0005, "CS"};
inline constexpr Tag image_type{0x0008'0008, "CS"};
inline constexpr Tag sop_class_uid{0x0008'0016, "UI"};
inline constexpr Tag sop_instance_uid{0x0008'0018, "UI"};
inline constexpr Tag acquisition_date{0x0008'0022, "DA"};
inline constexpr Tag acquisition_time{0x0008'0032, "TM"};
inline constexpr Tag modality{0x0008'0060, "CS"};
inline constexpr Tag conversion_type{0x0008'0064, "CS"};
inline constexpr Tag series_description{0x0008'103E, "LO"};
inline constexpr Tag complex_image_component{0x0008'9208, "CS"};
inline constexpr Tag slice_thickness{0x0018'0050, "DS"};
inline constexpr Tag repetition_time{0x0018'0080, "DS"};
inline constexpr Tag echo_numbers{0x0018'0086, "IS"};
inline constexpr Tag spacing_between_slices{0x0018'0088, "DS"};
inline constexpr Tag trigger_time{0x0018'1060, "DS"};
inline constexpr Tag frame_time{0x0018'1063, "DS"};
inline constexpr Tag imager_pixel_spacing{0x0018'1164, "DS"};
inline constexpr Tag frame_acquisition_date_time{0x0018'9074, "DT"};
inline constexpr Tag effective_echo_time{0x0018'9082, "FD"};
inline constexpr Tag study_instance_uid{0x0020'000D, "UI"};
inline constexpr Tag series_instance_uid{0x0020'000E, "UI"};
inline constexpr Tag series_number{0x0020'0011, "IS"};
inline constexpr Tag acquisition_number{0x0020'0012, "IS"};
inline constexpr Tag instance_number{0x0020'0013, "IS"};
inline constexpr Tag image_position_patient{0x0020'0032, "DS"};
inline constexpr Tag image_orientation_patient{0x0020'0037, "DS"};
inline constexpr Tag frame_of_reference_uid{0x0020'0052, "UI"};
inline constexpr Tag temporal_position_identifier{0x0020'0100, "IS"};
inline constexpr Tag number_of_temporal_positions{0x0020'0105, "IS"};
inline constexpr Tag temporal_resolution{0x0020'0110, "DS"};
inline constexpr Tag temporal_position_index{0x0020'9128, "UL"};
inline constexpr Tag samples_per_pixel{0x0028'0002, "US"};
inline constexpr Tag photometric_interpretation{0x0028'0004, "CS"};
inline constexpr Tag planar_configuration{0x0028'0006, "US"};
inline constexpr Tag number_of_frames{0x0028'0008, "IS"};
inline constexpr Tag rows{0x0028'0010, "US"};
inline constexpr Tag columns{0x0028'0011, "US"};
inline constexpr Tag pixel_spacing{0x0028'0030, "DS"};
inline constexpr Tag bits_allocated{0x0028'0100, "US"};
inline constexpr Tag bits_stored{0x0028'0101, "US"};
inline constexpr Tag high_bit{0x0028'0102, "US"};
inline constexpr Tag pixel_representation{0x0028'0103, "US"};
inline constexpr Tag window_center{0x0028'1050, "DS"};
inline constexpr Tag window_width{0x0028'1051, "DS"};
inline constexpr Tag rescale_intercept{0x0028'1052, "DS"};
inline constexpr Tag rescale_slope{0x0028'1053, "DS"};
inline constexpr Tag rescale_type{0x0028'1054, "LO"};
inline constexpr Tag lut_descriptor{0x0028'3002, "US"};
inline constexpr Tag units{0x0054'1001, "CS"};
inline constexpr Tag dose_units{0x3004'0002, "CS"};
inline constexpr Tag grid_frame_offset_vector{0x3004'000C, "DS"};
inline constexpr Tag dose_grid_scaling{0x3004'000E, "DS"};
inline constexpr Tag shared_functional_groups_sequence{0x5200'9229, "SQ"};
inline constexpr Tag per_frame_functional_groups_sequence{0x5200'9230, "SQ"};
inline constexpr Tag float_pixel_data{0x7FE0'0008, "OF"};
inline constexpr Tag double_float_pixel_data{0x7FE0'0009, "OD"};
inline constexpr Tag pixel_data{0x7FE0'0010, "OW"};
}  // namespace tag

/// Sequences whose first item describes the image or frame that holds them.
inline constexpr std::array<std::uint32_t, 10> merged_sequences{
    0x0018'9112,  // MRTimingAndRelatedParametersSequence
    0x0018'9114,  // MREchoSequence
    0x0018'9226,  // MRImageFrameTypeSequence
    0x0020'9111,  // FrameContentSequence
    0x0020'9113,  // PlanePositionSequence
    0x0020'9116,  // PlaneOrientationSequence
    0x0028'3000,  // ModalityLUTSequence
    0x0028'9110,  // PixelMeasuresSequence
    0x0028'9145,  // PixelValueTransformationSequence
    0x0054'0022,  // DetectorInformationSequence
};

/// Where an attribute must be written, though it be empty.
enum class Required { if_present, always, ct, mr };

/// An attribute that a derived series takes over. It travels as the metadata key "dicom." + keyword.
struct Carried {
    std::string_view keyword;
    Tag tag;
    Required required;
};

inline constexpr std::array<Carried, 38> carried{{
    {"SpecificCharacterSet", {0x0008'0005, "CS"}, Required::if_present},
    {"StudyDate", {0x0008'0020, "DA"}, Required::always},
    {"StudyTime", {0x0008'0030, "TM"}, Required::always},
    {"AccessionNumber", {0x0008'0050, "SH"}, Required::always},
    {"Modality", {0x0008'0060, "CS"}, Required::always},
    {"Manufacturer", {0x0008'0070, "LO"}, Required::always},
    {"ReferringPhysicianName", {0x0008'0090, "PN"}, Required::always},
    {"StudyDescription", {0x0008'1030, "LO"}, Required::if_present},
    {"SeriesDescription", {0x0008'103E, "LO"}, Required::if_present},
    {"PatientName", {0x0010'0010, "PN"}, Required::always},
    {"PatientID", {0x0010'0020, "LO"}, Required::always},
    {"IssuerOfPatientID", {0x0010'0021, "LO"}, Required::if_present},
    {"PatientBirthDate", {0x0010'0030, "DA"}, Required::always},
    {"PatientSex", {0x0010'0040, "CS"}, Required::always},
    {"PatientAge", {0x0010'1010, "AS"}, Required::if_present},
    {"PatientSize", {0x0010'1020, "DS"}, Required::if_present},
    {"PatientWeight", {0x0010'1030, "DS"}, Required::if_present},
    {"PatientIdentityRemoved", {0x0012'0062, "CS"}, Required::if_present},
    {"DeidentificationMethod", {0x0012'0063, "LO"}, Required::if_present},
    {"BodyPartExamined", {0x0018'0015, "CS"}, Required::if_present},
    {"ScanningSequence", {0x0018'0020, "CS"}, Required::mr},
    {"SequenceVariant", {0x0018'0021, "CS"}, Required::mr},
    {"ScanOptions", {0x0018'0022, "CS"}, Required::mr},
    {"MRAcquisitionType", {0x0018'0023, "CS"}, Required::mr},
    {"KVP", {0x0018'0060, "DS"}, Required::ct},
    {"RepetitionTime", {0x0018'0080, "DS"}, Required::mr},
    {"EchoTime", {0x0018'0081, "DS"}, Required::mr},
    {"InversionTime", {0x0018'0082, "DS"}, Required::if_present},
    {"MagneticFieldStrength", {0x0018'0087, "DS"}, Required::if_present},
    {"EchoTrainLength", {0x0018'0091, "IS"}, Required::mr},
    {"PatientPosition", {0x0018'5100, "CS"}, Required::always},
    {"StudyInstanceUID", {0x0020'000D, "UI"}, Required::always},
    {"StudyID", {0x0020'0010, "SH"}, Required::always},
    {"SeriesNumber", {0x0020'0011, "IS"}, Required::always},
    {"Laterality", {0x0020'0060, "CS"}, Required::if_present},
    {"PositionReferenceIndicator", {0x0020'1040, "LO"}, Required::always},
    {"BurnedInAnnotation", {0x0028'0301, "CS"}, Required::if_present},
    {"LossyImageCompression", {0x0028'2110, "CS"}, Required::if_present},
}};

}  // namespace volfilter::io::dicom
