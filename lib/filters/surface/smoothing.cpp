#include "filters/surface/smoothing.hpp"

#include "core/tiling.hpp"
#include "filters/registration/solver_kernel.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::surface {
namespace {

/// These are as in kernels/surface/smooth_iso.cl and smooth_labels.cl.
using IsoKnot = std::array<std::uint32_t, 24>;
using NetKnot = std::array<std::uint32_t, 11>;
enum class SmoothingJob { begin, link, measure, move, end };

KernelSource smoothing_source(const Recipe& recipe, const Target& target) {
    std::vector structs{kernel_struct<World>("World")};
    if (!recipe.are_labels) structs.push_back(kernel_struct<IsoKnot>("Knot"));
    return registration::solver_source(
        target, recipe.are_labels ? "surface/smooth_labels.cl" : "surface/smooth_iso.cl", std::move(structs));
}

/// What smoothing knows of each vertex. It stays on the device if the mesh is one slab.
template <class Knot>
class Knots {
public:
    Knots(const MeshStore& mesh, const Device& device, const Allowance& allowance) : device_(device) {
        const DeviceInfo& info = device.info();
        // What is on a GPU passes through the host's memory too.
        const std::size_t copies = transfer::works_in_place(info) ? 1 : 2;
        slabs_ = mesh.slabs({copies * (sizeof(Knot) + 16), mesh.slots.exists() ? copies * 16 : 0}, allowance,
                            copies * std::min(info.max_allocation, info.memory / 2));
        if (slabs_.size() > 1) spooled_.spool(allowance.scratch);
    }

    const std::vector<Slab>& slabs() const { return slabs_; }

    void with(const Stretch& part, SmoothingJob job, const std::function<void(const RawBuffer&)>& work) {
        if (slabs_.size() == 1) {
            if (!resident_) resident_ = transfer::working_buffer(device_, part.size() * sizeof(Knot));
            return work(*resident_);
        }
        const Staged knots(device_, spooled_, part,
                           job == SmoothingJob::begin ? MapMode::discard : MapMode::write);
        work(knots.buffer());
        if (job != SmoothingJob::end) knots.put_back();
    }

private:
    Device device_;
    std::vector<Slab> slabs_;
    std::optional<RawBuffer> resident_;
    Column<Knot> spooled_;
};

class Smoother {
public:
    Smoother(MeshStore& mesh, const Recipe& recipe, const Target& target, Messages& messages)
        : mesh_(mesh),
          recipe_(recipe),
          target_(target),
          messages_(messages),
          kernel_(smoothing_source(recipe, target), "smooth", target.device) {}

    void smooth_iso(const Allowance& allowance) const {
        Knots<IsoKnot> all(mesh_, target_.device, allowance);
        for_each_pass(all.slabs(), [&](SmoothingJob job, int /*round*/, const Slab& slab) {
            const bool links = job == SmoothingJob::link;
            const Stretch own{slab.vertices.begin - slab.around.begin, slab.vertices.end - slab.around.begin};
            const Stretch part = links               ? Stretch{0, slab.triangles.size()}
                                 : is_at_an_end(job) ? Stretch{0, slab.around.size()}
                                                     : own;
            const Staged vertices = staged(mesh_.vertices, slab.around, is_at_an_end(job));
            const Staged triangles = staged(mesh_.triangles, slab.triangles, links);
            const Staged slots = staged(mesh_.slots, slab.triangles, links);
            all.with(slab.around, job, [&](const RawBuffer& knots) {
                for (std::size_t first = part.begin; first < part.end; first += most_in_a_launch) {
                    messages_.check();
                    const std::size_t count = std::min(most_in_a_launch, part.end - first);
                    kernel_(grid_for(target_, count), static_cast<int>(job), first, count, recipe_.world,
                            to_int3(recipe_.size), slab.around.begin, knots, vertices.buffer(),
                            triangles.buffer(), slots.buffer())
                        .get();
                }
            });
            if (job == SmoothingJob::end) vertices.put_back();
        });
    }

