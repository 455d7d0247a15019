#include <fmt/core.h>

#include <cmath>

#include "filters/surface/sweep.hpp"
#include "measure.hpp"
#include "volfilter/catalogue.hpp"

namespace volfilter::bench {
namespace {

/// Area and volume.
std::pair<double, double> size_of_surface(const Mesh& mesh) {
    double area = 0;
    double volume = 0;
    for (const auto& [first, second, third] : mesh.triangles) {
        const float* a = mesh.vertices[first].data();
        const float* b = mesh.vertices[second].data();
        const float* c = mesh.vertices[third].data();
        const auto part = [&](int i, int j) {
            return double{b[i] - a[i]} * (c[j] - a[j]) - double{b[j] - a[j]} * (c[i] - a[i]);
        };
        const double x = part(1, 2);
        const double y = part(2, 0);
        const double z = part(0, 1);
        area += std::sqrt(x * x + y * y + z * z) / 2;
        volume += (x * a[0] + y * a[1] + z * a[2]) / 6;
    }
    return {area, volume};
}

/// A ball of tissue in air, with a shell and a lattice of bone, and noise. Its surface is larger than that of
/// the bones in a real CT.
Volume made_up_ct(std::int64_t side) {
    Volume ct({side, side, side}, PixelType::int16);
    std::int16_t* next = ct.mutable_data<std::int16_t>();
    std::vector<double> squares;
    std::vector<double> waves;
    for (std::int64_t i = 0; i < side; ++i) {
        const double place = 2 * static_cast<double>(i) / static_cast<double>(side) - 1;
        squares.push_back(place * place);
        waves.push_back(std::sin(static_cast<double>(i) / 4));
    }
    std::uint32_t noise = 1;
    for (std::int64_t row = 0; row < side * side; ++row) {
        const double of_row = squares[row % side] + squares[row / side];
        const double row_wave = waves[row % side] + waves[row / side];
        for (std::int64_t x = 0; x < side; ++x) {
            const double square = of_row + squares[x];
            const double bone = square > 0.7 ? 1200 : square < 0.4 ? 400 * (row_wave + waves[x]) : 40;
            noise = noise * 1664525 + 1013904223;
            *next++ = static_cast<std::int16_t>((square > 0.8 ? -1000 : bone) + (noise >> 26));
        }
    }
    return ct;
}

/// From voxels in a buffer to a mesh in buffers, as the step does it between its transfers.
std::pair<double, std::size_t> time_on_device(const Volume& volume, double level, int runs) {
    const Target target{Device::get_default()};
    const Device& device = target.device;
    const Extent& extent = volume.extent();
    const auto recipe = surface::Recipe::of_level(volume.info(), level, 0);
    const std::vector<Brick> inputs{{RawBuffer::copy_of(device, volume.frame(0).data, volume.info().bytes()),
                                     volume.type(),
                                     {extent.x, extent.x * extent.y, {}, to_int3(extent), to_int3(extent)}}};
    const std::vector<std::byte> cases = recipe.cases();
    const RawBuffer table = RawBuffer::copy_of(device, cases.data(), cases.size());
    const RawBuffer scratch = RawBuffer::allocate(device, surface::Sweep::scratch(recipe, extent));
    const Buffer<std::uint32_t> flags(1, device);
    const Launch launch{target, volume.info().whole(), 0, 0, inputs, nullptr, scratch, table, flags};
    std::size_t triangles = 0;
    const double seconds = median_seconds(runs, [&] {
        const surface::Sweep sweep(launch, recipe);
        const auto room_for = [&](std::size_t count) { return transfer::working_buffer(device, 12 * count); };
        triangles = sweep.triangles_of(sweep.rows()).size();
        sweep.write(sweep.rows(), {room_for(sweep.vertices_of(sweep.rows()).size()), flags,
                                   room_for(triangles), flags, flags});
    });
    return {seconds, triangles};
}

}  // namespace

void time_surface(const Settings& settings, const std::vector<std::string>& words) {
    const Volume input = read(words.at(0));
    std::vector<std::string> step = words;
    step.front() = "mesh";
    const Pipeline pipeline = Pipeline::parse(step, catalogue());
    const double seconds = median_seconds(settings.runs, [&] { pipeline.measure(input); });
    const Report report = pipeline.measure(input).back();
    const auto [area, volume] = size_of_surface(report.get<Mesh>());
    fmt::print("{} {} {} {}\n", seconds, report.get<Mesh>().triangles.size(), area, volume);
}

void time_ct_surface(const Settings& settings) {
    constexpr double bone = 300;
    const Volume ct = made_up_ct(settings.side);
    const auto [seconds, triangles] = time_on_device(ct, bone, settings.runs);
    const Texture texture(Device::get_default(), ct);
    const double to_host = median_seconds(settings.runs, [&, expected = triangles] {
        if (Surface{bone}.extract(texture).triangles.size() != expected)
            throw Error("mesh: the two ways disagree");
    });
    fmt::print(
        "| Surface of a CT | Triangles | On the device | From a texture to the host |\n|---|---|---|---|\n");
    fmt::print("| {}^3 int16 | {} | {:.2f} ms | {:.1f} ms |\n", settings.side, triangles, 1e3 * seconds,
               1e3 * to_host);
}

}  // namespace volfilter::bench
