#include "volfilter/io.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "io/format.hpp"
#include "pipeline/copy.hpp"

namespace volfilter {
namespace {

const std::vector<io::Format>& formats() {
    static const std::vector<io::Format> all = [] {
        std::vector<io::Format> list = io::flat_formats();
        for (io::Format& format : io::chunked_formats()) list.push_back(std::move(format));
        return list;
    }();
    return all;
}

const io::Format* named_by(const std::string& path) {
    std::string name = text::lower(path);
    while (name.ends_with('/')) name.pop_back();
    const io::Format* best = nullptr;
    std::size_t longest = 0;
    for (const io::Format& format : formats()) {
        for (const std::string_view extension : format.extensions) {
            if (name.ends_with(extension) && extension.size() > longest) {
                longest = extension.size();
                best = &format;
            }
        }
    }
    return best;
}

}  // namespace

std::shared_ptr<Source> open(const std::string& path, const ReadOptions& options) {
    const io::Format* format = named_by(path);
    for (const io::Format& other : formats()) {
        if (format == nullptr && other.recognises != nullptr && other.recognises(path)) format = &other;
    }
    if (format == nullptr || format->open == nullptr) {
        throw FileError(fmt::format("{} is in no format that volfilter reads", path));
    }
    return format->open(path, options);
}

std::shared_ptr<Sink> create(const std::string& path, const WriteOptions& options) {
    const io::Format* format = named_by(path);
    if (format == nullptr || format->create == nullptr) {
        throw ArgumentError(fmt::format("the name {} implies no format that volfilter writes", path));
    }
    return format->create(path, options);
}

Volume read(const std::string& path, const ReadOptions& options) {
    return read(open(path, options));
}

void write(const Volume& volume, const std::string& path, const WriteOptions& options) {
    convert(as_source(volume), *create(path, options));
}

}  // namespace volfilter
