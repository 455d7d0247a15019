#pragma once

#include "core/mesh_format.hpp"
#include "filters/surface/store.hpp"
#include "graph/file_sink.hpp"

namespace volfilter::surface {

/// By the name's end, in any letter case. Throws if it is none of them.
MeshFormat format_of(const std::string& path);

class MeshSink final : public FileSink {
public:
    /// The meaning has the names and the colours of labels.
    MeshSink(const std::string& path, Meaning meaning)
        : FileSink(path), format_(format_of(path)), meaning_(std::move(meaning)) {}

    void fill(const MeshStore& mesh, const Allowance& allowance, Messages& messages);

private:
    void start(File& /*into*/) override {}

    MeshFormat format_;
    Meaning meaning_;
};

}  // namespace volfilter::surface
