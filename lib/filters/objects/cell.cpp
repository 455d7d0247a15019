#include "filters/objects/cell.hpp"

#include <algorithm>
#include <cstring>

#include "frameworks/rows.hpp"
#include "frameworks/words.hpp"

namespace volfilter::objects {
namespace {

std::int64_t words_in(const Extent& box) {
    return ceil_div(box.x, 32) * box.y * box.z;
}

std::int64_t most_runs(const Extent& box, Members members) {
    return (parts_values(members) ? box.x : ceil_div(box.x, 2)) * box.y * box.z;
}

}  // namespace

std::int64_t CellLabeller::exchanged_words(const Extent& box, Members members) {
    return std::max(2 * most_runs(box, members), face_voxels(box));
}

std::int64_t CellLabeller::scratch_words(const Extent& box, Members members, bool exchanges) {
    return (exchanges ? exchanged_words(box, members) : 1) + 3 * words_in(box) + most_runs(box, members);
}

std::size_t CellLabeller::scratch(const Target& target, const Extent& box, Members members, bool exchanges) {
    return sizeof(std::uint32_t) *
           (scratch_words(box, members, exchanges) + 1 + frameworks::word_workers(target, box));
}

CellLabeller::CellLabeller(const Launch& launch, const Region& cell, const Connection& connection,
                           bool exchanges, bool watches_values)
    : launch_(launch),
      cell_(cell),
      box_(box_of(cell)),
      grid_(frameworks::word_grid(launch.target, box_.extent)) {
    const Extent& box = box_.extent;
    std::int64_t taken = exchanges ? exchanged_words(box, connection.members) : 1;
    const auto take = [&](std::int64_t words) {
        return static_cast<std::uint32_t>(std::exchange(taken, taken + words));
    };
    arrays_ = {to_int3(box),        take(1 + frameworks::word_workers(launch.target, box)),
               take(words_in(box)), take(words_in(box)),
               take(words_in(box)), take(0)};

    const Brick& in = launch.inputs.front();
    const Int3 start = to_int3(box_.start);
    const std::size_t value_bytes = parts_values(connection.members) ? size_of(in.type) : 0;
    kernel(launch_, "objects/runs.cl", "find_runs", in.type)(
        grid_, in.memory, in.shape, start, frameworks::magnitude_bits(in.type),
        static_cast<int>(connection.members), static_cast<int>(watches_values), arrays_, launch.scratch,
        launch.flags);
    kernel(launch_, "objects/join.cl", "number_runs")(grid_, arrays_, launch.scratch);
    kernel(launch_, "objects/join.cl", "join_runs")(grid_, in.memory, in.shape, start, value_bytes,
                                                    connection.connectivity, arrays_, launch.scratch);
    kernel(launch_, "objects/join.cl", "find_roots")(grid_, arrays_, launch.scratch);
    kernel(launch_, "objects/join.cl", "number_roots")(grid_, arrays_, launch.scratch);
}

std::uint32_t CellLabeller::count() const {
    std::uint32_t count = 0;
    launch_.scratch.read_bytes(&count, sizeof count, nullptr).get();
    return count;
}

void CellLabeller::read_objects(std::uint32_t count, const Marks& marks, void* into) const {
    // Before the objects, which take the same place in the scratch.
    const Index* seed = std::get_if<Index>(&marks);
    const std::uint32_t seeded =
        seed != nullptr && cell_.contains({*seed, {1, 1, 1}}) ? read_faces({{*seed, {1, 1, 1}}}).front() : 0;
    kernel(launch_, "objects/survey.cl", "find_firsts")(grid_, arrays_, launch_.scratch);
    if (std::holds_alternative<AboveOne>(marks)) {
        const Brick& in = launch_.inputs.front();
        kernel(launch_, "objects/marks.cl", "find_marks")(grid_, in.memory, in.shape, to_int3(box_.start),
                                                          arrays_, launch_.scratch);
    }
    if (const Axes* border = std::get_if<Axes>(&marks)) {
        const Int3& volume = launch_.inputs.front().shape.volume_extent;
        Index low{-1, -1, -1};
        Index high = low;
        for (int axis = 0; axis < 3; ++axis) {
            if (!(*border)[axis]) continue;
            if (box_.start[axis] == 0) low[axis] = 0;
            if (box_.end()[axis] == volume[axis]) high[axis] = box_.extent[axis] - 1;
        }
        kernel(launch_, "objects/survey.cl", "add_sizes")(
            grid_, to_int3(cell_.start - box_.start), to_int3(low), to_int3(high), arrays_, launch_.scratch);
    }
    launch_.scratch.read_bytes(into, count * sizeof(CellObject), nullptr).get();
    if (seeded == 0) return;
    std::byte* voxels =
        static_cast<std::byte*>(into) + (seeded - 1) * sizeof(CellObject) + offsetof(CellObject, voxels);
    std::memcpy(voxels, &CellObject::is_marked, sizeof CellObject::is_marked);
}

std::vector<CellRun> CellLabeller::read_runs() const {
    kernel(launch_, "objects/list_runs.cl", "count_runs")(grid_, arrays_, launch_.scratch);
    std::vector<CellRun> runs(count());
    kernel(launch_, "objects/list_runs.cl", "list_runs")(grid_, arrays_, launch_.scratch);
    launch_.scratch.read_bytes(runs.data(), runs.size() * sizeof(CellRun), nullptr).get();
    return runs;
}

std::vector<std::uint32_t> CellLabeller::read_voxels(std::uint32_t count) const {
    const Brick& in = launch_.inputs.front();
    kernel(launch_, "objects/list_voxels.cl", "list_voxels", in.type)(
        grid_, in.memory, in.shape, to_int3(box_.start), arrays_, launch_.scratch);
    std::vector<std::uint32_t> voxels(count);
    launch_.scratch.read_bytes(voxels.data(), voxels.size() * sizeof(std::uint32_t), nullptr).get();
    return voxels;
}

std::vector<std::uint32_t> CellLabeller::read_faces(const std::vector<Region>& faces) const {
    std::int64_t voxels = 0;
    for (const Region& face : faces) {
        if (face.empty()) continue;
        kernel(launch_, "objects/faces.cl", "copy_face")(
            frameworks::word_grid(launch_.target, face.extent), to_int3(face.start - box_.start),
            to_int3(face.extent), voxels, arrays_, launch_.scratch);
        voxels += voxel_count(face.extent);
    }
    std::vector<std::uint32_t> numbers(voxels);
    launch_.scratch.read_bytes(numbers.data(), numbers.size() * sizeof(std::uint32_t), nullptr).get();
    return numbers;
}

Kernel CellLabeller::kernel(const Launch& launch, std::string_view file, const std::string& name,
                            PixelType type) {
    return frameworks::mask_kernel(launch, file, name, type, {}, {kernel_struct<Arrays>("Cell")});
}

Kernel CellLabeller::paint_kernel(const Launch& launch, Gives gives) {
    return frameworks::mask_kernel(launch, "objects/paint.cl", "paint", launch.output->type,
                                   gives == Gives::input ? "-DKEEPS_INPUT=1" : "-DKEEPS_INPUT=0",
                                   {kernel_struct<Arrays>("Cell"), kernel_struct<Painting>("Painting")});
}

void CellLabeller::rehearse(const Launch& launch, std::optional<Gives> painting, const Marks& marks) {
    kernel(launch, "objects/runs.cl", "find_runs", launch.inputs.front().type);
    kernel(launch, "objects/join.cl", "join_runs");
    if (painting) {
        paint_kernel(launch, *painting);
        return;
    }
    kernel(launch, "objects/survey.cl", "find_firsts");
    if (std::holds_alternative<AboveOne>(marks)) kernel(launch, "objects/marks.cl", "find_marks");
    if (std::holds_alternative<Index>(marks) ||
        to_int3(launch.region.extent) != launch.inputs.front().shape.volume_extent)
        kernel(launch, "objects/faces.cl", "copy_face");
}

void CellLabeller::paint(Gives gives, const std::vector<std::uint32_t>& values) const {
    // Waiting keeps the values of only one cell in memory.
    launch_.scratch.write_bytes(values.data(), values.size() * sizeof(std::uint32_t), nullptr).get();
    const Brick& in = launch_.inputs.front();
    const Brick& out = *launch_.output;
    const Painting how{!values.empty(), gives == Gives::mask};
    paint_kernel(launch_, gives)(frameworks::row_grid(launch_.target, cell_.extent), in.memory, in.shape,
                                 out.memory, out.shape, to_int3(cell_.start),
                                 to_int3(cell_.start - box_.start), how, arrays_, launch_.scratch);
}

}  // namespace volfilter::objects
