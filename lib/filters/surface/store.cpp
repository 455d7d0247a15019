#include "filters/surface/store.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/text.hpp"
#include "platform/threads.hpp"

namespace volfilter::surface {
namespace {

template <class T>
void copy_part(const Column<T>& from, const Stretch& part, Column<T>& into, std::size_t at) {
    for_each_piece(from, part, [&](std::size_t first, std::span<const T> values) {
        into.write(at + first - part.begin, values);
    });
}

}  // namespace

void MeshStore::make_room(const Kind& kind, const Counts& counts, const Allowance& allowance,
                          bool is_result) {
    const std::size_t of_result = (counts.vertices + counts.triangles) * sizeof(Vertex) +
                                  (kind.has_labels ? counts.triangles * sizeof(std::uint32_t) : 0);
    const std::size_t of_notes =
        kind.is_smoothed ? (kind.has_labels ? counts.vertices : counts.triangles) * sizeof(std::uint32_t) : 0;
    const bool all_fits = (is_result ? 0 : of_result) + of_notes <= allowance.held;
    std::vector<std::function<void()>> jobs;
    const auto place = [&](auto& column, std::size_t count, bool is_held) {
        if (!is_held) return column.spool(allowance.scratch);
        jobs.emplace_back([&column, count] { column.hold(count); });
    };
    place(triangles, counts.triangles, all_fits || is_result);
    place(vertices, counts.vertices, all_fits || is_result);
    if (kind.has_labels) place(labels, counts.triangles, all_fits || is_result);
    if (kind.is_smoothed && kind.has_labels) place(marks, counts.vertices, all_fits);
    if (kind.is_smoothed && !kind.has_labels) place(slots, counts.triangles, all_fits);
    // Clearing the pages takes about as long as filling them.
    parallel_for(std::ssize(jobs), [&](std::int64_t job) { jobs[job](); });
}

void MeshStore::spool(const Kind& kind, const std::string& scratch) {
    make_room(kind, {1, 1}, {.scratch = scratch}, false);
}

std::vector<Slab> MeshStore::slabs(const Counts& bytes, const Allowance& allowance,
                                   std::size_t preferred) const {
    const std::size_t count = layers.size() - 1;
    const auto slab_of = [&](std::size_t first, std::size_t end) {
        return Slab{{first, end},
                    {layers[first].vertices, layers[end].vertices},
                    {layers[first].triangles, layers[end].triangles},
                    {layers[std::max<std::size_t>(first, 1) - 1].vertices,
                     layers[std::min(end + 1, count)].vertices}};
    };
    const auto bytes_of = [&](const Slab& slab) {
        return slab.around.size() * bytes.vertices + slab.triangles.size() * bytes.triangles;
    };
    std::vector<Slab> found;
    std::size_t largest = 0;
    for (std::size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && bytes_of(slab_of(first, end + 1)) <= std::min(preferred, allowance.work)) ++end;
        const Slab slab = slab_of(first, end);
        if (slab.vertices.size() + slab.triangles.size() > 0) found.push_back(slab);
        largest = std::max(largest, bytes_of(slab));
    }
    if (largest <= allowance.work) return found;
    // Work has three eighths of the budget or more, less what the files keep for themselves.
    const std::size_t least = 4 * largest;
    throw BudgetError(
        fmt::format("mesh: three layers of this surface take {}, so it needs at least --memory {}",
                    text::format_bytes(largest), text::format_bytes(least)),
        least);
}

void join_strips(std::vector<Strip> strips, const MeshStore& from, MeshStore& into, Messages& messages) {
    std::ranges::sort(strips, {}, [](const Strip& strip) { return std::pair(strip.z, strip.y); });
    const std::size_t across = std::ranges::count(strips, 0, &Strip::z);
    std::vector<Counts> before{{}};
    for (const Strip& strip : strips) {
        const Counts last = before.back();
        before.push_back({last.vertices + strip.vertices.size(), last.triangles + strip.triangles.size()});
    }
    std::vector<Triangle> renumbered;
    for (std::size_t i = 0; i < strips.size(); ++i) {
        messages.check();
        const Strip& strip = strips[i];
        copy_part(from.vertices, strip.vertices, into.vertices, before[i].vertices);
        copy_part(from.marks, strip.vertices, into.marks, before[i].vertices);
        copy_part(from.labels, strip.triangles, into.labels, before[i].triangles);
        copy_part(from.slots, strip.triangles, into.slots, before[i].triangles);
        // The row after a strip's last comes next in both numberings.
        const std::uint32_t here = before[i].vertices - strip.first;
        const std::uint32_t above = before[std::min(i + across, strips.size())].vertices - strip.next;
        for_each_piece(
            from.triangles, strip.triangles, [&](std::size_t first, std::span<const Triangle> piece) {
                renumbered.assign(piece.begin(), piece.end());
                for (Triangle& triangle : renumbered) {
                    for (std::uint32_t& vertex : triangle) vertex += vertex < strip.next ? here : above;
                }
                into.triangles.write(before[i].triangles + first - strip.triangles.begin, renumbered);
            });
    }
}

}  // namespace volfilter::surface
