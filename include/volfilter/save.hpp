#pragma once

#include <string>

#include "volfilter/filters/geometry.hpp"
#include "volfilter/io.hpp"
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

/// Writes a transform that a registration has found, as `register --save-transform` does.
void write(const Transform::Matrix& transform, const std::string& path, const WriteOptions& options = {},
           const RunOptions& run = {});

VOLFILTER_VALUE_TEXT(Save::File, "file");

}  // namespace volfilter
#pragma GCC visibility pop
