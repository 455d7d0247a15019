#include "files.hpp"

#include "volfilter/catalogue.hpp"

namespace volfilter::python {

Catalogue all_steps(const ReadOptions& options) {
    return catalogue(options);
}

RawLayout raw_layout(const std::string& text) {
    return RawLayout::parse(text);
}

std::shared_ptr<Source> open_file(const std::string& path, const ReadOptions& options) {
    return open(path, options);
}

std::shared_ptr<Sink> create_file(const std::string& path, const WriteOptions& options) {
    return create(path, options);
}

}  // namespace volfilter::python
