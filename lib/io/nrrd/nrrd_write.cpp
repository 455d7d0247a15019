#include <utility>

#include "core/text.hpp"
#include "io/common/flat/text_header.hpp"
#include "io/common/marking_names.hpp"
#include "io/common/messages.hpp"
#include "io/flat_formats.hpp"
#include "io/nrrd/nrrd_meaning.hpp"
#include "io/nrrd/segments.hpp"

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

/// A segmentation has its frames as layers, before x. Otherwise time and channels follow z.
std::string axis_fields(const VolumeInfo& info, const nrrd::Description& description, bool in_layers) {
    const bool timed = (in_layers ? info.frames() : info.times) > 1;
    const bool channelled = !in_layers && info.channels > 1;
    const auto field = [&](std::string_view name, std::string_view space, std::string_view time,
                           std::string_view channel) {
        if (timed && in_layers) return fmt::format("{}: {} {}\n", name, time, space);
        return fmt::format("{}: {}{}{}{}{}\n", name, space, timed ? " " : "", timed ? time : "",
                           channelled ? " " : "", channelled ? channel : "");
    };
    std::string lines = fmt::format("dimension: {}\n", 3 + (timed ? 1 : 0) + (channelled ? 1 : 0));
    lines += field("sizes", fmt::format("{} {} {}", info.extent.x, info.extent.y, info.extent.z),
                   std::to_string(in_layers ? info.frames() : info.times), std::to_string(info.channels));
    // ITK refuses a "time" axis that has no direction in space.
    lines += field("kinds", "domain domain domain", "list", description.channel_kind);
    if (timed && info.time_step > 0) {
        lines += field("spacings", "nan nan nan", number_text(info.time_step), "nan");
        lines += field("units", R"("" "" "")", R"("s")", R"("")");
    }
    if (!info.geometry.spacing_known) return lines;

    const Affine affine = nrrd::flip_space(info.geometry.affine, description.space);
    lines += fmt::format("space: {}\n", description.space);
    lines += field("space directions",
                   fmt::format("({}) ({}) ({})", column_text(affine, 0, ","), column_text(affine, 1, ","),
                               column_text(affine, 2, ",")),
                   "none", "none");
    return lines + fmt::format("space units: \"mm\" \"mm\" \"mm\"\nspace origin: ({})\n",
                               column_text(affine, 3, ","));
}

std::string key_lines(const nrrd::Keys& keys, const std::string& path, const WriteOptions& options) {
    std::string lines;
    for (const auto& [name, value] : keys) {
        const std::string key = escape(text::trim(name));
        if (key.empty() || key[0] == '#' || key.find(":=") != std::string::npos ||
            key.find(": ") != std::string::npos) {
            warn(options.on_warning, "{} cannot hold a key named '{}'; it is left out", path, printable(key));
        } else {
            lines += fmt::format("{}:={}\n", key, escape(value));
        }
    }
    return lines;
}

std::string nrrd_header(const VolumeInfo& info, const nrrd::Description& description, bool in_layers,
                        const Destination& destination, const WriteOptions& options) {
    std::string header = "NRRD0005\n# Written by volfilter";
    const std::size_t end_of_comment = header.size();
    header += fmt::format("\ntype: {}\n{}{}endian: {}\nencoding: {}\n", code_for(nrrd::types, info.type),
                          axis_fields(info, description, in_layers), description.fields,
                          host_is_big_endian ? "big" : "little", options.compress ? "gzip" : "raw");
    const std::string content = nrrd::one_line(metadata_value(info, "nrrd.content"));
    if (!text::trim(content).empty()) header += fmt::format("content: {}\n", content);
    header += key_lines(description.keys, destination.path, options);
    if (!destination.data_path.empty())
        return header + fmt::format("data file: {}\n", data_file_name(destination));
    header += '\n';
    pad_header(header, end_of_comment);
    return header;
}

/// It lists the values that occur, and where.
class SegmentationHeader final : public LateHeader {
public:
    SegmentationHeader(VolumeInfo stored, Destination destination, WriteOptions options)
        : stored_(std::move(stored)),
          destination_(std::move(destination)),
          options_(std::move(options)),
          survey_(destination_.path) {}

    void survey(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        survey_.add(frame, region, voxels);
    }

    std::string text() const override {
        VolumeInfo rest = stored_;
        nrrd::Keys keys = survey_.keys(rest);
        rest.times = rest.frames();
        if (std::exchange(rest.channels, 1) > 1) {
            rest.meaning.channel_names.clear();
            rest.meaning.channel_colours.clear();
        }
        return nrrd_header(stored_, nrrd::describe_meaning(rest, std::move(keys)), true, destination_,
                           options_);
    }

private:
    VolumeInfo stored_;
    Destination destination_;
    WriteOptions options_;
    nrrd::SegmentSurvey survey_;
};

Encoded encode_nrrd(const VolumeInfo& info, const Destination& destination, const WriteOptions& options) {
    warn_of_lost_metadata(info, "nrrd.", destination.path, options);
    Encoded encoded{.compression = options.compress ? Compression::gzip : Compression::none};
    if (!nrrd::is_written_as_segmentation(info, destination.path)) {
        if (names_segmentation(destination.path)) {
            warn(options.on_warning,
                 "{} holds {}, so it is no segmentation; 'treat-as labels' would make it one",
                 destination.path, to_string(info.content));
        }
        encoded.header = nrrd_header(info, nrrd::describe_meaning(info), false, destination, options);
        return encoded;
    }
    VolumeInfo stored = info;
    if (info.content == Content::intensity) stored.content = Content::labels;
    if (!is_integer(info.type)) stored.type = PixelType::int32;
    encoded.stored_type = stored.type;
    encoded.late_header = std::make_shared<SegmentationHeader>(std::move(stored), destination, options);
    return encoded;
}

}  // namespace

std::shared_ptr<Sink> create_nrrd(const std::string& path, const WriteOptions& options) {
    const Destination destination = has_extension(path, ".nhdr")
                                        ? detached(path, 5, options.compress ? ".raw.gz" : ".raw")
                                        : Destination{path};
    return flat_sink(destination, options,
                     [=](const VolumeInfo& info) { return encode_nrrd(info, destination, options); });
}

}  // namespace volfilter::io::flat
