#include "io/common/chunked/python_json.hpp"

#include "io/common/messages.hpp"

namespace volfilter::io {

// The parser's own callback could count the depth, but makes a list of objects take quadratic time.
nlohmann::json parse_python_json(std::string_view text, const std::string& name) {
    std::string quoted;
    bool in_string = false;
    std::int64_t depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
            if (in_string || !text.substr(at).starts_with(word)) continue;
            quoted += fmt::format("\"{}\"", word);
            at += word.size();
        }
        if (at == text.size()) break;
        const char next = text[at];
        if (next == '"') in_string = !in_string;
        if (!in_string && (next == '[' || next == '{') && ++depth > 64)
            refuse("{} nests more than 64 deep", name);
        if (!in_string && (next == ']' || next == '}')) --depth;
        if (next == '\\' && at + 1 < text.size()) quoted += text[at++];
        quoted += text[at];
    }
    return nlohmann::json::parse(quoted, nullptr, false);
}

}  // namespace volfilter::io
