// Three planes and a rendering, from one texture that is loaded once: example_viewer FILE
//
// Click in a plane to move the crosshair, drag the rendering to turn it, and drag the slider to smooth the
// volume. The frames go on while that filter runs.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <optional>
#include <utility>
#include <vector>
#include <volfilter/outline.hpp>
#include <volfilter/volfilter.hpp>

#include "screen.hpp"

namespace vf = volfilter;

namespace {

constexpr int side = 400;  // of each picture
constexpr SDL_Rect slider_area{0, 2 * side, 2 * side, 40};
constexpr SDL_Rect slider_track{20, 2 * side + 18, 2 * side - 40, 4};

constexpr SDL_Colour dark{28, 30, 34, 255};
constexpr SDL_Colour grey{90, 94, 102, 255};
constexpr SDL_Colour blue{70, 170, 255, 255};
constexpr SDL_Colour amber{255, 190, 60, 255};

/// A pipeline that ends in a picture, and the quarter of the window that shows it.
class Pane {
public:
    Pane(const vf::Pipeline& steps, const vf::Texture& scan, int quarter)
        : area{quarter % 2 * side, quarter / 2 * side, side, side},
          picture_(vf::Texture::allocate(scan.device(), vf::Outline(steps, scan.info()).result())),
          first_place_(picture_.info().geometry),
          steps_(steps.prepare(scan.info())) {}  // the panes compile side by side

    template <class Filter, class T>
    void set(T Filter::*field, const std::common_type_t<T>& value) {
        steps_.get().set(field, value);
        is_stale = true;
    }

    void draw(const vf::Texture& volume, Screen& screen) {
        if (std::exchange(is_stale, false)) steps_.get().run(volume, picture_, vf::Priority::interactive);
        screen.draw(picture_, area);
    }

    /// Where the picture lay in the world when it was made.
    const vf::Geometry& geometry() const { return first_place_; }

    const SDL_Rect area;
    bool is_stale = true;

private:
    vf::Texture picture_;
    vf::Geometry first_place_;
    vf::Future<vf::Prepared> steps_;
};

/// A slice that stands still in its pane, and follows the crosshair along its normal.
class Plane : public Pane {
public:
    using Pane::Pane;

    /// The point under the mouse.
    vf::Point pick(SDL_Point mouse) const {
        return in_world(std::clamp(mouse.x - area.x, 0, side - 1), std::clamp(mouse.y - area.y, 0, side - 1));
    }

    void pass_through(const vf::Point& point) {
        crosshair_ = point.in_voxels(geometry());
        set(&vf::Slice::at, in_world((side - 1) / 2.0, (side - 1) / 2.0));
    }

    /// With a gap, so that it does not hide what it points at.
    void draw_crosshair(Screen& screen) const {
        constexpr int gap = 8;
        const int x = area.x + static_cast<int>(std::lround(crosshair_.x));
        const int y = area.y + static_cast<int>(std::lround(crosshair_.y));
        for (SDL_Rect arm : {SDL_Rect{x - gap - side, y, side, 1}, SDL_Rect{x + gap + 1, y, side, 1},
                             SDL_Rect{x, y - gap - side, 1, side}, SDL_Rect{x, y + gap + 1, 1, side}}) {
            if (SDL_IntersectRect(&arm, &area, &arm) == SDL_TRUE) screen.fill(arm, blue);
        }
    }

private:
    vf::Point in_world(double x, double y) const {
        return {geometry().to_world({x, y, crosshair_.z}), vf::Unit::mm};
    }

    /// In pixels of the first picture, and before or behind it.
    vf::Vec3<double> crosshair_;
};

/// Smooths the scan in the background. It writes one texture while the other is shown.
class Smoother {
public:
    explicit Smoother(const vf::Texture& scan)
        : scan_(scan),
          front_(vf::Texture::allocate(scan.device(), scan.info(), {}, scan.texels())),
          back_(vf::Texture::allocate(scan.device(), scan.info(), {}, scan.texels())),
          gaussian_(vf::Pipeline(vf::Gaussian{vf::vox(1)}).prepare(scan.info())) {}

    const vf::Texture& volume() const { return shown_ > 0 ? front_ : scan_; }
    bool is_busy() const { return running_.has_value(); }

    /// Never waits for the filter. Says whether `volume` has become another.
    bool follow(double sigma) {
        const double before = shown_;
        if (running_ && running_->ready()) {
            std::exchange(running_, std::nullopt)->get();  // throws if the run has failed
            std::swap(front_, back_);
            shown_ = begun_;
        }
        if (!running_ && sigma == 0) shown_ = 0;
        if (!running_ && sigma != shown_) {
            begun_ = sigma;
            running_ = gaussian_.then([sigma, from = scan_, to = back_](vf::Prepared gaussian) {
                gaussian.set(&vf::Gaussian::sigma, vf::mm(sigma));
                return gaussian.run_async(from, to);
            });
        }
        return shown_ != before;
    }

