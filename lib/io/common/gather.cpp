#include "io/common/gather.hpp"

#include <cstring>

namespace volfilter::io {

void gather(const std::byte* first, const Vec3<std::size_t>& strides, const VoxelSpan& into) {
    const std::size_t size = size_of(into.type);
    for (std::int64_t z = 0; z < into.extent.z; ++z) {
        for (std::int64_t y = 0; y < into.extent.y; ++y) {
            const std::byte* from = first + z * strides.z + y * strides.y;
            std::byte* to = into.row(y, z);
            if (strides.x == size) {
                std::memcpy(to, from, into.row_bytes());
                continue;
            }
            visit_type(into.type, [&, count = into.extent.x, stride = strides.x]<class T>(T) {
                for (std::int64_t x = 0; x < count; ++x) {
                    std::memcpy(to + x * sizeof(T), from + x * stride, sizeof(T));
                }
            });
        }
    }
}

}  // namespace volfilter::io
