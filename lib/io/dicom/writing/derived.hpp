#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/dicom/writing/study.hpp"

namespace volfilter::io::dicom {

/// The headers of a new series of single images: CT, MR, PET or Secondary Capture.
class DerivedSeries {
public:
    /// Throws if DICOM cannot describe the volume.
    DerivedSeries(const VolumeInfo& info, const std::optional<Reference>& reference, const std::string& path,
                  const WriteOptions& options);

    /// PET has a slope for each slice, and no intercept.
    bool is_pet() const { return storage_ == storage::pet; }
    /// Of 16-bit pixels. The window spans the real values `lowest` to `highest`.
    void set_values(bool is_signed, const Scaling& rescale, double lowest, double highest);
    std::string header(std::int64_t time, std::int64_t z, std::size_t pixel_bytes);

private:
    void describe_mr();
    void describe_pet();
    void describe_time(std::int64_t time);

    VolumeInfo info_;
    std::string_view storage_;
    std::optional<Stacking> stacking_;
    std::vector<PetFrame> pet_frames_;
    Attributes image_;
};

}  // namespace volfilter::io::dicom
