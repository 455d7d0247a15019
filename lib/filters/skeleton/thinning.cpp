#include "filters/skeleton/thinning.hpp"

#include <algorithm>
#include <cmath>

#include "core/cancelling.hpp"
#include "core/tiling.hpp"
#include "frameworks/words.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::skeleton {
namespace {

/// `Bench` in thinning.cl.
struct Bench {
    Int3 start;
    Int3 box;
    std::int32_t row_pitch;
    std::int32_t slice_pitch;
    std::int32_t list_length;
    std::int32_t directions;
    std::int64_t members;
    std::int64_t contacts;
    std::int64_t dirt;
    std::int64_t counts;
    std::int64_t lists;
};

/// The first words of the scratch.
struct Progress {
    std::uint32_t rounds;
    std::uint32_t has_work;
    std::uint32_t last_mark;
};

/// The volume that is thinned, as its stages know it.
struct Subject {
    explicit Subject(const Figures& figures)
        : volume(figures.voxels()->info.extent),
          type(figures.voxels()->info.type),
          parting(figures.parting) {}

    Extent row_of_records() const { return {record_words * ceil_div(volume.x, 32), 1, 1}; }
    /// The voxels of some whole rows of the state, with those around them.
    Region voxels_of(const Region& rows, const Extent& halo = {}) const {
        const Region voxels{{0, rows.start.y, rows.start.z}, {volume.x, rows.extent.y, rows.extent.z}};
        return intersection(voxels.grown(halo), {{}, volume});
    }
    std::int32_t directions() const {
        return (volume.x > 1 ? 0x03 : 0) | (volume.y > 1 ? 0x0c : 0) | (volume.z > 1 ? 0x30 : 0);
    }

    Extent volume;
    PixelType type;
    Parting parting;
};

Kernel thinning_kernel(const Launch& launch, PixelType type, const char* name) {
    return frameworks::mask_kernel(launch, "skeleton/thinning.cl", name, type, {},
                                   {kernel_struct<Bench>("Bench")});
}

class Packing final : public MapStage {
public:
    explicit Packing(Subject subject) : subject_(std::move(subject)) {}

    double cost(const Target& /*target*/) const override { return subject_.parting.is_sure() ? 200 : 20; }
    bool raises_flags() const override { return false; }
    Extent grain() const override { return subject_.row_of_records(); }
    std::vector<AnyValue> values() const override { return {subject_.parting.value()}; }
    Region needs(std::size_t /*input*/, const Region& output) const override {
        return subject_.voxels_of(output, subject_.parting.is_possible() ? Extent{0, 1, 1} : Extent{});
    }

    void rehearse(const Launch& launch) const override { thinning_kernel(launch, subject_.type, "pack"); }
    void run(const Launch& launch) const override {
        const Brick& in = launch.inputs.front();
        const Region rows = subject_.voxels_of(launch.region);
        thinning_kernel(launch, subject_.type, "pack")(
            frameworks::word_grid(launch.target, rows.extent), in.memory, in.shape, launch.output->memory,
            launch.output->shape, to_int3(rows.start), to_int3(rows.extent),
            frameworks::magnitude_bits(subject_.type),
            subject_.parting.by_value(launch.time, launch.channel) ? 1 : 0, subject_.directions());
    }

private:
    Subject subject_;
};

/// The direction of each pass, numbered as in the kernel. An axis is peeled from both ends when the peeling
/// has gone half a voxel deeper than it has, in the world.
class Turns {
public:
    Turns(const Vec3<double>& spacing, const Extent& volume) {
        double finest = HUGE_VAL;
        for (int axis = 0; axis < 3; ++axis) {
            if (volume[axis] > 1 && spacing[axis] > 0) finest = std::min(finest, spacing[axis]);
        }
        // In whole numbers, so that the rounding of a spacing in a header changes nothing.
        for (int axis = 0; axis < 3; ++axis) {
            if (volume[axis] == 1) continue;
            steps_[axis] = std::llround(100 * std::clamp(spacing[axis] / finest, 1.0, 256.0));
            depths_[axis] = steps_[axis] / 2;
        }
    }

    int next() {
        if (last_ % 2 == 0) return ++last_;
        const int axis = std::ranges::min(std::array{0, 1, 2}, {}, [&](int one) { return depths_[one]; });
        depths_[axis] += steps_[axis];
        return last_ = 2 * axis;
    }

private:
    int last_ = 1;
    Index steps_;
    Index depths_{INT64_MAX, INT64_MAX, INT64_MAX};
};

/// A launch that has the whole volume does all passes. Otherwise a round of the loop is one pass, the same in
/// every brick, so the bricks make no difference. The second input, if there is one, holds the labels.
class Peeling final : public MapStage {
public:
    Peeling(Subject subject, const Geometry& geometry)
        : subject_(std::move(subject)), turns_(geometry.spacing(), subject_.volume) {}

    double cost(const Target& /*target*/) const override { return 40; }
    Extent grain() const override { return subject_.row_of_records(); }
    /// Its own kernels are short.
    std::optional<Extent> least_task(const Target& /*target*/) const override {
        return Extent{grain().x, subject_.volume.y, subject_.volume.z};
    }
    Region needs(std::size_t input, const Region& output) const override {
        Region region = subject_.voxels_of(output, halo);
        if (input == 0) region.extent.x = grain().x;
        return region;
    }
    std::size_t scratch(const Target& /*target*/, const Extent& extent) const override {
        const Extent box = intersection({{}, extent + halo + halo}, {{}, subject_.volume}).extent;
        const Bench bench = bench_for({{}, {subject_.volume.x, box.y, box.z}});
        return sizeof(std::uint32_t) * (bench.lists + 2 * slice_turns * box.z * bench.list_length);
    }

