#include "filters/transforms/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/text.hpp"
#include "filters/geometry/grids.hpp"
#include "filters/transforms/chain.hpp"
#include "filters/transforms/itk_transforms.hpp"
#include "filters/transforms/ramp.hpp"
#include "graph/file_sink.hpp"
#include "itk/module.hpp"
#include "platform/readers.hpp"
#include "volfilter/extend/voxelwise.hpp"

namespace volfilter {
namespace transforms {
namespace {

bool ends_in(const std::string& path, std::initializer_list<std::string_view> endings) {
    std::string name = text::lower(path);
    while (name.ends_with('/')) name.pop_back();
    return std::ranges::any_of(endings, [&](std::string_view ending) { return name.ends_with(ending); });
}

bool names_matrix(const std::string& path) {
    return ends_in(path, {".tfm", ".txt", ".mat"});
}

bool names_hdf5(const std::string& path) {
    return ends_in(path, {".h5", ".hdf5"});
}

bool names_nifti(const std::string& path) {
    return ends_in(path, {".nii", ".nii.gz", ".hdr", ".hdr.gz", ".img", ".img.gz"});
}

/// ITK applies only a transform of the plane to images, and only one of space to volumes of one slice.
int dimensions_of(const Found& found) {
    const auto is_image = [](const VolumeInfo& info) {
        return is_axial_image(info) &&
               !info.metadata.contains(info.metadata.contains("grid.") ? "grid.world.deep" : "world.deep");
    };
    return is_image(found.from) && is_image(found.to) ? 2 : 3;
}

/// From where we place a volume to where ITK does, in LPS.
Affine to_itk(const VolumeInfo& volume) {
    const Affine ours = to_point(World::lps, volume);
    const Affine theirs = to_point(World::itk, volume);
    return ours == theirs ? grids::identity : product(theirs, grids::world_to_index({ours}));
}

Affine from_itk(const VolumeInfo& volume) {
    return grids::world_to_index({to_itk(volume)});
}

std::string as_text(const ItkTransform& matrix) {
    return fmt::format(
        "#Insight Transform File V1.0\n#Transform 0\nTransform: {}\nParameters: {}\nFixedParameters: {}\n",
        matrix.kind, fmt::join(matrix.parameters, " "), fmt::join(matrix.fixed, " "));
}

/// MATLAB 4: for each column of doubles its type, its rows and columns, that it is real, and its name.
std::string as_matlab(const ItkTransform& matrix) {
    std::string bytes;
    const auto add_word = [&](std::uint64_t word, int size) {
        for (int i = 0; i < size; ++i) bytes += static_cast<char>(word >> 8 * i);
    };
    for (const auto& [name, values] : {std::pair(matrix.kind, matrix.parameters), {"fixed", matrix.fixed}}) {
        for (const std::size_t word : std::array<std::size_t, 5>{0, values.size(), 1, 0, name.size() + 1})
            add_word(word, 4);
        bytes.append(name) += '\0';
        for (const double value : values) add_word(std::bit_cast<std::uint64_t>(value), 8);
    }
    return bytes;
}

/// As a member of `Request::save_transform`, with the components of each vector side by side.
void send_field(itk_module::Module& module, const Volume& vectors, int n) {
    const Extent& extent = vectors.extent();
    const Affine grid = to_point(World::lps, vectors.info());
    ItkTransform field{fmt::format("DisplacementFieldTransform_double_{0}_{0}", n)};
    field.fixed.resize(static_cast<std::size_t>(n) * (3 + n));
    for (int axis = 0; axis < n; ++axis) {
        const double spacing = vectors.geometry().spacing()[axis];
        field.fixed[axis] = static_cast<double>(extent[axis]);
        field.fixed[n + axis] = grid[axis][3];
        field.fixed[2 * n + axis] = spacing;
        for (int row = 0; row < n; ++row) field.fixed[3 * n + n * row + axis] = grid[row][axis] / spacing;
    }
    const auto count = static_cast<std::size_t>(voxel_count(extent));
    module.put(field, n * count);
    const auto* values = vectors.data<float>();
    std::vector<float> slice(n * extent.x * extent.y);
    for (std::size_t first = 0; first < count; first += slice.size() / n) {
        for (std::size_t i = 0; i < slice.size(); ++i) slice[i] = values[i % n * count + first + i / n];
        module.send(std::as_bytes(std::span(slice)));
    }
}

/// A file of ITK's.
class TransformSink final : public FileSink {
public:
    TransformSink(std::string path, Found found, std::string scratch)
        : FileSink(std::move(path)), found_(std::move(found)), scratch_(std::move(scratch)) {}

private:
    void start(File& into) override {
        if (names_hdf5(path())) return write_hdf5(into);
        const ItkTransform matrix =
            as_itk_transform(product(last_matrix(), from_itk(found_.from)), dimensions_of(found_));
        const std::string bytes = ends_in(path(), {".mat"}) ? as_matlab(matrix) : as_text(matrix);
        into.write(std::as_bytes(std::span(bytes)));
    }

    Affine last_matrix() const {
        return product(to_itk(found_.to), flip_lps(product(found_.linear, flip_lps(grids::identity))));
    }

