#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/preview/layout.hpp"
#include "platform/pending_file.hpp"
#include "volfilter/sink.hpp"

namespace volfilter::io::preview {

/// The whole picture, and its file. It takes no voxels itself.
class Page final : public Sink, public std::enable_shared_from_this<Page> {
public:
    Page(std::string path, const PageLayout& layout)
        : path_(std::move(path)), extent_(layout.extent), signs_(layout.signs) {}

    /// Takes the three channels of a panel.
    std::shared_ptr<Sink> sink_for(const Region& pixels);

    std::vector<std::string> files() const override { return {path_}; }
    void begin(const VolumeInfo& info) override { output_.emplace(path_, info.readers); }
    void write(std::int64_t /*frame*/, const Region& /*region*/, const ConstVoxelSpan& /*voxels*/) override {}
    void flush() override;
    void commit() override;
    void discard() noexcept override;

private:
    class PanelSink;

    std::uint8_t* pixel(std::int64_t x, std::int64_t y);
    void draw(const Sign& sign);

    std::string path_;
    Extent extent_;
    std::vector<Sign> signs_;
    std::vector<std::uint8_t> pixels_;
    std::optional<PendingFile> output_;
};

}  // namespace volfilter::io::preview
