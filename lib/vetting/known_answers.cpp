// One step of each kind of kernel, on a small volume, against a plain loop.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "core/cancelling.hpp"
#include "core/text.hpp"
#include "device/transfer.hpp"
#include "device/trial.hpp"
#include "vetting/verdicts.hpp"
#include "volfilter/filters.hpp"
#include "volfilter/on_device.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter::vetting {
namespace {

/// No side is a multiple of a vector or a tile.
constexpr Extent sample_extent{70, 37, 21};
constexpr double any_answer = std::numeric_limits<double>::quiet_NaN();

Volume noise(const Extent& extent) {
    Volume volume(extent, PixelType::uint8,
                  Geometry::from_affine({{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}}));
    std::minstd_rand random;  // NOLINT: the same on every system
    std::generate_n(volume.mutable_data<std::uint8_t>(), voxel_count(extent), [&] { return random() >> 8; });
    return volume;
}

std::int64_t place_of(const Index& at, const Extent& extent) {
    return (at.z * extent.y + at.y) * extent.x + at.x;
}

template <class Visit>
void for_each_voxel(const Region& region, Visit visit) {
    for (Index at = region.start; at.z < region.end().z; ++at.z) {
        for (at.y = region.start.y; at.y < region.end().y; ++at.y) {
            for (at.x = region.start.x; at.x < region.end().x; ++at.x) visit(at);
        }
    }
}

Region box_of(std::int64_t radius) {
    return {{-radius, -radius, -radius}, {2 * radius + 1, 2 * radius + 1, 2 * radius + 1}};
}

double squared_length(const Index& offset) {
    return static_cast<double>(offset.x * offset.x + offset.y * offset.y + offset.z * offset.z);
}

/// The input, and what the steps should make of it.
class Sample {
public:
    const Volume volume = noise(sample_extent);
    const Volume weights = noise({3, 3, 3});

    double at(Index place) const {
        for (int axis = 0; axis < 3; ++axis)
            place[axis] = std::clamp<std::int64_t>(place[axis], 0, sample_extent[axis] - 1);
        return voxels_[place_of(place, sample_extent)];
    }

    double gaussian(const Index& place) const {
        double sum = 0;
        double total = 0;
        for_each_voxel(box_of(4), [&](const Index& offset) {
            const double weight =
                bell_[std::abs(offset.x)] * bell_[std::abs(offset.y)] * bell_[std::abs(offset.z)];
            sum += weight * at(place + offset);
            total += weight;
        });
        return sum / total;
    }

    double median(const Index& place, std::int64_t radius) const {
        std::vector<double> values;
        for_each_voxel(box_of(radius), [&](const Index& offset) { values.push_back(at(place + offset)); });
        std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
        return values[values.size() / 2];
    }

    double dilated(const Index& place) const {
        double most = 0;
        for_each_voxel(box_of(2), [&](const Index& offset) {
            if (squared_length(offset) <= 4) most = std::max(most, at(place + offset));
        });
        return most;
    }

    double convolved(const Index& place) const {
        double sum = 0;
        const auto* weight = weights.data<std::uint8_t>();
        for_each_voxel(box_of(1), [&](const Index& offset) { sum += *weight++ * at(place - offset); });
        return sum;
    }

    static constexpr const char* matrix = "0.9,0.1,0,1.25,-0.1,0.9,0.05,4.5,0.02,0,0.8,0.75";
    double transformed(const Index& place) const {
        const auto [x, y, z] = std::array<double, 3>{1.0 * place.x, 1.0 * place.y, 1.0 * place.z};
        const Vec3<double> point{0.9 * x + 0.1 * y + 1.25, -0.1 * x + 0.9 * y + 0.05 * z + 4.5,
                                 0.02 * x + 0.8 * z + 0.75};
        Index corner;
        for (int axis = 0; axis < 3; ++axis) corner[axis] = std::lround(std::floor(point[axis]));
        if (!volume.info().whole().contains({corner, {2, 2, 2}})) return any_answer;
        double sum = 0;
        for_each_voxel({corner, {2, 2, 2}}, [&](const Index& near) {
            double weight = 1;
            for (int axis = 0; axis < 3; ++axis)
                weight *= 1 - std::abs(point[axis] - static_cast<double>(near[axis]));
            sum += weight * at(near);
        });
        return sum;
    }