    void rehearse(const Launch& launch) const override { thinning_kernel(launch, subject_.type, "carry"); }
    void run(const Launch& launch) const override {
        const Region rows = subject_.voxels_of(launch.region);
        const Region staged = subject_.voxels_of(launch.region, halo);
        const Bench bench = bench_for(staged);
        const auto carry = [&](const Region& region, int goes_back) {
            thinning_kernel(launch, subject_.type, "carry")(
                frameworks::word_grid(launch.target, region.extent), launch.inputs[0].memory,
                launch.inputs[0].shape, launch.output->memory, launch.output->shape, to_int3(region.start),
                to_int3(region.extent), bench, launch.scratch, goes_back, launch.flags);
        };
        launch.scratch.zero();
        carry(staged, 0);
        if (const Progress before = progress(launch); before.has_work != 0)
            peel(launch, bench, before.rounds, rows.extent == subject_.volume);
        carry(rows, 1);
    }

private:
    /// A pass marks by what lies within two voxels. Each turn of slices or rows reaches one further, and so
    /// does the dirt.
    static constexpr Extent halo{0, 7, 5};
    static constexpr std::int64_t slice_turns = 4;

    static Progress progress(const Launch& launch) {
        Progress progress{};
        launch.scratch.read_bytes(&progress, sizeof progress, nullptr).get();
        return progress;
    }

    Bench bench_for(const Region& staged) const {
        const Extent& box = staged.extent;
        const std::int64_t row = round_up(ceil_div(box.x, 32) + 1, 2);
        const std::int64_t slice = round_up(row * (box.y + 2), 8);
        const std::int64_t words = slice * (box.z + 2);
        // A voxel in the first word has neighbours in the word before the bench.
        constexpr std::int64_t margin = 16;
        const std::int64_t dirt = 2 * (margin + words);
        const std::int64_t counts = dirt + round_up(words / 4, 2) + margin;
        return {.start = to_int3(staged.start),
                .box = to_int3(box),
                .row_pitch = static_cast<std::int32_t>(row),
                .slice_pitch = static_cast<std::int32_t>(slice),
                .list_length = static_cast<std::int32_t>(ceil_div(box.x, 64) * ceil_div(box.y, 2)),
                .directions = subject_.directions(),
                .members = margin,
                .contacts = margin + words,
                .dirt = dirt,
                .counts = counts,
                .lists = counts + slice_turns * box.z};
    }

    void peel(const Launch& launch, const Bench& bench, std::uint32_t rounds, bool to_the_end) const {
        // Without contacts no label is read, and any brick may stand in.
        const Brick& labels = launch.inputs.back();
        const Kernel mark = thinning_kernel(launch, subject_.type, "mark");
        const Kernel take = thinning_kernel(launch, subject_.type, "peel");
        const std::int64_t worker = frameworks::worker_size(launch.target);
        Turns turns = turns_;
        for (std::uint32_t round = 0; round < rounds; ++round) turns.next();

        std::array<std::uint32_t, 6> last_passes{};
        for (int i = 0; i < 6; ++i) last_passes.at(i) = subject_.volume[i / 2] > 1 ? 0 : UINT32_MAX;
        for (std::uint32_t pass = 1;; ++pass) {
            const int direction = turns.next();
            mark(worker * bench.box[2], labels.memory, labels.shape, bench, launch.scratch, direction, pass);
            for (const int parity : {0, 1}) {
                const int first = (bench.start[2] + parity) % 2;
                if (first == bench.box[2]) continue;
                take(worker * ((bench.box[2] - first + 1) / 2), labels.memory, labels.shape, bench,
                     launch.scratch, first);
            }
            if (!to_the_end) return;
            last_passes.at(direction) = pass;
            if (pass % 12 != 0) continue;
            if (progress(launch).last_mark < std::ranges::min(last_passes)) return;
            CancelScope::poll();
        }
    }

    Subject subject_;
    Turns turns_;
};

}  // namespace

Node packed(Graph& graph, const Figures& figures) {
    const Subject subject(figures);
    VolumeInfo records = frameworks::with_values(figures.voxels()->info, PixelType::uint32);
    records.extent.x = subject.row_of_records().x;
    return graph.map(std::make_shared<Packing>(subject), {figures.voxels()}, records);
}

Node thinned(Graph& graph, const Figures& figures, const Node& state) {
    return graph.settle(std::make_shared<Peeling>(Subject(figures), state->info.geometry), state,
                        figures.parting.is_possible() ? std::vector{figures.voxels()} : std::vector<Node>{});
}

Region Unpacking::needs(std::size_t input, const Region& output) const {
    Region region = output;
    if (input == 0) return region;
    region.start.x = output.start.x / 32 * record_words;
    region.extent.x = ceil_div(output.end().x, 32) * record_words - region.start.x;
    return region;
}

void Unpacking::run(const Launch& launch) const {
    const Brick& in = launch.inputs[0];
    const Brick& state = launch.inputs[1];
    thinning_kernel(launch, in.type, "unpack")(frameworks::word_grid(launch.target, launch.region.extent),
                                               in.memory, in.shape, state.memory, state.shape,
                                               launch.output->memory, launch.output->shape,
                                               to_int3(launch.region.start), to_int3(launch.region.extent));
}

}  // namespace volfilter::skeleton
