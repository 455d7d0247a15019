#include "filters/surface/parts.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace volfilter::surface {
namespace {

/// What a label has been given so far, and what it is given in this slab.
struct Bin {
    Counts counts;
    std::vector<Vertex> vertices;
    std::vector<Triangle> triangles;
};

/// Each label's vertices are numbered as its triangles first use them. `take` is told of each bin that a slab
/// has added to.
void sort_into_bins(const MeshStore& mesh, const std::vector<Slab>& slabs, Messages& messages,
                    const std::function<void(std::uint32_t label, const Bin&)>& take) {
    constexpr std::uint32_t unused = UINT32_MAX;
    std::unordered_map<std::uint32_t, Bin> bins;
    std::vector<std::uint32_t> numbers;  // of the vertices from `first` on
    std::size_t first = 0;
    std::vector<Vertex> spare_vertices;
    std::vector<Triangle> spare_triangles;
    std::vector<std::uint32_t> spare_labels;
    for (const Slab& slab : slabs) {
        messages.check();
        numbers.erase(numbers.begin(),
                      numbers.begin() + static_cast<std::ptrdiff_t>(slab.vertices.begin - first));
        first = slab.vertices.begin;
        numbers.resize(slab.around.end - first, unused);
        const auto vertices = mesh.vertices.view({first, slab.around.end}, spare_vertices);
        const auto triangles = mesh.triangles.view(slab.triangles, spare_triangles);
        const auto labels = mesh.labels.view(slab.triangles, spare_labels);
        std::vector<std::uint32_t> touched;
        Bin* bin = nullptr;
        for (std::size_t i = 0; i < triangles.size(); ++i) {
            if (i == 0 || labels[i] != labels[i - 1]) bin = &bins[labels[i]];
            if (bin->triangles.empty()) touched.push_back(labels[i]);
            Triangle triangle = triangles[i];
            for (std::uint32_t& vertex : triangle) {
                std::uint32_t& number = numbers[vertex - first];
                if (number == unused) {
                    number = bin->counts.vertices + bin->vertices.size();
                    bin->vertices.push_back(vertices[vertex - first]);
                }
                vertex = number;
            }
            bin->triangles.push_back(triangle);
        }
        for (const std::uint32_t label : touched) {
            Bin& own = bins[label];
            take(label, own);
            own = {{own.counts.vertices + own.vertices.size(), own.counts.triangles + own.triangles.size()},
                   {},
                   {}};
        }
    }
}

}  // namespace

std::vector<std::uint32_t> labels_in(const MeshStore& mesh) {
    std::unordered_set<std::uint32_t> seen;
    std::array<std::uint32_t, 256> recent{};
    for_each_piece(mesh.labels, {0, mesh.counts().triangles},
                   [&](std::size_t, std::span<const std::uint32_t> piece) {
                       for (const std::uint32_t label : piece) {
                           if (std::exchange(recent[label % recent.size()], label) != label)
                               seen.insert(label);
                       }
                   });
    std::vector<std::uint32_t> labels(seen.begin(), seen.end());
    std::ranges::sort(labels);
    return labels;
}

Parts::Parts(const MeshStore& mesh, const Allowance& allowance, Messages& messages) : mesh_(mesh) {
    const Counts counts = mesh.counts();
    if (!mesh.labels.exists()) {
        parts_ = {{0, {0, counts.vertices}, {0, counts.triangles}}};
        return;
    }
    for (const std::uint32_t label : labels_in(mesh)) parts_.push_back({label});
    const auto part_of = [&](std::uint32_t label) -> Part& {
        return *std::ranges::lower_bound(parts_, label, {}, &Part::label);
    };
    const std::vector<Slab> slabs = mesh.slabs({40, 40}, allowance, Allowance::least_work);
    sort_into_bins(mesh, slabs, messages, [&](std::uint32_t label, const Bin& bin) {
        part_of(label).vertices.end += bin.vertices.size();
        part_of(label).triangles.end += bin.triangles.size();
    });
    Counts before;
    for (Part& part : parts_) {
        part.vertices = {before.vertices, before.vertices + part.vertices.end};
        part.triangles = {before.triangles, before.triangles + part.triangles.end};
        before = {part.vertices.end, part.triangles.end};
    }

    sorted_.make_room({}, counts,
                      {.held = allowance.work - Allowance::least_work, .scratch = allowance.scratch}, false);
    sort_into_bins(mesh, slabs, messages, [&](std::uint32_t label, const Bin& bin) {
        sorted_.vertices.write(part_of(label).vertices.begin + bin.counts.vertices, bin.vertices);
        sorted_.triangles.write(part_of(label).triangles.begin + bin.counts.triangles, bin.triangles);
    });
}

}  // namespace volfilter::surface
