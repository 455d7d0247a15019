#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "platform/file.hpp"
#include "volfilter/device.hpp"

/// What keeps POCL from ending the process.
namespace volfilter::detail::pocl {

bool drives(const DeviceInfo& device);

/// Calls `start`, which must be what starts OpenCL. POCL offers no device if it cannot write its own cache,
/// and its compiler ends the process if that disk is full. It is then given a temporary folder.
void start_with_usable_cache(const std::function<void()>& start);

/// For a process that only compiles, before it starts OpenCL: gives POCL a temporary folder whatever its own
/// is like, within `preferred` if that will do.
void use_temporary_cache(const std::filesystem::path& preferred);

/// POCL packs a binary from the files in its cache folder, and aborts on one that was packed while those were
/// being deleted. For other drivers this is always true.
bool holds_kernel(const DeviceInfo& device, std::string_view binary, const std::string& kernel);

/// Makes a binary from a process with a temporary cache one that is compiled once and for all, and loads
/// sooner.
///
/// POCL compiles each kernel for any work-group size when a binary is asked for. It compiles it once more for
/// each size that is launched, if it finds the program's bitcode in its cache folder, where it unpacks a
/// binary's files (pocl_check_kernel_disk_cache). So this gives that file another name.
void hide_bitcode(const DeviceInfo& device, std::string& binary);

/// To be held while a program is built, from source or from a binary. For other drivers it does nothing.
///
/// POCL up to 5.0 replaces a file of its cache by removing it first (pocl_write_file), so that another
/// process which builds the same program then fails or aborts. This lets one process at a time build each
/// program.
class Building {
public:
    /// Throws DeviceError if the cache's disk has filled up. It stops waiting for another process once that
    /// `is_needless`.
    Building(const DeviceInfo& device, std::string_view program_key,
             const std::function<bool()>& is_needless = {});
    ~Building();

private:
    File lock_{-1, {}};
};

/// Build options that give a program a hash of its own.
///
/// POCL keeps the loaded forms of a kernel in one list for the process, most recently used first, and counts
/// the launches that use each. Up to version 5.0 at least, a launch that ends does not count down the form
/// that it took, but the first in the list that has its program's hash and its group size; and it aborts if
/// that count is 0 (pocl_release_dlhandle_cache in lib/CL/devices/common.c). So while a kernel runs, nothing
/// may bring another form of it to the front. Two things do: a launch with a wider grid from another queue,
/// and asking for the binary of a program with the same hash, which loads all of its kernels. A context has
/// one queue for kernels, and asks for a program's binary before its first launch. Neither can happen, then,
/// if no two programs share a hash.
std::string distinguishing_options(int context_number, std::string_view program_key);

}  // namespace volfilter::detail::pocl
