#include "volfilter/preview.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

#include "core/text.hpp"
#include "filters/pictures/painting.hpp"
#include "graph/work.hpp"
#include "io/common/messages.hpp"
#include "io/preview/cells.hpp"
#include "io/preview/page.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter::io::preview {
namespace {

using pictures::Levels;

/// Of those panels. It leaves out the lowest value, which is mostly padding, and half a percent at each end.
Levels window_of(const Cells& cells, std::size_t first, std::size_t end) {
    std::vector<float> values;
    for (std::size_t panel = first; panel < end; ++panel) {
        const Volume& own = cells.of(0, panel);
        std::ranges::copy_if(std::span(own.data<float>(), voxel_count(own.extent())),
                             std::back_inserter(values), [](float value) { return std::isfinite(value); });
    }
    if (values.empty()) return {};
    const float lowest = std::ranges::min(values);
    std::erase(values, lowest);
    if (values.empty()) return pictures::usable_levels(lowest, lowest);
    const auto ranked = [&](std::size_t rank) {
        std::ranges::nth_element(values, values.begin() + static_cast<std::ptrdiff_t>(rank));
        return values[rank];
    };
    const float low = ranked(values.size() / 200);
    const float high = ranked(values.size() - 1 - values.size() / 200);
    // A few distinct values, as in a mask, must all stand out from the background.
    return {low == ranked(values.size() / 10) ? lowest : low, high};
}

class CellSource final : public Source {
public:
    CellSource(std::shared_ptr<const Cells> cells, std::size_t input, std::size_t panel)
        : cells_(std::move(cells)), input_(input), panel_(panel), info_(cells_->info_of(input, panel)) {}

    const VolumeInfo& info() const override { return info_; }
    void read(std::int64_t /*frame*/, const Region& region, const VoxelSpan& into) override {
        copy_voxels(cells_->of(input_, panel_).frame(0).part(region), into);
    }

private:
    std::shared_ptr<const Cells> cells_;
    std::size_t input_;
    std::size_t panel_;
    VolumeInfo info_;
};

/// The window for the slices, and that for the projection.
std::array<Value<std::vector<Levels>>, 2> windows_of(Graph& graph, const Value<Cells>& cells,
                                                     const Preview& wishes) {
    if (wishes.window) {
        const auto [level, width] = *wishes.window;
        if (!(level - width / 2 < level + width / 2 && std::abs(level) + width <= FLT_MAX))
            throw ArgumentError("a window is finite, and its width is above 0", {.parameter = "window"});
        const std::vector given{Levels{level - width / 2, level + width / 2}};
        return {given, given};
    }
    const auto of_slices = [](const Cells& all) {
        return std::vector{window_of(all, 0, all.layout().panels.size() - (all.layout().projects ? 1 : 0))};
    };
    const auto of_projection = [](const Cells& all, const std::vector<Levels>& slices) {
        const Levels own = window_of(all, all.layout().panels.size() - 1, all.layout().panels.size());
        return std::vector{Levels{std::min(own.low, slices[0].low), own.high}};
    };
    const Value<std::vector<Levels>> slices = graph.derive(of_slices, cells);
    return {slices, graph.derive(of_projection, cells, slices)};
}

/// Fills the page with a slice of each panel's cells. `taken` are those, once their inputs have been read.
void draw_panels(Graph& graph, const std::shared_ptr<const Cells>& cells, const Value<Cells>& taken,
                 const Preview& wishes, Page& page) {
    const PageLayout& layout = cells->layout();
    const std::vector<VolumeInfo>& inputs = cells->inputs();
    const bool is_shaded = inputs.front().content != Content::labels;
    const auto windows =
        is_shaded ? windows_of(graph, taken, wishes) : std::array<Value<std::vector<Levels>>, 2>{};
    for (std::size_t i = 0; i < layout.panels.size(); ++i) {
        const auto pixels_of = [&](std::size_t input, double fill) {
            const auto source = std::make_shared<CellSource>(cells, input, i);
            Slice slice = layout.panels[i].slice;
            slice.fill = fill;
            return slice.lower(graph,
                               graph.work().add({.info = source->info(), .source = source, .after = taken}));
        };
        const bool is_projection = layout.projects && i + 1 == layout.panels.size();
        const Node values = pixels_of(0, is_shaded ? NAN : 0);
        Node picture = is_shaded ? values : Colormap{}.lower(graph, values);
        if (is_shaded || inputs.size() > 1) {
            const pictures::Shading shading =
                is_shaded ? pictures::Shading{values,
                                              {pictures::ramp_of(Colormap::Name::gray)},
                                              windows[is_projection ? 1 : 0]}
                          : pictures::shading_of(graph, picture, {});
            picture = pictures::paint(
                graph, values->info, shading,
                {inputs.size() > 1 ? pixels_of(1, 0) : nullptr, wishes.outline ? 1 : 0.4, wishes.outline});
        }
        graph.write(picture, page.sink_for(layout.panels[i].pixels));
    }
}

void warn_of_frames(const MessageHandler& warn, const VolumeInfo& info, const std::string& path) {
    if (info.frames() == 1) return;
    io::warn(warn, "{} shows the first time point and channel; pick others with --time and --channel", path);
}

/// Draws cells that are at hand, and reads no input.
struct Drawing {
    std::shared_ptr<const Cells> cells;
    std::shared_ptr<Page> page;

