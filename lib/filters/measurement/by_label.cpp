#include "filters/measurement/by_label.hpp"

#include <fmt/core.h>

#include <bit>
#include <unordered_map>

#include "core/tiling.hpp"
#include "filters/measurement/sorted_tallies.hpp"
#include "frameworks/wide/codes.hpp"
#include "frameworks/wide/host_rows.hpp"
#include "frameworks/wide/terms.hpp"
#include "graph/hooks.hpp"
#include "volfilter/extend/common.hpp"

namespace volfilter {
namespace {

namespace wide = frameworks::wide;

constexpr const char* how_to_get_labels =
    "'threshold' and 'label' make labels, and '--interpolation label' keeps them";

class LabelReduction final : public Reduction, public TakesRoom, public TakesWideVoxels {
public:
    LabelReduction(Graph& graph, Selection groups, bool has_float_labels, Value<wide::Dictionary> codes,
                   LabelTable table, TableWriter writer)
        : groups_(std::move(groups)),
          has_float_labels_(has_float_labels),
          codes_(std::move(codes)),
          table_(std::move(table)),
          writer_(std::move(writer)),
          messages_(graph.messages()),
          folder_(graph.scratch()) {}

    /// Returns what it keeps for sorting.
    std::size_t take_room(const Room& room) override {
        device_bytes_ = std::min<std::size_t>({room.pass / 8, room.buffer / 2, 8 << 20});
        const VolumeInfo& info = groups_.input->info;
        const std::size_t enough =
            128 * std::min<std::size_t>(voxel_count(info.extent) * info.frames(), 4 << 20);
        sorting_bytes_ = std::max(std::min(room.tables, enough), SortedTallies::least_memory);
        return sorting_bytes_;
    }

    bool reports() const override { return false; }
    double cost(const Target& /*target*/) const override { return 64; }
    std::vector<AnyValue> values() const override { return {codes_}; }
    std::size_t scratch(const Target& target, const Extent& extent) const override {
        if (table_.on_host) return 0;
        const Sizes sizes = sizes_of(target, extent);
        return sizeof(std::uint32_t) * (sizes.first_cursor + 2 * sizes.width * sizes.rows);
    }
    /// A copy of the device's tables, and a partial value.
    std::size_t host_memory() const override {
        return device_bytes_ +
               sizeof(std::uint64_t) * slot_words() * (tallies_in_a_partial + (1 << least_slot_bits));
    }

    void rehearse(const Launch& launch) const override {
        if (!table_.on_host) run(launch);
    }
    /// A partial value is labels, each followed by its tally.
    Partial run(const Launch& launch) const override {
        if (table_.on_host) return gather_on_host(launch);
        Partial partial;
        for (std::size_t i = 0; i < table_.labelled.size(); ++i) {
            std::vector<Brick> inputs = launch.inputs;
            std::swap(inputs.front(), inputs[table_.labelled[i]]);
            gather(launch.with(inputs, nullptr), static_cast<int>(i), partial);
        }
        return partial;
    }

    void merge(std::int64_t time, std::int64_t channel, const Partial& partial) override {
        if (!sorted_) sorted_.emplace(table_.shape, sorting_bytes_, folder_, messages_);
        const auto group = static_cast<std::uint64_t>(groups_.group_of(time, channel));
        for (std::size_t i = 0; i < partial.size(); i += slot_words())
            sorted_->add(group << 32 | partial[i], {&partial[i + 1], table_.shape.words});
    }

    void write_rows(const std::vector<LabelColumns>& more) {
        std::uint32_t greatest = 0;
        std::size_t columns = 0;
        sorted_.value().finish([&](std::uint64_t key, Tally tally) {
            const auto label = static_cast<std::uint32_t>(key);
            greatest = std::max(greatest, label);
            const auto group = static_cast<std::int64_t>(key >> 32);
            TableRow row = groups_.row_start(group);
            row.reserve(columns);
            row.push_back(codes_ ? codes_->value_of_code(label) : label);
            TableWriter::Texts texts;
            if (table_.names) {
                const auto name =
                    table_.names->find(static_cast<std::int64_t>(static_cast<std::uint64_t>(row.back())));
                texts.emplace_back(row.size(), name != table_.names->end() ? name->second : "");
            }
            table_.describe(tally, row);
            for (const LabelColumns& add : more) add(group, label, row);
            columns = row.size() + texts.size();
            writer_.add(std::move(row), texts);
        });
        sorted_.reset();
        if (has_float_labels_ && greatest >= 1U << 24) {
            messages_.warn(fmt::format(
                "{}: as float32, labels past 16777216 may have run together; store them as integers",
                table_.step));
        }
        writer_.finish();
    }

private:
    /// The first words of the scratch; see by_label.cl.
    enum Header : std::size_t { stopped, has_wrong_label, wrong_label, header_words };
    static constexpr int least_slot_bits = 4;
    static constexpr std::size_t tallies_in_a_partial = 32;

