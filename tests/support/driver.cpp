#include "support/driver.hpp"

#include <CL/cl.h>
#include <dlfcn.h>

#include <mutex>
#include <optional>

namespace test::driver {
namespace {

struct Record {
    std::size_t limit;
    std::vector<Allocation> allocations{};
    int refusals = 0;
};

std::mutex mutex;
std::optional<Record> record;

bool admit(const Allocation& allocation, cl_int* code) {
    const std::lock_guard lock(mutex);
    if (!record) return true;
    if (allocation.bytes <= record->limit) {
        record->allocations.push_back(allocation);
        return true;
    }
    ++record->refusals;
    *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return false;
}

template <class Function>
Function* loaders(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

Watch::Watch(std::size_t limit) {
    const std::lock_guard lock(mutex);
    record = Record{limit};
}

Watch::~Watch() {
    const std::lock_guard lock(mutex);
    record.reset();
}

std::vector<Allocation> Watch::allocations() const {
    const std::lock_guard lock(mutex);
    return record->allocations;
}

int Watch::refusals() const {
    const std::lock_guard lock(mutex);
    return record->refusals;
}

}  // namespace test::driver

using test::driver::admit;
using test::driver::loaders;

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host_ptr,
                      cl_int* errcode_ret) {
    static auto* const create = loaders<decltype(clCreateBuffer)>("clCreateBuffer");
    if (!admit({false, flags, size, host_ptr}, errcode_ret)) return nullptr;
    return create(context, flags, size, host_ptr, errcode_ret);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format* image_format,
                     const cl_image_desc* image_desc, void* host_ptr, cl_int* errcode_ret) {
    static auto* const create = loaders<decltype(clCreateImage)>("clCreateImage");
    const std::size_t voxels = image_desc->image_width * image_desc->image_height * image_desc->image_depth;
    if (!admit({true, flags, voxels, host_ptr}, errcode_ret)) return nullptr;
    return create(context, flags, image_format, image_desc, host_ptr, errcode_ret);
}
