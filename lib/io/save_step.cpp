#include "volfilter/extend/graph.hpp"
#include "volfilter/io.hpp"
#include "volfilter/save.hpp"

namespace volfilter {

void Save::declare(Declaration<Save>& step) {
    step.name = "save";
    step.family = "Names and files";
    step.summary = "Write the volume so far";
    step.definition =
        "Writes a file as -o does, with the same options for outputs, and passes its volume on. "
        "A line that saves needs no -o. No file appears before every step has run.";
    step.effect = {Effect::Values::untouched, Effect::Anatomy::stays};
    step.wide = WideInput::exact;
    step.example = "gaussian 1mm save smooth.nii.gz threshold otsu";
    step.argument("file", &Save::file, "Its name picks the format");
}

Node Save::lower(Graph& graph, const Node& input) const {
    if (file.path == "-") throw ArgumentError("only -o writes to standard output");
    graph.write(input, create(file.path, {.on_warning = std::bind_front(&Messages::warn, &graph.messages()),
                                          .compress = file.compress,
                                          .scratch = graph.scratch(),
                                          .strip_metadata = file.strip_metadata,
                                          .pyramid = file.pyramid,
                                          .zarr_version = file.zarr_version,
                                          .dicom_reference = file.dicom_reference}));
    return input;
}

void ValueText<Save::File>::read(Save::File& value, std::string_view text, const Catalogue& from) {
    value = {std::string(text),    from.compress, from.strip_metadata,
             from.dicom_reference, from.pyramid,  from.zarr_version};
}

std::vector<std::string> ValueText<Save::File>::write(const Save::File& value) {
    return {value.path};
}

}  // namespace volfilter