    static void declare(Declaration<Drawing>& step) {
        step.name = "preview";
        step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    }
    Node lower(Graph& graph, const Node& input) const {
        draw_panels(graph, cells, *cells, {}, *page);
        return input;
    }
};

class PreviewSink final : public Sink {
public:
    PreviewSink(std::string path, WriteOptions options)
        : path_(std::move(path)), options_(std::move(options)) {}

    std::vector<std::string> files() const override { return {path_}; }
    Layout layout() const override { return {.working_memory = cells_ ? cells_->host_memory() : 0}; }

    void begin(const VolumeInfo& info) override {
        cells_ = std::make_shared<Cells>(PageLayout(info, {}, {}), std::vector{info});
        page_ = std::make_shared<Page>(path_, cells_->layout());
        page_->begin(info);
        warn_of_frames(options_.on_warning, info, path_);
    }

    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        cells_->take(0, frame, region, voxels);
    }

    void flush() override {
        if (!cells_) return;
        RunOptions within;
        within.memory = 3 * voxel_count(cells_->layout().extent);  // what the encoding takes afterwards
        Pipeline(Drawing{std::exchange(cells_, nullptr), page_})
            .run(as_source(Volume(VolumeInfo{})), nullptr, within);
        page_->flush();
    }

    void commit() override {
        flush();
        page_->commit();
        discard();
    }

    void discard() noexcept override {
        cells_.reset();
        page_.reset();
    }

private:
    std::string path_;
    WriteOptions options_;
    std::shared_ptr<Cells> cells_;
    std::shared_ptr<Page> page_;
};

}  // namespace
}  // namespace volfilter::io::preview

namespace volfilter {

std::shared_ptr<Sink> create_preview(const std::string& png_path, const WriteOptions& options) {
    return std::make_shared<io::preview::PreviewSink>(png_path, options);
}

void Preview::declare(Declaration<Preview>& step) {
    step.name = "preview";
    step.family = "Pictures";
    step.summary = "Draw three slices and a maximum projection";
    step.definition =
        "Draws the first time point and channel at true proportions, with orientation letters. The slices "
        "are "
        "planes of the volume's own voxels. Passes its volume on.";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "preview look.png";
    step.argument("file", &Preview::file, "The PNG file to write");
    step.option("overlay", &Preview::overlay, "Labels or a mask to draw over it, on any grid").type =
        "volume";
    step.option("outline", &Preview::outline, "Draws only the edges of those");
    step.option("window", &Preview::window,
                "By default it leaves out the lowest value, and half a percent at each end")
        .word_count = 2;
    step.option("at", &Preview::at, "Where the slices meet; by default in the middle");
    step.option("montage", &Preview::montage, "Draws so many axial slices instead, evenly spaced")
        .within(1, 400);
}

Node Preview::lower(Graph& graph, const Node& input) const {
    using namespace io::preview;
    if (!text::lower(file).ends_with(".png"))
        throw ArgumentError(fmt::format("{} does not end in .png", file));
    if (at && montage) throw ArgumentError("--at has no effect on a montage", {.parameter = "at"});
    if (outline && !overlay)
        throw ArgumentError("--outline has no effect without --overlay", {.parameter = "outline"});
    warn_of_frames(std::bind_front(&Messages::warn, &graph.messages()), input->info, file);

    std::vector nodes{input};
    std::vector inputs{input->info};
    if (window) inputs[0].content = Content::intensity;
    if (overlay) {
        nodes.push_back(pictures::labels_on(graph, overlay->exact_volume(graph), input->info));
        inputs.emplace_back(nodes.back()->info).content = Content::labels;
    }
    const auto cells = std::make_shared<Cells>(PageLayout(input->info, at, montage), std::move(inputs));
    const auto page = std::make_shared<Page>(file, cells->layout());
    draw_panels(graph, cells, graph.on_host(cells, nodes), *this, *page);
    graph.attach(page);
    return input;
}

void ValueText<Preview::Levels>::read(Value& value, std::string_view text, const Catalogue& from) {
    const std::vector<std::string_view> words = text::words(text);
    if (words.size() != 2)
        throw ArgumentError(fmt::format("'{}' is not a level and a width, such as 40 400", text));
    ValueText<double>::read(value.level, words[0], from);
    ValueText<double>::read(value.width, words[1], from);
}

std::vector<std::string> ValueText<Preview::Levels>::write(const Value& value) {
    return {fmt::format("{} {}", value.level, value.width)};
}

}  // namespace volfilter
