// volfilter._core: what the Python package needs of the library. Its types are in volfilter/_core.pyi.
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "files.hpp"
#include "job.hpp"
#include "plan.hpp"
#include "platform/workshop.hpp"
#include "volfilter/version.hpp"
#include "volumes.hpp"

namespace volfilter::python {
namespace {

using WithoutGil = nb::call_guard<Unlocked>;

/// Raises the class of that name in volfilter._errors.
void raise(const char* name, const Error& thrown) {
    try {
        const nb::object type = nb::module_::import_("volfilter._errors").attr(name);
        const nb::object error = type(std::string(thrown.what()));
        error.attr("reason") = std::string(thrown.reason());
        error.attr("step") = thrown.facts().step;
        error.attr("parameter") = thrown.facts().parameter;
        error.attr("remedy") = thrown.facts().remedy;
        PyErr_SetObject(type.ptr(), error.ptr());
    } catch (nb::python_error& error) {
        error.restore();
    }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const ArgumentError& error) {
        raise("ArgumentError", error);
    } catch (const FileError& error) {
        raise("FileError", error);
    } catch (const MemoryError& error) {
        raise("OutOfMemoryError", error);
    } catch (const BuildError& error) {
        raise("BuildError", error);
    } catch (const DeviceError& error) {
        raise("DeviceError", error);
    } catch (const Cancelled& error) {
        raise("CancelledError", error);
    } catch (const VolumeError& error) {
        raise("VolumeError", error);
    } catch (const Error& error) {
        raise("Error", error);
    }
}

/// Errors begin with the name of the keyword.
template <class Read>
auto keyword(const char* name, Read read) {
    try {
        return read();
    } catch (const ArgumentError& error) {
        throw ArgumentError(std::string(name) + ": " + error.what());
    }
}

void bind_declarations(nb::module_& module) {
    nb::class_<Parameter>(module, "Parameter")
        .def_ro("name", &Parameter::name)
        .def_ro("type", &Parameter::type)
        .def_ro("help", &Parameter::help)
        .def_ro("default_words", &Parameter::default_words)
        .def_ro("range", &Parameter::range)
        .def_prop_ro("required",
                     [](const Parameter& self) { return self.role == Parameter::Role::argument; });
    nb::class_<StepInfo>(module, "StepInfo")
        .def_ro("name", &StepInfo::name)
        .def_ro("summary", &StepInfo::summary)
        .def_ro("definition", &StepInfo::definition)
        .def_ro("example", &StepInfo::example)
        .def_ro("parameters", &StepInfo::parameters)
        .def_prop_ro("results",
                     [](const StepInfo& self) {
                         std::vector<std::tuple<std::string, std::string, std::string>> all;
                         all.reserve(self.results.size());
                         for (const auto& [name, kind, help] : self.results)
                             all.emplace_back(name, kind, help);
                         return all;
                     })
        .def_ro("measures", &StepInfo::measures);
    module.def(
        "steps", [] { return all_steps().steps; }, nb::rv_policy::reference);
}

ReadOptions read_options(const std::optional<std::string>& raw, const std::optional<std::string>& spacing,
                         const std::optional<std::string>& series, std::optional<std::int64_t> channel,
                         std::optional<std::int64_t> time, std::optional<std::int64_t> level,
                         bool even_slices, bool trust_paths, const std::optional<std::string>& content,
                         const std::optional<std::string>& form, bool lenient,
                         std::optional<std::int64_t> series_number) {
    ReadOptions options{.series = series,
                        .channel = channel,
                        .time = time,
                        .level = level,
                        .even_slices = even_slices,
                        .trust_paths = trust_paths,
                        .lenient = lenient,
                        .series_number = series_number};
    if (content) options.content = keyword("content", [&] { return parse_content(*content); });
    if (form)
        options.form = static_cast<NiftiForm>(
            keyword("form", [&] { return detail::read_choice(*form, "sform|qform"); }));
    if (raw) options.raw = keyword("raw", [&] { return raw_layout(*raw); });
    if (spacing) options.spacing = keyword("spacing", [&] { return Length::parse(*spacing); });
    return options;
}

auto series_in(const std::string& path) {
    using Text = std::string;
    std::vector<std::tuple<std::optional<std::int64_t>, Text, Text, Text, Text, std::int64_t,
                           std::array<std::int64_t, 2>>>
        all;
    for (const SeriesSummary& one : series_of_file(path))
        all.emplace_back(one.number, one.description, one.modality, one.kind, one.uid, one.images,
                         std::array{one.rows, one.columns});
    return all;
}

RunOptions run_options(const std::optional<std::string>& device, const std::string& path,
                       const std::string& host_memory, const std::optional<std::string>& memory,
                       const std::string& scratch, bool force) {
    RunOptions options{.scratch = scratch, .may_replace_input = force};
    options.path =
        static_cast<Path>(keyword("path", [&] { return detail::read_choice(path, "auto|texture|buffer"); }));
    options.host_memory = static_cast<HostMemory>(
        keyword("host_memory", [&] { return detail::read_choice(host_memory, "auto|use|alloc|copy"); }));
    if (memory) options.memory = keyword("memory", [&] { return text::parse_bytes(*memory); });
    if (device) options.devices = Device::select(*device);
    return options;
}

/// A dict for each row. Whole numbers become ints, so that a label can index and a count can count.
nb::list rows_of(const Report& report) {
    std::vector<nb::object> keys;
    keys.reserve(report.columns.size());
    for (const std::string& column : report.columns) keys.push_back(nb::cast(column));
    nb::list rows;
    for (const std::vector<double>& values : report.rows) {
        const nb::dict row;
        for (std::size_t i = 0; i < values.size(); ++i) {
            const double value = values[i];
            const bool whole = std::abs(value) <= 0x1p53 && value == std::rint(value);
            row[keys.at(i)] = whole ? nb::cast(static_cast<std::int64_t>(value)) : nb::cast(value);
        }
        rows.append(row);
    }
    for (const auto& [cell, digits] : report.digits)
        rows[cell.first][keys.at(cell.second)] = nb::int_(nb::cast(digits));
    for (const auto& [cell, text] : report.texts)
        rows[cell.first][keys.at(cell.second)] = nb::str(text.data(), text.size());
    return rows;
}

/// Copying a mesh would take longer than making it. Nothing else reads it, so the caller may write to it.
nb::object shared_bytes(const Report& report, const void* data, std::size_t bytes) {
    const nb::capsule owner(new std::any(report.value),
                            [](void* held) noexcept { delete static_cast<std::any*>(held); });
    return nb::cast(nb::ndarray<nb::numpy, std::uint8_t>(const_cast<void*>(data), {bytes}, owner))
        .attr("data");
}

/// For each array of a report, its name, its type, its shape and its bytes.
nb::list arrays_of(const Report& report) {
    nb::list arrays;
    for (const auto& [name, type, shape, data] : report.arrays) {
        const auto bytes =
            std::accumulate(shape.begin(), shape.end(), size_of(type), std::multiplies<std::size_t>());
        const nb::object memory =
            report.kind == "mesh" && bytes > 0 ? shared_bytes(report, data, bytes) : nb::bytes(data, bytes);
        arrays.append(nb::make_tuple(name, std::string(to_string(type)), shape, memory));
    }
    return arrays;
}

/// Whether it is one row by its nature, as a remark such as the fit of a registration is.
bool is_record(const Report& report) {
    return report.style == Report::Style::json_object ||
           (report.style == Report::Style::line && report.rows.size() == 1);
}

nb::tuple take_news(Job& job) {
    const News news = job.take_news();
    nb::list reports;
    for (const Report& part : news.reports) {
        reports.append(nb::make_tuple(part.step, part.columns, rows_of(part), part.continues, is_record(part),
                                      part.name, part.kind,
                                      part.kind == ResultKind<Transform::Matrix>::name
                                          ? nb::cast(part.get<Transform::Matrix>(), nb::rv_policy::copy)
                                          : nb::object(arrays_of(part))));
    }
    nb::object progress = nb::none();
    if (const auto& now = news.progress) {
        progress = nb::make_tuple(now->compiling, now->fraction, now->elapsed.count(),
                                  now->remaining ? std::optional(now->remaining->count()) : std::nullopt);
    }
    return nb::make_tuple(news.warnings, news.log, reports, progress);
}

void close_job(Job& job) {
    {
        const Unlocked unlocked;
        job.close();
    }
    release_dropped();
}

void bind_jobs(nb::module_& module) {
    const nb::class_<ReadOptions> opaque_read_options(module, "ReadOptions");
    const nb::class_<RunOptions> opaque_run_options(module, "RunOptions");
    module.def("read_options", &read_options);
    module.def("list_series", &series_in, WithoutGil());
    module.def("run_options", &run_options, WithoutGil());
    nb::class_<Job>(module, "Job")
        .def(nb::init())
        .def("skip_files", &Job::skip_files)
        .def("set_write_options", &Job::set_write_options)
        .def("set_scratch", &Job::set_scratch)
        .def("set_input", &Job::set_input)
        .def("open_input", &Job::open_input, nb::rv_policy::copy, WithoutGil())
        .def("set_read_options", &Job::set_read_options)
        .def("share_input", &Job::share_input)
        .def("hold_input", &Job::hold_input)
        .def("set_folder", &Job::set_folder)
        .def("name_held", &Job::name_held)
        .def("name_volume", &Job::name_volume)
        .def("name_file", &Job::name_file, WithoutGil())
        .def("name_transform", &Job::name_transform)
        .def("save_transform", &Job::save_transform)
        .def("add_step", &Job::add_step, WithoutGil())
        .def("add_words", &Job::add_words, WithoutGil())
        .def("step_names", &Job::step_names)
        .def("outline", &Job::outline, WithoutGil())
        .def("add_truth_values", &Job::add_truth_values)
        .def("set_output", &Job::set_output)
        .def("create_output", &Job::create_output, WithoutGil())
        .def("start", &Job::start, WithoutGil())
        .def("start_preparing", &Job::start_preparing, WithoutGil())
        .def("wait", &Job::wait, WithoutGil())
        .def("cancel", &Job::cancel)
        .def("take_news", &take_news)
        .def("result", &Job::result)
        .def("close", &close_job);
}

nb::list devices() {
    const std::vector<Device> all = [] {
        const Unlocked unlocked;
        return Device::all();
    }();
    nb::list list;
    for (const Device& device : all) {
        const DeviceInfo& info = device.info();
        list.append(nb::make_tuple(info.name, info.platform, std::string(to_string(info.kind)),
                                   info.compute_units, info.memory));
    }
    return list;
}

}  // namespace
}  // namespace volfilter::python

NB_MODULE(_core, module) {
    using namespace volfilter::python;
    nb::set_leak_warnings(false);  // a daemon thread may hold a job at exit, and the library never prints
    nb::register_exception_translator(&translate);
    nb::module_::import_("atexit").attr("register")(nb::cpp_function(&stop_releasing));
    Py_AtExit(&volfilter::Workshop::remove_all);  // Ctrl-C does not wait for a job's end
    module.attr("version") = std::string(volfilter::version());
    module.attr("has_formats") = has_formats();
    module.def("devices", &devices);
    module.def(
        "best_device", [] { return volfilter::Device::get_default().info().name; }, WithoutGil());
    bind_declarations(module);
    bind_volumes(module);
    bind_jobs(module);
    bind_plans(module);
    bind_zarr(module);
}
