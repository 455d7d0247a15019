// A prepared pipeline's frames, beside the bare launches that they consist of.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fmt/core.h>

#include "measure.hpp"
#include "volfilter/opencl.hpp"

namespace {

/// A launch as the library made it. Its kernel still has its arguments.
struct Recorded {
    cl_kernel kernel;
    cl_uint dimensions;
    std::vector<std::size_t> grid;
    std::vector<std::size_t> group;
};

std::vector<Recorded>* recording = nullptr;
int objects_made = 0;

}  // namespace

// The linker sends the library's calls here, by --wrap.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
decltype(clEnqueueNDRangeKernel) __real_clEnqueueNDRangeKernel;
decltype(clCreateBuffer) __real_clCreateBuffer;
decltype(clCreateKernel) __real_clCreateKernel;

cl_int __wrap_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                     const std::size_t* offset, const std::size_t* grid,
                                     const std::size_t* group, cl_uint waits, const cl_event* wait_list,
                                     cl_event* event) {
    if (recording != nullptr) {
        recording->push_back({kernel,
                              dimensions,
                              {grid, grid + dimensions},
                              {group, group + (group != nullptr ? dimensions : 0)}});
    }
    return __real_clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, grid, group, waits, wait_list,
                                         event);
}

cl_mem __wrap_clCreateBuffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host,
                             cl_int* code) {
    if (recording != nullptr) ++objects_made;
    return __real_clCreateBuffer(context, flags, bytes, host, code);
}

cl_kernel __wrap_clCreateKernel(cl_program program, const char* name, cl_int* code) {
    if (recording != nullptr) ++objects_made;
    return __real_clCreateKernel(program, name, code);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace volfilter::bench {
namespace {

struct Frames {
    const char* name;
    Pipeline steps;
    PixelType result;
    /// Gives the pipeline the number for a frame.
    std::function<void(Prepared&, int frame)> change;
};

void time_frames(const Frames& frames, const Extent& extent, int runs) {
    const Device device = Device::get_default();
    const Volume voxels = pattern(extent, PixelType::int16);
    const VolumeInfo result{extent, frames.result};
    const auto source =
        as_source(RawBuffer::copy_of(device, voxels.frame(0).data, voxels.info().bytes()), voxels.info());
    const RawBuffer output = RawBuffer::allocate(device, result.bytes());
    const auto sink = as_sink(output, result);
    Prepared view = frames.steps.prepare(source, sink).get();

    int frame = 0;
    const auto next_frame = [&] {
        frames.change(view, ++frame);
        view.run(source, sink);
    };
    std::vector<Recorded> launches;
    objects_made = 0;
    recording = &launches;
    next_frame();
    recording = nullptr;
    if (launches.empty()) throw Error("no launch was seen; link the benchmark to the static library");
    const auto raw = [&] {
        for (const auto& [kernel, dimensions, grid, group] : launches) {
            if (clEnqueueNDRangeKernel(device.native_queue(), kernel, dimensions, nullptr, grid.data(),
                                       group.empty() ? nullptr : group.data(), 0, nullptr,
                                       nullptr) != CL_SUCCESS)
                throw Error("the raw launch failed");
        }
        device.finish();
    };
    // The plain run comes last, since it gives the kernels arguments that do not outlive it.
    const std::vector<double> seconds = median_seconds(runs, {next_frame, raw});
    const double plain = median_seconds(runs, {[&] { frames.steps.run(source, sink); }, [] {}}).front();
    fmt::print("| {} | {} | {:.3f} | {:.3f} | {:.2f} | {} | {:.3f} |\n", frames.name, to_string(extent),
               1e3 * seconds[1], 1e3 * seconds[0], seconds[0] / seconds[1], objects_made, 1e3 * plain);
}

}  // namespace

void time_prepared(const Settings& settings) {
    const auto new_level = [](Prepared& view, int frame) { view.set(&Window::level, 1000 + frame % 100); };
    const Pipeline shown = Window{1000, 1500, 0, 255} | Cast{PixelType::uint8};
    const std::vector<Frames> all{
        {"`window cast`, a new level", shown, PixelType::uint8, new_level},
        {"`threshold`, a new level", Threshold{1000.0}, PixelType::uint8,
         [](Prepared& view, int frame) { view.set(&Threshold::level, 1000.0 + frame % 100); }},
        {"`gaussian window cast`, a new sigma", Gaussian{vox(2)} | shown, PixelType::uint8,
         [](Prepared& view, int frame) { view.set(&Gaussian::sigma, vox(2 - 0.001 * (frame % 100))); }}};
    fmt::print(
        "| Frames, from buffer to buffer | `int16` | Raw launches, ms | Prepared, ms | Ratio | Buffers and "
        "kernels "
        "made | Plain run, ms |\n|---|---|---|---|---|---|---|\n");
    const std::int64_t side = settings.side;
    for (const Frames& frames : all) {
        for (const Extent& extent :
             {Extent{side, side, side}, Extent{side / 2, side / 2, side / 2}, Extent{2 * side, 2 * side, 1}})
            time_frames(frames, extent, 30 * settings.runs);
    }
}

}  // namespace volfilter::bench
