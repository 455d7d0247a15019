#include "filters/projection/tallies.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/tiling.hpp"
#include "graph/cyclic.hpp"
#include "graph/hooks.hpp"
#include "platform/file.hpp"
#include "platform/system.hpp"
#include "platform/threads.hpp"

namespace volfilter {
namespace {

// What is kept of a line. Each skips NaN.

template <bool Greatest>
struct ExtremeSoFar {
    double extreme = NAN;

    void add(double value) {
        const double further = Greatest ? std::max(extreme, value) : std::min(extreme, value);
        extreme = std::isnan(extreme) ? value : further;
    }
    double outcome() const { return extreme; }
};

struct SumSoFar {
    double sum = 0;

    void add(double value) { sum += std::isnan(value) ? 0 : value; }
    double outcome() const { return sum; }
};

struct MeanSoFar {
    SumSoFar values;
    double count = 0;

    void add(double value) {
        values.add(value);
        count += std::isnan(value) ? 0 : 1;
    }
    double outcome() const { return values.sum / count; }
};

/// Values count from the first of them, so no large sums cancel.
struct DeviationSoFar {
    double first = 0;
    double count = 0;
    double sum = 0;
    double squares = 0;

    void add(double value) {
        if (std::isnan(value)) return;
        first = count == 0 ? value : first;
        count += 1;
        sum += value - first;
        squares += (value - first) * (value - first);
    }
    double outcome() const { return std::sqrt(std::max((squares - sum * sum / count) / count, 0.0)); }
};

/// Rows are taken in pieces of this many voxels, which stay in the cache.
constexpr std::int64_t piece_length = 1024;
using Piece = std::array<double, piece_length>;

std::span<const double> widened(const ConstVoxelSpan& voxels, const Index& at, std::int64_t count,
                                Piece& piece) {
    visit_type(voxels.type, [&]<class T>(T) {
        std::copy_n(reinterpret_cast<const T*>(voxels.row(at.y, at.z)) + at.x, count, piece.begin());
    });
    return std::span(piece).first(count);
}

void narrow(std::span<const double> values, const VoxelSpan& voxels, const Index& at) {
    visit_type(voxels.type, [&]<class T>(T) {
        if constexpr (is_native(pixel_type_of<T>()) || std::is_same_v<T, double>) {
            std::transform(values.begin(), values.end(), reinterpret_cast<T*>(voxels.row(at.y, at.z)) + at.x,
                           [](double value) { return static_cast<T>(std::isnan(value) ? NAN : value); });
        }
    });
}

/// Calls `body` for 0 to count - 1, on several threads if there are `voxels` enough.
void share_out(std::int64_t count, std::int64_t voxels, const std::function<void(std::int64_t)>& body) {
    const std::int64_t tasks = std::clamp<std::int64_t>(voxels >> 17, 1, std::min<std::int64_t>(count, 1024));
    parallel_for(tasks, [&](std::int64_t task) {
        for (std::int64_t i = count * task / tasks; i < count * (task + 1) / tasks; ++i) body(i);
    });
}

/// One tally for each voxel of the result, in its order.
class Tallies {
public:
    Tallies(VolumeInfo info, std::size_t tally_bytes, double divisor, std::filesystem::path scratch)
        : info_(std::move(info)),
          window_(info_.whole()),
          tally_bytes_(tally_bytes),
          divisor_(divisor),
          scratch_(std::move(scratch)) {}

    virtual ~Tallies() = default;

    std::size_t take_room(const Room& room) {
        in_memory_ = bytes() <= room.tables;
        return in_memory_ ? bytes() : 0;
    }

    void open() {
        if (in_memory_ && !memory_) memory_ = system::allocate(bytes());
        if (!in_memory_ && !file_) file_.emplace(File::scratch(scratch_)).reserve(bytes());
    }

    void narrow_to(const Region& lines, std::vector<std::byte>& state) {
        window_ = lines;
        frames_ = 1;
        in_memory_ = true;
        state.resize(bytes());
        memory_ = {state.data(), [](std::byte* /*borrowed*/) {}};
    }

