#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/pending_file.hpp"
#include "volfilter/sink.hpp"

namespace volfilter {

/// One file that needs no voxels of the run, and is committed or discarded with the run's other outputs.
class FileSink : public Sink {
public:
    explicit FileSink(std::string path) : path_(std::move(path)) {}

    void begin(const VolumeInfo& info) final { start(file_.emplace(path_, info.readers).file()); }
    void write(std::int64_t /*frame*/, const Region& /*region*/, const ConstVoxelSpan& /*voxels*/) final {}
    void flush() final { file_.value().seal(); }
    void commit() final { file_.value().commit(); }
    void discard() noexcept final { file_.reset(); }
    std::vector<std::string> files() const final { return {path_}; }

protected:
    const std::string& path() const { return path_; }
    File& file() { return file_.value().file(); }

private:
    /// Writes what is known when the run begins.
    virtual void start(File& into) = 0;

    std::string path_;
    std::optional<PendingFile> file_;
};

}  // namespace volfilter
