#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "filters/measurement/percentiles.hpp"
#include "filters/render/casting.hpp"
#include "filters/render/labels_along_rays.hpp"
#include "filters/render/paint.hpp"
#include "filters/render/presets.hpp"
#include "graph/work.hpp"
#include "meaning/depth.hpp"
#include "meaning/unmarked.hpp"
#include "stores/store.hpp"
#include "volfilter/extend/components.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter::render {
namespace {

using Mode = Render::Mode;
using Preset = Render::Preset;

constexpr Meaning::Colour colour_of_masks{235, 208, 170};
constexpr std::int64_t most_channels = 8;

/// Where a volume's voxels come from.
struct Origin {
    explicit Origin(const Node& volume) {
        std::set<Node> seen;
        for (std::vector open{volume}; !open.empty();) {
            const Node node = open.back();
            open.pop_back();
            if (!seen.insert(node).second) continue;
            open.insert(open.end(), node->inputs.begin(), node->inputs.end());
            is_computed |= node->stage != nullptr || (node->inputs.empty() && !node->source);
            if (!node->source) continue;
            const Store* store = as_store(node->source);
            is_on_device |= store != nullptr && store->voxels() != nullptr;
            is_in_memory &= node->source->layout().is_in_memory();
        }
    }

    bool is_computed = false;
    bool is_on_device = false;
    bool is_in_memory = true;
};

class Renderer {
public:
    Renderer(Graph& graph, const Render& options, Camera camera, const VolumeInfo& input)
        : graph_(graph), options_(options), camera_(std::move(camera)), is_ct_(input.meaning.unit == "HU") {}

    Node projection(const Node& volume) const {
        const VolumeInfo& info = volume->info;
        Casting casting = casting_for(volume);
        casting.is_nearest |= !options_.interpolation && info.content == Content::labels;
        casting.projection.fill = static_cast<float>(options_.fill.value_or(is_ct_ ? -1000 : 0));
        VolumeInfo picture = picture_of(volume, PixelType::float32);
        picture.meaning.channel_names = info.meaning.channel_names;
        picture.meaning.channel_colours = info.meaning.channel_colours;
        if (options_.mode == Mode::xray && is_ct_)
            casting.projection = {.low = -1000, .scale = 0.001F, .floor = 0};
        if (options_.mode == Mode::mip) {
            picture.meaning.unit = info.meaning.unit;
        } else if (is_ct_) {
            picture.meaning.unit = "mm";
        }
        return cast(casting, volume, nullptr, picture);
    }

    Node shaded(const Node& volume) const {
        const VolumeInfo& info = volume->info;
        const bool has_look =
            options_.preset != Preset::automatic || options_.transfer || options_.range || options_.labels;
        if (!has_look && info.channels == 1) {
            if (info.content == Content::mask) return surface_of(volume, colour_of_masks, 3);
            if (info.content == Content::labels || is_taken_for_labels(volume))
                return surface_of(volume, std::nullopt, 3);
        }
        Node backdrop;
        if (options_.labels) {
            const Node labels = options_.labels->volume(graph_);
            require_fit(labels, volume);
            backdrop = surface_of(labels, std::nullopt, 2);
        }
        return info.channels == 1 ? layer_of(volume, backdrop, std::nullopt) : all_channels(volume, backdrop);
    }

private:
    bool is_taken_for_labels(const Node& volume) const {
        // A part of a picture depends on all of the volume too, and must look like the rest.
        Work& work = graph_.work();
        const bool may_examine = work.may_examine_inputs;
        work.may_examine_inputs |= work.broker == nullptr;
        const bool is_taken = meaning::looks_like_labels(graph_, volume);
        work.may_examine_inputs = may_examine;
        if (is_taken) {
            graph_.messages().warn(
                "render: the input looks like labels, so each value gets a colour of its own; say what it "
                "is with --content labels or --content intensity");
        }
        return is_taken;
    }

    Casting casting_for(const Node& volume) const {
        const bool is_asked = options_.transfer && options_.transfer->is_nearest;
        return {.mode = options_.mode,
                .scenes = camera_.scenes_in(volume->info),
                .volume = volume->info.extent,
                .is_nearest =
                    options_.interpolation ? options_.interpolation == Render::Sampling::nearest : is_asked};
    }

    VolumeInfo picture_of(const Node& volume, PixelType type) const {
        const VolumeInfo& info = volume->info;
        VolumeInfo picture{camera_.extent(),   type,
                           camera_.geometry(), std::max<std::int64_t>(info.times, camera_.pictures()),
                           info.channels,      info.time_step};
        picture.readers = info.readers;
        picture.metadata[meaning::camera_key] = camera_.text();
        picture.meaning.frame_times = info.meaning.frame_times;
        picture.meaning.frame_of_reference = info.meaning.frame_of_reference;
        return picture;
    }

