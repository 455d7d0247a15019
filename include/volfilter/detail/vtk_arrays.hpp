#pragma once

#include <vtkDataArray.h>
#include <vtkSmartPointer.h>
#include <vtkTypeTraits.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "volfilter/error.hpp"
#include "volfilter/volume.hpp"

/// Between VTK's arrays and our voxels.
namespace volfilter::detail {

using VtkArray = vtkSmartPointer<vtkDataArray>;

inline PixelType type_of(const vtkDataArray& array) {
    switch (array.GetDataType()) {
        vtkTemplateMacro(return pixel_type_of<VTK_TT>());
        case VTK_BIT: return PixelType::uint8;
        default: throw ArgumentError(std::string("a voxel cannot be a ") + array.GetDataTypeAsString());
    }
}

inline VtkArray new_vtk_array(PixelType type) {
    const int id = visit_type(type, [](auto zero) {
        return static_cast<int>(
            vtkTypeTraits<typename vtkTypeTraits<decltype(zero)>::SizedType>::VTK_TYPE_ID);
    });
    return VtkArray::Take(vtkDataArray::CreateDataArray(id));
}

/// The array itself, or a copy if its values are bits, or do not lie one after another.
inline VtkArray packed(vtkDataArray* array) {
    if (array->GetDataType() != VTK_BIT && array->HasStandardMemoryLayout()) return array;
    VtkArray copy = new_vtk_array(type_of(*array));
    copy->SetNumberOfComponents(array->GetNumberOfComponents());
    copy->SetNumberOfTuples(array->GetNumberOfTuples());
    if (array->GetDataType() != VTK_BIT) copy->DeepCopy(array);
    for (vtkIdType i = 0; array->GetDataType() == VTK_BIT && i < array->GetNumberOfTuples(); ++i)
        copy->SetTuple(i, array->GetTuple(i));
    return copy;
}

/// Holds the owners of the voxels that VTK stands on. Shallow copies of an array share its memory and nothing
/// else, and all that VTK tells of that memory's end is its address.
class VtkLoans {
public:
    static VtkArray array_on(Volume volume) {
        void* voxels = volume.mutable_frame(0).data;
        VtkArray array = new_vtk_array(volume.type());
        array->SetVoidArray(voxels, voxel_count(volume.extent()), 1);
        const std::lock_guard lock(all().mutex_);
        all().owners_.emplace(voxels, volume.owner());
        array->SetArrayFreeFunction(take_back);
        return array;
    }

private:
    /// Never destroyed, since an image may outlast `main`.
    static VtkLoans& all() {
        static auto* const loans = new VtkLoans();
        return *loans;
    }

    /// An array that is allocated anew still calls this, for memory from `malloc`.
    static void take_back(void* voxels) {
        std::unique_lock lock(all().mutex_);
        const auto loan = all().owners_.extract(voxels);
        lock.unlock();  // the owner may be another such array
        if (loan.empty()) std::free(voxels);
    }

    std::mutex mutex_;
    std::multimap<void*, Owner> owners_;
};

/// Copies channels between VTK's tuples and our planes, one for each. With
/// `turns`, the first two change their sign.
inline void reorder(const void* from, void* to, const VolumeInfo& info, bool into_planes, bool turns) {
    if (turns && lowest_value(info.type) == 0)
        throw ArgumentError("unsigned vectors cannot be turned between LPS and RAS; cast them first");
    const std::int64_t count = voxel_count(info.extent);
    visit_type(info.type, [&](auto zero) {
        using T = decltype(zero);
        for (std::int64_t i = 0; i < count; ++i) {
            for (std::int64_t part = 0; part < info.channels; ++part) {
                const std::int64_t in_tuples = i * info.channels + part;
                const std::int64_t in_planes = part * count + i;
                const T value = static_cast<const T*>(from)[into_planes ? in_tuples : in_planes];
                static_cast<T*>(to)[into_planes ? in_planes : in_tuples] =
                    turns && part < 2 ? static_cast<T>(-value) : value;
            }
        }
    });
}

}  // namespace volfilter::detail