    /// Whether the tallies of a box follow each other.
    bool are_in_a_row(const Region& box) const {
        return cyclic::is_sequential({box.start - window_.start, box.extent}, window_.extent);
    }

    std::int64_t number_of(std::int64_t frame, const Index& position) const {
        const Index at = position - window_.start;
        return ((frame % frames_ * window_.extent.z + at.z) * window_.extent.y + at.y) * window_.extent.x +
               at.x;
    }

    /// Adds the lines of `voxels` along `axis`, which are at most a piece and have neighbouring tallies.
    /// Lines along x lie side by side along y, and the others along x.
    virtual void add(std::int64_t first, const ConstVoxelSpan& voxels, int axis, bool begins_lines) = 0;

    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) {
        const Extent& extent = region.extent;
        share_out(extent.y * extent.z, voxel_count(extent), [&](std::int64_t row) {
            Piece piece;
            for (Index at{0, row % extent.y, row / extent.y}; at.x < extent.x; at.x += piece_length) {
                const std::span values = std::span(piece).first(std::min(piece_length, extent.x - at.x));
                outcomes(number_of(frame, region.start + at), values);
                for (double& value : values) value /= divisor_;
                narrow(values, into, at);
            }
        });
    }

protected:
    virtual void outcomes(std::int64_t first, std::span<double> values) = 0;

    /// Where some tallies can be worked on: in their place, or in `spare`.
    std::byte* fetch(std::int64_t first, std::span<std::byte> spare) const {
        if (in_memory_) return memory_.get() + first * tally_bytes_;
        file_->read_at(first * tally_bytes_, spare);
        return spare.data();
    }

    void put_back(std::int64_t first, std::span<const std::byte> spare) {
        if (!in_memory_) file_->write_at(first * tally_bytes_, spare);
    }

private:
    std::size_t bytes() const { return voxel_count(window_.extent) * frames_ * tally_bytes_; }

    VolumeInfo info_;
    Region window_;
    std::int64_t frames_ = info_.frames();
    std::size_t tally_bytes_;
    double divisor_;
    std::filesystem::path scratch_;
    bool in_memory_ = false;
    std::shared_ptr<std::byte> memory_;
    std::optional<File> file_;
};

template <class SoFar>
class TalliesOf final : public Tallies {
public:
    TalliesOf(VolumeInfo info, double divisor, std::filesystem::path scratch)
        : Tallies(std::move(info), sizeof(SoFar), divisor, std::move(scratch)) {}

    void add(std::int64_t first, const ConstVoxelSpan& voxels, int axis, bool begins_lines) override {
        const Extent& extent = voxels.extent;
        const std::int64_t count = axis == 0 ? extent.y : extent.x;
        Spare spare;
        auto* tallies = reinterpret_cast<SoFar*>(fetch(first, spare.part(count)));
        if (begins_lines) std::fill_n(tallies, count, SoFar{});
        Piece piece;
        for (std::int64_t row = 0; row < extent.y * extent.z; ++row) {
            for (Index at{0, axis == 2 ? 0 : row, axis == 2 ? row : 0}; at.x < extent.x;
                 at.x += piece_length) {
                const std::span values = widened(voxels, at, std::min(piece_length, extent.x - at.x), piece);
                if (axis == 0) {
                    SoFar line = tallies[row];
                    for (const double value : values) line.add(value);
                    tallies[row] = line;
                } else {
                    for (std::int64_t i = 0; i < count; ++i) tallies[i].add(values[i]);
                }
            }
        }
        put_back(first, spare.part(count));
    }

private:
    struct Spare {
        alignas(SoFar) std::array<std::byte, piece_length * sizeof(SoFar)> bytes;

        std::span<std::byte> part(std::size_t count) { return std::span(bytes).first(count * sizeof(SoFar)); }
    };

