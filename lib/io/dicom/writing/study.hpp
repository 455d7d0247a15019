#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/dicom/carried.hpp"
#include "volfilter/io.hpp"

namespace volfilter::io::dicom {

std::string new_uid();

/// The series that WriteOptions::dicom_reference names.
struct Reference {
    VolumeInfo info;
    std::vector<std::string> files;

    /// Empty if the options name none.
    static std::optional<Reference> open(const WriteOptions& options);
    /// Puts a volume into its frame of reference, and onto its grid if the volume has none. Throws if it lies
    /// elsewhere.
    void admit(VolumeInfo& volume, const std::string& path) const;
    /// One of its files that writing to `path` would replace.
    std::optional<std::string> file_at(const std::string& path) const;
};

/// What all of our outputs say: the patient and study of the reference, else of the volume's source, else a
/// new study; a new series in it; and the frame of reference.
class NewSeries {
public:
    NewSeries(const VolumeInfo& info, const std::optional<Reference>& reference, const std::string& path,
              const WriteOptions& options);

    /// Adds the carried attributes of a scope.
    void take(const VolumeInfo& from, Scope scope);
    /// Brings all text into one character set. What was set directly is UTF-8.
    void settle_text();

    Attributes attributes;

private:
    std::map<std::uint32_t, std::string> character_sets_;  // of carried text that is not ASCII
};

/// Sets the date and the time to now.
void set_now(Attributes& attributes, const Tag& date, const Tag& time);

/// A volume's slices in the patient's coordinates.
struct Stacking {
    /// Throws unless x and y are at right angles.
    Stacking(const Geometry& geometry, const std::string& path);

    Point position(std::int64_t z) const { return origin + scaled(step, static_cast<double>(z)); }
    /// Pixel Spacing, Slice Thickness and Spacing Between Slices.
    void set_measures(Attributes& attributes) const;
    void set_orientation(Attributes& attributes) const;

    Plane plane;
    Point step;
    Point origin;
};

}  // namespace volfilter::io::dicom