    void require_fit(const Node& labels, const Node& volume) const {
        const VolumeInfo& own = labels->info;
        if (own.channels > 1 || (own.times > 1 && own.times != volume->info.times))
            throw VolumeError(
                "render: --labels takes one channel, with one time point or as many as the input");
        // A volume with no spacing makes no claim about where it lies.
        const bool are_placed = own.geometry.spacing_known && volume->info.geometry.spacing_known;
        if (!are_placed && own.extent != volume->info.extent) {
            throw VolumeError(
                fmt::format("render: the labels have {} voxels and the input {}, and without a spacing "
                            "nothing says how they lie",
                            to_string(own.extent), to_string(volume->info.extent)));
        }
    }

    /// Whole, a volume is neither copied nor cut, which a viewer's frames need. In slabs it has any size, and
    /// is computed only once for a turn.
    bool stays_whole(const Node& volume, const Origin& origin) const {
        if (origin.is_on_device) return true;
        if (origin.is_computed && camera_.pictures() > volume->info.times) return false;
        const VolumeInfo& info = volume->info;
        // Every device takes a buffer of 128 MiB, and those in use take 1 GiB.
        const std::size_t largest = std::size_t{origin.is_in_memory ? 1024U : 128U} << 20;
        const std::size_t needed =
            (origin.is_computed ? 32 : 2 * size_of(info.type)) * voxel_count(info.extent) +
            32 * voxel_count(camera_.extent()) + (1 << 20);
        return info.frame_bytes() <= largest && needed <= graph_.work().memory / 2;
    }

    /// The picture's components come as channels, and so do the backdrop's.
    Node cast(const Casting& casting, const Node& volume, const Node& backdrop,
              const VolumeInfo& picture) const {
        const Origin origin(volume);
        if (!stays_whole(volume, origin)) return cast_in_slabs(graph_, casting, volume, backdrop, picture);
        // The sampler rounds in its own way. So it serves only where the budget has no say.
        const bool samples = origin.is_on_device && !casting.is_painted;
        return frameworks::as_channels(
            graph_,
            cast_whole(graph_, casting, volume,
                       backdrop ? frameworks::as_components(graph_, backdrop) : nullptr, picture, samples));
    }

    Node surface_of(const Node& labels, const std::optional<Meaning::Colour>& colour, int components) const {
        Node paint = painted(graph_, labels, colour);
        if (!paint->info.geometry.spacing_known || !camera_.subject().spacing_known) {
            VolumeInfo info = paint->info;
            info.geometry = camera_.subject();
            paint = graph_.described_as(paint, info);
        }
        Casting casting = casting_for(paint);
        casting.shading = tabulate(transfer_of_labels(), {paint->info, 1, options_.background.colour});
        casting.is_nearest = false;
        casting.is_painted = true;
        casting.components = components;
        return cast(casting, paint, nullptr,
                    picture_of(paint, components == 2 ? PixelType::float32 : PixelType::uint8));
    }

    Preset preset_for(const VolumeInfo& info, bool is_channel) const {
        if (options_.preset != Preset::automatic) return options_.preset;
        if (options_.labels) return Preset::glass;
        if (is_ct_ && !options_.range) return Preset::ct;
        const bool is_microscopic = info.geometry.spacing_known && finest_spacing(info) < 0.002;
        return is_microscopic || (is_channel && info.content != Content::colour) ? Preset::microscopy
                                                                                 : Preset::automatic;
    }

    Value<Range> range_for(const Node& volume, Preset preset) const {
        if (is_in_hounsfield_units(preset)) return Range{};
        if (!options_.range) return usual_range(graph_, volume, Origin(volume).is_on_device);
        const auto range_of = [ends = *options_.range](const std::vector<Percentiles>& found) {
            const Range range{ends.low.is_percentile ? found[0].values[0] : ends.low.value,
                              ends.high.is_percentile ? found[0].values[1] : ends.high.value};
            if (std::abs(range.low) + std::abs(range.high) < 1e37 && range.low != range.high) return range;
            throw ArgumentError(fmt::format("--range takes two finite values that differ, and not {} and {}",
                                            range.low, range.high),
                                {.step = "render", .parameter = "range"});
        };
        const auto& [low, high] = *options_.range;
        if (!low.is_percentile && !high.is_percentile) return range_of({});
        return graph_.derive(range_of, percentiles_of(graph_, volume,
                                                      {low.is_percentile ? low.value : 0,
                                                       high.is_percentile ? high.value : 0}));
    }

