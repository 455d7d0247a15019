#pragma once

#include <memory>
#include <utility>

#include "graph/side_files.hpp"
#include "volfilter/sink.hpp"

namespace volfilter::io {

/// The base of a sink that stands before another, and changes a part of what that is given.
class ForwardingSink : public Sink, public WithSideFiles {
public:
    explicit ForwardingSink(std::shared_ptr<Sink> sink) : sink_(std::move(sink)) {}

    bool holds_scaling() const override { return sink_->holds_scaling(); }
    void begin(const VolumeInfo& info) override { sink_->begin(info); }
    Layout layout() const override { return sink_->layout(); }
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        sink_->write(frame, region, voxels);
    }
    void flush() override { sink_->flush(); }
    void commit() override { sink_->commit(); }
    void discard() noexcept override { sink_->discard(); }
    std::vector<std::string> files() const override { return sink_->files(); }
    std::optional<std::string> foreign_file() const override { return sink_->foreign_file(); }
    bool nests_with(const std::string& other, const VolumeInfo& its_info) override {
        return sink_->nests_with(other, its_info);
    }
    std::vector<SideFile> foresee(const VolumeInfo& info) override {
        return foresee_side_files(*sink_, info);
    }

private:
    std::shared_ptr<Sink> sink_;
};

}  // namespace volfilter::io
