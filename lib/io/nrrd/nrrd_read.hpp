#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/common/flat/body.hpp"
#include "io/common/flat/text_header.hpp"

/// The stages of reading NRRD.
namespace volfilter::io::flat::nrrd {

/// Leaves the input at the first byte after the header. Keys go into `info`, and the names of a list of data
/// files into `listed`.
Fields read_fields(Input& input, VolumeInfo& info, std::vector<std::string>& listed);

/// Whether the names of the data files follow the fields.
bool is_list(const Fields& fields);
/// In the file's order, fastest first.
std::vector<std::int64_t> sizes_of(const Fields& fields);

/// The full name of one of the three anatomical spaces.
std::string space_name(const Fields& fields);
/// Its vectors are the columns. Empty if there is none that can be used.
std::optional<Affine> read_measurement_frame(const Fields& fields);

/// `header` is where `read_fields` left it.
Body read_body(Input& header, const Fields& fields, std::vector<std::string> listed, PixelType type,
               const ReadOptions& options);

}  // namespace volfilter::io::flat::nrrd
