#include "volfilter/kernel.hpp"

#include <fmt/core.h>

#include <cstring>

#include "core/tiling.hpp"
#include "device/command.hpp"
#include "device/memory/objects.hpp"

namespace volfilter {
namespace {

using detail::Argument;
using detail::KernelParameter;
using detail::ValueType;

std::string describe(const Argument& argument) {
    const std::string type = detail::name_of(argument.type);
    switch (argument.kind) {
        case Argument::Kind::integer: return "an integer";
        case Argument::Kind::value: return argument.type.lanes == 0 ? type : "a value of type " + type;
        case Argument::Kind::texture: return "a texture";
        case Argument::Kind::sampler: return "a sampler";
        case Argument::Kind::local: return "local memory of " + type;
        default: return argument.type.size == 0 ? "a buffer" : "a buffer of " + type;
    }
}

/// Whether a value of the host's type is one of the kernel's. Of a struct, only the size can be checked.
bool same_value(const ValueType& host, const ValueType& kernel) {
    if (kernel.lanes == 0) return kernel.size == 0 || host.size == kernel.size;
    if (host.lanes == 0) return kernel.lanes > 1 && host.size == kernel.size;  // such as cl_float4
    return host.scalar == kernel.scalar && host.lanes == kernel.lanes;
}

/// An array of scalars may be read as vectors or structs, unless its count goes with it.
bool same_elements(const ValueType& host, const ValueType& kernel, bool counted) {
    if (host.size == 0 || kernel.size == 0) return true;
    if (kernel.lanes == 0) return host.size == kernel.size || (!counted && host.lanes == 1);
    if (!counted && host.lanes == 1) return host.scalar == kernel.scalar;
    return host.size == kernel.size && (host.lanes == 0 ? kernel.lanes > 1 : host.scalar == kernel.scalar);
}

bool suits(const Argument& argument, const KernelParameter& parameter) {
    using Kind = KernelParameter::Kind;
    switch (argument.kind) {
        case Argument::Kind::value:
            return parameter.kind == Kind::value && same_value(argument.type, parameter.type);
        case Argument::Kind::integer:
            return parameter.kind == Kind::value &&
                   ((parameter.type.lanes == 0 && same_value(argument.type, parameter.type)) ||
                    (parameter.type.lanes == 1 && is_integer(parameter.type.scalar)));
        case Argument::Kind::texture:
            return parameter.kind == Kind::image && parameter.type_name == "image3d_t";
        case Argument::Kind::sampler: return parameter.kind == Kind::sampler;
        case Argument::Kind::local:
            return parameter.kind == Kind::local && same_elements(argument.type, parameter.type, false);
        default:
            return parameter.kind == Kind::global &&
                   same_elements(argument.type, parameter.type,
                                 argument.kind == Argument::Kind::counted_buffer);
    }
}

/// Checks one launch's arguments, and hands them to the driver.
class Binder {
public:
    Binder(const Device& device, const detail::CompiledKernel& kernel) : device_(device), kernel_(kernel) {}

    void bind(std::size_t index, const Argument& argument) {
        index_ = index;
        const KernelParameter& parameter = kernel_.signature[index];
        if (!suits(argument, parameter)) refuse("was given " + describe(argument));
        switch (argument.kind) {
            case Argument::Kind::value: return bind_value(argument, parameter.type);
            case Argument::Kind::integer: return bind_integer(argument, parameter.type);
            case Argument::Kind::sampler: return bind_sampler(*static_cast<const Sampler*>(argument.object));
            case Argument::Kind::local: return bind_local(argument.number);
            default: return bind_memory(*static_cast<const Memory*>(argument.object), parameter);
        }
    }

    /// Which sampler meets which image is the kernel's secret; this refuses what cannot be right.
    void require_filterable() {
        if (!linear_sampler_ || !integer_texture_ || filterable_texture_) return;
        index_ = *integer_texture_;
        refuse(
            "is an integer texture, which a linear sampler cannot read; make it with Texels::normalized and "
            "read it with vf_sample, or make it of float32");
    }

