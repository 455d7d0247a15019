#pragma once

#include <array>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "volfilter/compute.hpp"

namespace vf = volfilter;

/// Volumes to test with, and plain double-precision filters to compare with.
namespace test {

using Random = std::mt19937_64;
using Values = std::vector<double>;

inline constexpr std::array native_types{vf::PixelType::uint8, vf::PixelType::int16,  vf::PixelType::float32,
                                         vf::PixelType::int8,  vf::PixelType::uint16, vf::PixelType::uint32,
                                         vf::PixelType::int32};
inline constexpr std::array borders{vf::Border::nearest, vf::Border::reflect, vf::Border::mirror,
                                    vf::Border::wrap, vf::Border::constant};

/// Whether VOLFILTER_TEST_LONG asks for every combination, and not only for the everyday sample.
bool is_long();

/// Whether the GPU's schedules are tested throughout: on a GPU, in a long run, or if
/// VOLFILTER_TEST_GPU_KERNELS is set. A CPU takes minutes to compile them.
bool with_gpu_kernels();

/// One of the three ways in which kernels run.
struct Schedule {
    std::string name;
    vf::RunOptions options;
};
/// The default device's own schedule through pointers; the GPU's through a sampler; the GPU's through
/// pointers.
Schedule own_schedule();
Schedule texture_schedule();
Schedule gpu_schedule();
/// The device's own and, `with_gpu_kernels`, the two others; or just the other one through pointers.
std::vector<Schedule> schedules();
std::vector<Schedule> pointer_schedules();

/// Whether each run makes a buffer over its textures' memory, as on a CPU whose driver is not POCL.
inline bool maps_textures(const vf::Device& device) {
    return device.info().kind == vf::DeviceKind::cpu &&
           device.info().platform != "Portable Computing Language";
}

/// The device, described as a GPU with its own memory.
vf::Device as_gpu(const vf::Device& device);
/// Another queue on the same device, which the library takes for a second device.
vf::Device twin_of(const vf::Device& device);

std::int64_t between(Random& random, std::int64_t least, std::int64_t most);
vf::Extent random_extent(Random& random, const vf::Extent& most);
/// Noise over the whole range of an integer type, or from -1000 to 1000.
vf::Volume noise(const vf::VolumeInfo& info, Random& random);
vf::Volume volume_of(const vf::VolumeInfo& info, const Values& values);
vf::Volume filled(const vf::VolumeInfo& info, const std::function<double(const vf::Index&)>& value);
Values values_of(const vf::Volume& volume);
double value_at(const vf::Volume& volume, const vf::Index& at);
bool same_bytes(const vf::Volume& a, const vf::Volume& b);
/// Infinite if NaN stands in one and not in the other.
double largest_difference(const Values& a, const Values& b);

template <class Visit>
void for_each_voxel(const vf::Extent& extent, Visit visit) {
    for (std::int64_t z = 0; z < extent.z; ++z) {
        for (std::int64_t y = 0; y < extent.y; ++y) {
            for (std::int64_t x = 0; x < extent.x; ++x) visit(vf::Index{x, y, z});
        }
    }
}

/// The value at any position, within the volume or beyond its border.
double beyond(const Values& values, const vf::Extent& extent, vf::Index at, vf::Border border, double fill);

/// Each schedule with the types that it is tested on every day; with `is_long`, with all types.
std::vector<std::pair<Schedule, vf::PixelType>> sample_of(const std::vector<vf::PixelType>& own,
                                                          vf::PixelType texture, vf::PixelType gpu);

Values correlated(const Values& values, const vf::Extent& extent, int axis, const Values& weights,
                  vf::Border border, double fill);
Values gaussian_weights(double sigma);
/// The statistic of each voxel's window, which it may reorder.
Values windowed(const vf::Volume& volume, const vf::Vec3<double>& radius, vf::Shape shape, vf::Border border,
                double fill, const std::function<double(Values&)>& statistic);
/// NaN is greatest.
double ranked(Values& values, std::size_t rank);

/// The first frame, filtered as `scipy.ndimage` defines it. Nothing is rounded.
Values gaussian_of(const vf::Volume& volume, const vf::Vec3<double>& sigma, vf::Border border,
                   double fill = 0);
Values median_of(const vf::Volume& volume, const vf::Vec3<double>& radius, vf::Shape shape, vf::Border border,
                 double fill = 0);

/// What `action` throws as an E; empty if it throws nothing.
template <class E, class Action>
std::string message_of(Action action) {
    try {
        action();
    } catch (const E& error) {
        return error.what();
    }
    return {};
}

}  // namespace test

/// Checks that the statement throws an `Error` whose message holds `text`.
#define CHECK_REFUSED(Error, text, ...)                                               \
    do {                                                                              \
        const std::string message = test::message_of<Error>([&] { __VA_ARGS__; });    \
        CHECK_MESSAGE(message.find(text) != std::string::npos, "it said: ", message); \
    } while (false)
