#pragma once

#include <vector>

#include "graph/hooks.hpp"
#include "io/preview/layout.hpp"

namespace volfilter::io::preview {

/// The cells of all panels, from one trip over the first frame of each input. A cell keeps the largest of its
/// voxels, which does not depend on the order in which regions arrive.
class Cells final : public HostStage, public TakesWideVoxels {
public:
    /// The inputs lie on the layout's grid. Those whose content is `labels` stay whole numbers.
    Cells(PageLayout layout, std::vector<VolumeInfo> inputs);

    bool reports() const override { return false; }
    /// With what the page takes.
    std::size_t host_memory() const override;
    void take(std::size_t input, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override;

    const PageLayout& layout() const { return layout_; }
    const std::vector<VolumeInfo>& inputs() const { return inputs_; }
    VolumeInfo info_of(std::size_t input, std::size_t panel) const;
    /// Once the input has been taken.
    const Volume& of(std::size_t input, std::size_t panel) const { return cells_.at(input).at(panel); }

private:
    PageLayout layout_;
    std::vector<VolumeInfo> inputs_;
    std::vector<std::vector<Volume>> cells_;
};

}  // namespace volfilter::io::preview
