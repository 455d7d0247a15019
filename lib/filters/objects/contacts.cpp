#include "filters/objects/contacts.hpp"

#include <algorithm>
#include <span>

namespace volfilter::objects {
namespace {

/// Pairs of pieces, each once.
class Contacts {
public:
    void add(std::uint32_t a, std::uint32_t b) {
        if (a == b) return;
        const std::uint64_t pair = std::uint64_t{std::max(a, b)} << 32 | std::min(a, b);
        // Two pieces mostly meet again in the next rows.
        if (std::exchange(recent_[pair * 0x9e3779b97f4a7c15 >> 52], pair) == pair) return;
        pairs_.push_back(pair);
        if (pairs_.size() > 2 * distinct_ + recent_.size()) sorted();
    }

    /// Runs of two rows touch if they overlap, once one is made longer by `slack` at both ends.
    void add_rows(std::span<const CellRun> a, std::span<const CellRun> b, std::int64_t width, int slack) {
        const auto begin = [&](std::span<const CellRun> row, std::size_t i) -> std::int64_t {
            return i < row.size() ? row[i].first - row.front().first : width;
        };
        std::size_t first = 0;
        for (std::size_t i = 0; i < a.size(); ++i) {
            while (begin(b, first + 1) <= begin(a, i) - slack) ++first;
            for (std::size_t j = first; j < b.size() && begin(b, j) < begin(a, i + 1) + slack; ++j)
                add(a[i].object, b[j].object);
        }
    }

    const std::vector<std::uint64_t>& sorted() {
        std::ranges::sort(pairs_);
        pairs_.erase(std::unique(pairs_.begin(), pairs_.end()), pairs_.end());
        distinct_ = pairs_.size();
        return pairs_;
    }

private:
    std::array<std::uint64_t, 4096> recent_{};
    std::vector<std::uint64_t> pairs_;
    std::size_t distinct_ = 0;
};

}  // namespace

void describe_contacts(const CellLabeller& labeller, const Region& cell, int connectivity,
                       Reduction::Partial& described) {
    const std::vector<std::uint32_t> voxels = labeller.read_voxels(static_cast<std::uint32_t>(described[1]));
    described.insert(described.end(), voxels.begin(), voxels.end());

    const Extent box = box_of(cell).extent;
    const std::vector<CellRun> runs = labeller.read_runs();
    // Every voxel is in a run, so each row begins with one.
    std::vector<std::uint32_t> rows;
    for (std::uint32_t run = 0; run < runs.size(); ++run) {
        if (runs[run].first == std::ssize(rows) * box.x) rows.push_back(run);
    }
    rows.push_back(static_cast<std::uint32_t>(runs.size()));
    const auto row_at = [&](std::int64_t y, std::int64_t z) {
        const std::int64_t row = z * box.y + y;
        return std::span(runs).subspan(rows[row], rows[row + 1] - rows[row]);
    };

    Contacts contacts;
    for (std::int64_t z = 0; z < box.z; ++z) {
        for (std::int64_t y = 0; y < box.y; ++y) {
            const std::span<const CellRun> own = row_at(y, z);
            for (std::size_t i = 1; i < own.size(); ++i) contacts.add(own[i - 1].object, own[i].object);
            const int past_face = connectivity > 6 ? 1 : 0;
            const int past_edge = connectivity > 18 ? 1 : 0;
            if (y > 0) contacts.add_rows(own, row_at(y - 1, z), box.x, past_face);
            if (z > 0) contacts.add_rows(own, row_at(y, z - 1), box.x, past_face);
            if (connectivity == 6 || z == 0) continue;
            if (y > 0) contacts.add_rows(own, row_at(y - 1, z - 1), box.x, past_edge);
            if (y + 1 < box.y) contacts.add_rows(own, row_at(y + 1, z - 1), box.x, past_edge);
        }
    }
    const std::vector<std::uint64_t>& pairs = contacts.sorted();
    described.push_back(pairs.size());
    described.insert(described.end(), pairs.begin(), pairs.end());
}

}  // namespace volfilter::objects