    struct Sizes {
        std::int64_t width;  ///< of the grid
        std::int64_t rows;
        std::size_t tables;
        std::size_t first_cursor;  ///< the word after the tables
    };

    std::size_t slot_words() const { return 1 + table_.shape.words; }

    Sizes sizes_of(const Target& target, const Extent& extent) const {
        Sizes sizes{1, frameworks::cpu_workers(target, extent), 1, 0};
        if (target.uses_cpu_schedule()) {
            sizes.tables = sizes.rows;
        } else {
            constexpr std::int64_t line_length = 64;
            const std::int64_t items =
                std::min<std::int64_t>({extent.x * ceil_div(extent.y, line_length) * extent.z,
                                        1024L * target.device.info().compute_units,
                                        static_cast<std::int64_t>(device_bytes_ / 16 + 1)});
            sizes.width = frameworks::group_width;
            sizes.rows = round_up(ceil_div(items, sizes.width), frameworks::group_rows(target));
        }
        const std::size_t slots = std::min<std::size_t>(device_bytes_ / sizeof(std::uint32_t) / slot_words(),
                                                        2 * voxel_count(extent));
        sizes.first_cursor = header_words + slot_words() * std::max(slots, sizes.tables << least_slot_bits);
        return sizes;
    }

    void gather(const Launch& launch, int parameter, Partial& partial) const {
        const Sizes sizes = sizes_of(launch.target, launch.region.extent);
        const Grid grid(sizes.width, sizes.rows);
        const Kernel tally = frameworks::built_in(launch, table_.file, "tally_labels", table_.options);
        if (launch.is_rehearsal()) return;
        const Brick& labels = launch.inputs.front();
        const Brick& second = launch.inputs.back();
        const std::size_t most_slots = (sizes.first_cursor - header_words) / slot_words() / sizes.tables;
        const int most_bits = static_cast<int>(std::bit_width(most_slots)) - 1;

        // Tables take time to clear and to read, so they start small, and grow each time that they fill up.
        const auto words = std::make_shared<std::vector<std::uint32_t>>();
        words->reserve(sizes.first_cursor);
        for (int bits = std::min(10, most_bits), resumes = 0;;
             bits = std::min(bits + 2, most_bits), resumes = 1) {
            const std::size_t count = header_words + (sizes.tables * slot_words() << bits);
            const std::size_t bytes = count * sizeof(std::uint32_t);
            words->assign(count, 0);
            const Future<void> cleared = launch.scratch.write_bytes(words->data(), bytes, words);
            const Future<void> tallied = tally(grid, labels.memory, labels.shape, second.memory, second.shape,
                                               to_int3(launch.region.start), to_int3(launch.region.extent),
                                               parameter, bits, resumes, sizes.first_cursor, launch.scratch);
            launch.scratch.read_bytes(words->data(), bytes, words).get();
            cleared.get();
            tallied.get();
            hand_over(*words, launch, partial);
            if ((*words)[stopped] == 0) return;
            messages_.check();
        }
    }

