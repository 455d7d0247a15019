#include "device/programs/program.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "device/context.hpp"
#include "device/pocl.hpp"
#include "device/programs/disk_cache.hpp"
#include "device/programs/includes.hpp"

namespace volfilter::detail {
namespace {

/// Null if the driver will not have it any more.
cl::Program from_binary(Context& context, const std::string& binary, const std::string& options) {
    cl_int code = CL_SUCCESS;
    const cl::Program program(context.handle(), {context.device()}, {{binary.begin(), binary.end()}}, nullptr,
                              &code);
    const bool works = code == CL_SUCCESS && program.build({context.device()}, options.c_str()) == CL_SUCCESS;
    return works ? program : cl::Program();
}

cl::Program compile(Context& context, const std::string& text, const std::string& options,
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

/// Empty if the driver gives none. A program of an application's context may have several devices.
std::string binary_of(const cl::Program& program) {
    cl_int code = CL_SUCCESS;
    for (const auto& binary : program.getInfo<CL_PROGRAM_BINARIES>(&code)) {
        if (code == CL_SUCCESS && !binary.empty()) return {binary.begin(), binary.end()};
    }
    return {};
}

void build(CompiledProgram& into, const Device& device, const KernelSource& source,
           const std::string& own_key) {
    Context& context = context_of(device);
    ExpandedSource expanded = expand_includes(source);
    // OpenCL C 1.2 has no static_assert, and the name of this array is all that a log shows.
    for (const auto& [name, bytes] : source.structs) {
        expanded.text += fmt::format(
            "\ntypedef char {0}_must_have_the_hosts_{1}_bytes[sizeof({0}) == {1} ? 1 : -1];", name, bytes);
    }
    // POCL prints the number of warnings to standard error, and nobody reads the log of a build that works.
    const bool strict = source.options.find("-Werror") != std::string::npos;
    std::string options = source.options + (strict ? "" : " -w");
    if (pocl::drives(device.info())) options += pocl::distinguishing_options(context.number(), own_key);
    const pocl::Building building(device.info(), options);
    const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", device.info().name, device.info().version,
                                        device.info().driver, options, source.checks_structs, expanded.text);
    const bool cached = expanded.complete && disk_cache::enabled();

    if (const auto entry = cached ? disk_cache::load(key) : std::nullopt) {
        into.signatures = signatures_from_text(entry->summary);
        into.handle = from_binary(context, entry->body, options);
        if (into.handle() != nullptr) return;
    }
    const cl::Program program = compile(context, expanded.text, options, source.file_name);
    into.signatures = signatures_in(context, program, expanded.text, options, source);
    if (const std::string binary = cached ? binary_of(program) : ""; !binary.empty())
        disk_cache::store(key, {to_text(into.signatures), binary});
    into.handle = program;
}

std::shared_ptr<CompiledKernel> kernel_in(const CompiledProgram& program, const cl::Device& device,
                                          const std::string& name, const std::string& file_name) {
    const auto signature = program.signatures.find(name);
    if (signature == program.signatures.end()) {
        std::string names;
        for (const auto& entry : program.signatures) names += (names.empty() ? "" : ";") + entry.first;
        throw ArgumentError(fmt::format("{} has no kernel named '{}'; it has: {}", file_name, name, names));
    }
    auto kernel = std::make_shared<CompiledKernel>();
    kernel->handle = make<cl::Kernel>("clCreateKernel", program.handle, name.c_str());
    kernel->name = name;
    kernel->signature = signature->second;
    std::array<std::size_t, 3> required{};
    check(kernel->handle.getWorkGroupInfo(device, CL_KERNEL_WORK_GROUP_SIZE, &kernel->max_group_size),
          "clGetKernelWorkGroupInfo");
    check(kernel->handle.getWorkGroupInfo(device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, &required),
          "clGetKernelWorkGroupInfo");
    for (int axis = 0; axis < 3; ++axis)
        kernel->required_group[axis] = static_cast<std::int64_t>(required.at(axis));
    return kernel;
}

}  // namespace

std::shared_ptr<CompiledKernel> Programs::get(const Device& device, const KernelSource& source,
                                              const std::string& name) {
    // Embedded files never change, so only text that includes others from disk is expanded for the key.
    const bool reads_files = source.text.find('"') != std::string::npos;
    std::string key = fmt::format("{}\n{}\n{}\n{}", source.checks_structs, source.options, source.file_name,
                                  reads_files ? expand_includes(source).text : source.text);
    for (const KernelStruct& one : source.structs) key += one.name + std::to_string(one.bytes);
    std::unique_lock lock(mutex_);
    CompiledProgram& program = programs_[key];
    lock.unlock();

    const std::lock_guard building(program.mutex);
    if (program.handle() == nullptr) build(program, device, source, key);
    if (const auto known = program.kernels.find(name); known != program.kernels.end()) return known->second;
    return program.kernels[name] = kernel_in(program, context_of(device).device(), name, source.file_name);
}

}  // namespace volfilter::detail