    Value<Shading> shading_for(const Node& volume, const std::optional<Meaning::Colour>& tint,
                               const VolumeInfo& all) const {
        const Setting setting(volume->info, options_.opacity, options_.background.colour);
        if (options_.transfer)
            return tabulate(tint ? tinted(*options_.transfer, *tint) : *options_.transfer, setting);
        const Preset preset = preset_for(all, tint.has_value());
        return graph_.derive(
            [preset, tint, setting](const Range& range) {
                const Transfer transfer = transfer_of(preset, range, setting.diameter);
                return tabulate(tint ? tinted(transfer, *tint) : transfer, setting);
            },
            range_for(volume, preset));
    }

    Node layer_of(const Node& volume, const Node& backdrop, const std::optional<Meaning::Colour>& tint,
                  const VolumeInfo* all = nullptr) const {
        Casting casting = casting_for(volume);
        casting.shading = shading_for(volume, tint, all != nullptr ? *all : volume->info);
        casting.components = 3;
        return cast(casting, volume, backdrop, picture_of(volume, PixelType::uint8));
    }

    /// Each channel is drawn alone in its own colour, and what they change of the background is added up.
    Node all_channels(const Node& volume, const Node& backdrop) const {
        using frameworks::Expression;
        const VolumeInfo& info = volume->info;
        const bool is_colour = info.content == Content::colour;
        const std::int64_t count = is_colour ? std::min<std::int64_t>(info.channels, 3) : info.channels;
        if (count > most_channels || backdrop) {
            throw ArgumentError(
                fmt::format("it shades at most {} channels, and one with --labels; pick one with --channel",
                            most_channels),
                {.remedy = "channel"});
        }
        constexpr std::array<Meaning::Colour, 3> primaries{{{255, 0, 0}, {0, 255, 0}, {0, 0, 255}}};
        constexpr std::array<Meaning::Colour, most_channels> usual{{{60, 255, 80},
                                                                    {255, 60, 220},
                                                                    {50, 170, 255},
                                                                    {255, 200, 40},
                                                                    {255, 70, 50},
                                                                    {60, 255, 240},
                                                                    {160, 110, 255},
                                                                    {230, 230, 230}}};
        const auto& stated = info.meaning.channel_colours;
        const Expression background(
            Value<Numbers>(Numbers(options_.background.colour.begin(), options_.background.colour.end())));
        Expression sum = background;
        Node layer;
        for (std::int64_t i = 0; i < count; ++i) {
            const Meaning::Colour tint = is_colour                             ? primaries.at(i)
                                         : i < std::ssize(stated) && stated[i] ? *stated[i]
                                                                               : usual.at(i);
            layer = layer_of(graph_.channel(volume, i), nullptr, tint, &info);
            sum = sum + (Expression(layer) - background);
        }
        return frameworks::voxelwise(graph_, sum, layer, PixelType::uint8);
    }

    Graph& graph_;
    const Render& options_;
    Camera camera_;
    bool is_ct_;
};

/// An option that the others leave without effect is most likely a mistake.
void require_consistent(const Render& options, const VolumeInfo& input) {
    const auto refuse_if = [](bool holds, const char* option, const char* why) {
        if (holds) throw ArgumentError(fmt::format("--{} {}", option, why), {.parameter = option});
    };
    const bool gives_numbers = options.mode != Mode::shaded;
    const char* const only_shaded =
        "is for a shaded rendering; mip and xray give numbers, which colormap and overlay take";
    refuse_if(gives_numbers && options.preset != Preset::automatic, "preset", only_shaded);
    refuse_if(gives_numbers && options.transfer, "transfer", only_shaded);
    refuse_if(gives_numbers && options.labels, "labels", only_shaded);
    refuse_if(gives_numbers && options.range, "range", only_shaded);
    refuse_if(gives_numbers && options.opacity != 1, "opacity", only_shaded);
    refuse_if(
        gives_numbers && options.background.colour != Meaning::Colour{}, "background",
        "is for a shaded rendering; mip and xray give numbers, which 'colormap gray --invert' puts on white");
    refuse_if(options.mode != Mode::mip && options.fill, "fill", "is for --mode mip");
    refuse_if(options.transfer && options.preset != Preset::automatic, "preset",
              "and --transfer exclude each other");
    refuse_if(options.range && (options.transfer || is_in_hounsfield_units(options.preset)), "range",
              "places a preset that has no unit, and neither one for CT nor a transfer function");
    refuse_if(options.turn > 1 && input.times > 1 && options.turn != input.times, "turn",
              "takes one time point, or one for each of its pictures; pick one with --time");
    if (options.transfer) require_sound(*options.transfer);
}

}  // namespace

