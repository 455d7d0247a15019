#include "filters/objects/objects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "filters/objects/contacts.hpp"
#include "filters/objects/faces.hpp"
#include "filters/objects/look.hpp"
#include "graph/hooks.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter::objects {
namespace {

/// A cell takes a few launches that cannot be cut short, and numbers its runs in 31 bits.
constexpr std::int64_t most_cell_voxels = 1 << 28;
constexpr std::int64_t least_cell_voxels = 2048;
/// Thinner slabs are mostly halo and faces.
constexpr std::int64_t least_slab_depth = 8;

/// What the two stages share.
class Cells {
public:
    Cells(const VolumeInfo& input, PixelType output, Treatment treatment, Value<Look> look,
          std::string scratch)
        : treatment(std::move(treatment)),
          look(std::move(look)),
          input_(input),
          output_(output),
          scratch_(std::move(scratch)),
          tiling_{input.whole(), input.extent} {}

    std::size_t take_room(const Room& room) {
        tiling_.tile = room.cell ? intersection(input_.whole(), {{}, *room.cell}).extent : largest_cell(room);
        exchanges_ = exchanges(tiling_.tile);
        if (!exchanges_) return 0;
        const auto useful =
            std::min(static_cast<double>(room.tables), ObjectTable::most_memory(tiling_, input_.frames()));
        const std::size_t memory = std::max(static_cast<std::size_t>(useful), Pages::least_memory);
        table_.emplace(tiling_, input_.frames(), memory, scratch_);
        return memory + treatment.judge_memory;
    }

    const Tiling& tiling() const { return tiling_; }
    ObjectTable& table() { return table_.value(); }
    std::int64_t frames() const { return input_.frames(); }
    std::int64_t frame_of(std::int64_t time, std::int64_t channel) const {
        return channel * input_.times + time;
    }

    /// Whether the host has a part in it. Until there is room, it may.
    bool exchanges() const { return exchanges_; }
    std::size_t scratch(const Target& target) const {
        return CellLabeller::scratch(target, largest_box(tiling_.tile), members(), exchanges());
    }
    std::size_t host_memory() const { return host_memory(tiling_.tile); }

    CellLabeller label(const Launch& launch, const Region& cell, bool watches_values) const {
        const bool are_labels = treatment.of_labels && look->is_of_labels(launch.time, launch.channel);
        return {launch, cell, are_labels ? *treatment.of_labels : treatment.connection, exchanges(),
                watches_values};
    }

    /// For each piece of a cell, its object's value: from this process's table, or as another sent them.
    std::vector<std::uint32_t> values_of(std::int64_t frame, const Region& cell) {
        if (shares_.empty()) return table().values_of(frame, cell);
        return shares_.at({frame, cell.start.x, cell.start.y, cell.start.z});
    }
    void take_share(std::int64_t frame, const Region& cell, const Reduction::Partial& values) {
        shares_[{frame, cell.start.x, cell.start.y, cell.start.z}].assign(values.begin(), values.end());
    }

    const Treatment treatment;
    /// Only if the treatment depends on it.
    const Value<Look> look;

private:
    /// Those that take the most memory.
    Members members() const { return treatment.of_labels.value_or(treatment.connection).members; }
    bool exchanges(const Extent& cell) const {
        return cell != input_.extent || treatment.gives != Gives::labels;
    }

    Extent largest_box(Extent cell) const {
        for (int axis = 0; axis < 3; ++axis) cell[axis] = std::min(cell[axis] + 1, input_.extent[axis]);
        return cell;
    }

    std::size_t host_memory(const Extent& cell) const {
        const Extent box = largest_box(cell);
        return exchanges(cell) ? 4 * CellLabeller::exchanged_words(box, members()) +
                                     (cell == input_.extent ? 0 : 12 * CellLabeller::face_voxels(box))
                               : 0;
    }

    /// A GPU has a brick on both sides of the bus. Of several cells, two should be under way at a time.
    bool fits(const Extent& cell, const Room& room) const {
        const Extent box = largest_box(cell);
        if (voxel_count(cell) > most_cell_voxels) return false;
        const std::size_t scratch = 4 * CellLabeller::scratch_words(box, members(), exchanges(cell));
        const std::size_t bricks = voxel_count(box) * (size_of(input_.type) + size_of(output_));
        const std::size_t copies = cell == input_.extent ? 2 : 4;
        return scratch + host_memory(cell) + copies * bricks <= room.pass &&
               std::max(scratch, bricks) <= room.buffer / 8 * 7;
    }

    /// Slabs where they fit, because files are read and written in that order.
    Extent largest_cell(const Room& room) const {
        const Extent& volume = input_.extent;
        Extent cell = volume;
        while (!fits(cell, room) && cell.z > least_slab_depth)
            cell.z = std::max(ceil_div(volume.z, ceil_div(volume.z, cell.z * 4 / 5)), least_slab_depth);
        if (fits(cell, room)) return cell;
        for (cell = volume; !fits(cell, room) && voxel_count(cell) > least_cell_voxels;) {
            const int across = cell.z >= cell.y ? 2 : 1;
            const int axis = cell.x > 8 * cell[across] ? 0 : across;
            cell[axis] = ceil_div(cell[axis], 2);
        }
        return cell;
    }

