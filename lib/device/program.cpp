#include "device/program.hpp"

#include <fmt/core.h>

#include "device/context.hpp"
#include "device/includes.hpp"
#include "device/program_cache.hpp"

namespace volfilter::detail {
namespace {

/// Null if the driver will not have it any more.
cl::Kernel from_binary(Context& context, const std::string& binary, const std::string& options,
                       const std::string& name) {
    cl_int code = CL_SUCCESS;
    const cl::Program program(context.handle(), {context.device()}, {{binary.begin(), binary.end()}}, nullptr,
                              &code);
    if (code != CL_SUCCESS || program.build({context.device()}, options.c_str()) != CL_SUCCESS) return {};
    cl::Kernel kernel(program, name.c_str(), &code);
    return code == CL_SUCCESS ? kernel : cl::Kernel();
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

cl::Kernel kernel_in(const cl::Program& program, const std::string& name, const std::string& file_name) {
    cl_int code = CL_SUCCESS;
    cl::Kernel kernel(program, name.c_str(), &code);
    if (code == CL_INVALID_KERNEL_NAME) {
        const std::string names = query<CL_PROGRAM_KERNEL_NAMES>(program, "clGetProgramInfo");
        throw ArgumentError(fmt::format("{} has no kernel named '{}'; it has: {}", file_name, name, names));
    }
    check(code, "clCreateKernel");
    return kernel;
}

/// No call tells the size of a struct, but one tells the work-group size that a kernel asks for. A size stays
/// 0 where the driver will not have such a kernel.
void measure_structs(Context& context, const cl::Kernel& kernel, std::string text, const std::string& options,
                     Signature& signature) {
    std::vector<cl_uint> asked;
    for (cl_uint i = 0; i < signature.size(); ++i) {
        if (!signature[i].is_struct()) continue;
        std::string type = kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(i);
        std::erase(type, '*');
        text += fmt::format(
            "\nkernel __attribute__((reqd_work_group_size(sizeof({}), 1, 1))) void vf_size_of_{}(int unused) "
            "{{}}",
            type, i);
        asked.push_back(i);
    }
    if (asked.empty()) return;
    const auto probe = make<cl::Program>("clCreateProgramWithSource", context.handle(), text, false);
    if (probe.build({context.device()}, options.c_str()) != CL_SUCCESS) return;
    for (const cl_uint i : asked) {
        const cl::Kernel sized(probe, fmt::format("vf_size_of_{}", i).c_str());
        if (sized() != nullptr)
            signature[i].type.size =
                sized.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(context.device())[0];
    }
}

/// Empty if the driver gives none. A program of an application's context may have several devices.
std::string binary_of(const cl::Program& program) {
    cl_int code = CL_SUCCESS;
    for (const auto& binary : program.getInfo<CL_PROGRAM_BINARIES>(&code)) {
        if (code == CL_SUCCESS && !binary.empty()) return {binary.begin(), binary.end()};
    }
    return {};
}

void build(CompiledKernel& into, const Device& device, const KernelSource& source, const std::string& name) {
    Context& context = context_of(device);
    const ExpandedSource expanded = expand_includes(source);
    // POCL prints the number of warnings to standard error, and nobody reads the log of a build that works.
    const bool strict = source.options.find("-Werror") != std::string::npos;
    const std::string options = source.options + (strict ? "" : " -w");
    const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", device.info().name, device.info().version,
                                        device.info().driver, options, name, expanded.text);
    const bool cached = expanded.complete && program_cache::enabled();

    cl::Kernel kernel;
    if (const auto entry = cached ? program_cache::load(key) : std::nullopt) {
        kernel = from_binary(context, entry->binary, options, name);
        into.signature = signature_from_text(entry->signature);
    }
    if (kernel() == nullptr) {
        const cl::Program program = compile(context, expanded.text, options, source.file_name);
        kernel = kernel_in(program, name, source.file_name);
        into.signature = signature_of(kernel, expanded.text);
        if (source.checks_structs) measure_structs(context, kernel, expanded.text, options, into.signature);
        if (const std::string binary = cached ? binary_of(program) : ""; !binary.empty()) {
            program_cache::store(key, {to_text(into.signature), binary});
        }
    }

    std::array<std::size_t, 3> required{};
    check(kernel.getWorkGroupInfo(context.device(), CL_KERNEL_WORK_GROUP_SIZE, &into.max_group_size),
          "clGetKernelWorkGroupInfo");
    check(kernel.getWorkGroupInfo(context.device(), CL_KERNEL_COMPILE_WORK_GROUP_SIZE, &required),
          "clGetKernelWorkGroupInfo");
    for (int axis = 0; axis < 3; ++axis)
        into.required_group[axis] = static_cast<std::int64_t>(required.at(axis));
    into.name = name;
    into.handle = kernel;
}

}  // namespace

std::shared_ptr<CompiledKernel> Programs::get(const Device& device, const KernelSource& source,
                                              const std::string& name) {
    // Embedded files never change, so only text that includes others from disk is expanded for the key.
    const bool reads_files = source.text.find('"') != std::string::npos;
    const std::string key = fmt::format("{}\n{}\n{}\n{}", name, source.options, source.file_name,
                                        reads_files ? expand_includes(source).text : source.text);
    std::unique_lock lock(mutex_);
    std::shared_ptr<CompiledKernel>& known = kernels_[key];
    if (!known) known = std::make_shared<CompiledKernel>();
    std::shared_ptr<CompiledKernel> kernel = known;
    lock.unlock();

    const std::lock_guard building(kernel->mutex);
    if (kernel->handle() == nullptr) build(*kernel, device, source, name);
    return kernel;
}

}  // namespace volfilter::detail