    void stop() const {
        if (!running_) return;
        running_->cancel();
        running_->wait();
    }

private:
    vf::Texture scan_;
    vf::Texture front_;
    vf::Texture back_;
    vf::Future<vf::Prepared> gaussian_;
    std::optional<vf::Future<void>> running_;
    double begun_ = 0;
    double shown_ = 0;
};

/// From black to white over all but the darkest and the brightest voxels.
vf::Window window_for(const vf::Texture& scan) {
    vf::Stats stats;
    stats.percentiles = {0.5, 99.5};
    const vf::Report found = vf::Pipeline(stats).measure(vf::as_source(scan)).at(0);
    const auto column = std::find(found.columns.begin(), found.columns.end(), "p0.5") - found.columns.begin();
    const double low = found.rows.at(0).at(column);
    const double high = found.rows.at(0).at(column + 1);
    return {(low + high) / 2, high > low ? high - low : 1};
}

/// In millimetres.
double longest_side(const vf::VolumeInfo& info) {
    double longest = 0;
    for (int axis = 0; axis < 3; ++axis)
        longest = std::max(longest, static_cast<double>(info.extent[axis]) * info.geometry.spacing()[axis]);
    return longest;
}

class Viewer {
public:
    explicit Viewer(const vf::Texture& scan)
        : length_(longest_side(scan.info())), smoother_(scan), rendering_(render(), scan, 3) {
        const vf::Window window = window_for(scan);
        for (const vf::Slice::Direction& normal :
             {vf::Slice::coronal, vf::Slice::sagittal, vf::Slice::axial}) {
            vf::Slice slice{normal};
            slice.size = {side, side};
            slice.pixel = vf::mm(1.05 * length_ / side);
            slice.fill = std::floor(window.level - window.width / 2);  // black
            planes_.emplace_back(slice | window | vf::Colormap{}, scan, static_cast<int>(planes_.size()));
        }
        move_crosshair(planes_[0].pick({side / 2, side / 2}));
    }

    void run(Screen& screen) {
        for (draw(screen); screen.is_open(); draw(screen)) {
            for (const Drag& drag : screen.drags(!smoother_.is_busy())) take(drag);
            if (!smoother_.follow(sigma())) continue;
            for (Plane& plane : planes_) plane.is_stale = true;
            rendering_.is_stale = true;
        }
        smoother_.stop();
    }

private:
    static vf::Render render() {
        vf::Render render;
        render.size = {side, side};
        return render;
    }

    double sigma() const { return slider_ * length_ / 60; }

    void take(const Drag& drag) {
        for (const Plane& plane : planes_) {
            if (drag.began_in(plane.area)) move_crosshair(plane.pick(drag.at));
        }
        if (drag.began_in(rendering_.area)) {
            azimuth_ -= drag.by.x / 2.0;
            elevation_ = std::clamp(elevation_ + drag.by.y / 2.0, -89.0, 89.0);
            rendering_.set(&vf::Render::azimuth, vf::Angle::from_degrees(azimuth_));
            rendering_.set(&vf::Render::elevation, vf::Angle::from_degrees(elevation_));
        }
        if (drag.began_in(slider_area))
            slider_ = std::clamp(1.0 * (drag.at.x - slider_track.x) / slider_track.w, 0.0, 1.0);
    }

    void move_crosshair(const vf::Point& to) {
        crosshair_ = to;
        for (Plane& plane : planes_) plane.pass_through(to);
    }

    void draw(Screen& screen) {
        for (Plane& plane : planes_) {
            plane.draw(smoother_.volume(), screen);
            plane.draw_crosshair(screen);
        }
        rendering_.draw(smoother_.volume(), screen);

        const int knob = slider_track.x + static_cast<int>(slider_ * slider_track.w);
        screen.fill(slider_area, dark);
        screen.fill(slider_track, grey);
        screen.fill({knob - 5, slider_track.y - 9, 10, 22}, smoother_.is_busy() ? amber : blue);

        const vf::Vec3<double>& at = crosshair_.values();
        std::array<char, 100> title{};
        std::snprintf(title.data(), title.size(), "R %.1f  A %.1f  S %.1f mm    sigma %.2f mm", at.x, at.y,
                      at.z, sigma());
        screen.present(title.data());
    }

    double length_;
    Smoother smoother_;
    Pane rendering_;
    std::vector<Plane> planes_;
    vf::Point crosshair_;
    double azimuth_ = 0;
    double elevation_ = 0;
    double slider_ = 0;  // from 0 to 1
};

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) throw std::runtime_error("name one volume, or a folder of DICOM files");
    const vf::Texture scan = vf::load_texture(vf::Device::get_default(), vf::open(argv[1]));
    Viewer viewer(scan);
    Screen screen(2 * side, 2 * side + slider_area.h);
    viewer.run(screen);
} catch (const std::exception& error) {
    std::cerr << "viewer: " << error.what() << '\n';
    return 1;
}
