#pragma once

#include <cstdint>
#include <string_view>

/// The part of the DICOM dictionary (PS3.6) that volfilter uses. Makers' own tags stand where they are read.
namespace volfilter::io::dicom {

struct Tag {
    std::uint32_t code;  ///< group and element
    std::string_view vr;
    /// The owner of a private tag, which may lie in any block of its group.
    std::string_view creator{};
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
inline constexpr Tag series_date{0x0008'0021, "DA"};
inline constexpr Tag acquisition_date{0x0008'0022, "DA"};
inline constexpr Tag content_date{0x0008'0023, "DA"};
inline constexpr Tag acquisition_date_time{0x0008'002A, "DT"};
inline constexpr Tag series_time{0x0008'0031, "TM"};
inline constexpr Tag acquisition_time{0x0008'0032, "TM"};
inline constexpr Tag content_time{0x0008'0033, "TM"};
inline constexpr Tag modality{0x0008'0060, "CS"};
inline constexpr Tag conversion_type{0x0008'0064, "CS"};
inline constexpr Tag manufacturer{0x0008'0070, "LO"};
inline constexpr Tag code_value{0x0008'0100, "SH"};
inline constexpr Tag coding_scheme_designator{0x0008'0102, "SH"};
inline constexpr Tag code_meaning{0x0008'0104, "LO"};
inline constexpr Tag timezone_offset_from_utc{0x0008'0201, "SH"};
inline constexpr Tag series_description{0x0008'103E, "LO"};
inline constexpr Tag manufacturer_model_name{0x0008'1090, "LO"};
inline constexpr Tag referenced_series_sequence{0x0008'1115, "SQ"};
inline constexpr Tag referenced_instance_sequence{0x0008'114A, "SQ"};
inline constexpr Tag referenced_sop_class_uid{0x0008'1150, "UI"};
inline constexpr Tag referenced_sop_instance_uid{0x0008'1155, "UI"};
inline constexpr Tag referenced_frame_number{0x0008'1160, "IS"};
inline constexpr Tag source_image_sequence{0x0008'2112, "SQ"};
inline constexpr Tag frame_type{0x0008'9007, "CS"};
inline constexpr Tag derivation_image_sequence{0x0008'9124, "SQ"};
inline constexpr Tag complex_image_component{0x0008'9208, "CS"};
inline constexpr Tag derivation_code_sequence{0x0008'9215, "SQ"};
inline constexpr Tag patient_identity_removed{0x0012'0062, "CS"};
inline constexpr Tag deidentification_method{0x0012'0063, "LO"};
inline constexpr Tag deidentification_method_code_sequence{0x0012'0064, "SQ"};
inline constexpr Tag body_part_examined{0x0018'0015, "CS"};
inline constexpr Tag scanning_sequence{0x0018'0020, "CS"};
inline constexpr Tag sequence_variant{0x0018'0021, "CS"};
inline constexpr Tag scan_options{0x0018'0022, "CS"};
inline constexpr Tag slice_thickness{0x0018'0050, "DS"};
inline constexpr Tag repetition_time{0x0018'0080, "DS"};
inline constexpr Tag echo_time{0x0018'0081, "DS"};
inline constexpr Tag inversion_time{0x0018'0082, "DS"};
inline constexpr Tag echo_numbers{0x0018'0086, "IS"};
inline constexpr Tag spacing_between_slices{0x0018'0088, "DS"};
inline constexpr Tag device_serial_number{0x0018'1000, "LO"};
inline constexpr Tag software_versions{0x0018'1020, "LO"};
inline constexpr Tag trigger_time{0x0018'1060, "DS"};
inline constexpr Tag frame_time{0x0018'1063, "DS"};
inline constexpr Tag frame_time_vector{0x0018'1065, "DS"};
inline constexpr Tag imager_pixel_spacing{0x0018'1164, "DS"};
inline constexpr Tag actual_frame_duration{0x0018'1242, "IS"};
inline constexpr Tag in_plane_phase_encoding_direction{0x0018'1312, "CS"};
inline constexpr Tag flip_angle{0x0018'1314, "DS"};
inline constexpr Tag slice_location_vector{0x0018'2005, "DS"};
inline constexpr Tag nominal_scanned_pixel_spacing{0x0018'2010, "DS"};
inline constexpr Tag sequence_of_ultrasound_regions{0x0018'6011, "SQ"};
inline constexpr Tag physical_units_x_direction{0x0018'6024, "US"};
inline constexpr Tag physical_units_y_direction{0x0018'6026, "US"};
inline constexpr Tag physical_delta_x{0x0018'602C, "FD"};
inline constexpr Tag physical_delta_y{0x0018'602E, "FD"};
inline constexpr Tag frame_acquisition_date_time{0x0018'9074, "DT"};
inline constexpr Tag diffusion_directionality{0x0018'9075, "CS"};
inline constexpr Tag inversion_times{0x0018'9079, "FD"};
inline constexpr Tag effective_echo_time{0x0018'9082, "FD"};
inline constexpr Tag diffusion_b_value{0x0018'9087, "FD"};
inline constexpr Tag diffusion_gradient_orientation{0x0018'9089, "FD"};
inline constexpr Tag diffusion_b_value_xx{0x0018'9602, "FD"};
inline constexpr Tag diffusion_b_value_xy{0x0018'9603, "FD"};
inline constexpr Tag diffusion_b_value_xz{0x0018'9604, "FD"};
inline constexpr Tag diffusion_b_value_yy{0x0018'9605, "FD"};
inline constexpr Tag diffusion_b_value_yz{0x0018'9606, "FD"};
inline constexpr Tag diffusion_b_value_zz{0x0018'9607, "FD"};
inline constexpr Tag study_instance_uid{0x0020'000D, "UI"};
inline constexpr Tag series_instance_uid{0x0020'000E, "UI"};
inline constexpr Tag series_number{0x0020'0011, "IS"};
inline constexpr Tag acquisition_number{0x0020'0012, "IS"};
inline constexpr Tag instance_number{0x0020'0013, "IS"};
inline constexpr Tag patient_orientation{0x0020'0020, "CS"};
inline constexpr Tag image_position_patient{0x0020'0032, "DS"};
inline constexpr Tag image_orientation_patient{0x0020'0037, "DS"};
inline constexpr Tag frame_of_reference_uid{0x0020'0052, "UI"};
inline constexpr Tag laterality{0x0020'0060, "CS"};
inline constexpr Tag temporal_position_identifier{0x0020'0100, "IS"};
inline constexpr Tag number_of_temporal_positions{0x0020'0105, "IS"};
inline constexpr Tag temporal_resolution{0x0020'0110, "DS"};
inline constexpr Tag position_reference_indicator{0x0020'1040, "LO"};
inline constexpr Tag image_comments{0x0020'4000, "LT"};
inline constexpr Tag in_stack_position_number{0x0020'9057, "UL"};
inline constexpr Tag frame_content_sequence{0x0020'9111, "SQ"};
inline constexpr Tag plane_position_sequence{0x0020'9113, "SQ"};
inline constexpr Tag plane_orientation_sequence{0x0020'9116, "SQ"};
inline constexpr Tag temporal_position_index{0x0020'9128, "UL"};
inline constexpr Tag nominal_cardiac_trigger_delay_time{0x0020'9153, "FD"};
inline constexpr Tag dimension_index_values{0x0020'9157, "UL"};
inline constexpr Tag concatenation_uid{0x0020'9161, "UI"};
inline constexpr Tag dimension_organization_uid{0x0020'9164, "UI"};
inline constexpr Tag dimension_index_pointer{0x0020'9165, "AT"};
inline constexpr Tag functional_group_pointer{0x0020'9167, "AT"};
inline constexpr Tag dimension_organization_sequence{0x0020'9221, "SQ"};
inline constexpr Tag dimension_index_sequence{0x0020'9222, "SQ"};
inline constexpr Tag concatenation_frame_offset_number{0x0020'9228, "UL"};
inline constexpr Tag nominal_percentage_of_cardiac_phase{0x0020'9241, "FL"};
inline constexpr Tag nominal_percentage_of_respiratory_phase{0x0020'9245, "FL"};
inline constexpr Tag temporal_position_time_offset{0x0020'930D, "FD"};
inline constexpr Tag dimension_organization_type{0x0020'9311, "CS"};
inline constexpr Tag samples_per_pixel{0x0028'0002, "US"};
inline constexpr Tag photometric_interpretation{0x0028'0004, "CS"};
inline constexpr Tag planar_configuration{0x0028'0006, "US"};
inline constexpr Tag number_of_frames{0x0028'0008, "IS"};
inline constexpr Tag frame_increment_pointer{0x0028'0009, "AT"};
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
inline constexpr Tag red_palette_color_lookup_table_descriptor{0x0028'1101, "US"};
inline constexpr Tag red_palette_color_lookup_table_data{0x0028'1201, "OW"};
inline constexpr Tag segmented_red_palette_color_lookup_table_data{0x0028'1221, "OW"};
inline constexpr Tag spatial_locations_preserved{0x0028'135A, "CS"};
inline constexpr Tag lossy_image_compression{0x0028'2110, "CS"};
inline constexpr Tag lut_descriptor{0x0028'3002, "US"};
inline constexpr Tag modality_lut_type{0x0028'3004, "LO"};
inline constexpr Tag lut_data{0x0028'3006, "OW"};
inline constexpr Tag pixel_measures_sequence{0x0028'9110, "SQ"};
inline constexpr Tag z_offset_in_slide_coordinate_system{0x0040'074A, "DS"};
inline constexpr Tag measurement_units_code_sequence{0x0040'08EA, "SQ"};
inline constexpr Tag real_world_value_mapping_sequence{0x0040'9096, "SQ"};
inline constexpr Tag lut_label{0x0040'9210, "SH"};
inline constexpr Tag real_world_value_last_value_mapped{0x0040'9211, "US"};
inline constexpr Tag real_world_value_lut_data{0x0040'9212, "FD"};
inline constexpr Tag real_world_value_first_value_mapped{0x0040'9216, "US"};
inline constexpr Tag real_world_value_intercept{0x0040'9224, "FD"};
inline constexpr Tag real_world_value_slope{0x0040'9225, "FD"};
inline constexpr Tag purpose_of_reference_code_sequence{0x0040'A170, "SQ"};
inline constexpr Tag total_pixel_matrix_columns{0x0048'0006, "UL"};
inline constexpr Tag total_pixel_matrix_rows{0x0048'0007, "UL"};
inline constexpr Tag optical_path_sequence{0x0048'0105, "SQ"};
inline constexpr Tag optical_path_identifier{0x0048'0106, "SH"};
inline constexpr Tag optical_path_description{0x0048'0107, "ST"};
inline constexpr Tag column_position_in_total_image_pixel_matrix{0x0048'021E, "SL"};
inline constexpr Tag row_position_in_total_image_pixel_matrix{0x0048'021F, "SL"};
inline constexpr Tag total_pixel_matrix_focal_planes{0x0048'0303, "UL"};
inline constexpr Tag energy_window_vector{0x0054'0010, "US"};
inline constexpr Tag detector_vector{0x0054'0020, "US"};
inline constexpr Tag phase_vector{0x0054'0030, "US"};
inline constexpr Tag phase_information_sequence{0x0054'0032, "SQ"};
inline constexpr Tag number_of_frames_in_phase{0x0054'0033, "US"};
inline constexpr Tag phase_delay{0x0054'0036, "IS"};
inline constexpr Tag pause_between_frames{0x0054'0038, "IS"};
inline constexpr Tag rotation_vector{0x0054'0050, "US"};
inline constexpr Tag rr_interval_vector{0x0054'0060, "US"};
inline constexpr Tag gated_information_sequence{0x0054'0062, "SQ"};
inline constexpr Tag data_information_sequence{0x0054'0063, "SQ"};
inline constexpr Tag time_slot_vector{0x0054'0070, "US"};
inline constexpr Tag slice_vector{0x0054'0080, "US"};
inline constexpr Tag number_of_slices{0x0054'0081, "US"};
inline constexpr Tag angular_view_vector{0x0054'0090, "US"};
inline constexpr Tag time_slice_vector{0x0054'0100, "US"};
inline constexpr Tag number_of_time_slices{0x0054'0101, "US"};
inline constexpr Tag series_type{0x0054'1000, "CS"};
inline constexpr Tag units{0x0054'1001, "CS"};
inline constexpr Tag counts_source{0x0054'1002, "CS"};
inline constexpr Tag decay_correction{0x0054'1102, "CS"};
inline constexpr Tag frame_reference_time{0x0054'1300, "DS"};
inline constexpr Tag decay_factor{0x0054'1321, "DS"};
inline constexpr Tag image_index{0x0054'1330, "US"};
inline constexpr Tag segmentation_type{0x0062'0001, "CS"};
inline constexpr Tag segment_sequence{0x0062'0002, "SQ"};
inline constexpr Tag segmented_property_category_code_sequence{0x0062'0003, "SQ"};
inline constexpr Tag segment_number{0x0062'0004, "US"};
inline constexpr Tag segment_label{0x0062'0005, "LO"};
inline constexpr Tag segment_description{0x0062'0006, "ST"};
inline constexpr Tag segment_algorithm_type{0x0062'0008, "CS"};
inline constexpr Tag segment_algorithm_name{0x0062'0009, "LO"};
inline constexpr Tag segment_identification_sequence{0x0062'000A, "SQ"};
inline constexpr Tag referenced_segment_number{0x0062'000B, "US"};
inline constexpr Tag recommended_display_cielab_value{0x0062'000D, "US"};
inline constexpr Tag maximum_fractional_value{0x0062'000E, "US"};
inline constexpr Tag segmented_property_type_code_sequence{0x0062'000F, "SQ"};
inline constexpr Tag segments_overlap{0x0062'0013, "CS"};
inline constexpr Tag content_label{0x0070'0080, "CS"};
inline constexpr Tag content_description{0x0070'0081, "LO"};
inline constexpr Tag content_creator_name{0x0070'0084, "PN"};
inline constexpr Tag image_plane_pixel_spacing{0x3002'0011, "DS"};
inline constexpr Tag dose_units{0x3004'0002, "CS"};
inline constexpr Tag grid_frame_offset_vector{0x3004'000C, "DS"};
inline constexpr Tag dose_grid_scaling{0x3004'000E, "DS"};
inline constexpr Tag shared_functional_groups_sequence{0x5200'9229, "SQ"};
inline constexpr Tag per_frame_functional_groups_sequence{0x5200'9230, "SQ"};
inline constexpr Tag float_pixel_data{0x7FE0'0008, "OF"};
inline constexpr Tag double_float_pixel_data{0x7FE0'0009, "OD"};
inline constexpr Tag pixel_data{0x7FE0'0010, "OW"};

inline constexpr Tag own_meaning_key{0x0009'1001, "UT", "volfilter"};
/// In an item of the Segment Sequence: the label that it was made from, or "mask". Segments must count
/// from 1.
inline constexpr Tag own_label{0x0009'1002, "LO", "volfilter"};
}  // namespace tag

/// SOP classes.
namespace storage {
inline constexpr std::string_view directory = "1.2.840.10008.1.3.10";
inline constexpr std::string_view ct = "1.2.840.10008.5.1.4.1.1.2";
inline constexpr std::string_view mr = "1.2.840.10008.5.1.4.1.1.4";
inline constexpr std::string_view secondary_capture = "1.2.840.10008.5.1.4.1.1.7";
inline constexpr std::string_view segmentation = "1.2.840.10008.5.1.4.1.1.66.4";
inline constexpr std::string_view pet = "1.2.840.10008.5.1.4.1.1.128";
}  // namespace storage

}  // namespace volfilter::io::dicom
