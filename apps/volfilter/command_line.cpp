#include "command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "core/text.hpp"
#include "volfilter/step.hpp"

namespace volfilter::command {
namespace {

constexpr const char* usage = R"(Filters 3D volumes of any size on an OpenCL device.

  volfilter INPUT [STEP [ARGUMENTS]]... [-o OUTPUT] [OPTIONS]
  volfilter info INPUT [--json]     size, type, spacing, orientation
  volfilter devices [--json]        devices and their limits
  volfilter devices --check         tries each device on known answers
  volfilter prepare [STEP...]       compiles ahead; --types uint8,int16 names the types
  volfilter list [--json]           every step
  volfilter help STEP               parameters, definition, an example

  volfilter head.nii.gz median 1vox gaussian 1.5mm -o smooth.nii.gz

Steps run left to right; with none, the file is converted. Lengths carry a unit:
2mm, 500um, 1.5vox or 1x1x2.5mm. These options may stand anywhere on the line.
)";

class Options {
public:
    Options(CLI::App& app, std::string group) : app_(app), group_(std::move(group)) {}

    void value(const std::string& name, const std::string& type, const std::string& help,
               const std::function<void(const std::string&)>& set) {
        const auto named = [name, set](const std::string& word) {
            try {
                set(word);
            } catch (const ArgumentError& error) {
                throw ArgumentError(fmt::format("{}: {}", name, error.what()));
            }
        };
        app_.add_option_function<std::string>(name, named, help)->type_name(type)->group(group_);
    }