    detail::Epilogue epilogue() {
        if (written_loans_.empty()) return {};
        return [loans = std::move(written_loans_)] {
            cl::Event last;
            for (const Memory& memory : loans) {
                // A mapping has brought the host's memory up to date already.
                if (memory.state()->mappings == 0) last = detail::update_host(memory);
            }
            return last;
        };
    }

private:
    std::string subject() const {
        return fmt::format("argument {} of kernel '{}' ({})", index_ + 1, kernel_.name,
                           kernel_.signature[index_].declaration());
    }
    [[noreturn]] void refuse(std::string_view why) const {
        throw ArgumentError(fmt::format("{} {}", subject(), why));
    }

    void set(std::size_t size, const void* value) const {
        const cl_int code = clSetKernelArg(kernel_.handle(), index_, size, value);
        if (code != CL_SUCCESS) throw device_error(code, "clSetKernelArg", subject());
    }

    void bind_value(const Argument& argument, const ValueType& wanted) const {
        if (wanted.lanes != 3) return set(argument.type.size, argument.object);
        std::array<std::byte, 32> padded{};  // a vector of three takes the room of four
        std::memcpy(padded.data(), argument.object, argument.type.size);
        set(wanted.size, padded.data());
    }

    void bind_integer(const Argument& argument, const ValueType& wanted) const {
        visit_type(wanted.lanes == 1 ? wanted.scalar : argument.type.scalar, [&]<class T>(T) {
            if constexpr (std::is_integral_v<T>) {
                const auto as_signed = static_cast<std::int64_t>(argument.number);
                if (!(argument.negative ? std::in_range<T>(as_signed) : std::in_range<T>(argument.number))) {
                    refuse("cannot hold " +
                           (argument.negative ? std::to_string(as_signed) : std::to_string(argument.number)));
                }
                const auto value = static_cast<T>(argument.number);
                set(sizeof value, &value);
            }
        });
    }

    /// POCL aborts rather than refuse.
    void bind_local(std::size_t bytes) {
        local_bytes_ += std::min(bytes, device_.info().local_memory + 1);
        if (local_bytes_ > device_.info().local_memory)
            refuse(fmt::format("passes the device's {} bytes of local memory", device_.info().local_memory));
        set(bytes, nullptr);
    }

    void bind_sampler(const Sampler& sampler) {
        linear_sampler_ = linear_sampler_ || sampler.filter() == Sampler::Filter::linear;
        cl_sampler handle = detail::context_of(device_).sampler(sampler)();
        set(sizeof(cl_sampler), &handle);
    }

    void bind_memory(const Memory& memory, const KernelParameter& parameter) {
        const detail::MemoryState& state = *memory.state();
        if (memory.device().state().context != device_.state().context) refuse("belongs to another Device");
        if (const char* why = state.objection(parameter.written)) {
            const bool only_if_written = state.objection(false) == nullptr;
            refuse(
                fmt::format("{}{}", why,
                            only_if_written ? " (a kernel that only reads it says const or read_only)" : ""));
        }
        if (state.image && !parameter.written) {
            const bool filterable = state.texels == Texels::normalized || !is_integer(state.image->type);
            filterable_texture_ = filterable_texture_ || filterable;
            if (!filterable) integer_texture_ = index_;
        }
        if (parameter.type.lanes > 1 && state.made_by == HostMemory::use && state.handle() != nullptr &&
            reinterpret_cast<std::uintptr_t>(query<CL_MEM_HOST_PTR>(state.handle, "clGetMemObjectInfo")) %
                    parameter.type.size !=
                0) {
            refuse(fmt::format(
                "is borrowed memory that is not aligned to {} bytes; align it, or copy it into a Buffer",
                parameter.type.size));
        }
        if (parameter.written && state.writes_to_host) written_loans_.push_back(memory);
        cl_mem handle = state.handle();
        set(sizeof(cl_mem), &handle);
    }

