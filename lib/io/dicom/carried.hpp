#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "io/dicom/dataset/attributes.hpp"
#include "io/dicom/plane.hpp"
#include "volfilter/volume.hpp"

/// What travels from a DICOM source to a DICOM output, as metadata whose keys begin with "dicom.".
namespace volfilter::io::dicom {

/// The outputs that take an attribute over.
enum class Scope {
    source,  ///< none, as it stands
    study,   ///< all
    image,   ///< all but a segmentation
    scan,    ///< CT and MR
    ct,
    mr,
    pet,
};

struct Carried {
    std::string_view keyword;
    Tag tag;
    Scope scope;
    bool is_required = false;  ///< though it be empty
};

inline constexpr std::array carried{
    Carried{"SpecificCharacterSet", {0x0008'0005, "CS"}, Scope::source},
    Carried{"StudyDate", {0x0008'0020, "DA"}, Scope::study, true},
    Carried{"SeriesDate", {0x0008'0021, "DA"}, Scope::pet},
    Carried{"StudyTime", {0x0008'0030, "TM"}, Scope::study, true},
    Carried{"SeriesTime", {0x0008'0031, "TM"}, Scope::pet},
    Carried{"AccessionNumber", {0x0008'0050, "SH"}, Scope::study, true},
    Carried{"Modality", {0x0008'0060, "CS"}, Scope::source},
    Carried{"Manufacturer", {0x0008'0070, "LO"}, Scope::image, true},
    Carried{"ReferringPhysicianName", {0x0008'0090, "PN"}, Scope::study, true},
    Carried{"StudyDescription", {0x0008'1030, "LO"}, Scope::study},
    Carried{"SeriesDescription", {0x0008'103E, "LO"}, Scope::source},
    Carried{"PatientName", {0x0010'0010, "PN"}, Scope::study, true},
    Carried{"PatientID", {0x0010'0020, "LO"}, Scope::study, true},
    Carried{"IssuerOfPatientID", {0x0010'0021, "LO"}, Scope::study},
    Carried{"PatientBirthDate", {0x0010'0030, "DA"}, Scope::study, true},
    Carried{"PatientSex", {0x0010'0040, "CS"}, Scope::study, true},
    Carried{"PatientAge", {0x0010'1010, "AS"}, Scope::study},
    Carried{"PatientSize", {0x0010'1020, "DS"}, Scope::study},
    Carried{"PatientWeight", {0x0010'1030, "DS"}, Scope::study},
    Carried{"PatientIdentityRemoved", {0x0012'0062, "CS"}, Scope::study},
    Carried{"DeidentificationMethod", {0x0012'0063, "LO"}, Scope::study},
    Carried{"DeidentificationMethodCodeSequence", {0x0012'0064, "SQ"}, Scope::study},
    Carried{"BodyPartExamined", {0x0018'0015, "CS"}, Scope::image},
    Carried{"ScanningSequence", {0x0018'0020, "CS"}, Scope::mr, true},
    Carried{"SequenceVariant", {0x0018'0021, "CS"}, Scope::mr, true},
    Carried{"ScanOptions", {0x0018'0022, "CS"}, Scope::mr, true},
    Carried{"MRAcquisitionType", {0x0018'0023, "CS"}, Scope::mr, true},
    Carried{"KVP", {0x0018'0060, "DS"}, Scope::ct, true},
    Carried{"RepetitionTime", {0x0018'0080, "DS"}, Scope::mr, true},
    Carried{"EchoTime", {0x0018'0081, "DS"}, Scope::mr, true},
    Carried{"InversionTime", {0x0018'0082, "DS"}, Scope::mr},
    Carried{"MagneticFieldStrength", {0x0018'0087, "DS"}, Scope::mr},
    Carried{"EchoTrainLength", {0x0018'0091, "IS"}, Scope::mr, true},
    Carried{"CollimatorType", {0x0018'1181, "CS"}, Scope::pet, true},
    Carried{"PatientPosition", {0x0018'5100, "CS"}, Scope::scan, true},
    Carried{"StudyInstanceUID", {0x0020'000D, "UI"}, Scope::study, true},
    Carried{"StudyID", {0x0020'0010, "SH"}, Scope::study, true},
    Carried{"SeriesNumber", {0x0020'0011, "IS"}, Scope::source},
    Carried{"Laterality", {0x0020'0060, "CS"}, Scope::image},
    Carried{"PositionReferenceIndicator", {0x0020'1040, "LO"}, Scope::source},
    Carried{"CorrectedImage", {0x0028'0051, "CS"}, Scope::pet, true},
    Carried{"BurnedInAnnotation", {0x0028'0301, "CS"}, Scope::image},
    Carried{"LossyImageCompression", {0x0028'2110, "CS"}, Scope::image},
    Carried{"RadiopharmaceuticalInformationSequence", {0x0054'0016, "SQ"}, Scope::pet, true},
    Carried{"PatientOrientationCodeSequence", {0x0054'0410, "SQ"}, Scope::pet, true},
    Carried{"PatientGantryRelationshipCodeSequence", {0x0054'0414, "SQ"}, Scope::pet, true},
    Carried{"CountsSource", {0x0054'1002, "CS"}, Scope::pet},
    Carried{"DecayCorrection", {0x0054'1102, "CS"}, Scope::pet},
};

/// Text stays in the source's character set, and a sequence is encoded.
void carry(const Attributes& image, VolumeInfo& info);
std::string carried_value(const VolumeInfo& info, std::string_view keyword);

/// The images of the first time point, for a segmentation to refer to.
struct SourceImages {
    struct Image {
        std::string uid;
        std::int64_t frame = 0;  ///< from 1; 0 if the file has only one
        Point position;
        bool is_whole = true;  ///< and no part of a mosaic
    };

    std::string storage_class;
    std::string series;
    std::string frame_of_reference;
    Plane plane;
    std::int64_t columns = 0;
    std::int64_t rows = 0;
    std::vector<Image> images;  ///< in order along the normal

    /// Does nothing if a UID is missing.
    void store(VolumeInfo& info) const;
    static std::optional<SourceImages> of(const VolumeInfo& info);
};

/// One time point of a PET series. Times are in milliseconds, and each part is 0 if not known.
struct PetFrame {
    double reference_time = 0;
    double duration = 0;
    double decay_factor = 0;

    bool operator==(const PetFrame&) const = default;
};

void store_pet_frames(const std::vector<PetFrame>& frames, VolumeInfo& info);
/// One for each time point.
std::vector<PetFrame> pet_frames_of(const VolumeInfo& info);

bool is_uid(std::string_view text);

}  // namespace volfilter::io::dicom