    void flag(const std::string& name, bool& target, const std::string& help) {
        app_.add_flag(name, target, help)->group(group_);
    }

private:
    CLI::App& app_;
    std::string group_;
};

void add_input_options(Options options, ReadOptions& read) {
    options.value("--raw", "XxYxZ:TYPE[:be][:skip=N]", "Describes a file that has no header",
                  [&](const auto& word) { read.raw = RawLayout::parse(word); });
    options.value("--spacing", "LENGTH", "The size of a voxel, in place of any file's own",
                  [&](const auto& word) { read.spacing = Length::parse(word); });
    options.value("--series", "PLACE|TEXT|UID", "Picks a series; places count from 0",
                  [&](const auto& word) { read.series = word; });
    options.value("--series-number", "N", "Picks a DICOM series by the scanner's number",
                  [&](const auto& word) { read.series_number = text::parse_count(word); });
    options.value("--channel", "N", "Picks a channel",
                  [&](const auto& word) { read.channel = text::parse_count(word); });
    options.value("--time", "N", "Picks a time point",
                  [&](const auto& word) { read.time = text::parse_count(word); });
    options.value("--level", "N", "Picks a pyramid level",
                  [&](const auto& word) { read.level = text::parse_count(word); });
    options.value("--content", ValueText<Content>::name, "What the values are, whatever the file says",
                  [&](const auto& word) { read.content = parse_content(word); });
    static constexpr const char* forms = "sform|qform";
    options.value(
        "--form", forms, "Where the voxels of NIfTI files lie; default: sform",
        [&](const auto& word) { read.form = static_cast<NiftiForm>(detail::read_choice(word, forms)); });
    options.flag("--lenient", read.lenient, "Reads what is otherwise refused as probably damaged");
    options.flag("--even-slices", read.even_slices, "Interpolates uneven DICOM slices onto an even grid");
    options.flag("--trust-paths", read.trust_paths, "Lets a header name data outside its own folder");
}

void add_output_options(Options options, CommandLine& line) {
    options.value("-o,--output", "FILE", "Its name picks the format; - is standard output",
                  [&](const auto& word) { line.output = word; });
    options.flag("--force", line.run.may_replace_input, "Replaces an input, or a file that you did not name");
    options.flag("--compress", line.write.compress, "Deflates the voxels of NRRD, MetaImage and TIFF files");
    options.flag("--pyramid", line.write.pyramid, "Adds coarser levels to an OME-Zarr store");
    options.value("--zarr-version", "2|3", "2 writes OME-Zarr 0.4, and 3 writes 0.5; default: 2",
                  [&](const auto& word) { line.write.zarr_version = 2 + detail::read_choice(word, "2|3"); });
    options.value("--dicom-reference", "SERIES", "The series whose study a DICOM output joins",
                  [&](const auto& word) { line.write.dicom_reference = word; });
    options.flag("--strip-metadata", line.write.strip_metadata,
                 "Writes no text, extension, patient or study");
}

void add_run_options(Options options, CommandLine& line) {
    static constexpr const char* paths = "auto|texture|buffer";
    static constexpr const char* strategies = "auto|use|alloc|copy";
    RunOptions& run = line.run;
    options.value("--device", "INDEX|NAME|cpu|gpu|all",
                  "Default: VOLFILTER_DEVICE, else the best GPU, else the CPU",
                  [&](const auto& word) { line.device = word; });
    options.value("--path", paths, "Whether kernels read through a sampler or a pointer",
                  [&](const auto& word) { run.path = static_cast<Path>(detail::read_choice(word, paths)); });
    options.value("--host-memory", strategies, "USE_HOST_PTR, ALLOC_HOST_PTR or COPY_HOST_PTR",
                  [&](const auto& word) {
                      run.host_memory = static_cast<HostMemory>(detail::read_choice(word, strategies));
                  });
    options.value("--memory", "SIZE", "The most that voxels and tables may take, such as 2GiB",
                  [&](const auto& word) { run.memory = text::parse_bytes(word); });
    options.value("--scratch", "FOLDER", "Where the rest goes; default: TMPDIR, else /var/tmp",
                  [&](const auto& word) { run.scratch = word; });
}

void add_options(CLI::App& app, CommandLine& line, bool& help) {
    app.set_help_flag();
    add_input_options({app, "Input"}, line.read);
    add_output_options({app, "Output"}, line);
    add_run_options({app, "Run"}, line);
    Options messages(app, "Messages");
    messages.flag("-v,--verbose", line.verbose, "Tells of device, path, bricks and timings");
    messages.flag("-q,--quiet", line.quiet, "No progress bar and no warnings");
    messages.flag("-h,--help", help, "Shows this text");
    messages.flag("--version", line.version, "Shows the version");
}

/// Last first. An expression such as "-v + 1" gets a space in front, or it would be read as short options.
std::vector<std::string> words_for_cli11(int argc, char** argv) {
    std::vector<std::string> words;
    for (int i = argc - 1; i > 0; --i) {
        const std::string word = argv[i];
        const bool is_negation = text::lower(argv[i - 1]) == "calc" && word.starts_with('-') &&
                                 !word.starts_with("--") && word != "-o" && word != "-h" && word != "-q";
        words.push_back(is_negation ? " " + word : word);
    }
    return words;
}

}  // namespace

CommandLine parse_command_line(int argc, char** argv) {
    CommandLine line;
    bool help = false;
    CLI::App app("", "volfilter");
    app.allow_extras();
    app.allow_windows_style_options(false);
    add_options(app, line, help);
    try {
        app.parse(words_for_cli11(argc, argv));
    } catch (const CLI::ParseError& error) {
        throw ArgumentError(fmt::format("{}; see 'volfilter --help'", error.what()));
    }
    line.words = app.remaining();
    if (help || line.words == std::vector<std::string>{"help"}) {
        CLI::Formatter formatter;
        formatter.column_width(38);
        line.help = usage + formatter.make_groups(&app, CLI::AppFormatMode::Normal);
    }
    return line;
}

std::vector<GlobalOption> global_options() {
    CommandLine line;
    bool help = false;
    CLI::App app;
    add_options(app, line, help);
    std::vector<GlobalOption> options;
    for (const CLI::Option* option : app.get_options()) {
        GlobalOption& added = options.emplace_back();
        for (const std::string& name : option->get_snames()) added.names.push_back("-" + name);
        for (const std::string& name : option->get_lnames()) added.names.push_back("--" + name);
        added.value = option->get_expected_max() > 0 ? option->get_type_name() : "";
        added.help = option->get_description();
    }
    return options;
}

}  // namespace volfilter::command
