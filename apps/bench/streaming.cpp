#include <fmt/core.h>
#include <sys/mman.h>

#include <cmath>
#include <cstring>
#include <fstream>

#include "core/text.hpp"
#include "measure.hpp"

namespace volfilter::bench {
namespace {

const Pipeline gaussian = Gaussian{vox(2)};
const Pipeline denoise = Median{vox(1)} | gaussian;

/// Memory as a file would give and take it: by copies, which count against the budget.
class Unlent final : public Source, public Sink {
public:
    explicit Unlent(Volume volume) : volume_(std::move(volume)) {}
    const VolumeInfo& info() const override { return volume_.info(); }
    void begin(const VolumeInfo& /*info*/) override {}
    void read(std::int64_t frame, const Region& region, const VoxelSpan& into) override {
        copy_voxels(volume_.frame(frame).part(region), into);
    }
    void write(std::int64_t frame, const Region& region, const ConstVoxelSpan& voxels) override {
        copy_voxels(voxels, volume_.mutable_frame(frame).part(region));
    }

private:
    Volume volume_;
};

/// A line of /proc/self/status, in bytes.
double process_bytes(std::string_view key) {
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);) {
        if (line.starts_with(key)) return 1024 * text::to_number(text::words(line).at(1)).value();
    }
    throw Error("this system does not tell a process's memory");
}

}  // namespace

void time_loader(const Settings& settings) {
    const std::int64_t side = 2 * settings.side;
    const Volume input = pattern({side, side, side}, PixelType::uint8);
    const Kernel touch = Kernel::from_source(R"(
        #include <volfilter.cl>
        kernel void touch(read_only image3d_t voxels, global float* last) { *last = vf_read(voxels, (int3)(1 << 20)); })",
                                             "touch");
    const Buffer<float> last(1);
    fmt::print("| {}^3 uint8 into a texture, until a kernel has read it | Time |\n|---|---|\n", side);
    for (const HostMemory strategy :
         {HostMemory::automatic, HostMemory::use, HostMemory::alloc, HostMemory::copy}) {
        const double seconds = median_seconds(
            settings.runs, [&] { touch(1, Texture(last.device(), input, strategy), last).get(); });
        if (last.read().get()[0] != input.data<std::uint8_t>()[input.info().bytes() - 1])
            throw Error("the texture is wrong");
        fmt::print("| `{}` | {:.2f} ms |\n", to_string(strategy), 1e3 * seconds);
    }
}

void time_budget(const Settings& settings) {
    fmt::print(
        "| `median 1vox gaussian 2vox`, uint8 | Ample memory | A sixteenth of the volume | Ratio "
        "|\n|---|---|---|---|\n");
    for (const std::int64_t side : {2 * settings.side, 4 * settings.side}) {
        const auto source = std::make_shared<Unlent>(pattern({side, side, side}, PixelType::uint8));
        const Volume ample(source->info());
        const Volume tight(source->info());
        const auto within = [&](const Volume& output, std::size_t memory) {
            return [&, memory] { denoise.run(source, std::make_shared<Unlent>(output), {.memory = memory}); };
        };
        const auto seconds =
            median_seconds(settings.runs, {within(ample, 0), within(tight, source->info().bytes() / 16)});
        if (largest_difference(ample, tight) != 0) throw Error("the budget changed the result");
        fmt::print("| {}^3 | {:.0f} ms | {:.0f} ms | {:.2f} |\n", side, 1e3 * seconds[0], 1e3 * seconds[1],
                   seconds[1] / seconds[0]);
    }
}

void time_scale(const Settings& settings) {
    const std::int64_t n = settings.side;
    const std::int64_t cube = std::llround(std::cbrt(10.0) * static_cast<double>(n));
    std::vector<Extent> extents{{n, n, n}, {2 * n, 2 * n, n}, {2 * n, 2 * n, 5 * n / 2}, {cube, cube, cube}};
    std::vector<std::function<void()>> runs;
    runs.reserve(extents.size());
    for (const Extent& extent : extents)
        runs.emplace_back([input = pattern(extent, PixelType::uint8)] { denoise(input); });
    const auto seconds = median_seconds(2 * settings.runs + 1, runs);
    const auto per_voxel = [&](std::size_t i) {
        return seconds[i] / static_cast<double>(voxel_count(extents[i]));
    };
    fmt::print("| `median 1vox gaussian 2vox`, uint8 | Per voxel | Ratio |\n|---|---|---|\n");
    for (std::size_t i = 0; i < extents.size(); ++i) {
        fmt::print("| {} | {:.3f} ns | {:.2f} |\n", to_string(extents[i]), 1e9 * per_voxel(i),
                   per_voxel(i) / per_voxel(0));
    }
}

void time_pinned(const Settings& settings) {
    const Device device = Device::get_default();
    const VolumeInfo info{{4 * settings.side, 4 * settings.side, 8 * settings.side}, PixelType::uint8};
    Volume input = device.pinned_volume(info);
    fill_with_pattern(input);
    Volume output = device.pinned_volume(info);
    const RawBuffer buffer = RawBuffer::allocate(device, info.bytes());
    const RawBuffer other =
        RawBuffer::allocate(Device::adopt(device.native_context(), device.native()), info.bytes());
    const auto upload = [&] { return buffer.write_bytes(input.frame(0).data, info.bytes(), nullptr); };
    const auto both_ways = [&] {
        const Future<void> up = upload();
        up.ready();  // sends it on its way
        other.read_bytes(output.mutable_frame(0).data, info.bytes(), nullptr).get();
        up.get();
    };
    const auto seconds = median_seconds(
        settings.runs, {[&] { upload().get(); }, both_ways, [&] { gaussian(input, {.output = output}); }});
    if (largest_difference(output, gaussian(input.clone())) != 0)
        throw Error("pinned memory changed the result");
    fmt::print("| {} of uint8 in pinned memory | Time | Ratio |\n|---|---|---|\n",
               text::format_bytes(info.bytes()));
    fmt::print("| The bare upload | {:.1f} ms | |\n", 1e3 * seconds[0]);
    fmt::print("| An upload and a download at once | {:.1f} ms | {:.2f} |\n", 1e3 * seconds[1],
               seconds[1] / seconds[0]);
    fmt::print("| `gaussian 2vox`, into pinned memory | {:.1f} ms | {:.2f} |\n", 1e3 * seconds[2],
               seconds[2] / seconds[0]);
}

void measure_memory(const Settings& settings) {
    const std::int64_t side = 4 * settings.side;
    const Volume array = pattern({side, side, side}, PixelType::uint8);
    const auto* voxels = array.data<std::uint8_t>();
    if (mprotect(const_cast<std::uint8_t*>(voxels), array.info().bytes(), PROT_READ) != 0)
        throw Error("mprotect failed");
    fmt::print("| {} of read-only uint8 | The process's peak | Over input and output |\n|---|---|---|\n",
               text::format_bytes(array.info().bytes()));
    for (const auto& [name, pipeline] :
         {std::pair("gaussian 2vox", gaussian), {"median 1vox gaussian 2vox", denoise}}) {
        std::ofstream("/proc/self/clear_refs") << "5";  // forgets the peak so far
        pipeline(Volume::view(voxels, array.extent()));
        const double peak = process_bytes("VmHWM:");
        fmt::print("| `{}` | {:.0f} MiB | {:.1f}% |\n", name, peak / 0x1p20,
                   100 * (peak / 2 / static_cast<double>(array.info().bytes()) - 1));
    }
}

}  // namespace volfilter::bench
