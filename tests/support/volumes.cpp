#include "support/volumes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace test {

/// Steps back into the volume one reflection, or one period, at a time.
double beyond(const Values& values, const vf::Extent& extent, vf::Index at, vf::Border border, double fill) {
    for (int axis = 0; axis < 3; ++axis) {
        std::int64_t& i = at[axis];
        const std::int64_t n = extent[axis];
        while (i < 0 || i >= n) {
            if (border == vf::Border::constant) return fill;
            if (border == vf::Border::nearest || n == 1) {
                i = i < 0 ? 0 : n - 1;
            } else if (border == vf::Border::wrap) {
                i += i < 0 ? n : -n;
            } else if (border == vf::Border::reflect) {
                i = i < 0 ? -1 - i : 2 * n - 1 - i;
            } else {
                i = i < 0 ? -i : 2 * n - 2 - i;
            }
        }
    }
    return values[(at.z * extent.y + at.y) * extent.x + at.x];
}

bool is_long() {
    return std::getenv("VOLFILTER_TEST_LONG") != nullptr;
}

bool with_gpu_kernels() {
    return is_long() || std::getenv("VOLFILTER_TEST_GPU_KERNELS") != nullptr ||
           vf::Device::get_default().info().kind == vf::DeviceKind::gpu;
}

Schedule own_schedule() {
    return {"own", {.devices = {vf::Device::get_default()}, .path = vf::Path::buffer}};
}

Schedule texture_schedule() {
    return {"texture", {.devices = {vf::Device::get_default()}, .path = vf::Path::texture}};
}

Schedule gpu_schedule() {
    return {"gpu", {.devices = {as_gpu(vf::Device::get_default())}, .path = vf::Path::buffer}};
}

std::vector<Schedule> schedules() {
    if (!with_gpu_kernels()) return {own_schedule()};
    return {own_schedule(), texture_schedule(), gpu_schedule()};
}

std::vector<Schedule> pointer_schedules() {
    if (!with_gpu_kernels()) return {own_schedule()};
    return {own_schedule(), gpu_schedule()};
}

vf::Device as_gpu(const vf::Device& device) {
    vf::DeviceInfo info = device.info();
    info.kind = vf::DeviceKind::gpu;
    info.shares_host_memory = false;
    info.local_memory = std::min<std::size_t>(info.local_memory, 48 << 10);
    return device.with_info(info);
}

vf::Device twin_of(const vf::Device& device) {
    return vf::Device::adopt(device.native_context(), device.native());
}

std::int64_t between(Random& random, std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(most - least + 1));
}

vf::Extent random_extent(Random& random, const vf::Extent& most) {
    return {between(random, 1, most.x), between(random, 1, most.y), between(random, 1, most.z)};
}

vf::Volume noise(const vf::VolumeInfo& info, Random& random) {
    Values values(info.bytes() / size_of(info.type));
    const auto lowest = static_cast<std::int64_t>(is_integer(info.type) ? lowest_value(info.type) : -1e6);
    const auto highest = static_cast<std::int64_t>(is_integer(info.type) ? highest_value(info.type) : 1e6);
    for (double& value : values) {
        value = static_cast<double>(between(random, lowest, highest)) / (is_integer(info.type) ? 1 : 1000);
    }
    return volume_of(info, values);
}

vf::Volume volume_of(const vf::VolumeInfo& info, const Values& values) {
    vf::Volume volume(info);
    visit_type(info.type, [&]<class T>(T) {
        std::transform(values.begin(), values.end(), volume.mutable_data<T>(),
                       [](double value) { return static_cast<T>(value); });
    });
    return volume;
}

vf::Volume filled(const vf::VolumeInfo& info, const std::function<double(const vf::Index&)>& value) {
    Values values;
    for_each_voxel(info.extent, [&](const vf::Index& at) { values.push_back(value(at)); });
    return volume_of(info, values);
}

Values values_of(const vf::Volume& volume) {
    return visit_type(volume.type(), [&]<class T>(T) {
        return Values(volume.data<T>(), volume.data<T>() + volume.info().bytes() / sizeof(T));
    });
}

double value_at(const vf::Volume& volume, const vf::Index& at) {
    return visit_type(volume.type(), [&]<class T>(T) {
        return static_cast<double>(reinterpret_cast<const T*>(volume.frame(0).row(at.y, at.z))[at.x]);
    });
}