Node labels_along_rays(Graph& graph, const Node& labels, const Camera& camera) {
    const Render options{.mode = Mode::mip, .interpolation = Render::Sampling::nearest, .fill = 0};
    const Node found = Renderer(graph, options, camera, labels->info).projection(labels);
    VolumeInfo info = found->info;
    info.content = labels->info.content;
    info.meaning.label_colours = labels->info.meaning.label_colours;
    info.metadata.clear();
    return graph.described_as(found, std::move(info));
}

}  // namespace volfilter::render

namespace volfilter {

void Render::declare(Declaration<Render>& step) {
    step.name = "render";
    step.family = "Pictures";
    step.summary = "A picture of the whole volume: shaded, its maxima, or an X-ray";
    step.definition =
        "Casts a ray through each pixel, and samples it trilinearly every half voxel from where it enters "
        "the volume "
        "to where it leaves. shaded composites colours and opacities from front to back, under a light, and "
        "gives "
        "uint8 colour. By default it draws masks and labels as smooth surfaces, takes the preset ct where "
        "the unit is "
        "HU, and otherwise finds where matter begins from the histogram. mip gives the greatest sample, and "
        "xray the "
        "integral in value times millimetres, both as float32. In HU, xray integrates max(HU + 1000, 0) / "
        "1000, which "
        "gives millimetres of water. Values that are not finite count as empty. The picture has square "
        "pixels, is "
        "never mirrored, and lies in the world at right angles to the camera, through the point that it "
        "looks at.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.example = "render --clip superior --azimuth 30deg --elevation 35deg --zoom 1.4";
    step.option("mode", &Render::mode, "What a ray makes of its samples");
    step.option("view", &Render::view,
                "The side that the camera is on; else anterior, or the face of a stack that is thin or has "
                "no anatomy");
    step.option("azimuth", &Render::azimuth, "Moves the camera round to its right");
    step.option("elevation", &Render::elevation, "And then up");
    step.option("preset", &Render::preset, "Colours and opacities. Those for CT take the values as HU");
    step.option("transfer", &Render::transfer,
                "Your own: rows of 'value red green blue opacity', or 3D Slicer's .vp");
    step.option("range", &Render::range,
                "Where matter begins and where it is brightest, in numbers or percentiles")
        .word_count = 2;
    step.option("opacity", &Render::opacity, "A factor for the scan's density").within(0, 1000);
    step.option("labels", &Render::labels, "Draws these in colour, within a scan that is then like glass")
        .type = "volume";
    step.option("size", &Render::size, "The picture's width and height");
    step.option("turn", &Render::turn, "So many pictures of a full turn, as time points").within(1, 3600);
    step.option("at", &Render::at, "The point to look at; else the volume's centre");
    step.option("zoom", &Render::zoom, "Enlarges. At 1, the volume fits from every side").within(1e-3, 1e4);
    step.option("pixel", &Render::pixel, "The size of a pixel at that point, before the zoom");
    step.option("perspective", &Render::perspective,
                "Rays spread from an eye, which sees the volume under 30 degrees");
    step.option("distance", &Render::distance, "Puts that eye, or the X-ray source, so far from the point");
    step.option("clip", &Render::clip,
                "Takes away a side: left, superior@POINT, or a normal in RAS such as 1,1,0@POINT. It may be "
                "repeated");
    step.option("step", &Render::step, "Between the samples of a ray; else half a voxel");
    step.option("interpolation", &Render::interpolation,
                "Else linear, or nearest for the mip and xray of labels");
    step.option("background", &Render::background, "black, white, #rrggbb or red,green,blue up to 255");
    step.option("fill", &Render::fill, "Of a mip, where a ray meets no value; else 0, or -1000 in HU");
}

Node Render::lower(Graph& graph, const Node& input) const {
    render::require_consistent(*this, input->info);
    if (transfer && !transfer->path.empty()) graph.note_input_file(transfer->path);
    const render::Renderer renderer(graph, *this, {*this, input->info}, input->info);
    if (mode != Mode::shaded) {
        if (!fill && meaning::has_ground_below_zero(graph, input)) {
            graph.messages().warn(fmt::format(
                "render: much of the input lies far below 0, but its unit is not known to be HU, so 0 counts "
                "as empty; for a CT, {}",
                mode == Mode::mip ? "give --fill -1000" : "put calc 'max(v + 1000, 0) / 1000' first"));
        }
        graph.work().picks_values = mode == Mode::mip;  // which keeps the unit
        return renderer.projection(input);
    }
    const Node picture = renderer.shaded(input);
    return graph.described_as(picture,
                              frameworks::with_values(picture->info, PixelType::uint8, Content::colour));
}

}  // namespace volfilter