    const Device& device_;
    const detail::CompiledKernel& kernel_;
    std::size_t index_ = 0;
    std::size_t local_bytes_ = 0;
    bool linear_sampler_ = false;
    bool filterable_texture_ = false;
    std::optional<std::size_t> integer_texture_;
    std::vector<Memory> written_loans_;
};

/// Zero if it is the driver's to choose.
Extent group_of(const Grid& grid, const detail::CompiledKernel& kernel) {
    const auto refuse = [&](const std::string& why) {
        throw ArgumentError(
            fmt::format("kernel '{}' cannot run {} work-items{}", kernel.name, to_string(grid.size()), why));
    };
    if (grid.size().x < 0 || grid.size().y < 0 || grid.size().z < 0) refuse("");
    const Extent group = grid.group() == Extent{} ? kernel.required_group : grid.group();
    if (group == Extent{}) return group;
    for (int axis = 0; axis < 3; ++axis) {
        if (group[axis] < 1 || grid.size()[axis] % group[axis] != 0) {
            refuse(
                fmt::format(" in groups of {}, which do not divide them; leave the group size out, or use "
                            "Grid::rounded_up_to and check the index in the kernel",
                            to_string(group)));
        }
    }
    return group;
}

}  // namespace

Grid Grid::rounded_up_to(const Grid& group) const {
    Grid result = in_groups_of(group);
    for (int axis = 0; axis < 3; ++axis) {
        if (group.size_[axis] > 0) result.size_[axis] = round_up(size_[axis], group.size_[axis]);
    }
    result.dimensions_ = std::max(dimensions_, group.dimensions_);
    return result;
}

Kernel::Kernel(const KernelSource& source, const std::string& name, const Device& device)
    : device_(device), compiled_(detail::context_of(device).programs.get(device, source, name)) {}

std::size_t Kernel::max_group_size() const {
    if (!compiled_) return device_.info().max_group_size;
    return std::min(compiled_->max_group_size, device_.info().max_group_size);
}

_cl_kernel* Kernel::native() const {
    return compiled_->handle();
}

Future<void> Kernel::launch(const Grid& grid, const Argument* arguments, std::size_t count) const {
    if (!compiled_) return detail::finished_future();
    if (count != compiled_->signature.size()) {
        std::string declared;
        for (const KernelParameter& parameter : compiled_->signature) {
            declared += (declared.empty() ? "" : ", ") + parameter.declaration();
        }
        throw ArgumentError(fmt::format("kernel {}({}) takes {} arguments, and was given {}", compiled_->name,
                                        declared, compiled_->signature.size(), count));
    }
    std::optional<detail::TextureFit> fit;
    if (compiled_->source) fit.emplace(*compiled_, arguments, count);
    const bool samples_by_reading = fit && !fit->options().empty();
    std::shared_ptr<detail::CompiledKernel> chosen = compiled_;
    if (samples_by_reading) {
        KernelSource source = *compiled_->source;
        source.options += fit->options();
        chosen = detail::context_of(device_).programs.get(device_, source, compiled_->name);
    }
    detail::CompiledKernel& kernel = *chosen;
    const Extent group = group_of(grid, kernel);
    cl_command_queue queue = device_.native_queue();

    constexpr const char* call = "clEnqueueNDRangeKernel";
    Binder binder(device_, kernel);
    cl::Event event;
    {
        const std::lock_guard lock(kernel.mutex);
        for (std::size_t i = 0; i < count; ++i) binder.bind(i, fit ? fit->argument(i) : arguments[i]);
        if (!samples_by_reading) binder.require_filterable();
        if (voxel_count(grid.size()) == 0) return detail::finished_future();
        const cl_int code = clEnqueueNDRangeKernel(
            queue, kernel.handle(), grid.dimensions(), nullptr, detail::to_sizes(grid.size()).data(),
            group == Extent{} ? nullptr : detail::to_sizes(group).data(), 0, nullptr, &event());
        if (code != CL_SUCCESS) throw device_error(code, call, fmt::format("kernel '{}'", kernel.name));
    }
    detail::Epilogue epilogue = binder.epilogue();
    try {
        // A GPU sends borrowed memory back only if the future is asked. Where that costs nothing, it is done
        // at once.
        if (epilogue && device_.info().shares_host_memory) epilogue = [last = epilogue()] { return last; };
        check(clFlush(queue), "clFlush");
    } catch (...) {
        event.wait();  // the caller gets no future to wait for
        throw;
    }
    return detail::future_of(std::move(event), call, std::move(epilogue));
}

}  // namespace volfilter
