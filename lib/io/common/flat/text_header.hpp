#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/common/flat/flat_sink.hpp"
#include "io/common/flat/input.hpp"
#include "volfilter/geometry.hpp"

/// What NRRD, MetaImage and VTK headers share. Nothing here depends on the locale.
namespace volfilter::io::flat {

/// What a search of text gives when it finds nothing.
inline constexpr std::size_t none = std::string_view::npos;

/// A header's fields, by their names in lower case. Every failure names the file and the field.
class Fields {
public:
    explicit Fields(std::string file) : file_(std::move(file)) {}

    const std::string& file() const { return file_; }
    /// Throws if the field has another value already.
    void add(std::string_view name, std::string_view value);
    bool has(std::string_view name) const;

    /// These throw if the field is missing, or does not hold `count` of what is asked for.
    const std::string& text(std::string_view name) const;
    std::vector<double> numbers(std::string_view name, std::size_t count) const;
    /// The same where more numbers may follow.
    std::vector<double> first_numbers(std::string_view name, std::size_t count) const;
    std::vector<std::int64_t> integers(std::string_view name, std::size_t count, std::int64_t least,
                                       std::int64_t most) const;
    std::int64_t integer(std::string_view name, std::int64_t least, std::int64_t most) const {
        return integers(name, 1, least, most)[0];
    }

    [[noreturn]] void reject(std::string_view name, std::string_view expected) const;

private:
    std::string file_;
    std::map<std::string, std::string> values_;
};

/// Throws for a pipe, as voxels are found by their place in the file, and for text that is not read.
Input open_text_header(const std::string& path);

/// A data file's name is relative to its header's folder.
std::string beside(const std::string& header, std::string_view name, const ReadOptions& options);

/// The files beside `header` that a pattern such as "slice%03d.raw" gives. Throws at the first that is
/// missing.
std::vector<std::string> numbered_files(const std::string& header, std::string_view pattern,
                                        std::int64_t first, std::int64_t step, std::int64_t count,
                                        const ReadOptions& options);

/// Where a detached header's voxels go. Throws if a header could not name that file.
Destination detached(const std::string& header, std::size_t extension_length,
                     std::string_view data_extension);
/// How its header names the data file.
std::string data_file_name(const Destination& destination);

/// The shortest text that reads back as the same number.
std::string number_text(double value);
/// One column of an affine: an axis, or the origin.
std::string column_text(const Affine& affine, int column, std::string_view separator);

/// Inserts spaces at `position`, so that the voxels after the header can be mapped and read as vectors.
void pad_header(std::string& header, std::size_t position);

}  // namespace volfilter::io::flat