    /// ITK applies the last member first.
    void write_hdf5(File& into) const {
        const int n = dimensions_of(found_);
        const Volume& field = found_.forwards.vectors;
        const Affine first = from_itk(found_.from);
        const bool has_first = !field.empty() && first != grids::identity;
        const Workshop workshop(scratch_, path());
        const std::string name = std::filesystem::absolute(workshop.work());
        itk_module::Module module("cannot write " + path());
        const auto send_matrix = [&](const Affine& one) {
            module.put(as_itk_transform(one, n), std::vector<float>());
        };
        module.put(itk_module::Request::save_transform, name,
                   std::size_t{field.empty() ? 1U
                               : has_first   ? 3U
                                             : 2U});
        send_matrix(field.empty() ? product(last_matrix(), first) : last_matrix());
        if (!field.empty()) send_field(module, field, n);
        if (has_first) send_matrix(first);
        module.await_answer();

        File written = File::open(name);
        std::vector<std::byte> bytes(1 << 20);
        while (const std::size_t count = written.read(bytes)) into.write(std::span(bytes).first(count));
    }

    Found found_;
    std::string scratch_;
};

/// The field is plain channels, which NIfTI stores in LPS as every version of ITK reads them.
VolumeInfo field_info(const TransformFile& file, const Found& found) {
    VolumeInfo info =
        grids::on_grid({.type = PixelType::float32, .channels = dimensions_of(found)}, found.from);
    const bool keeps_forms =
        names_nifti(file.path) && std::ranges::any_of(info.metadata, [](const auto& one) {
            return one.first.starts_with("grid.nifti.");
        });
    if (keeps_forms) return info;
    // It must lie where ITK sees that volume. ITK takes the RAS of MINC for LPS.
    const Affine seen = to_point(World::itk, found.from);
    info.geometry = Geometry::from_affine(ends_in(file.path, {".mnc"}) ? seen : flip_lps(seen));
    info.metadata.clear();
    return info;
}

Node field_of(Graph& graph, const Transform::Matrix& transform, const Found& found, const VolumeInfo& info) {
    using frameworks::Expression;
    const Chain chain(graph, {transform});
    Trace trace = chain.start(found.from);
    chain.follow(trace);
    const frameworks::Resampling points = trace.points(to_itk(found.to));
    Node linear = graph.input(
        std::make_shared<Ramp>(info, weighted_sum(points.to_input, -1, to_point(World::itk, found.from))));
    if (!points.displacement) return linear;
    Expression sum = linear;
    for (int i = 0; i < 3; ++i) {
        Numbers shares;
        for (int channel = 0; channel < info.channels; ++channel)
            shares.push_back(points.displacement->to_voxels[channel][i]);
        sum = sum + Expression(Value<Numbers>(shares)) * points.displacement->components[i];
    }
    return frameworks::voxelwise(graph, sum, linear, PixelType::float32);
}

}  // namespace

bool names_field(const std::string& path) {
    return names_nifti(path) || ends_in(path, {".nrrd", ".nhdr", ".mha", ".mhd", ".mnc", ".zarr"});
}

void require_holds(const TransformFile& file, bool is_linear) {
    const std::string& path = file.path;
    if (names_matrix(path) && !is_linear) {
        throw ArgumentError(
            fmt::format(
                "{} can hold only a linear transform; for a deformable one, end the name in .nii.gz or .h5",
                path),
            {.value = path});
    }
    if (!names_matrix(path) && !names_hdf5(path) && !names_field(path)) {
        throw ArgumentError(
            fmt::format(
                "{} cannot hold a transform; end the name in {}.h5 or, for a displacement field, in .nii.gz, "
                ".nii, .nrrd, .mha, .mnc or .zarr",
                path, is_linear ? ".tfm, .mat, " : ""),
            {.value = path});
    }
    if (names_field(path) && !file.volume)
        throw ArgumentError(
            fmt::format("{} is a volume, so its TransformFile needs a sink from create()", path));
    std::filesystem::path whole = std::filesystem::absolute(path);
    if (!whole.has_filename()) whole = whole.parent_path();
    std::error_code ignored;
    if (!is_directory(whole.parent_path(), ignored)) fail_to("write", path, ENOENT);
    if (names_hdf5(path))
        itk_module::Module("cannot write " + path);  // NOLINT(bugprone-unused-raii): is it there?
}

void save(Graph& graph, const TransformFile& file, const Transform::Matrix& transform) {
    const std::optional<Found>& found = transform.mapping().found;
    if (!found) throw ArgumentError("only a transform that a registration has found can be saved");
    require_holds(file, transform.is_linear());
    if (!found->from.geometry.spacing_known || !found->to.geometry.spacing_known) {
        graph.messages().warn(
            fmt::format("the volumes have no spacing, so {} suits them with --spacing 1mm; for ITK or ANTs, "
                        "convert them to NIfTI with that option",
                        file.path));
    }
    // The file is for those who could read both volumes, whichever run writes it.
    const VolumeInfo both{.type = PixelType::float32,
                          .readers = intersection(found->from.readers, found->to.readers)};
    graph.input(std::make_shared<Ramp>(both, Affine{}));
    if (!file.volume || !names_field(file.path))
        return graph.attach(std::make_shared<TransformSink>(file.path, *found, graph.scratch()));
    file.volume->write(graph, field_of(graph, transform, *found, field_info(file, *found)));
}

void Saving::declare(Declaration<Saving>& step) {
    step.name = "save";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
}

Node Saving::lower(Graph& graph, const Node& input) const {
    save(graph, file, transform);
    graph.deliver([] {});  // a file of ITK's is the run's product, though no action writes it
    return input;
}

}  // namespace transforms

void ValueText<TransformFile>::read(Value& value, std::string_view text, const Catalogue& from) {
    value = {std::string(text)};
    if (transforms::names_field(value.path)) ValueText<Destination>::read(value.volume.emplace(), text, from);
}

std::vector<std::string> ValueText<TransformFile>::write(const Value& value) {
    return {value.path};
}

}  // namespace volfilter