    VolumeInfo input_;
    PixelType output_;
    std::string scratch_;
    Tiling tiling_;
    bool exchanges_ = true;
    std::optional<ObjectTable> table_;
    std::map<std::array<std::int64_t, 4>, std::vector<std::uint32_t>> shares_;
};

template <class Base>
class CellStage : public Base, public TakesAnyCell {
public:
    explicit CellStage(std::shared_ptr<Cells> cells) : cells_(std::move(cells)) {}

    double cost(const Target& /*target*/) const override { return 48; }
    Extent grain() const override { return cells_->tiling().tile; }
    Region needs(std::size_t /*input*/, const Region& output) const override { return box_of(output); }
    std::size_t scratch(const Target& target, const Extent& /*extent*/) const override {
        return cells_->scratch(target);
    }
    std::size_t host_memory() const override { return cells_->host_memory(); }

protected:
    Cells& cells() const { return *cells_; }

private:
    std::shared_ptr<Cells> cells_;
};

class FindStage final : public CellStage<Reduction>, public TakesRoom, public HasShares {
public:
    using CellStage::CellStage;

    std::size_t take_room(const Room& room) override { return cells().take_room(room); }
    bool reports() const override { return false; }
    std::vector<AnyValue> values() const override { return {cells().look}; }
    void rehearse(const Launch& launch) const override {
        CellLabeller::rehearse(launch, std::nullopt, cells().treatment.marks);
    }
    Partial run(const Launch& launch) const override {
        const Treatment& treatment = cells().treatment;
        const CellLabeller labeller = cells().label(launch, launch.region, false);
        Partial described = ObjectTable::describe(labeller, cells().tiling(), launch.region, treatment.marks);
        if (treatment.connection.members == Members::regions)
            describe_contacts(labeller, launch.region, treatment.connection.connectivity, described);
        return described;
    }
    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        cells().table().add(cells().frame_of(time, channel), partial);
    }
    void finish(Messages& messages) override {
        for (std::int64_t frame = 0; frame < cells().frames(); ++frame) {
            cells().table().join(frame, messages);
            cells().treatment.judge(cells().table(), frame, messages);
        }
    }

    void condense(std::vector<Partial>& partials) const override {
        condense_faces(cells().tiling(), partials);
    }
    Partial share_for(std::int64_t time, std::int64_t channel, const Region& cell) override {
        const std::vector<std::uint32_t> values = cells().values_of(cells().frame_of(time, channel), cell);
        return {values.begin(), values.end()};
    }
    void take_share(std::int64_t time, std::int64_t channel, const Region& cell,
                    const Partial& share) override {
        cells().take_share(cells().frame_of(time, channel), cell, share);
    }
};

class PaintStage final : public CellStage<MapStage> {
public:
    PaintStage(std::shared_ptr<Cells> cells, AnyValue objects)
        : CellStage(std::move(cells)), objects_(std::move(objects)) {}

    std::vector<AnyValue> values() const override {
        return {cells().exchanges() ? objects_ : AnyValue(), cells().look};
    }

    void rehearse(const Launch& launch) const override {
        CellLabeller::rehearse(launch, cells().treatment.gives);
    }
    void run(const Launch& launch) const override {
        const Treatment& treatment = cells().treatment;
        const Tiling own{launch.region, grain()};
        for (std::int64_t i = 0; i < own.size(); ++i) {
            const CellLabeller labeller = cells().label(launch, own[i], !treatment.mixed_warning.empty());
            std::vector<std::uint32_t> values;
            if (cells().exchanges()) {
                values = cells().values_of(cells().frame_of(launch.time, launch.channel), own[i]);
                if (values.size() != labeller.count())
                    throw Error("the input changed while its objects were found");
            }
            labeller.paint(treatment.gives, values);
        }
    }

    void on_flags(std::uint32_t /*flags*/, Messages& messages) const override {
        messages.warn(cells().treatment.mixed_warning);
    }

private:
    AnyValue objects_;
};

}  // namespace

int checked_connectivity(int connectivity) {
    if (connectivity != 6 && connectivity != 18 && connectivity != 26) {
        throw ArgumentError(fmt::format(
            "the connectivity is 6, 18 or 26, not {}; in an image, 6 gives 4 neighbours and 26 gives 8",
            connectivity));
    }
    return connectivity;
}

Node treat_objects(Graph& graph, const Node& input, Treatment treatment) {
    const VolumeInfo& info = input->info;
    const VolumeInfo output = treatment.gives == Gives::input || treatment.gives == Gives::voxels ? info
                              : treatment.gives == Gives::mask
                                  ? frameworks::with_values(info, PixelType::uint8, Content::mask)
                                  : frameworks::with_values(info, PixelType::uint32, Content::labels);
    if (info.content == Content::mask) treatment.mixed_warning.clear();
    if (Axes* border = std::get_if<Axes>(&treatment.marks)) {
        for (int axis = 0; axis < 3; ++axis) (*border)[axis] &= info.extent[axis] > 1;
    }

    const Value<Look> look =
        treatment.of_labels ? graph.reduce(std::make_shared<Look>(info.extent), {input}) : Value<Look>();
    const auto cells =
        std::make_shared<Cells>(info, output.type, std::move(treatment), look, graph.scratch());
    const AnyValue objects = graph.reduce(std::make_shared<FindStage>(cells), {input});
    return graph.map(std::make_shared<PaintStage>(cells, objects), {input}, output);
}

}  // namespace volfilter::objects
