// The frames of a viewer: prepared pipelines from a texture to a texture, with a parameter that changes each
// time.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "measure.hpp"
#include "volfilter/outline.hpp"
#include "volfilter/volfilter.hpp"

namespace volfilter::bench {
namespace {

/// A camera goes round in so many frames, from this height. frames.py gives VTK the same.
constexpr int frames_of_turn = 7;
constexpr Angle elevation = Angle::from_degrees(15);
constexpr std::int64_t slice_side = 512;

/// As a scanner would give it: in 12 bits, and with noise in the air too, which no ray can then skip for
/// being flat.
Volume as_cube(const Volume& scan, std::int64_t side) {
    const std::string size = to_string(Extent{side, side, side});
    Volume cube = Pipeline::parse({"cast", "float32", "rescale", "0", "4000", "cast", "int16", "resample",
                                   "--size", size, "--interpolation", "linear"},
                                  filter_catalogue())(scan);
    std::uint64_t state = 1;
    auto* const voxels = cube.mutable_data<std::int16_t>();
    for (std::int64_t i = 0; i < side * side * side; ++i) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        voxels[i] = static_cast<std::int16_t>(voxels[i] + (state >> 59) + (state >> 54 & 31));
    }
    return cube;
}

/// What the rows share.
struct Viewer {
    const Settings& settings;
    Volume scan;
    Texture texture;

    /// Prints the median time of a frame, and the processor time of one on all threads together. `change`
    /// sets the parameters for a frame's number.
    void time(const std::string& name, const Pipeline& steps,
              const std::function<void(Prepared&, int)>& change) const {
        const Texture screen = Texture::allocate(texture.device(), Outline(steps, texture.info()).result());
        Prepared view = steps.prepare(texture, screen).get();
        int frame = 0;
        const std::clock_t start = std::clock();
        const double seconds = median_seconds(settings.runs, std::vector<std::function<void()>>{[&] {
                                                  change(view, frame++);
                                                  view.run(texture, screen, Priority::interactive);
                                              }})[0];
        const double processor = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / frame;
        fmt::print("| {} | {:.3f} ms | {:.3f} ms |\n", name, 1e3 * seconds, 1e3 * processor);
        std::fflush(stdout);
        if (settings.pictures.empty()) return;
        change(view, 0);
        view.run(texture, screen);
        write(screen.read().get(), fmt::format("{}/{}.nii", settings.pictures, name));
    }
};

/// The plane moves along z, and its picture spans the volume's longest side. frames.py gives VTK the same.
void time_slices(const Viewer& viewer) {
    const Geometry& geometry = viewer.scan.info().geometry;
    Vec3<double> middle;
    double longest = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const auto side = static_cast<double>(viewer.scan.extent()[axis]);
        middle[axis] = (side - 1) / 2;
        longest = std::max(longest, side * geometry.spacing()[axis]);
    }
    const auto move = [&](Prepared& view, int frame) {
        view.set(&Slice::at, Point::vox(middle.x, middle.y, middle.z + 1.3 * (frame % 20)));
    };
    const Slice slice{.normal = {0.3, 0.5, 0.8},
                      .size = PictureSize{slice_side, slice_side},
                      .pixel = mm(longest / slice_side),
                      .interpolation = Interpolation::linear};
    viewer.time("Oblique slice of 512x512", slice, move);
    viewer.time("The same, windowed and in colour", slice | Window{100, 200} | Colormap{}, move);
}

void time_renderings(const Viewer& viewer) {
    const double top = visit_type(viewer.scan.type(), [&]<class T>(T) {
        const T* const voxels = viewer.scan.data<T>();
        T greatest = voxels[0];
        for (std::int64_t i = 0, count = voxel_count(viewer.scan.extent()); i < count; ++i)
            greatest = voxels[i] > greatest ? voxels[i] : greatest;
        return static_cast<double>(greatest);
    });
    const auto ramp = [&](double end, double opacity) {
        return Transfer{{{0.15 * top, 0}, {end * top, opacity}},
                        {{0.15 * top, 0.8, 0.6, 0.5}, {top, 1, 1, 1}}};
    };
    const auto time = [&](const char* name, Render::Mode mode, const std::optional<Transfer>& transfer) {
        Render render{
            .mode = mode, .view = Render::Side::anterior, .elevation = elevation, .transfer = transfer};
        render.size = {viewer.settings.picture, viewer.settings.picture};
        render.zoom = 1.4;
        viewer.time(name, render, [](Prepared& view, int frame) {
            view.set(&Render::azimuth, Angle::from_degrees(30 + 360.0 * frame / frames_of_turn));
        });
    };
    time("Shaded rendering", Render::Mode::shaded, ramp(0.3, 0.9));
    time("Shaded rendering, translucent", Render::Mode::shaded, ramp(1, 0.2));
    time("Shaded rendering, from the histogram", Render::Mode::shaded, std::nullopt);
    time("Maximum projection", Render::Mode::mip, std::nullopt);
    time("X-ray", Render::Mode::xray, std::nullopt);
}

}  // namespace

void time_frames(const Settings& settings) {
    Volume scan = read(open(settings.volume));
    if (settings.cube > 0) scan = as_cube(scan, settings.cube);
    const Viewer viewer{settings, scan, load_texture(Device::get_default(), as_source(scan))};
    fmt::print("| Frame of {0}x{0}, from {1} `{2}` | Time | Processor time |\n|---|---|---|\n",
               settings.picture, to_string(scan.extent()), to_string(scan.type()));
    time_slices(viewer);
    time_renderings(viewer);
}

}  // namespace volfilter::bench
