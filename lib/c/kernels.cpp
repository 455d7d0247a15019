// Buffers, and the caller's own kernels.
#include <algorithm>
#include <array>

#include "c/handles.hpp"
#include "volfilter/kernel.hpp"

struct volfilter_buffer {
    volfilter::RawBuffer buffer;
    volfilter::PixelType type;
};

struct volfilter_kernel {
    volfilter::Kernel kernel;
};

struct volfilter_arguments {
    std::vector<volfilter::detail::Argument> list;
    /// What they point at.
    std::vector<volfilter::Owner> objects;
};

namespace volfilter::c {
namespace {

using detail::Argument;

Device device_of(const volfilter_options* options) {
    const std::vector<Device>& devices = or_defaults(options).run.devices;
    return devices.empty() ? Device::get_default() : devices.front();
}

std::size_t bytes_of(PixelType type, size_t count) {
    if (count > VolumeInfo::max_bytes / size_of(type))
        throw ArgumentError(fmt::format("no buffer has {} elements", count));
    return count * size_of(type);
}

detail::ValueType vector_of(PixelType type, size_t lanes = 1) {
    return {size_of(type) * lanes, static_cast<int>(lanes), type};
}

template <class Data>
volfilter_status lent(Data* data, volfilter_type type, size_t count, volfilter_callback release,
                      void* context, const volfilter_options* options, volfilter_buffer** buffer) {
    return guarded([&] {
        const Owner owner = releasing(release, context);
        *given(buffer, "buffer") = nullptr;
        const PixelType element = pixel_type(type);
        if (reinterpret_cast<std::uintptr_t>(data) % size_of(element) != 0) {
            throw ArgumentError(fmt::format("the address of {} elements must be a multiple of {}",
                                            to_string(element), size_of(element)));
        }
        *buffer = new volfilter_buffer{
            RawBuffer::borrow(device_of(options), data, bytes_of(element, count), owner), element};
    });
}

void add_argument(volfilter_arguments* arguments, Argument argument, Owner object = {}) {
    argument.object = object.get();
    given(arguments, "arguments")->objects.push_back(std::move(object));
    arguments->list.push_back(argument);
}

void add_value(volfilter_arguments* arguments, const detail::ValueType& type, const void* value) {
    const auto* first = static_cast<const std::byte*>(value);
    const auto copy = std::make_shared<std::vector<std::byte>>(first, first + type.size);
    add_argument(arguments, {Argument::Kind::value, type}, {copy, copy->data()});
}

Grid grid_from(const int64_t* sizes, size_t dimensions) {
    if (dimensions == 1) return sizes[0];
    if (dimensions == 2) return {sizes[0], sizes[1]};
    if (dimensions == 3) return {sizes[0], sizes[1], sizes[2]};
    throw ArgumentError(fmt::format("a grid has 1 to 3 dimensions, not {}", dimensions));
}

}  // namespace
}  // namespace volfilter::c

using namespace volfilter;

volfilter_status volfilter_buffer_new(volfilter_type type, size_t count, const volfilter_options* options,
                                      volfilter_buffer** buffer) {
    return c::made(buffer, "buffer", [&] {
        const PixelType element = c::pixel_type(type);
        const RawBuffer raw = RawBuffer::allocate(c::device_of(options), c::bytes_of(element, count));
        raw.zero();
        return volfilter_buffer{raw, element};
    });
}

volfilter_status volfilter_buffer_view(void* data, volfilter_type type, size_t count,
                                       volfilter_callback release, void* context,
                                       const volfilter_options* options, volfilter_buffer** buffer) {
    return c::lent(data, type, count, release, context, options, buffer);
}

volfilter_status volfilter_buffer_view_const(const void* data, volfilter_type type, size_t count,
                                             volfilter_callback release, void* context,
                                             const volfilter_options* options, volfilter_buffer** buffer) {
    return c::lent(data, type, count, release, context, options, buffer);
}

void volfilter_buffer_free(volfilter_buffer* buffer) {
    delete buffer;
}

size_t volfilter_buffer_count(const volfilter_buffer* buffer) {
    return buffer != nullptr ? buffer->buffer.bytes() / size_of(buffer->type) : 0;
}

