#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "io/dicom/series.hpp"

namespace volfilter::io::dicom {

/// Marks the files that volfilter wrote.
inline constexpr std::string_view implementation_uid = "2.25.204711683140362857719431826650931247113";

/// Makes the files of a new series in the study that a volume's metadata names, or in a new study.
class DerivedSeries {
public:
    /// Pixels have 16 bits. Throws if DICOM cannot describe the volume.
    DerivedSeries(const VolumeInfo& info, const std::string& path);

    void set_values(bool is_signed, const Scaling& rescale);
    /// In explicit VR little endian. The window spans the real values `lowest` to `highest`.
    std::string file(std::int64_t time, std::int64_t z, std::span<const std::byte> pixels, double lowest,
                     double highest);

private:
    void set(const Tag& tag, std::string value);
    void set_word(const Tag& tag, std::int64_t value);
    void take_over(const VolumeInfo& info);
    void set_plane(const std::string& path);
    Point column_of(int column) const;

    Geometry geometry_;
    std::int64_t slices_;
    std::int64_t times_;
    std::map<std::uint32_t, std::string> elements_;  // encoded
};

}  // namespace volfilter::io::dicom