    double projected(const Index& place) const {
        double most = 0;
        for (std::int64_t z = 0; z < sample_extent.z; ++z) most = std::max(most, at({place.x, place.y, z}));
        return most;
    }

    /// Of the voxels above 180, numbered by their first voxels.
    std::vector<double> labels() const {
        std::vector<double> found(voxel_count(sample_extent));
        double count = 0;
        const auto is_new = [&](const Index& place) {
            return volume.info().whole().contains({place, {1, 1, 1}}) && at(place) > 180 &&
                   found[place_of(place, sample_extent)] == 0;
        };
        for_each_voxel(volume.info().whole(), [&](const Index& first) {
            count += is_new(first) ? 1 : 0;
            for (std::vector open{first}; !open.empty();) {
                const Index place = open.back();
                open.pop_back();
                if (!is_new(place)) continue;
                found[place_of(place, sample_extent)] = count;
                for (const Index& step : {Index{1, 0, 0}, Index{0, 1, 0}, Index{0, 0, 1}})
                    open.insert(open.end(), {place + step, place - step});
            }
        });
        return found;
    }

    std::vector<Index> zeros() const {
        std::vector<Index> found;
        for_each_voxel(volume.info().whole(), [&](const Index& place) {
            if (at(place) == 0) found.push_back(place);
        });
        return found;
    }

private:
    const std::uint8_t* voxels_ = volume.data<std::uint8_t>();
    const std::array<double, 5> bell_{1, std::exp(-0.5), std::exp(-2.0), std::exp(-4.5), std::exp(-8.0)};
};

struct Question {
    std::string_view kind;
    std::string steps;
    std::function<double(const Index&)> answer;
    double tolerance = 0;
    bool samples = false;  ///< whether it reads textures on that path
};

std::vector<Question> questions_on(const Sample& sample) {
    constexpr double rounding = 0.51;
    constexpr double in_floats = 27 * 255 * 255 * 1e-5;
    const auto convolved = [&](const Index& at) { return sample.convolved(at); };
    return {
        {"arithmetic", "calc v*3-100", [&](const Index& at) { return sample.at(at) * 3 - 100; }},
        {"a flip", "flip x",
         [&](const Index& at) {
             return sample.at({sample_extent.x - 1 - at.x, at.y, at.z});
         }},
        {"a Gaussian", "gaussian 1vox", [&](const Index& at) { return sample.gaussian(at); }, rounding, true},
        {"a small median", "median 1vox", [&](const Index& at) { return sample.median(at, 1); }, 0, true},
        {"a wide median", "median 2vox", [&](const Index& at) { return sample.median(at, 2); }},
        {"a dilation", "dilate 2vox", [&](const Index& at) { return sample.dilated(at); }, 0, true},
        {"a convolution", "convolve weights --method direct", convolved, in_floats, true},
        {"a Fourier transform", "convolve weights --method fft", convolved, in_floats},
        {"resampling", fmt::format("transform {} --convention ras", Sample::matrix),
         [&](const Index& at) { return sample.transformed(at); }, rounding, true},
        {"a projection", "project z --mode max", [&](const Index& at) { return sample.projected(at); }},
        {"labelling", "threshold 180 label --connectivity 6",
         [labels = sample.labels()](const Index& at) { return labels[place_of(at, sample_extent)]; }},
        {"a distance transform", "distance",
         [zeros = sample.zeros()](const Index& at) {
             double least = std::numeric_limits<double>::infinity();
             for (const Index& zero : zeros) least = std::min(least, squared_length(zero - at));
             return std::sqrt(least);
         },
         1e-4},
    };
}

/// Empty if the answer is right.
std::string fault_in(const Question& question, const Sample& sample, const RunOptions& options) {
    Catalogue steps = filter_catalogue();
    steps.open = [&](const std::string& /*name*/) { return as_source(sample.weights); };
    const std::vector<std::string_view> words = text::words(question.steps);
    const Volume result = Pipeline::parse({words.begin(), words.end()}, steps)(sample.volume, options);
    std::string fault;
    visit_type(result.type(), [&]<class T>(T) {
        const T* next = result.data<T>();
        for_each_voxel(result.info().whole(), [&](const Index& at) {
            const auto found = static_cast<double>(*next++);
            const double right = fault.empty() ? question.answer(at) : any_answer;
            if (!std::isnan(right) && !(std::abs(found - right) <= question.tolerance))
                fault = fmt::format("in {}, it gives {:g} for {:g}", question.kind, found, right);
        });
    });
    return fault;
}

std::string fault_in_measurement(const Sample& sample, const RunOptions& options) {
    const auto* voxels = sample.volume.data<std::uint8_t>();
    const std::int64_t count = voxel_count(sample_extent);
    const double right = std::accumulate(voxels, voxels + count, 0.0) / static_cast<double>(count);
    const Report report = Pipeline(Stats{}).measure(sample.volume, options).at(0);
    const double found =
        report.rows.at(0).at(std::ranges::find(report.columns, "mean") - report.columns.begin());
    return std::abs(found - right) < 1e-9
               ? ""
               : fmt::format("in a measurement, it gives {:g} for {:g}", found, right);
}

/// Their texels have a format of their own on a GPU.
std::string fault_in_signed_texture(const RunOptions& options) {
    constexpr std::array<std::int16_t, 6> voxels{-32768, -32767, -1, 0, 1, 32767};
    const Texture texture = load_texture(options.devices.front(),
                                         as_source(Volume::view(voxels.data(), {6, 1, 1})), HostMemory::copy);
    const Volume flipped = Pipeline(Flip{SpatialAxis::x})(texture, options).read().get();
    return std::equal(voxels.rbegin(), voxels.rend(), flipped.data<std::int16_t>())
               ? ""
               : "it changes the voxels of a signed texture";
}

/// Mesa's llvmpipe leaves any loop after 65,535 turns, and a worker of ours takes a whole volume in one.
std::string fault_in_long_loop(const Device& device) {
    constexpr std::uint32_t turns = 200'000;
    const char* source = R"(kernel void spin(global uint* state, uint turns) {
        uint value = 1;
        for (uint i = 0; i < turns; ++i) value = (value ^ value >> 7) * 69069 + i;
        *state = value;
    })";
    std::uint32_t right = 1;
    for (std::uint32_t i = 0; i < turns; ++i) right = (right ^ right >> 7) * 69069 + i;
    const Buffer<std::uint32_t> state(std::vector<std::uint32_t>(1), device);
    Kernel::from_source(source, "spin", device)(1, state, turns).get();
    return state.read().get().at(0) == right ? "" : "it gives a wrong result for a long loop";
}

}  // namespace

