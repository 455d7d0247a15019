#include "filters/shape/nearest_cells.hpp"

#include "filters/shape/patches.hpp"

namespace volfilter::shape {
namespace {

/// There is room for this many results for each patch. Most have half as many.
constexpr std::size_t cells_of_a_patch = 128;
/// On the host and on the device together: two patches, a query, two branches, and results.
constexpr std::size_t bytes_of_a_patch = 2 * (2 * sizeof(SurfacePatch) + 128 + 5 * cells_of_a_patch);

/// Kernels take structs that lie in plain buffers. None may be empty.
template <class T>
RawBuffer on_device(const std::vector<T>& values, const Device& device) {
    const T none{};
    return RawBuffer::copy_of(device, values.empty() ? &none : values.data(),
                              std::max<std::size_t>(values.size(), 1) * sizeof(T));
}

Kernel search_kernel(const Target& target) {
    // No brick is read, but the types of one choose the program.
    const RawBuffer none = RawBuffer::allocate(target.device, 4);
    const std::vector<Brick> inputs{{none, PixelType::uint8, {}}};
    return NearestCells::kernel({target, {}, 0, 0, inputs, nullptr, none, none, none});
}

}  // namespace

Kernel NearestCells::kernel(const Launch& launch) {
    Brick any = launch.inputs.front();
    any.type = PixelType::uint8;
    return frameworks::built_in(launch.with({any}, nullptr), "shape/nearest_cells.cl", "nearest_cells", "",
                                {kernel_struct<SurfacePatch>("SurfacePatch"), kernel_struct<Branch>("Branch"),
                                 kernel_struct<Query>("Query")});
}

NearestCells::NearestCells(const Target& target, const Space& space,
                           const SortedRecords<SurfacePatch>& patches, std::size_t memory, Taker take,
                           Messages& messages)
    : target_(target),
      kernel_(search_kernel(target)),
      space_(space),
      reader_(patches),
      most_patches_(std::clamp<std::size_t>(memory / bytes_of_a_patch, 16, (1 << 24) / cells_of_a_patch)),
      take_(std::move(take)),
      messages_(messages) {
    const std::size_t most = std::min<std::size_t>(most_patches_, reader_.size());
    queries_.reserve(most);
    asking_.reserve(most);
    patches_.reserve(most);
    branches_.reserve(2 * most);
}

void NearestCells::measure(const Stretch& from, const Stretch& to, const Weight& name) {
    const std::size_t most_cells = cells_of_a_patch * most_patches_;
    std::vector<Piece> targets;
    if (to.size() > most_patches_) targets = pieces_of(to, SIZE_MAX);
    for (const Piece& own : pieces_of(from, most_cells)) {
        if (asking_.size() + own.patches.size() > most_patches_ ||
            patches_.size() + to.size() > most_patches_ || cells_ + own.cells > most_cells)
            finish();
        const std::size_t first_query = queries_.size();
        ask(own, name);
        if (targets.empty()) {
            aim(first_query, to);
            continue;
        }
        // The nearest pieces go first, until the rest are too far to change anything.
        std::ranges::sort(targets, {},
                          [&](const Piece& other) { return square_between(own.box, other.box); });
        float worst = HUGE_VALF;
        for (const Piece& other : targets) {
            if (square_between(own.box, other.box) >= worst) break;
            aim(0, other.patches);
            search();
            worst = std::ranges::max(squares_.value().map_read());
        }
        finish();
    }
}

void NearestCells::finish() {
    if (queries_.empty()) return;
    if (!squares_) search();
    {
        const Mapping<const float> squares = squares_.value().map_read();
        const Mapping<const std::uint8_t> cases = cases_.value().map_read();
        for (const auto& [name, own] : results_)
            take_(name, {squares.begin() + own.begin, own.size()}, {cases.begin() + own.begin, own.size()});
    }
    queries_.clear();
    asking_.clear();
    results_.clear();
    cells_ = 0;
    squares_.reset();
    cases_.reset();
}

void NearestCells::Branch::enclose(const Branch& other) {
    for (int i = 0; i < 3; ++i) {
        least[i] = std::min(least[i], other.least[i]);
        most[i] = std::max(most[i], other.most[i]);
    }
}

NearestCells::Branch NearestCells::box_of(const SurfacePatch& patch) {
    const Index origin = origin_of(patch.place);
    Branch box;
    for (int i = 0; i < 3; ++i) {
        box.least[i] = static_cast<float>(origin[i] + patch.least[i]);
        box.most[i] = static_cast<float>(origin[i] + patch.most[i]);
    }
    return box;
}

/// A little less than any that the kernel may find, however that rounds.
float NearestCells::square_between(const Branch& a, const Branch& b) const {
    float sum = 0;
    for (int i = 0; i < 3; ++i) {
        const float gap = std::max({a.least[i] - b.most[i], b.least[i] - a.most[i], 0.0F});
        sum += gap * gap * space_.weights[i];
    }
    return sum * 0.9999F;
}

std::vector<NearestCells::Piece> NearestCells::pieces_of(const Stretch& patches, std::size_t most_cells) {
    std::vector<Piece> pieces;
    for (std::uint64_t i = patches.begin; i < patches.end; ++i) {
        const SurfacePatch& patch = reader_[i];
        if (pieces.empty() || pieces.back().patches.size() == most_patches_ ||
            pieces.back().cells + patch.cells > most_cells)
            pieces.push_back({{i, i}});
        Piece& last = pieces.back();
        ++last.patches.end;
        last.box.enclose(box_of(patch));
        last.cells += patch.cells;
    }
    return pieces;
}

void NearestCells::ask(const Piece& from, const Weight& name) {
    results_.emplace_back(name, Stretch{cells_, cells_ + from.cells});
    for (std::uint64_t i = from.patches.begin; i < from.patches.end; ++i) {
        const SurfacePatch& patch = asking_.emplace_back(reader_[i]);
        queries_.push_back({to_int3(origin_of(patch.place)), -1, -1, static_cast<std::int32_t>(cells_)});
        cells_ += patch.cells;
    }
}

void NearestCells::aim(std::size_t first_query, const Stretch& to) {
    if (to.size() == 0) return;
    std::size_t twin = patches_.size();
    for (std::uint64_t i = to.begin; i < to.end; ++i) patches_.push_back(reader_[i]);
    const std::size_t root = branches_.size();
    branches_.emplace_back();
    grow(root, twin, patches_.size());
    for (std::size_t i = first_query; i < queries_.size(); ++i) {
        const std::uint64_t tile = asking_[i].place << 1;
        while (twin + 1 < patches_.size() && patches_[twin].place << 1 < tile) ++twin;
        queries_[i].root = static_cast<std::int32_t>(root);
        queries_[i].twin = patches_[twin].place << 1 == tile ? static_cast<std::int32_t>(twin) : -1;
    }
}

/// The patches are parted at the highest bit in which their places differ, which halves a box along one axis.
void NearestCells::grow(std::size_t branch, std::size_t begin, std::size_t end) {
    if (end - begin == 1) {
        branches_[branch] = box_of(patches_[begin]);
        branches_[branch].child = ~static_cast<std::int32_t>(begin);
        return;
    }
    const int bit = static_cast<int>(std::bit_width(patches_[begin].place ^ patches_[end - 1].place)) - 1;
    const std::span own = std::span(patches_).subspan(begin, end - begin);
    const auto is_low = [bit](const SurfacePatch& patch) { return (patch.place >> bit & 1) == 0; };
    const std::size_t middle = begin + (std::ranges::partition_point(own, is_low) - own.begin());
    const std::size_t child = branches_.size();
    branches_.resize(child + 2);
    grow(child, begin, middle);
    grow(child + 1, middle, end);
    branches_[branch] = {branches_[child].least, static_cast<std::int32_t>(child), branches_[child].most,
                         bit % 3};
    branches_[branch].enclose(branches_[child + 1]);
}

void NearestCells::search() {
    const Device& device = target_.device;
    const std::int32_t resumes = squares_.has_value() ? 1 : 0;
    if (!squares_) squares_.emplace(cells_, device);
    if (!cases_) cases_.emplace(cells_, device);
    const RawBuffer queries = on_device(queries_, device);
    const RawBuffer asking = on_device(asking_, device);
    const RawBuffer patches = on_device(patches_, device);
    const RawBuffer branches = on_device(branches_, device);
    const bool on_cpu = target_.uses_cpu_schedule();
    const std::size_t at_once = std::size_t{on_cpu ? 1024U : 256U} * device.info().compute_units;
    for (std::size_t first = 0; first < queries_.size(); first += at_once) {
        messages_.check();
        const std::size_t count = std::min(queries_.size() - first, at_once);
        kernel_(count * (on_cpu ? 1 : frameworks::group_width), queries, asking, patches, branches,
                space_.weights[0], space_.weights[1], space_.weights[2], space_.flat,
                static_cast<std::int32_t>(first), resumes, *squares_, *cases_)
            .get();
    }
    patches_.clear();
    branches_.clear();
}

}  // namespace volfilter::shape
