// From the lines of a NRRD header to its fields and keys.

#include "core/text.hpp"
#include "io/common/messages.hpp"
#include "io/nrrd/nrrd.hpp"
#include "io/nrrd/nrrd_read.hpp"

namespace volfilter::io::flat::nrrd {
namespace {

std::string unescape(std::string_view escaped) {
    std::string plain;
    for (std::size_t i = 0; i < escaped.size(); ++i) {
        const bool newline = escaped.substr(i).starts_with("\\n");
        plain += newline ? '\n' : escaped[i];
        if (newline || escaped.substr(i).starts_with("\\\\")) ++i;
    }
    return plain;
}

/// NRRD's own library takes each name with and without its space.
std::string field_name(std::string_view written) {
    std::string name = text::lower(text::trim(written));
    if (name == "centerings") return "centers";
    for (const std::string_view known :
         {"data file", "byte skip", "line skip", "axis mins", "axis maxs", "space dimension",
          "space directions", "space origin", "space units", "measurement frame", "sample units"}) {
        if (name == std::string(known).erase(known.find(' '), 1)) return std::string(known);
    }
    return name;
}

/// Whether the header goes on after a blank line that was typed into it.
bool field_follows(Input& input) {
    const std::string_view ahead = text::trim(input.peek(64).substr(0, 64));
    const std::string name = field_name(ahead.substr(0, ahead.find(": ")));
    for (const std::string_view known :
         {"dimension", "endian", "kinds", "spacings", "space", "space dimension", "space directions",
          "space origin", "space units", "measurement frame", "content", "byte skip", "line skip",
          "data file"}) {
        if (name == known) return true;
    }
    return false;
}

}  // namespace

bool is_list(const Fields& fields) {
    if (!fields.has("data file")) return false;
    const std::vector<std::string_view> words = text::words(fields.text("data file"));
    return !words.empty() && words[0] == "LIST";
}

std::vector<std::int64_t> sizes_of(const Fields& fields) {
    return fields.integers("sizes", fields.integer("dimension", 1, 16), 1, VolumeInfo::max_side);
}

Fields read_fields(Input& input, VolumeInfo& info, std::vector<std::string>& listed) {
    Fields fields(input.name());
    std::optional<std::string> line = input.line();
    while (line && text::trim(*line).empty()) line = input.line();
    if (!line || !text::trim(*line).starts_with("NRRD00"))
        refuse("{} is not NRRD: it does not begin with NRRD000", input.name());

    while ((line = input.line())) {
        const std::string_view content = text::trim(*line);
        const std::size_t colon = content.find(':');
        const std::size_t assignment = content.find(":=");
        if (content.empty()) {
            // Only attached voxels make a blank line the end.
            const bool complete = fields.has("type") && fields.has("sizes") && fields.has("encoding");
            const bool attached = !fields.has("data file") && !has_extension(input.name(), ".nhdr");
            if (complete && attached && !field_follows(input)) return fields;
        } else if (content.starts_with('#')) {
            continue;
        } else if (is_list(fields)) {
            listed.emplace_back(content);
        } else if (assignment != none && assignment < content.find(": ")) {
            const std::string key = unescape(text::trim(content.substr(0, assignment)));
            info.metadata[std::string(key_prefix) + key] = unescape(content.substr(assignment + 2));
        } else if (colon != none) {
            fields.add(field_name(content.substr(0, colon)), content.substr(colon + 1));
        } else if (!input.peek().empty()) {
            refuse("{} has a bad header: the line '{}' is not 'field: value'", input.name(),
                   printable(content));
        }
    }
    if (!fields.has("data file"))
        refuse("{} is cut short: it has neither voxels nor a 'data file' field", input.name());
    return fields;
}

}  // namespace volfilter::io::flat::nrrd
