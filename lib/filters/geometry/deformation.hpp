#pragma once

#include <memory>
#include <string>
#include <vector>

#include "filters/geometry/itk_transforms.hpp"
#include "itk/module.hpp"
#include "volfilter/source.hpp"

namespace volfilter::detail {

/// Transforms that only ITK can apply. They need not be linear.
class Deformation : public std::enable_shared_from_this<Deformation> {
public:
    /// Of the members, of which the last is applied first; or, if there are none, of the HDF5 file `path`.
    Deformation(const std::string& path, std::vector<ItkTransform> members);

    const itk_module::Summary& summary() const { return summary_; }
    /// The files besides its own.
    std::vector<std::string> grids() const;

    /// How far from where the linear members take it the whole takes each voxel of `grid`. `to_world` leads
    /// from an index to the transform's coordinates, and the three channels are in those too.
    std::shared_ptr<Source> remainder_on(const VolumeInfo& grid, const Affine& to_world,
                                         const std::string& scratch) const;

private:
    class Remainder;

    itk_module::Summary load_into(itk_module::Module& module) const;

    std::string failure_;
    std::string hdf5_;
    std::vector<ItkTransform> members_;
    itk_module::Summary summary_;
};

}  // namespace volfilter::detail
