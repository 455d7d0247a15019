#include "volfilter/filters/surface.hpp"

#include <fmt/core.h>

#include <cmath>

#include "filters/surface/extraction.hpp"
#include "graph/work.hpp"
#include "meaning/labels.hpp"
#include "meaning/unmarked.hpp"
#include "volfilter/extend/voxelwise.hpp"
#include "volfilter/on_device.hpp"

namespace volfilter {
namespace {

constexpr int usual_rounds_for_labels = 6;
/// Stands for every value that is no label.
constexpr std::uint32_t no_label = UINT32_MAX;

void require_one_frame(const VolumeInfo& info) {
    if (info.times > 1) {
        throw ArgumentError(
            fmt::format("a surface is of one time point, and there are {}; pick one with --time", info.times),
            {.remedy = "time"});
    }
    if (info.channels > 1) {
        throw ArgumentError(
            fmt::format("a surface is of one channel, and there are {}; pick one with --channel",
                        info.channels),
            {.remedy = "channel"});
    }
}

/// In a native type, and each on its own side of the level.
Node intensities_of(Graph& graph, const Node& input, double level) {
    using frameworks::Expression;
    Node values = meaning::fit_to_average(graph, input, "leave out --iso for a surface of each");
    if (is_native(values->info.type)) return values;
    Node narrowed = graph.work().narrow(graph, values);
    if (is_integer(values->info.type)) return narrowed;
    // Rounding may lift a value to the level, but never takes one below it.
    const double below = std::nextafter(static_cast<float>(level), -INFINITY);
    const Expression sided =
        Expression::where(Expression(values) < level, Expression::min(narrowed, below), narrowed);
    return frameworks::voxelwise(graph, sided, narrowed, PixelType::float32);
}

/// Whether common readers merge equal positions across labels, which leaves edges with four triangles.
bool is_welded_by_readers(MeshFormat format) {
    return format == MeshFormat::stl || format == MeshFormat::ply || format == MeshFormat::obj;
}

/// As integers of up to 32 bits.
Node labels_of(Graph& graph, const Node& input) {
    using frameworks::Expression;
    const VolumeInfo& info = input->info;
    if (info.content == Content::mask || info.content == Content::labels) {
        meaning::require_true_mark(graph, input);
    } else if (!meaning::looks_like_labels_or_mask(graph, input)) {
        throw ArgumentError(
            "the input is not known to be labels or a mask. Give --iso with the level of its surface, or put "
            "'treat-as labels' first",
            {.remedy = "iso"});
    }
    if (info.content == Content::mask)
        return frameworks::voxelwise(graph, !!Expression(input), input, PixelType::uint8, Content::mask);
    if (is_native(info.type) && is_integer(info.type)) return input;
    const Expression whole = Expression(input).to(PixelType::uint32);
    return frameworks::voxelwise(
        graph, Expression::where(whole == input, whole, Expression(no_label).to(PixelType::uint32)), input,
        PixelType::uint32, Content::labels);
}

}  // namespace

void ValueText<MeshFile>::read(MeshFile& value, std::string_view text, const Catalogue& from) {
    value = std::string(text);
    value.strips_metadata = from.strip_metadata;
    surface::format_of(value.path);
}

std::vector<std::string> ValueText<MeshFile>::write(const MeshFile& value) {
    return {value.path};
}

void Surface::declare(Declaration<Surface>& step) {
    step.name = "mesh";
    step.family = "Shape";
    step.summary = "Makes a closed surface at one level, or one for each label";
    step.definition =
        "With --iso, the surface parts the values at or above that level from the rest, and has the vertices "
        "of marching cubes. Without it, each label gets the faces of its voxels as a surface, and neighbours "
        "share their walls, which STL, PLY and OBJ part by a few thousandths of a voxel. Surfaces are "
        "manifold, face outward, and are closed half a voxel beyond the "
        "outermost voxels' centres. Smoothing keeps their volumes, and moves no vertex by half a voxel along "
        "any axis. Files are in world millimetres, and say whether that is LPS, as in STL, or RAS, as in all "
        "others. The volume passes on unchanged.";
    step.example = "mesh head.stl --iso 60";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.measures = true;
    step.argument("file", &Surface::file, "A name that ends in .stl, .ply, .obj, .vtp or .glb");
    step.option("iso", &Surface::iso, "The level. Default: a surface for each label");
    step.option("smooth", &Surface::smooth, "Rounds of smoothing. Default: 6 for labels, and 0 with --iso")
        .within(0, 1000);
    step.result<Mesh>("mesh", "Vertices in RAS millimetres, triangles, and each triangle's label");
}

Node Surface::lower(Graph& graph, const Node& input) const {
    using namespace surface;
    require_one_frame(input->info);
    if (iso && !std::isfinite(*iso))
        throw ArgumentError("--iso must be a finite number", {.parameter = "iso"});
    Extraction::Ends ends{nullptr, graph.work().hands_over_values, graph.scratch(),
                          iso ? fmt::format("no voxel is {} or more", *iso) : "every voxel is 0"};
    if (file) {
        ends.file =
            std::make_shared<MeshSink>(file->path, file->strips_metadata ? Meaning{} : input->info.meaning);
        graph.attach(ends.file);
        if (!input->info.geometry.spacing_known)
            graph.messages().warn(
                "mesh: the input has no spacing, so a voxel is written as 1 mm; --spacing gives one");
    } else if (!ends.reports) {
        throw ArgumentError(
            "its file is missing: a name that ends in .stl, .ply, .obj, .vtp or .glb comes straight after "
            "the step, as in 'mesh head.stl --iso 60'",
            {.parameter = "file"});
    }

    const Node values = iso ? intensities_of(graph, input, *iso) : labels_of(graph, input);
    const VolumeInfo& info = values->info;
    const double highest = highest_value(info.type);
    if (iso && *iso > highest) {
        throw VolumeError(fmt::format("there is no surface, as no {} reaches {}", to_string(info.type), *iso),
                          {.step = "mesh", .remedy = "iso"});
    }
    const bool keeps_apart = file && is_welded_by_readers(format_of(file->path));
    const Recipe recipe =
        iso ? Recipe::of_level(info, *iso, smooth.value_or(0))
            : Recipe::of_labels(info, static_cast<std::uint32_t>(std::min<double>(highest, no_label - 1)),
                                smooth.value_or(usual_rounds_for_labels), keeps_apart);
    graph.reduce(std::make_shared<Extraction>(recipe, info.type, std::move(ends)), {values});
    return input;
}

Mesh Surface::extract(const std::shared_ptr<Source>& source, const RunOptions& options) const {
    RunOptions own = options;
    own.reads_only_rows = false;
    const auto mesh =
        std::any_cast<std::shared_ptr<const Mesh>>(Pipeline(*this).measure(source, own).back().value);
    // It was not made const, so it can be moved unless the caller's on_report has kept it.
    return mesh.use_count() == 1 ? Mesh(std::move(const_cast<Mesh&>(*mesh))) : Mesh(*mesh);
}

Mesh Surface::extract(const Texture& texture, const RunOptions& options) const {
    return extract(as_source(texture), options);
}

}  // namespace volfilter
