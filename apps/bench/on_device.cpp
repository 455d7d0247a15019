#include <fmt/core.h>

#include <cstring>
#include <fstream>
#include <iostream>

#include "core/text.hpp"
#include "device/transfer.hpp"
#include "measure.hpp"

namespace volfilter::bench {
namespace {

Pipeline pipeline_of(const std::vector<std::string_view>& words) {
    return Pipeline::parse({words.begin(), words.end()}, filter_catalogue());
}

/// A volume in host memory, in a buffer and in a texture.
class Resident {
public:
    explicit Resident(Volume volume)
        : volume_(std::move(volume)),
          buffer_(RawBuffer::copy_of(device_, volume_.frame(0).data, volume_.info().bytes())),
          texture_(device_, volume_) {}

    struct Timed {
        Volume result;
        std::vector<double> seconds;
    };

    /// From buffer to buffer, and from texture to texture. Throws unless both give what the host is given.
    Timed on_device(const Pipeline& pipeline, int runs) const {
        const Volume result = pipeline(volume_);
        const VolumeInfo& info = result.info();
        const RawBuffer buffer = RawBuffer::allocate(device_, info.bytes());
        const Texture texture = Texture::allocate(device_, info);
        buffer.zero();
        const std::vector<double> seconds{
            median_seconds(runs,
                           [&] { pipeline.run(as_source(buffer_, volume_.info()), as_sink(buffer, info)); }),
            median_seconds(
                runs, [&] { pipeline.run(as_source(texture_), as_sink(texture), {.path = Path::texture}); })};
        for (const auto& source : {as_source(buffer, info), as_source(texture)}) {
            if (std::memcmp(read(source).frame(0).data, result.frame(0).data, info.bytes()) != 0)
                throw Error(fmt::format("{}: the paths disagree", pipeline.words().front()));
        }
        return {result, seconds};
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
    Device device_ = Device::get_default();
    Volume volume_;
    RawBuffer buffer_;
    Texture texture_;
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
    fmt::print("| {}^3 on the device | Type | Buffer to buffer | Texture to texture |\n|---|---|---|---|\n",
               settings.side);
    for (const PixelType type : {PixelType::uint8, PixelType::int16, PixelType::float32}) {
        const Resident input(pattern({settings.side, settings.side, settings.side}, type));
        for (const std::string& words : settings.steps) {
            const auto seconds = input.on_device(pipeline_of(text::words(words)), settings.runs).seconds;
            fmt::print("| `{}` | {} | {:.2f} ms | {:.2f} ms |\n", words, to_string(type), 1e3 * seconds[0],
                       1e3 * seconds[1]);
            std::fflush(stdout);
        }
    }
}

void serve_timings(const Settings& settings, const std::vector<std::string>& words) {
    Volume volume({settings.side, settings.side, settings.side}, parse_pixel_type(words.at(0)));
    std::ifstream file(words.at(1), std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(volume.mutable_frame(0).data),
                   static_cast<std::streamsize>(volume.info().bytes())))
        throw Error(fmt::format("cannot read the cube from {}", words[1]));
    const Resident input(volume);
    const DeviceInfo device = Device::get_default().info();
    fmt::print("{} {} (driver {})\n", copy_seconds(volume, settings.runs), device.name, device.driver);
    std::fflush(stdout);

    for (std::string line; std::getline(std::cin, line);) {
        const std::vector<std::string_view> asked = text::words(line);
        const bool on_host = asked.at(0) == "host";
        const Pipeline pipeline = pipeline_of({asked.begin() + 1, asked.end()});
        const Resident::Timed timed =
            on_host ? input.on_host(pipeline, settings.runs) : input.on_device(pipeline, settings.runs);
        if (!std::ofstream(words.at(2), std::ios::binary)
                 .write(reinterpret_cast<const char*>(timed.result.frame(0).data),
                        static_cast<std::streamsize>(timed.result.info().bytes()))
                 .flush()) {
            throw Error(fmt::format("cannot write {}", words[2]));
        }
        fmt::print("{}", to_string(timed.result.type()));
        for (const double seconds : timed.seconds) fmt::print(" {}", seconds);
        fmt::print("\n");
        std::fflush(stdout);
    }
}

}  // namespace volfilter::bench