    void smooth_labels(const Allowance& allowance) const {
        Knots<NetKnot> all(mesh_, target_.device, allowance);
        // Each layer has a block with room for whole vectors of knots, and some to spare.
        std::vector<std::size_t> blocks;
        std::vector<std::uint32_t> table;
        std::size_t before = 0;
        for (const Counts& layer : mesh_.layers) {
            const auto count =
                static_cast<std::int64_t>(layer.vertices - std::exchange(before, layer.vertices));
            blocks.push_back(blocks.empty() ? 0 : blocks.back() + round_up(count, 32) + 48);
            table.push_back(layer.vertices);
            table.push_back(blocks.back());
        }
        const Buffer<std::uint32_t> starts(table, target_.device);
        for_each_pass(all.slabs(), [&](SmoothingJob job, int round, const Slab& slab) {
            const Stretch around{std::max<std::size_t>(slab.layers.begin, 1) - 1,
                                 std::min(slab.layers.end + 1, blocks.size() - 1)};
            const Stretch layers = job == SmoothingJob::begin ? around : slab.layers;
            const Staged vertices = staged(mesh_.vertices, slab.around, job == SmoothingJob::end);
            const Staged marks = staged(mesh_.marks, slab.around, is_at_an_end(job));
            all.with({blocks[around.begin], blocks[around.end]}, job, [&](const RawBuffer& knots) {
                for (std::size_t first = layers.begin, end = first + 1; first < layers.end; first = end++) {
                    messages_.check();
                    while (end < layers.end && blocks[end + 1] - blocks[first] <= 4 * most_in_a_launch) ++end;
                    kernel_(grid_of_layers(end - first), static_cast<int>(job), round, recipe_.rounds, first,
                            around.begin, around.end, recipe_.world, starts, knots, vertices.buffer(),
                            marks.buffer())
                        .get();
                }
            });
            vertices.put_back();
        });
    }

private:
    static constexpr std::size_t most_in_a_launch = 1 << 22;

    static bool is_at_an_end(SmoothingJob job) {
        return job == SmoothingJob::begin || job == SmoothingJob::end;
    }

    template <class T>
    Staged<T> staged(Column<T>& column, const Stretch& part, bool is_needed) const {
        return {target_.device, column, is_needed ? part : Stretch{}, MapMode::write};
    }

    /// A worker for each.
    Grid grid_of_layers(std::size_t count) const {
        const bool is_cpu = target_.uses_cpu_schedule();
        const Grid group(is_cpu ? 1 : frameworks::group_width, is_cpu ? 1 : frameworks::group_rows(target_));
        return Grid(group.size().x * static_cast<std::int64_t>(count), group.size().y).in_groups_of(group);
    }

    void for_each_pass(const std::vector<Slab>& slabs,
                       const std::function<void(SmoothingJob, int round, const Slab&)>& work) const {
        const auto pass = [&](SmoothingJob job, int round) {
            for (const Slab& slab : slabs) work(job, round, slab);
        };
        pass(SmoothingJob::begin, 0);
        pass(SmoothingJob::link, 0);
        for (int round = 0; round < recipe_.rounds; ++round) {
            pass(SmoothingJob::measure, round);
            pass(SmoothingJob::move, round);
        }
        pass(SmoothingJob::end, 0);
    }

    MeshStore& mesh_;
    const Recipe& recipe_;
    const Target& target_;
    Messages& messages_;
    Kernel kernel_;
};

}  // namespace

void smooth(MeshStore& mesh, const Recipe& recipe, const Target& target, const Allowance& allowance,
            Messages& messages) {
    const Smoother smoother(mesh, recipe, target, messages);
    if (recipe.are_labels) smoother.smooth_labels(allowance);
    if (!recipe.are_labels) smoother.smooth_iso(allowance);
    mesh.marks = {};
    mesh.slots = {};
}

void rehearse_smoothing(const Recipe& recipe, const Target& target) {
    registration::compile_ahead(target, smoothing_source(recipe, target));
}

}  // namespace volfilter::surface
