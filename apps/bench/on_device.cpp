#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "core/text.hpp"
#include "device/transfer.hpp"
#include "measure.hpp"
#include "volfilter/catalogue.hpp"
#include "volfilter/outline.hpp"

namespace volfilter::bench {
namespace {

Pipeline pipeline_of(const std::vector<std::string_view>& words) {
    return Pipeline::parse({words.begin(), words.end()}, catalogue());
}

/// A row of the volume for each of the table.
Volume volume_of(const Report& table) {
    Volume volume({std::ssize(table.columns), std::ssize(table.rows), 1}, PixelType::float64);
    double* next = volume.mutable_data<double>();
    for (const std::vector<double>& row : table.rows) next = std::ranges::copy(row, next).out;
    return volume;
}

/// A volume in host memory, and on the device.
class Resident {
public:
    explicit Resident(Volume volume)
        : volume_(std::move(volume)),
          buffer_(RawBuffer::copy_of(device_, volume_.frame(0).data, volume_.info().bytes())) {}

    struct Timed {
        Volume result;
        std::vector<double> seconds;
    };

    /// From buffer to buffer, and from texture to texture. Throws unless both give what the host is given.
    Timed on_device(const Pipeline& pipeline, int runs) const {
        const auto from_buffer = as_source(buffer_, volume_.info());
        const auto from_texture = in_texture();
        const RunOptions sampled{.path = Path::texture};
        if (pipeline.steps().back().info().measures) {
            return {volume_of(pipeline.measure(from_buffer).back()),
                    {median_seconds(runs, [&] { pipeline.measure(from_buffer); }),
                     median_seconds(runs, [&] { pipeline.measure(from_texture, sampled); })}};
        }
        const Volume result = pipeline(volume_);
        const VolumeInfo& info = result.info();
        const RawBuffer buffer = RawBuffer::allocate(device_, info.bytes());
        const Texture texture = Texture::allocate(device_, info, HostMemory::automatic, Texels::automatic);
        buffer.zero();
        const std::vector<double> seconds{
            median_seconds(runs, [&] { pipeline.run(from_buffer, as_sink(buffer, info)); }),
            median_seconds(runs, [&] { pipeline.run(from_texture, as_sink(texture), sampled); })};
        // Only an FFT's last bits depend on the bricks.
        const double allowed = pipeline.words().front() == "convolve" ? 0.01 : 0;
        for (const auto& source : {as_source(buffer, info), as_source(texture)}) {
            if (largest_difference(read(source), result) > allowed)
                throw Error(fmt::format("{}: the paths disagree", pipeline.words().front()));
        }
        return {result, seconds};
    }

    /// Between each kind of end: from a buffer into a buffer and into a texture, from a texture into a buffer
    /// on either path, and between textures on the texture path and on the one that `auto` takes.
    std::vector<double> between_all_ends(const Pipeline& pipeline, int runs) const {
        const VolumeInfo info = Outline(pipeline, volume_.info()).result();
        const auto from_buffer = as_source(buffer_, volume_.info());
        const auto from_texture = in_texture();
        const auto to_buffer = as_sink(RawBuffer::allocate(device_, info.bytes()), info);
        const auto to_texture =
            as_sink(Texture::allocate(device_, info, HostMemory::automatic, Texels::automatic));
        const auto time = [&](const auto& source, const auto& sink, Path path) {
            return median_seconds(runs, [&] { pipeline.run(source, sink, {.path = path}); });
        };
        return {
            time(from_buffer, to_buffer, Path::buffer),    time(from_buffer, to_texture, Path::buffer),
            time(from_texture, to_buffer, Path::buffer),   time(from_texture, to_buffer, Path::texture),
            time(from_texture, to_texture, Path::texture), time(from_texture, to_texture, Path::automatic)};
    }

    /// From a texture to a buffer.
    Timed out_of_texture(const Pipeline& pipeline, int runs) const {
        const VolumeInfo info = Outline(pipeline, volume_.info()).result();
        const RawBuffer buffer = RawBuffer::allocate(device_, info.bytes());
        const auto source = in_texture();
        const double seconds = median_seconds(runs, [&] { pipeline.run(source, as_sink(buffer, info)); });
        return {read(as_source(buffer, info)), {seconds}};
    }

    /// From a pageable array to a new one.
    Timed on_host(const Pipeline& pipeline, int runs) const {
        Volume result;
        const double seconds = median_seconds(runs, [&] {
            result = {};
            result = pipeline(volume_);
        });
        return {result, {seconds}};
    }

private:
    std::shared_ptr<Source> in_texture() const {
        return as_source(load_texture(device_, as_source(volume_)));
    }

    Device device_ = Device::get_default();
    Volume volume_;
    RawBuffer buffer_;
};

}  // namespace

double copy_seconds(const Volume& volume, int runs) {
    const Device device = Device::get_default();
    const RawBuffer from = RawBuffer::copy_of(device, volume.frame(0).data, volume.info().bytes());
    const RawBuffer to = RawBuffer::allocate(device, volume.info().bytes());
    const auto voxels = [&](const RawBuffer& buffer) {
        return transfer::Voxels::packed(buffer, volume.type(), volume.extent());
    };
    return median_seconds(runs, [&] {
        transfer::copy(voxels(from), {}, voxels(to), {}, volume.extent());
        device.finish();
    });
}

void time_paths(const Settings& settings) {
    fmt::print(
        "| {}^3 on the device, ms | Type | Buffer to buffer | To texture | Texture to buffer, by a copy | "
        "Sampled "
        "| Texture to texture, sampled | `auto` |\n|---|---|---|---|---|---|---|---|\n",
        settings.side);
    for (const PixelType type : {PixelType::uint8, PixelType::int16, PixelType::float32}) {
        const Resident input(pattern({settings.side, settings.side, settings.side}, type));
        for (const std::string& words : settings.steps) {
            fmt::print("| `{}` | {} |", words, to_string(type));
            for (const double seconds :
                 input.between_all_ends(pipeline_of(text::words(words)), settings.runs))
                fmt::print(" {:.2f} |", 1e3 * seconds);
            fmt::print("\n");
            std::fflush(stdout);
        }
    }
}

void serve_timings(const Settings& settings, const std::vector<std::string>& words) {
    const Volume volume = read(words.at(0));
    const Resident input(volume);
    const DeviceInfo device = Device::get_default().info();
    fmt::print("{} {} (driver {})\n", copy_seconds(volume, settings.runs), device.name, device.driver);
    std::fflush(stdout);

    for (std::string line; std::getline(std::cin, line);) {
        const std::vector<std::string_view> asked = text::words(line);
        const auto time = asked.at(0) == "host"      ? &Resident::on_host
                          : asked.at(0) == "texture" ? &Resident::out_of_texture
                                                     : &Resident::on_device;
        const Pipeline pipeline = pipeline_of({asked.begin() + 1, asked.end()});
        const Resident::Timed timed = (input.*time)(pipeline, settings.runs);
        write(timed.result, words.at(1));
        const Extent& extent = timed.result.extent();
        fmt::print("{} {} {} {}", to_string(timed.result.type()), extent.z, extent.y, extent.x);
        for (const double seconds : timed.seconds) fmt::print(" {}", seconds);
        fmt::print("\n");
        std::fflush(stdout);
    }
}

}  // namespace volfilter::bench