bool same_bytes(const vf::Volume& a, const vf::Volume& b) {
    return a.type() == b.type() && a.extent() == b.extent() && a.info().bytes() == b.info().bytes() &&
           std::memcmp(a.frame(0).data, b.frame(0).data, a.info().bytes()) == 0;
}

double largest_difference(const Values& a, const Values& b) {
    double largest = a.size() == b.size() ? 0 : HUGE_VAL;
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
        if (std::isnan(a[i]) != std::isnan(b[i])) return HUGE_VAL;
        if (a[i] != b[i] && !std::isnan(a[i])) largest = std::max(largest, std::abs(a[i] - b[i]));
    }
    return largest;
}

Values correlated(const Values& values, const vf::Extent& extent, int axis, const Values& weights,
                  vf::Border border, double fill) {
    Values next;
    for_each_voxel(extent, [&](vf::Index at) {
        double sum = 0;
        at[axis] -= std::ssize(weights) / 2;
        for (const double weight : weights) {
            sum += weight * beyond(values, extent, at, border, fill);
            ++at[axis];
        }
        next.push_back(sum);
    });
    return next;
}

Values gaussian_weights(double sigma) {
    const std::int64_t radius = std::llround(4 * sigma);
    if (radius == 0) return {1};
    Values weights;
    for (std::int64_t i = -radius; i <= radius; ++i) {
        weights.push_back(std::exp(static_cast<double>(-i * i) / (2 * sigma * sigma)));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
    return weights;
}

Values gaussian_of(const vf::Volume& volume, const vf::Vec3<double>& sigma, vf::Border border, double fill) {
    Values values = values_of(volume);
    for (int axis = 0; axis < 3; ++axis) {
        values = correlated(values, volume.extent(), axis, gaussian_weights(sigma[axis]), border, fill);
    }
    return values;
}

Values windowed(const vf::Volume& volume, const vf::Vec3<double>& radius, vf::Shape shape, vf::Border border,
                double fill, const std::function<double(Values&)>& statistic) {
    const vf::Extent reach{static_cast<std::int64_t>(radius.x), static_cast<std::int64_t>(radius.y),
                           static_cast<std::int64_t>(radius.z)};
    std::vector<vf::Index> offsets;
    for_each_voxel(reach + reach + vf::Extent{1, 1, 1}, [&](const vf::Index& corner) {
        const vf::Index offset = corner - reach;
        double squares = 0;
        for (int axis = 0; axis < 3; ++axis) {
            if (offset[axis] != 0) squares += std::pow(static_cast<double>(offset[axis]) / radius[axis], 2);
        }
        if (shape == vf::Shape::box || squares <= 1 + 1e-9) offsets.push_back(offset);
    });
    const Values values = values_of(volume);
    Values results;
    Values window(offsets.size());
    for_each_voxel(volume.extent(), [&](const vf::Index& at) {
        for (std::size_t i = 0; i < offsets.size(); ++i) {
            window[i] = beyond(values, volume.extent(), at + offsets[i], border, fill);
        }
        results.push_back(statistic(window));
    });
    return results;
}

double ranked(Values& values, std::size_t rank) {
    std::nth_element(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(rank), values.end(),
                     [](double a, double b) { return a < b || (!std::isnan(a) && std::isnan(b)); });
    return values[rank];
}

Values median_of(const vf::Volume& volume, const vf::Vec3<double>& radius, vf::Shape shape, vf::Border border,
                 double fill) {
    return windowed(volume, radius, shape, border, fill,
                    [](Values& window) { return ranked(window, window.size() / 2); });
}

std::vector<std::pair<Schedule, vf::PixelType>> sample_of(const std::vector<vf::PixelType>& own,
                                                          vf::PixelType texture, vf::PixelType gpu) {
    std::vector<std::pair<Schedule, vf::PixelType>> pairs;
    for (const Schedule& schedule : schedules()) {
        std::vector types =
            schedule.name == "own" ? own : std::vector{schedule.name == "gpu" ? gpu : texture};
        if (is_long()) types.assign(native_types.begin(), native_types.end());
        for (const vf::PixelType type : types) pairs.emplace_back(schedule, type);
    }
    return pairs;
}

}  // namespace test
