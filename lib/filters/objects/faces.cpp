#include "filters/objects/faces.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace volfilter::objects {
namespace {

using Touching = std::set<std::pair<std::uint32_t, std::uint32_t>>;
constexpr std::uint64_t one_voxel = std::uint64_t{1} << 32;

/// The place of a face's count of stretches. Each axis has its low face, and then its high one.
Reduction::Partial::iterator face_in(Reduction::Partial& cell, int face) {
    auto head = cell.begin() + 2 + static_cast<std::ptrdiff_t>(cell[1]);
    for (; face > 0; --face) head += 1 + static_cast<std::ptrdiff_t>(*head);
    return head;
}

/// It uses the stretches up.
Touching touching_pieces(Reduction::Partial::iterator high, Reduction::Partial::iterator low) {
    Touching pairs;
    const auto end = high + 1 + static_cast<std::ptrdiff_t>(*high);
    for (++high, ++low; high != end;) {
        if (static_cast<std::uint32_t>(*high) != 0)
            pairs.emplace(static_cast<std::uint32_t>(*high), static_cast<std::uint32_t>(*low));
        const std::uint64_t shared = std::min(*high, *low) / one_voxel * one_voxel;
        for (auto* stretch : {&high, &low}) {
            **stretch -= shared;
            if (**stretch < one_voxel) ++*stretch;
        }
    }
    return pairs;
}

template <std::size_t Side>
void replace_face(Reduction::Partial& cell, Reduction::Partial::iterator head, const Touching& pairs) {
    Reduction::Partial stretches{pairs.size()};
    for (const auto& pair : pairs) stretches.push_back(one_voxel | std::get<Side>(pair));
    const auto place = cell.erase(head, head + 1 + static_cast<std::ptrdiff_t>(*head));
    cell.insert(place, stretches.begin(), stretches.end());
}

}  // namespace

void condense_faces(const Tiling& cells, std::vector<Reduction::Partial>& described) {
    std::map<std::int64_t, Reduction::Partial*> by_number;
    for (Reduction::Partial& cell : described) by_number[static_cast<std::int64_t>(cell[0])] = &cell;
    const Extent counts = cells.counts();
    const Extent steps{1, counts.x, counts.x * counts.y};
    for (const auto& [number, later] : by_number) {
        for (int axis = 0; axis < 3; ++axis) {
            const auto earlier = by_number.find(number - steps[axis]);
            if (number / steps[axis] % counts[axis] == 0 || earlier == by_number.end()) continue;
            const auto high = face_in(*earlier->second, 2 * axis + 1);
            const auto low = face_in(*later, 2 * axis);
            const Touching pairs = touching_pieces(high, low);
            replace_face<0>(*earlier->second, high, pairs);
            replace_face<1>(*later, low, pairs);
        }
    }
}

}  // namespace volfilter::objects
