#include <algorithm>

#include "core/text.hpp"
#include "io/common/flat/text_header.hpp"
#include "io/common/messages.hpp"
#include "io/flat_formats.hpp"
#include "io/nrrd/nrrd.hpp"

namespace volfilter::io::flat {
namespace {

/// NRRD has an escape for a line feed. It has none for other breaks, which become spaces.
std::string escape(std::string_view plain) {
    std::string escaped;
    for (const char c : plain) {
        if (c == '\n' || c == '\\') {
            escaped += c == '\n' ? "\\n" : "\\\\";
        } else {
            escaped += c == '\r' || c == '\0' || c == '\v' || c == '\f' ? ' ' : c;
        }
    }
    return escaped;
}

/// Fields have no escapes.
std::string one_line(std::string_view plain) {
    std::string line(plain);
    std::replace_if(
        line.begin(), line.end(), [](unsigned char c) { return c < ' '; }, ' ');
    return line;
}

/// The input's kind, such as RGB-color, if it still has as many channels.
std::string channel_kind(const VolumeInfo& info) {
    const std::vector<std::string_view> kept = text::words(metadata_value(info, "nrrd.channel kind"));
    const bool holds = kept.size() == 2 && text::to_integer(kept[0]) == info.channels;
    return holds && kept[1] != "list" && kept[1] != "domain" ? one_line(kept[1]) : "vector";
}

std::string axis_fields(const VolumeInfo& info) {
    const bool timed = info.times > 1;
    const bool layered = info.channels > 1;
    const auto others = [&](std::string_view time, std::string_view channel) {
        return fmt::format("{}{}{}{}\n", timed ? " " : "", timed ? time : "", layered ? " " : "",
                           layered ? channel : "");
    };
    std::string lines = fmt::format("dimension: {}\n", 3 + (timed ? 1 : 0) + (layered ? 1 : 0));
    lines += fmt::format("sizes: {} {} {}", info.extent.x, info.extent.y, info.extent.z) +
             others(std::to_string(info.times), std::to_string(info.channels));
    // ITK refuses a "time" axis that has no direction in space.
    lines += "kinds: domain domain domain" + others("list", channel_kind(info));
    if (timed && info.time_step > 0) {
        lines += "spacings: nan nan nan" + others(number_text(info.time_step), "nan");
        lines += R"(units: "" "" "")" + others(R"("s")", R"("")");
    }
    if (!info.geometry.spacing_known) return lines;

    // The input's space, because vectors and the measurement frame are relative to it.
    std::string_view space = metadata_value(info, "nrrd.space");
    if (space != "right-anterior-superior" && space != "left-anterior-superior")
        space = "left-posterior-superior";
    const Affine affine = nrrd::flip_space(info.geometry.affine, space);
    lines += fmt::format("space: {}\nspace directions: ({}) ({}) ({})", space, column_text(affine, 0, ","),
                         column_text(affine, 1, ","), column_text(affine, 2, ",")) +
             others("none", "none");
    lines +=
        fmt::format("space units: \"mm\" \"mm\" \"mm\"\nspace origin: ({})\n", column_text(affine, 3, ","));
    const std::string_view frame = metadata_value(info, "nrrd.measurement frame");
    return frame.empty() ? lines : lines + fmt::format("measurement frame: {}\n", one_line(frame));
}

std::string key_lines(const VolumeInfo& info, const std::string& path, const WriteOptions& options) {
    std::string lines;
    for (const auto& [name, value] : info.metadata) {
        if (!name.starts_with(nrrd::key_prefix)) continue;
        const std::string key = escape(text::trim(std::string_view(name).substr(nrrd::key_prefix.size())));
        if (key.empty() || key[0] == '#' || key.find(":=") != std::string::npos ||
            key.find(": ") != std::string::npos) {
            warn(options.on_warning, "{} cannot hold a key named '{}'; it is left out", path, printable(key));
        } else {
            lines += fmt::format("{}:={}\n", key, escape(value));
        }
    }
    return lines;
}

}  // namespace

std::shared_ptr<Sink> create_nrrd(const std::string& path, const WriteOptions& options) {
    const bool attached = !has_extension(path, ".nhdr");
    const Destination destination =
        attached ? Destination{path} : detached(path, 5, options.compress ? ".raw.gz" : ".raw");
    return flat_sink(destination, options, [=](const VolumeInfo& info) {
        warn_of_lost_metadata(info, "nrrd.", path, options);
        Encoded encoded{.compression = options.compress ? Compression::gzip : Compression::none};
        std::string& header = encoded.header;
        header = "NRRD0005\n# Written by volfilter";
        const std::size_t end_of_comment = header.size();
        header += fmt::format("\ntype: {}\n{}endian: {}\nencoding: {}\n", code_for(nrrd::types, info.type),
                              axis_fields(info), host_is_big_endian ? "big" : "little",
                              options.compress ? "gzip" : "raw");
        const std::string content = one_line(metadata_value(info, "nrrd.content"));
        if (!text::trim(content).empty()) header += fmt::format("content: {}\n", content);
        header += key_lines(info, path, options);
        header += attached ? "\n" : fmt::format("data file: {}\n", data_file_name(destination));
        if (attached) pad_header(header, end_of_comment);
        return encoded;
    });
}

}  // namespace volfilter::io::flat