volfilter_status volfilter_buffer_read(const volfilter_buffer* buffer, void* into, size_t count) {
    return c::guarded([&] {
        const size_t bytes = c::bytes_of(c::given(buffer, "buffer")->type, count);
        buffer->buffer.read_bytes(into, bytes, nullptr).get();
    });
}

volfilter_status volfilter_buffer_write(const volfilter_buffer* buffer, const void* from, size_t count) {
    return c::guarded([&] {
        const size_t bytes = c::bytes_of(c::given(buffer, "buffer")->type, count);
        buffer->buffer.write_bytes(from, bytes, nullptr).get();
    });
}

volfilter_status volfilter_kernel_new(const char* source, const char* name, const char* compiler_options,
                                      const volfilter_options* options, volfilter_kernel** kernel) {
    return c::made(kernel, "kernel", [&] {
        KernelSource text{c::given(source, "source")};
        if (compiler_options != nullptr) text.options = compiler_options;
        return Kernel(text, c::given(name, "name"), c::device_of(options));
    });
}

void volfilter_kernel_free(volfilter_kernel* kernel) {
    delete kernel;
}

volfilter_status volfilter_arguments_new(volfilter_arguments** arguments) {
    return c::made(arguments, "arguments", [] { return volfilter_arguments(); });
}

void volfilter_arguments_free(volfilter_arguments* arguments) {
    delete arguments;
}

volfilter_status volfilter_arguments_add_buffer(volfilter_arguments* arguments,
                                                const volfilter_buffer* buffer) {
    return c::guarded([&] {
        const auto memory = std::make_shared<Memory>(c::given(buffer, "buffer")->buffer);
        c::add_argument(arguments, {c::Argument::Kind::buffer, c::vector_of(buffer->type)}, memory);
    });
}

volfilter_status volfilter_arguments_add_integer(volfilter_arguments* arguments, int64_t value) {
    return c::guarded([&] {
        c::add_argument(arguments, {c::Argument::Kind::integer, c::vector_of(PixelType::int64), nullptr,
                                    static_cast<std::uint64_t>(value), value < 0});
    });
}

volfilter_status volfilter_arguments_add_float(volfilter_arguments* arguments, float value) {
    return volfilter_arguments_add_vector(arguments, VOLFILTER_FLOAT32, &value, 1);
}

volfilter_status volfilter_arguments_add_vector(volfilter_arguments* arguments, volfilter_type type,
                                                const void* values, size_t lanes) {
    return c::guarded([&] {
        if (std::ranges::count(std::array<size_t, 6>{1, 2, 3, 4, 8, 16}, lanes) == 0)
            throw ArgumentError(fmt::format("a vector has 1, 2, 3, 4, 8 or 16 lanes, not {}", lanes));
        c::add_value(arguments, c::vector_of(c::pixel_type(type), lanes), c::given(values, "values"));
    });
}

volfilter_status volfilter_arguments_add_struct(volfilter_arguments* arguments, const void* value,
                                                size_t bytes) {
    return c::guarded([&] {
        if (bytes == 0) throw ArgumentError("a struct cannot have 0 bytes");
        c::add_value(arguments, {bytes}, c::given(value, "value"));
    });
}

volfilter_status volfilter_arguments_add_local(volfilter_arguments* arguments, volfilter_type type,
                                               size_t count) {
    return c::guarded([&] {
        const PixelType element = c::pixel_type(type);
        c::add_argument(arguments, {c::Argument::Kind::local, c::vector_of(element), nullptr,
                                    c::bytes_of(element, count)});
    });
}

volfilter_status volfilter_kernel_launch(const volfilter_kernel* kernel, const int64_t* grid,
                                         const int64_t* group, size_t dimensions,
                                         const volfilter_arguments* arguments, volfilter_future** future) {
    return c::guarded([&] {
        if (future != nullptr) *future = nullptr;
        Grid items = c::grid_from(c::given(grid, "grid"), dimensions);
        if (group != nullptr) items = items.in_groups_of(c::grid_from(group, dimensions));
        const std::vector<c::Argument>& list = c::given(arguments, "arguments")->list;
        const Future<void> done = c::given(kernel, "kernel")->kernel.launch(items, list.data(), list.size());
        if (future != nullptr) *future = new volfilter_future{done.completion()};
    });
}
