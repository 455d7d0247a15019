#include "filters/skeleton/figures.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "frameworks/masks.hpp"
#include "meaning/unmarked.hpp"

namespace volfilter::skeleton {
namespace {

Node with_zero_outside(Graph& graph, const Node& voxels) {
    const VolumeInfo& info = voxels->info;
    if (is_integer(info.type)) return voxels;
    const auto value = frameworks::Expression::where(frameworks::is_inside(voxels), voxels, 0.0);
    return frameworks::voxelwise(graph, value, voxels, info.type, info.content);
}

}  // namespace

Parting::Parting(Graph& graph, const VolumeInfo& info, const Node& voxels)
    : is_sure_(info.content == Content::labels) {
    if (info.content == Content::intensity && !info.meaning.content_is_stated && info.meaning.unit.empty())
        look_ = graph.reduce(std::make_shared<objects::Look>(info.extent), {voxels});
}

bool Parting::by_value(std::int64_t time, std::int64_t channel) const {
    return is_sure_ || (look_ && look_->is_of_labels(time, channel));
}

Figures::Figures(Graph& graph, const Node& input)
    : codes(graph, {input}),
      cleared(with_zero_outside(graph, codes[0])),
      parting(graph, input->info, cleared) {
    if (parting.is_sure()) meaning::require_true_mark(graph, input);
}

long double Figures::label_of(std::uint32_t bits) const {
    const auto code = visit_type(voxels()->info.type, [&]<class T>(T) -> double {
        if constexpr (std::is_same_v<T, float>) {
            return std::bit_cast<float>(bits);
        } else {
            return static_cast<double>(static_cast<T>(bits));
        }
    });
    if (!codes.dictionary()) return code;
    const frameworks::wide::Dictionary& dictionary = *codes.dictionary();
    const long double sign = code < 0 ? -1 : 1;
    if (is_integer(dictionary.type()))
        return sign * dictionary.value_of_code(static_cast<std::uint32_t>(std::abs(code)));
    const std::uint32_t size = bits & 0x7fffffff;
    const auto entry = std::ranges::upper_bound(dictionary.codes(), size) - dictionary.codes().begin() - 1;
    if (dictionary.codes()[entry] == size)
        return sign * std::bit_cast<double>(dictionary.magnitudes()[entry]);
    return sign * std::bit_cast<float>(size - static_cast<std::uint32_t>(entry));
}

}  // namespace volfilter::skeleton
