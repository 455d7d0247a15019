#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "volfilter/detail/argument.hpp"

#pragma GCC visibility push(default)
namespace volfilter {
namespace detail {
struct CompiledKernel;
}

/// The work-items of a launch. By default there are exactly that many, whatever the number, in work-groups
/// of the driver's choosing.
class Grid {
public:
    template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
    Grid(Integer count) : size_{static_cast<std::int64_t>(count), 1, 1}, dimensions_(1) {}
    Grid(const Extent& size) : size_(size), dimensions_(3) {}
    Grid(std::int64_t x, std::int64_t y) : size_{x, y, 1}, dimensions_(2) {}
    Grid(std::int64_t x, std::int64_t y, std::int64_t z) : size_{x, y, z}, dimensions_(3) {}

    /// Fixes the work-group size. The launch is refused if that does not divide the grid.
    Grid in_groups_of(const Grid& group) const {
        Grid result = *this;
        result.group_ = group.size_;
        return result;
    }
    /// Fixes the work-group size and adds work-items to fill the last groups. The kernel must check its
    /// position against a count.
    Grid rounded_up_to(const Grid& group) const;

    const Extent& size() const { return size_; }
    /// Zero if it is not fixed.
    const Extent& group() const { return group_; }
    int dimensions() const { return dimensions_; }

private:
    Extent size_;
    Extent group_;
    int dimensions_;
};

/// Passes a buffer as two arguments: the pointer, then its number of elements.
template <class T>
detail::Counted<T> counted(const Buffer<T>& buffer) {
    return {buffer};
}

/// Gives a `local T*` parameter room for `count` elements. `std::byte` suits any T.
template <class T>
detail::Local<T> local_memory(std::size_t count) {
    return {count};
}

/// A struct of a kernel's text, and the size of the host's own for it.
struct KernelStruct {
    std::string name;
    std::size_t bytes;
};

template <class Host>
KernelStruct kernel_struct(std::string name) {
    return {std::move(name), sizeof(Host)};
}

/// OpenCL C text. `#include <volfilter.cl>` gives it the helpers that read textures.
struct KernelSource {
    std::string text;
    /// What the compiler's messages call it. Files in `#include "..."` are looked for beside it.
    std::string file_name = "<string>";
    /// For the compiler, such as "-DWIDTH=4".
    std::string options{};

    /// Learning the sizes of structs, to check arguments against, takes a second build.
    bool checks_structs = true;
    /// These need none: the compiler checks them, and the build fails if a size differs.
    std::vector<KernelStruct> structs{};
    /// POCL compiles a kernel again for each work-group size that it is launched with, to run neighbouring
    /// work-items in one vector. This spares a kernel that has vectors of its own that wait.
    bool compiles_once = false;

    static KernelSource from_file(const std::string& path, std::string options = {});
};

/// A compiled kernel. It is built once for each device, and kept on disk for later processes. Any number of
/// threads may launch one at the same time.
class Kernel {
public:
    Kernel(const KernelSource& source, const std::string& name, const Device& device = Device::get_default());

    static Kernel from_source(std::string text, const std::string& name,
                              const Device& device = Device::get_default()) {
        return {KernelSource{std::move(text)}, name, device};
    }
    static Kernel from_file(const std::string& path, const std::string& name,
                            const Device& device = Device::get_default()) {
        return {KernelSource::from_file(path), name, device};
    }

    /// Checks the arguments against the kernel's signature and the mapping rules, then enqueues it.
    ///
    /// An integer suits any integer parameter that can hold its value. Other types must match: `float`,
    /// `std::array<float, 4>` for `float4`, `Buffer<float>` for `global float*`.
    template <class... Arguments>
    Future<void> operator()(const Grid& grid, const Arguments&... arguments) const {
        std::array<detail::Argument, (detail::slots_of<Arguments> + ... + 0)> list;
        [[maybe_unused]] detail::Argument* next = list.data();
        (detail::append(next, arguments), ...);
        return launch(grid, list.data(), list.size());
    }

    const Device& device() const { return device_; }
    /// The largest work-group that this kernel can run in.
    std::size_t max_group_size() const;
    /// Shared by every Kernel of this source and name, so its arguments are not the caller's to rely on.
    _cl_kernel* native() const;

    Future<void> launch(const Grid& grid, const detail::Argument* arguments, std::size_t count) const;

private:
    friend struct Launch;
    /// With none that is compiled, it launches nothing.
    Kernel(Device device, std::shared_ptr<detail::CompiledKernel> compiled)
        : device_(std::move(device)), compiled_(std::move(compiled)) {}

    Device device_;
    std::shared_ptr<detail::CompiledKernel> compiled_;
};

}  // namespace volfilter
#pragma GCC visibility pop
