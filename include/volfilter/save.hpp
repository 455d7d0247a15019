#pragma once

#include <string>

#include "volfilter/step.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// Writes the volume so far, and passes it on: `Save{{"smooth.nii.gz"}}`.
struct Save {
    struct File {
        /// Its ending picks the format.
        std::string path{};
        /// As `WriteOptions::compress`. Words take it from `Catalogue::compress`.
        bool compress = false;
        /// These likewise.
        bool strip_metadata = false;
        std::string dicom_reference{};
        bool pyramid = false;
        std::optional<int> zarr_version{};
    };

    File file{};

    static void declare(Declaration<Save>& step);
    Node lower(Graph& graph, const Node& input) const;
};

VOLFILTER_VALUE_TEXT(Save::File, "file");

}  // namespace volfilter
#pragma GCC visibility pop
