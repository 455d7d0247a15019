// Where the voxels of a NRRD file are, and how they are encoded.

#include <algorithm>

#include "core/text.hpp"
#include "io/common/messages.hpp"
#include "io/nrrd/nrrd_read.hpp"

namespace volfilter::io::flat::nrrd {
namespace {

Encoding read_encoding(const Fields& fields) {
    const std::string name = text::lower(fields.text("encoding"));
    if (name == "raw") return Encoding::raw;
    if (name == "gzip" || name == "gz") return Encoding::deflate;
    if (name == "bzip2" || name == "bz2") return Encoding::bzip2;
    if (name == "ascii" || name == "text" || name == "txt") return Encoding::ascii;
    if (name == "hex") return Encoding::hex;
    fields.reject("encoding", "raw, gzip, bzip2, ascii or hex");
}

/// Each of several files holds the first few axes, or an equal share of the last.
void check_file_count(const Fields& fields, std::int64_t count,
                      std::optional<std::string_view> axes_in_file) {
    const std::vector<std::int64_t> sizes = sizes_of(fields);
    const std::int64_t all = std::ssize(sizes);
    const std::int64_t inner = axes_in_file ? text::to_integer(*axes_in_file).value_or(-1) : all - 1;
    if (inner < 0 || inner > all)
        fields.reject("data file", "followed by a number of axes that the volume has");
    std::int64_t expected = 1;
    for (std::int64_t i = std::min(inner, all - 1); i < all; ++i) expected *= sizes[i];
    if (count < 1 || (inner == all ? expected % count != 0 : expected != count)) {
        refuse("{} is cut short, or its header is wrong: it names {} data files, and its sizes call for {}",
               fields.file(), count, expected);
    }
}

std::vector<std::string> data_files(const Fields& fields, std::vector<std::string> listed,
                                    const ReadOptions& options) {
    const std::string& value = fields.text("data file");
    const std::vector<std::string_view> words = text::words(value);
    const auto word = [&](std::size_t i) {
        return i < words.size() ? std::optional(words[i]) : std::nullopt;
    };
    if (is_list(fields)) {
        check_file_count(fields, std::ssize(listed), word(1));
        for (std::string& name : listed) name = beside(fields.file(), name, options);
        return listed;
    }
    if (words.size() < 4 || words[0].find('%') == none) return {beside(fields.file(), value, options)};
    std::int64_t range[3];  // first, last, step
    for (int i = 0; i < 3; ++i) {
        range[i] = text::to_integer(words[i + 1]).value_or(INT64_MAX);
        if (range[i] > INT32_MAX || range[i] < INT32_MIN || (i == 2 && range[i] == 0)) {
            fields.reject("data file", "a pattern, a first and a last number, and a step");
        }
    }
    const std::int64_t count = (range[1] - range[0]) / range[2] + 1;
    check_file_count(fields, count, word(4));
    return numbered_files(fields.file(), words[0], range[0], range[2], count, options);
}

/// Passes over `line skip`.
std::uint64_t skip_lines(Input& input, const Fields& fields) {
    const std::int64_t count = fields.has("line skip") ? fields.integer("line skip", 0, INT32_MAX) : 0;
    for (std::int64_t i = 0; i < count; ++i) {
        if (!input.line())
            refuse("{} is cut short: it has fewer than the {} lines to skip", input.name(), count);
    }
    return input.position();
}

}  // namespace

Body read_body(Input& header, const Fields& fields, std::vector<std::string> listed, PixelType type,
               const ReadOptions& options) {
    Body body{.encoding = read_encoding(fields)};
    if (size_of(type) > 1 && body.encoding != Encoding::ascii) {
        const std::string endian = text::lower(fields.text("endian"));
        if (endian != "little" && endian != "big") fields.reject("endian", "little or big");
        body.big_endian = endian == "big";
    }
    if (fields.has("data file")) {
        for (const std::string& path : data_files(fields, std::move(listed), options)) {
            Input data(path == "-" ? "./-" : path);
            body.pieces.push_back({path, skip_lines(data, fields)});
        }
    } else {
        body.pieces.push_back({fields.file(), skip_lines(header, fields)});
    }
    const std::int64_t skip =
        fields.has("byte skip") ? fields.integer("byte skip", -1, VolumeInfo::max_bytes) : 0;
    // A header that skips bytes may describe one part of another format's file.
    body.surplus = skip > 0 ? Surplus::warn : Surplus::suspect;
    body.at_end = skip < 0;
    // Compressed bytes are skipped after decoding, and text before.
    const bool compressed = body.encoding == Encoding::deflate || body.encoding == Encoding::bzip2;
    for (Piece& piece : body.pieces)
        (compressed ? piece.skip : piece.offset) += std::max<std::int64_t>(skip, 0);
    return body;
}

}  // namespace volfilter::io::flat::nrrd
