#include "device/programs/build.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "device/context.hpp"
#include "device/pocl.hpp"
#include "device/programs/includes.hpp"

namespace volfilter::detail {
namespace {

cl::Program from_text(Context& context, const std::string& text, const std::string& options,
                      const std::string& file_name) {
    auto program = make<cl::Program>("clCreateProgramWithSource", context.handle(), text, false);
    const cl_int code = program.build({context.device()}, (options + " -cl-kernel-arg-info").c_str());
    if (code == CL_SUCCESS) return program;
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(context.device());
    // NVIDIA's assembler cannot describe the arguments of a kernel that has none.
    if (log.find("ptxas") != std::string::npos &&
        program.build({context.device()}, options.c_str()) == CL_SUCCESS) {
        return program;
    }
    throw BuildError(device_error(code, "clBuildProgram", file_name).what(), code, with_own_lines(log, text));
}

/// No call tells the size of a struct, but one tells the work-group size that a kernel asks for. A size stays
/// 0 where the driver will not have such a kernel. The structs are given by their types' full names.
void measure_structs(Context& context, std::string text, const std::string& options,
                     const std::vector<std::pair<std::string, KernelParameter*>>& structs) {
    for (std::size_t i = 0; i < structs.size(); ++i) {
        text += fmt::format(
            "\nkernel __attribute__((reqd_work_group_size(sizeof({}), 1, 1))) void vf_size_of_{}(int unused) "
            "{{}}",
            structs[i].first, i);
    }
    const auto probe = make<cl::Program>("clCreateProgramWithSource", context.handle(), text, false);
    if (probe.build({context.device()}, options.c_str()) != CL_SUCCESS) return;
    for (std::size_t i = 0; i < structs.size(); ++i) {
        const cl::Kernel sized(probe, fmt::format("vf_size_of_{}", i).c_str());
        if (sized() != nullptr)
            structs[i].second->type.size =
                sized.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(context.device())[0];
    }
}

Signatures signatures_in(Context& context, const cl::Program& program, const std::string& text,
                         const std::string& options, const KernelSource& source) {
    Signatures signatures;
    std::vector<std::pair<std::string, KernelParameter*>> structs;
    const std::string names = query<CL_PROGRAM_KERNEL_NAMES>(program, "clGetProgramInfo");
    for (const std::string_view word : text::split(names, ';')) {
        const std::string name(word);
        if (name.empty()) continue;
        const auto kernel = make<cl::Kernel>("clCreateKernel", program, name.c_str());
        Signature& signature = signatures[name] = signature_of(kernel, text);
        for (cl_uint i = 0; source.checks_structs && i < signature.size(); ++i) {
            if (!signature[i].is_struct()) continue;
            const auto stated =
                std::ranges::find(source.structs, signature[i].type_name, &KernelStruct::name);
            if (stated != source.structs.end()) {
                signature[i].type.size = stated->bytes;
                continue;
            }
            structs.emplace_back(kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(i), &signature[i]);
            std::erase(structs.back().first, '*');
        }
    }
    if (!structs.empty()) measure_structs(context, text, options, structs);
    return signatures;
}

}  // namespace

Recipe recipe_for(Context& context, const DeviceInfo& device, const KernelSource& source,
                  const std::string& identity) {
    ExpandedSource expanded = expand_includes(source);
    Recipe recipe{source, {}};
    std::string& text = recipe.source.text = std::move(expanded.text);
    // OpenCL C 1.2 has no static_assert, and the name of this array is all that a log shows.
    for (const auto& [name, bytes] : source.structs) {
        text += fmt::format("\ntypedef char {0}_must_have_the_hosts_{1}_bytes[sizeof({0}) == {1} ? 1 : -1];",
                            name, bytes);
    }
    // POCL prints the number of warnings to standard error, and nobody reads the log of a build that works.
    std::string& options = recipe.source.options;
    if (options.find("-Werror") == std::string::npos) options += " -w";

    const bool is_cached = expanded.complete && disk_cache::enabled();
    const bool is_pocl = pocl::drives(device);
    if (is_pocl)
        options += pocl::distinguishing_options(context.number(), fmt::format("{}{}", is_cached, identity));
    // POCL's version names the instruction set, so its programs serve every processor that has that one.
    if (is_cached) {
        recipe.key = disk_cache::digest(fmt::format("{}\n{}\n{}\n{}\n{}\n{}", is_pocl ? "" : device.name,
                                                    device.version, device.driver, options,
                                                    source.checks_structs, text));
    }
    return recipe;
}

BuiltProgram compile(Context& context, const KernelSource& source) {
    const cl::Program program = from_text(context, source.text, source.options, source.file_name);
    return {program, signatures_in(context, program, source.text, source.options, source)};
}

disk_cache::Entry entry_of(const BuiltProgram& program, const DeviceInfo& device) {
    cl_int code = CL_SUCCESS;
    // A program of an application's context may have several devices.
    for (const auto& binary : program.handle.getInfo<CL_PROGRAM_BINARIES>(&code)) {
        if (code != CL_SUCCESS || binary.empty()) continue;
        disk_cache::Entry entry{to_text(program.signatures), {binary.begin(), binary.end()}};
        const auto is_held = [&](const auto& kernel) {
            return pocl::holds_kernel(device, entry.body, kernel.first);
        };
        return std::ranges::all_of(program.signatures, is_held) ? entry : disk_cache::Entry{};
    }
    return {};
}

BuiltProgram from_entry(Context& context, const disk_cache::Entry& entry, const std::string& options) {
    cl_int code = CL_SUCCESS;
    const cl::Program program(context.handle(), {context.device()}, {{entry.body.begin(), entry.body.end()}},
                              nullptr, &code);
    if (code != CL_SUCCESS || program.build({context.device()}, options.c_str()) != CL_SUCCESS) return {};
    return {program, signatures_from_text(entry.summary)};
}

}  // namespace volfilter::detail
