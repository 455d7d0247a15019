#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "io/dicom/reading/images.hpp"

namespace volfilter::io::dicom {

/// Places the frames of a file that have no positions of their own: by the vectors of nuclear medicine, the
/// offsets of a dose, the times of a film, or else the distance between slices.
class Increments {
public:
    Increments(const Header& header, std::size_t frames);

    void place(Image& image) const;

private:
    /// Nuclear medicine gives each frame an index, from 1, along each of these.
    enum Axis {
        energy_window,
        detector,
        rotation,
        rr_interval,
        phase,
        time_slot,
        time_slice,
        slice,
        view,
        axes
    };

    double index(Axis axis, std::size_t frame) const {
        return vectors_[axis].empty() ? 1 : vectors_[axis][frame];
    }
    void place_nuclear(Image& image, std::size_t frame) const;

    const Attributes& file_;
    std::array<std::vector<double>, axes> vectors_;
    std::vector<double> offsets_;  // millimetres along the normal
    std::vector<double> times_;    // seconds, of a film
    bool is_nuclear_ = false;
    bool frames_differ_in_time_ = false;
};

}  // namespace volfilter::io::dicom
