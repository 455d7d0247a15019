#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "core/text.hpp"
#include "device/programs/includes.hpp"
#include "volfilter/extend/common.hpp"
#include "volfilter/filters/custom.hpp"

namespace volfilter {
namespace {

/// What the `#pragma volfilter` lines of a source say.
struct Declared {
    Length reach = vox(0);
    std::optional<PixelType> output;
    bool integer_values = false;
    std::vector<std::pair<std::string, double>> parameters;

    explicit Declared(const KernelSource& source) {
        int number = 0;
        std::string_view text = source.text;
        if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
        for (std::string_view line : text::split(text, '\n')) {
            ++number;
            line = text::trim(line.substr(0, std::min(line.find("//"), line.find("/*"))));
            if (!line.starts_with('#')) continue;
            const std::vector<std::string_view> words = text::words(line.substr(1));
            if (words.size() < 2 || words[0] != "pragma" || text::lower(words[1]) != "volfilter") continue;
            try {
                read({words.begin() + 2, words.end()});
            } catch (const ArgumentError& error) {
                throw ArgumentError(fmt::format("{}:{}: {}", source.file_name, number, error.what()));
            }
        }
    }

    void read(const std::vector<std::string_view>& words) {
        const std::string key = words.empty() ? "" : text::lower(words[0]);
        if (key == "reach" && words.size() == 2) {
            reach = Length::parse(words[1]);
        } else if (key == "output" && words.size() == 2) {
            ValueText<PixelType>::read(output.emplace(), words[1], {});
        } else if (key == "values" && words.size() == 2 && (words[1] == "long" || words[1] == "float")) {
            integer_values = words[1] == "long";
        } else if (key == "parameter" && words.size() == 3) {
            ValueText<double>::read(parameters.emplace_back(words[1], 0).second, words[2], {});
        } else {
            throw ArgumentError(
                "after '#pragma volfilter' comes 'reach LENGTH', 'output TYPE', 'values long' or 'parameter "
                "NAME NUMBER'");
        }
    }

    std::vector<float> values_with(const KernelFilter::Values& given) const {
        std::vector<std::string> names;
        std::vector<float> values;
        for (const auto& [name, fallback] : parameters) {
            names.push_back(name);
            values.push_back(static_cast<float>(given.contains(name) ? given.at(name) : fallback));
        }
        for (const auto& [name, value] : given) {
            if (std::find(names.begin(), names.end(), name) == names.end()) {
                throw ArgumentError(fmt::format("the source declares no parameter '{}'{}", name,
                                                text::suggestion(name, names)));
            }
        }
        return values;
    }
};

class KernelStage final : public frameworks::NeighbourhoodStage {
public:
    KernelStage(const KernelFilter& filter, const Declared& declared, const Extent& reach,
                const VolumeInfo& input)
        : NeighbourhoodStage(input.extent, reach, filter.border),
          source_(filter.source),
          values_(declared.values_with(filter.values)),

          fill_(filter.fill),
          integer_values_(declared.integer_values),

          spacing_(input.geometry.spacing()) {
        std::string arguments;
        for (std::size_t i = 0; i < values_.size(); ++i) arguments += fmt::format(", vf_values[{}]", i);
        // The user's text keeps its own name and line numbers. Their values travel in a buffer, not as
        // source.
        source_.text = fmt::format(
            "{}#include <custom/before.cl>\n{}\n#define VF_ARGUMENTS {}\n#include <custom/after.cl>\n",
            integer_values_ ? "#define VF_INTEGER_VALUES\n" : "", detail::expand_includes(filter.source).text,
            arguments);
    }

    /// It may well read all that it reaches, and without vectors.
    double cost(const Target& /*target*/) const override {
        return 100 * static_cast<double>(voxel_count(Region{{}, {1, 1, 1}}.grown(reach()).extent));
    }
    bool writes_textures() const override { return true; }
    std::vector<std::byte> table() const override { return to_table(values_); }