    /// The labels are `uint32`.
    Partial gather_on_host(const Launch& launch) const {
        const std::size_t words = table_.shape.words;
        const std::size_t most = std::max(device_bytes_ / (sizeof(std::uint64_t) * (words + 16)),
                                          std::size_t{1} << least_slot_bits);
        std::unordered_map<std::uint32_t, Partial> tallies;
        const auto empty = [&] {
            for (const auto& [label, tally] : std::exchange(tallies, {})) {
                Partial carried(slot_words());
                carried[0] = label;
                table_.shape.add(std::span(carried).subspan(1), tally);
                (*launch.merge)(carried);
            }
        };
        const std::size_t labelled = table_.labelled.front();
        wide::share_rows(launch, 1, [&](std::size_t /*task*/, const wide::HostRow& row) {
            const auto* labels = row.of<std::uint32_t>(labelled);
            for (std::int64_t x = 0, end = 0; x < row.length; x = end) {
                while (end < row.length && labels[end] == labels[x]) ++end;
                if (labels[x] == 0) continue;
                if (tallies.size() == most && !tallies.contains(labels[x])) empty();
                table_.on_host(tallies.try_emplace(labels[x], words).first->second.data(),
                               {row.start + Index{x, 0, 0}, {end - x, 1, 1}}, row.of(1 - labelled) + x);
            }
        });
        empty();
        return {};
    }

    void hand_over(const std::vector<std::uint32_t>& words, const Launch& launch, Partial& partial) const {
        if (words[has_wrong_label] != 0) {
            throw VolumeError(
                fmt::format("{}: {:.9g} is no label, as those are whole numbers from 0 to 4294967295; {}",
                            table_.step, std::bit_cast<float>(words[wrong_label]), how_to_get_labels));
        }
        for (std::size_t slot = header_words; slot < words.size(); slot += slot_words()) {
            if (words[slot] == 0) continue;
            if (partial.size() == tallies_in_a_partial * slot_words()) {
                (*launch.merge)(partial);
                partial.clear();
            }
            partial.insert(partial.end(), &words[slot], &words[slot] + slot_words());
        }
    }

    Selection groups_;
    bool has_float_labels_;
    Value<wide::Dictionary> codes_;
    LabelTable table_;
    TableWriter writer_;
    Messages& messages_;
    std::string folder_;
    std::size_t device_bytes_ = 0;
    std::size_t sorting_bytes_ = SortedTallies::least_memory;
    std::optional<SortedTallies> sorted_;
};

}  // namespace

void add_label_table(Graph& graph, const Selection& groups, const Node& other, LabelTable table,
                     TableWriter writer) {
    if (groups.groups() > UINT32_MAX) throw ArgumentError("it takes at most 4294967295 frames");
    std::vector<Node> inputs{groups.input};
    if (other) inputs.push_back(other);
    const bool has_float_labels = std::ranges::any_of(
        table.labelled, [&](std::size_t input) { return inputs[input]->info.type == PixelType::float32; });
    const bool has_wide_labels = std::ranges::any_of(
        table.labelled, [&](std::size_t input) { return !is_native(inputs[input]->info.type); });
    Value<wide::Dictionary> dictionary;
    if (has_wide_labels || table.on_host) {
        const PixelType type = has_wide_labels ? PixelType::uint64 : PixelType::uint32;
        const std::string refusal =
            fmt::format("{}: a value is no label, as those are whole numbers from 0 to {}; {}", table.step,
                        static_cast<std::uint64_t>(wide::highest(type)), how_to_get_labels);
        std::vector<Node> labels;
        labels.reserve(table.labelled.size());
        for (const std::size_t input : table.labelled)
            labels.push_back(wide::unchanged_in(graph, type, inputs[input], refusal));
        const wide::Codes codes(graph, labels);
        for (std::size_t i = 0; i < labels.size(); ++i) inputs[table.labelled[i]] = codes[i];
        dictionary = codes.dictionary();
    }
    const auto passes = std::exchange(table.more, {});
    const auto reduction = std::make_shared<LabelReduction>(graph, groups, has_float_labels, dictionary,
                                                            std::move(table), std::move(writer));
    const Value<LabelReduction> tallied = graph.reduce(reduction, inputs);
    using More = std::vector<LabelColumns>;
    const auto joined = [](More before, const LabelColumns& next) {
        before.push_back(next);
        return before;
    };
    Value<More> more(More{});
    for (const auto& add_pass : passes) more = graph.derive(joined, more, add_pass(inputs));
    graph.deliver(
        [reduction](const LabelReduction& /*tallied*/, const More& all) { reduction->write_rows(all); },
        tallied, more);
}

}  // namespace volfilter
