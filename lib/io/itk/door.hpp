#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/itk/itk.hpp"
#include "io/itk/staging.hpp"

namespace volfilter::io::with_itk {

/// A file that ITK can be trusted with.
struct Admitted {
    /// What to hand to ITK, which may be a copy in a form that it reads rightly.
    std::string path;
    /// The type of the values, where ITK takes them for another of the same size.
    std::optional<PixelType> type{};
    /// The other files that are read.
    std::vector<std::string> companions{};
    /// ITK makes one up where there is none.
    bool has_spacing = true;
};

/// Throws for what ITK would misread without a word: above all, a file that is cut short.
Admitted admit(Codec codec, const std::string& path, Staging& staging, const ReadOptions& options);
/// The part of that for pictures.
Admitted admit_picture(Codec codec, const std::string& path, Staging& staging);

}  // namespace volfilter::io::with_itk
