#include "filters/geometry/deformation.hpp"

#include "itk/slab_source.hpp"
#include "platform/system.hpp"
#include "volfilter/error.hpp"

namespace volfilter::detail {

/// Each has a module of its own, so runs that share a transform do not wait for each other.
class Deformation::Remainder final : public itk_module::SlabSource {
public:
    Remainder(std::shared_ptr<const Deformation> whole, const VolumeInfo& info, const Affine& to_world,
              std::int64_t depth, const std::string& scratch)
        : SlabSource(
              info, depth,
              itk_module::module_bytes + whole->summary_.held_bytes + info.bytes() / info.extent.z * depth,
              scratch),
          whole_(std::move(whole)),
          how_{info.extent, to_world, whole_->summary_.linear, system::core_count()} {}

private:
    void fetch(const itk_module::Slab& slab, std::span<std::byte> into) override {
        if (!module_ || !module_->is_ready()) {
            auto fresh = std::make_unique<itk_module::Module>(whole_->failure_);
            whole_->load_into(*fresh);
            module_ = std::move(fresh);
        }
        module_->ask(itk_module::Request::displace, how_, slab);
        module_->receive(into);
    }

    void release() override { module_.reset(); }

    std::shared_ptr<const Deformation> whole_;
    itk_module::Displacing how_;
    std::unique_ptr<itk_module::Module> module_;
};

Deformation::Deformation(const std::string& path, std::vector<ItkTransform> members)
    : failure_("cannot read the transform " + path), members_(std::move(members)) {
    if (members_.empty()) hdf5_ = std::filesystem::absolute(path);
    for (const std::string& grid : grids()) {
        // The module would not notice that one in netCDF is cut short.
        std::array<std::byte, 1> first{};
        File::open(grid).read(first);
        if (first[0] != std::byte{0x89})
            throw FileError(failure_ + ": its grid " + grid + " is not MINC 2; volfilter can convert it");
    }
    itk_module::Module module(failure_);
    summary_ = load_into(module);
}

std::vector<std::string> Deformation::grids() const {
    std::vector<std::string> paths;
    for (const ItkTransform& member : members_) {
        if (!member.grid.empty()) paths.push_back(member.grid);
    }
    return paths;
}

itk_module::Summary Deformation::load_into(itk_module::Module& module) const {
    module.put(itk_module::Request::load_transform, hdf5_, members_.size());
    for (const ItkTransform& member : members_) module.put(member);
    module.await_answer();
    return module.get<itk_module::Summary>();
}

std::shared_ptr<Source> Deformation::remainder_on(const VolumeInfo& grid, const Affine& to_world,
                                                  const std::string& scratch) const {
    const VolumeInfo info{
        .extent = grid.extent, .type = PixelType::float32, .geometry = grid.geometry, .channels = 3};
    const std::int64_t depth = itk_module::slab_depth_for(info.bytes() / info.extent.z, info.extent.z);
    return std::make_shared<Remainder>(shared_from_this(), info, to_world, depth, scratch);
}

}  // namespace volfilter::detail
