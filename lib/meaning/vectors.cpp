#include "meaning/vectors.hpp"

#include <algorithm>
#include <cmath>

#include "core/affine.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::meaning {

Node turn_vectors(Graph& graph, const Node& vectors, const Affine& matrix) {
    using frameworks::Expression;
    const Affine to_lps = flip_lps(Geometry{}.affine);
    Affine in_lps = product(to_lps, product(matrix, to_lps));
    for (auto& row : in_lps) {
        row[3] = 0;
        for (double& value : row)
            value = std::abs(value - std::round(value)) < 1e-7 ? std::round(value) : value;
    }
    if (in_lps == Geometry{}.affine) return vectors;

    const std::int64_t channels = vectors->info.channels;
    if (channels == 2 && std::hypot(in_lps[2][0], in_lps[2][1]) > 1e-4)
        throw ArgumentError("vectors of two components cannot be turned out of the plane of L and P");
    // Doubles are exact if they only change places and signs.
    const bool only_moves =
        vectors->info.type == PixelType::float64 && std::ranges::all_of(in_lps, [](const auto& row) {
            return std::ranges::count(row, 0) == 3 && std::abs(row[0] + row[1] + row[2]) == 1;
        });
    Expression sum = 0.0;
    for (std::int64_t from = 0; from < channels; ++from) {
        Numbers column;
        for (std::int64_t to = 0; to < channels; ++to) column.push_back(in_lps[to][from]);
        const Expression factor = Value<Numbers>(column);
        // A component that has no part in another must not make it NaN.
        const Expression part = graph.channel(vectors, from);
        sum = only_moves ? Expression::where(factor, Expression::where(factor > 0.0, part, -part), sum)
                         : sum + Expression::where(factor, factor * part, 0.0);
    }
    return frameworks::voxelwise(graph, sum, vectors, only_moves ? PixelType::float64 : PixelType::float32,
                                 Content::vectors);
}

}  // namespace volfilter::meaning