    void rehearse(const Launch& launch) const override { run(launch); }
    void run(const Launch& launch) const override {
        const std::int64_t rows = frameworks::group_rows(launch.target);
        KernelSource source = source_;
        source.options += fmt::format(" -DGROUP_ROWS={}", rows);
        source.structs.push_back(kernel_struct<Brick::Shape>("Brick"));
        const Kernel kernel = launch.kernel(std::move(source), "vf_custom");
        const Brick& in = launch.inputs[0];
        const std::array spacing{static_cast<float>(spacing_.x), static_cast<float>(spacing_.y),
                                 static_cast<float>(spacing_.z)};
        const auto enqueue = [&](auto fill) {
            kernel(Grid(launch.region.extent).rounded_up_to({frameworks::group_width, rows}), in.memory,
                   in.shape, launch.output->memory, launch.output->shape, to_int3(launch.region.start),
                   to_int3(launch.region.extent), to_int3(reach()), spacing, border(), fill, launch.table,
                   launch.flags);
        };
        integer_values_ ? enqueue(static_cast<std::int64_t>(fill_)) : enqueue(static_cast<float>(fill_));
    }

    void on_flags(std::uint32_t /*flags*/, Messages& /*messages*/) const override {
        throw VolumeError(
            fmt::format("kernel: {} reads beyond its reach of {} voxels; declare a larger one with '#pragma "
                        "volfilter reach'",
                        source_.file_name, to_string(reach())));
    }

private:
    KernelSource source_;
    std::vector<float> values_;
    double fill_;
    bool integer_values_;
    Vec3<double> spacing_;
};

}  // namespace

void KernelFilter::declare(Declaration<KernelFilter>& step) {
    step.name = "kernel";
    step.family = "Your own";
    step.summary = "Run your own OpenCL function on each voxel's neighbourhood";
    step.definition =
        "The file defines 'float filter(VF_VOLUME)', with a further float for each parameter, and reads "
        "neighbours with vf_at(dx, dy, dz). Lines of '#pragma volfilter' declare 'reach LENGTH', 'parameter "
        "NAME DEFAULT', 'output TYPE' (else the type stays) and 'values long'. The result is rounded to "
        "nearest and saturated.";
    step.effect = {Effect::Values::computed, Effect::Anatomy::stays};
    step.example = "kernel sharpen.cl --set amount=2";
    step.argument("source", &KernelFilter::source, "The OpenCL C file");
    step.option("set", &KernelFilter::values, "A value for one of its parameters; may be repeated");
    step.option("reach", &KernelFilter::reach, "Overrides the reach that the file declares");
    frameworks::declare_border(step);
}

Node KernelFilter::lower(Graph& graph, const Node& input) const {
    constexpr std::int64_t max_reach = 65536;
    const VolumeInfo& info = input->info;
    const Declared declared(source);
    if (std::error_code ignored; std::filesystem::exists(source.file_name, ignored))
        graph.note_input_file(source.file_name);
    for (const std::string& included : detail::expand_includes(source).files) graph.note_input_file(included);
    if (declared.integer_values && !is_integer(info.type)) {
        throw ArgumentError(
            fmt::format("{} declares 'values long', and the volume holds floats", source.file_name));
    }
    frameworks::require_fill(border, fill, declared.integer_values ? info.type : PixelType::float32, true);
    const Extent voxels =
        frameworks::reach_of(reach.value_or(declared.reach).in_voxels(info.geometry), max_reach, info.extent);
    return graph.map(std::make_shared<KernelStage>(*this, declared, voxels, info), {input},
                     frameworks::with_values(info, declared.output.value_or(info.type)));
}

void ValueText<KernelSource>::read(KernelSource& value, std::string_view text, const Catalogue& from) {
    value = KernelSource::from_file(from.locate(std::string(text)));
}

std::vector<std::string> ValueText<KernelSource>::write(const KernelSource& value) {
    return {value.file_name};
}

void ValueText<KernelFilter::Values>::read(KernelFilter::Values& value, std::string_view text,
                                           const Catalogue& from) {
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos)
        throw ArgumentError(fmt::format("'{}' is not of the form NAME=NUMBER", text));
    ValueText<double>::read(value[std::string(text.substr(0, equals))], text.substr(equals + 1), from);
}

std::vector<std::string> ValueText<KernelFilter::Values>::write(const KernelFilter::Values& value) {
    std::vector<std::string> words;
    words.reserve(value.size());
    for (const auto& [name, number] : value) words.push_back(fmt::format("{}={}", name, number));
    return words;
}

}  // namespace volfilter
