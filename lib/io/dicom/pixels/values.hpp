#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "io/dicom/pixels/frame.hpp"
#include "volfilter/volume.hpp"

namespace volfilter::io::dicom {

/// A modality's look-up table, a table of real-world values, or a palette.
struct Table {
    double first = 0;  ///< the stored value of the first entry
    int channels = 1;
    PixelType type = PixelType::uint16;
    std::vector<double> entries;  ///< channel after channel

    /// Values outside the table take its ends.
    double at(double stored, std::int64_t channel) const {
        const std::size_t count = entries.size() / channels;
        const double place = stored >= first ? std::min(stored - first, static_cast<double>(count - 1)) : 0;
        return entries[channel * count + static_cast<std::size_t>(place)];
    }
    bool operator==(const Table&) const = default;
};

/// From stored values to real ones: by the table if there is one.
struct Values {
    Scaling rescale;
    std::shared_ptr<const Table> table;

    bool is_identity() const { return !table && rescale.is_identity(); }
};

/// The item of the Real World Value Mapping Sequence that gives an image's values, or null.
const Attributes* real_world_mapping(const Attributes& image);

/// Finds the values of one image after another. Those with equal tables share them.
class ValueFinder {
public:
    Values operator()(const Attributes& image, const Frame& frame);

private:
    std::shared_ptr<const Table> last_;
    std::shared_ptr<const PixelFile> last_is_for_;  // all the frames of this file
};

}  // namespace volfilter::io::dicom