Finding try_known_answers(const Device& device, bool with_textures,
                          const std::function<void(std::string_view kind)>& on_trial) {
    const RunOptions options{.devices = {detail::on_trial(device)},
                             .path = with_textures ? Path::texture : Path::buffer};
    const std::string& version = device.info().version;
    if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1"))
        return {"it lacks OpenCL 1.2, which the kernels are written for"};
    std::string_view kind;
    const auto begin = [&](std::string_view next) {
        CancelScope::poll();
        kind = next;
        if (on_trial) on_trial(kind);
    };
    try {
        const Sample sample;
        if (with_textures) {
            begin("a signed texture");
            if (std::string fault = fault_in_signed_texture(options); !fault.empty()) return {fault};
        } else {
            begin("a long loop");
            if (std::string fault = fault_in_long_loop(options.devices.front()); !fault.empty())
                return {fault};
            begin("a measurement");
            if (std::string fault = fault_in_measurement(sample, options); !fault.empty()) return {fault};
        }
        for (const Question& question : questions_on(sample)) {
            if (with_textures && !question.samples) continue;
            begin(question.kind);
            if (std::string fault = fault_in(question, sample, options); !fault.empty()) return {fault};
        }
    } catch (const DeviceError& error) {
        const std::string_view message = error.what();
        return {fmt::format("in {}, {}", kind, message.substr(0, message.find('\n'))),
                transfer::is_refusal(error)};
    }
    return {};
}

}  // namespace volfilter::vetting