    void outcomes(std::int64_t first, std::span<double> values) override {
        Spare spare;
        const auto* tallies = reinterpret_cast<const SoFar*>(fetch(first, spare.part(values.size())));
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = tallies[i].outcome();
    }
};

class LineTallying final : public HostStage, public TakesRoom, public FoldsLines, public TakesWideVoxels {
public:
    LineTallying(std::shared_ptr<Tallies> tallies, Project::Axis axis, std::int64_t times, Messages& messages)
        : tallies_(std::move(tallies)), axis_(axis), messages_(messages), times_(times) {}

    bool reports() const override { return false; }
    void restart() override {}  // the first voxel of a line begins its tally anew
    /// Bricks of any shape, in order.
    Access access(std::size_t /*input*/) const override { return Access::chunked; }
    std::size_t take_room(const Room& room) override { return tallies_->take_room(room); }
    int line_axis() const override { return static_cast<int>(axis_); }
    void narrow_to(const Region& lines, std::vector<std::byte>& state) override {
        tallies_->narrow_to(lines, state);
    }
    void give(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        tallies_->read(frame, region, into);
    }

    void take(std::size_t /*input*/, std::int64_t frame, const Region& region,
              const ConstVoxelSpan& voxels) override {
        tallies_->open();
        const std::int64_t time = frame % times_;
        const std::int64_t channel = frame / times_;
        if (axis_ == Project::Axis::t) return add_frame(channel, region.start, voxels, time == 0);
        if (axis_ == Project::Axis::c) return add_frame(time, region.start, voxels, channel == 0);
        const int axis = static_cast<int>(axis_);
        Index start = region.start;
        start[axis] = 0;
        add_lines(frame, start, voxels, axis, voxels.extent[axis], region.start[axis] == 0);
    }

private:
    /// A brick holds one voxel of each line. Rows that follow each other in the volume are one long row.
    void add_frame(std::int64_t frame, const Index& start, ConstVoxelSpan voxels, bool begins_lines) {
        if (voxels.is_packed() && tallies_->are_in_a_row({start, voxels.extent}))
            voxels = ConstVoxelSpan::packed(voxels.data, voxels.type, {voxel_count(voxels.extent), 1, 1});
        add_lines(frame, start, voxels, 2, 1, begins_lines);
    }

    /// `frame` and `start` are the result's. Each line has `length` of the voxels.
    void add_lines(std::int64_t frame, const Index& start, const ConstVoxelSpan& voxels, int axis,
                   std::int64_t length, bool begins_lines) {
        Tiling bundles{{{}, voxels.extent}, {1, 1, 1}};
        bundles.tile[axis == 0 ? 1 : 0] = piece_length;
        bundles.tile[axis] = length;
        share_out(bundles.size(), voxel_count(voxels.extent), [&](std::int64_t number) {
            if (number % 256 == 255) messages_.check();
            const Region bundle = bundles[number];
            tallies_->add(tallies_->number_of(frame, start + bundle.start), voxels.part(bundle), axis,
                          begins_lines);
        });
    }

    std::shared_ptr<Tallies> tallies_;
    Project::Axis axis_;
    Messages& messages_;
    std::int64_t times_;
};

}  // namespace

Node tally_lines(Graph& graph, const Node& input, Project::Axis axis, LineStatistic statistic, double divisor,
                 VolumeInfo result) {
    const auto make = [&]<class SoFar>(SoFar) -> std::shared_ptr<Tallies> {
        return std::make_shared<TalliesOf<SoFar>>(result, divisor, graph.scratch());
    };
    const std::shared_ptr<Tallies> tallies = statistic == LineStatistic::greatest ? make(ExtremeSoFar<true>{})
                                             : statistic == LineStatistic::least ? make(ExtremeSoFar<false>{})
                                             : statistic == LineStatistic::sum   ? make(SumSoFar{})
                                             : statistic == LineStatistic::mean  ? make(MeanSoFar{})
                                                                                 : make(DeviationSoFar{});
    return graph.on_host(std::make_shared<LineTallying>(tallies, axis, input->info.times, graph.messages()),
                         {input}, std::move(result));
}

}  // namespace volfilter
