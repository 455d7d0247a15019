#include "filters/registration/deformable.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "core/affine.hpp"
#include "support/volumes.hpp"

namespace {

namespace reg = vf::registration;
using Point = vf::Vec3<double>;
using Mapping = std::function<Point(const Point&)>;
using Picture = std::function<double(const Point&)>;

struct Silent : vf::Messages {
    void warn(const std::string& /*message*/) override {}
    void report(const vf::Report& /*report*/) override {}
    void check() override {
        if (--checks_left == 0) throw vf::Cancelled();
    }
    int checks_left = -1;
};

Point applied(const vf::Affine& affine, const Point& point) {
    Point result = vf::turned(affine, point);
    for (int axis = 0; axis < 3; ++axis) result[axis] += affine.at(axis)[3];
    return result;
}

double apart(const Point& a, const Point& b) {
    return std::hypot(a.x - b.x, a.y - b.y, a.z - b.z);
}

struct Lattice {
    /// Centred on the origin, and turned about z.
    Lattice(const vf::Extent& size, const Point& spacing, double angle = 0)
        : extent(size),
          affine{{{std::cos(angle) * spacing.x, -std::sin(angle) * spacing.y, 0, 0},
                  {std::sin(angle) * spacing.x, std::cos(angle) * spacing.y, 0, 0},
                  {0, 0, spacing.z, 0}}} {
        const auto half = [&](int axis) { return static_cast<double>(size[axis] - 1) / 2; };
        const Point centre = vf::turned(affine, {half(0), half(1), half(2)});
        for (int axis = 0; axis < 3; ++axis) affine.at(axis)[3] = -centre[axis];
        to_index = vf::inverse(affine).value();
    }

    template <class Visit>
    void each(Visit visit) const {
        for (std::int64_t z = 0; z < extent.z; ++z)
            for (std::int64_t y = 0; y < extent.y; ++y)
                for (std::int64_t x = 0; x < extent.x; ++x) visit(vf::Index{x, y, z}, point({x, y, z}));
    }
    Point point(const vf::Index& at) const {
        return applied(affine,
                       {static_cast<double>(at.x), static_cast<double>(at.y), static_cast<double>(at.z)});
    }
    bool holds(const Point& point, double margin = 0) const {
        const Point at = applied(to_index, point);
        return std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
            return extent[axis] == 1 ||
                   (at[axis] >= margin && at[axis] <= static_cast<double>(extent[axis] - 1) - margin);
        });
    }
    reg::Scan scan(const vf::Target& target, const Picture& picture, const Picture& mask = {}) const {
        std::vector<float> values;
        std::vector<std::uint8_t> inside;
        each([&](const vf::Index& /*at*/, const Point& p) {
            values.push_back(static_cast<float>(picture(p)));
            if (mask) inside.push_back(mask(p) > 0 ? 1 : 0);
        });
        reg::Scan result{vf::Buffer<float>(values, target.device), {}, extent, affine};
        if (mask) result.mask.emplace(inside, target.device);
        return result;
    }

    vf::Extent extent;
    vf::Affine affine;
    vf::Affine to_index{};
};

/// A result, read as its header describes it.
struct Field {
    Field(const vf::RawBuffer& buffer, const Lattice& on) : grid(on), values(3 * voxel_count(on.extent)) {
        buffer.read_bytes(values.data(), values.size() * sizeof(float), {}).get();
    }

    Point at(const vf::Index& i) const {
        const float* first = &values[(i.z * grid.extent.y + i.y) * 3 * grid.extent.x + i.x];
        const Point p = grid.point(i);
        return {p.x - first[0], p.y - first[grid.extent.x], p.z + first[2 * grid.extent.x]};
    }
    Point between(const Point& point) const {
        const Point index = applied(grid.to_index, point);
        Point sum{0, 0, 0};
        for (int corner = 0; corner < 8; ++corner) {
            vf::Index i;
            double weight = 1;
            for (int axis = 0; axis < 3; ++axis) {
                const double below = std::floor(index[axis]);
                const int step = corner >> axis & 1;
                i[axis] = std::clamp<std::int64_t>(std::llround(below) + step, 0, grid.extent[axis] - 1);
                weight *= step != 0 ? index[axis] - below : 1 - (index[axis] - below);
            }
            const Point end = at(i);
            for (int axis = 0; axis < 3; ++axis) sum[axis] += weight * end[axis];
        }
        return sum;
    }
    /// Of the eight corners of all cells.
    double least_jacobian() const {
        double least = 1;
        grid.each([&](const vf::Index& i, const Point& /*point*/) {
            const Point own = at(i);
            std::array<std::vector<Point>, 3> edges;
            for (int axis = 0; axis < 3; ++axis) {
                for (const int way : {-1, 1}) {
                    vf::Index next = i;
                    next[axis] += way;
                    if (next[axis] < 0 || next[axis] >= grid.extent[axis]) continue;
                    const Point end = at(next);
                    edges.at(axis).push_back(
                        {way * (end.x - own.x), way * (end.y - own.y), way * (end.z - own.z)});
                }
            }
            for (const Point& a : edges[0])
                for (const Point& b : edges[1])
                    for (const Point& c : edges[2]) {
                        const vf::Affine cell{{{a.x, b.x, c.x, 0}, {a.y, b.y, c.y, 0}, {a.z, b.z, c.z, 0}}};
                        least = std::min(least, vf::determinant(cell) / vf::determinant(grid.affine));
                    }
        });
        return least;
    }

    Lattice grid;
    std::vector<float> values;
};

/// Detail in every direction, about 10 to 30 mm across, with values within 0 to 1.
double marbled(const Point& p) {
    return 0.5 +
           0.13 * (std::sin(0.55 * p.x + 0.13 * p.y - 0.1 * p.z) + std::sin(0.5 * p.y - 0.17 * p.z + 1) +
                   std::sin(0.45 * p.z + 0.19 * p.x + 2)) +
           0.1 * std::sin(0.21 * p.x - 0.24 * p.y + 0.2 * p.z);
}

/// Moves points by about 2 mm, along the axes that `grid` has.
Mapping bend_within(const Lattice& grid) {
    return [extent = grid.extent](Point p) {
        const Point by{std::sin(0.1 * p.y + 0.05 * p.z + 1), std::cos(0.09 * p.z - 0.07 * p.x),
                       std::sin(0.1 * p.x - 0.06 * p.y + 2)};
        for (int axis = 0; axis < 3; ++axis) p[axis] += extent[axis] > 1 ? 1.6 * by[axis] : 0;
        return p;
    };
}

const vf::Affine no_motion = vf::Geometry{}.affine;

/// The mean error of a field, as a share of that of `linear`, where the truth is well in view.
double error_left(const Field& field, const Mapping& truth, const Lattice& moving,
                  const vf::Affine& linear = no_motion) {
    double left = 0;
    double before = 0;
    field.grid.each([&](const vf::Index& i, const Point& p) {
        const Point goal = truth(p);
        if (!field.grid.holds(p, 2) || !moving.holds(goal, 2)) return;
        left += apart(field.at(i), goal);
        before += apart(applied(linear, p), goal);
    });
    return left / before;
}

/// The largest and the mean distance, in voxels, from a voxel to where two fields take it.
std::pair<double, double> round_trip(const Field& there, const Field& back) {
    double worst = 0;
    double sum = 0;
    double count = 0;
    there.grid.each([&](const vf::Index& i, const Point& p) {
        if (!back.grid.holds(there.at(i))) return;
        const double miss =
            apart(applied(there.grid.to_index, back.between(there.at(i))), applied(there.grid.to_index, p));
        worst = std::max(worst, miss);
        sum += miss;
        ++count;
    });
    REQUIRE(count > 0);
    return {worst, sum / count};
}

vf::Target own_target() {
    return {vf::Device::get_default()};
}

/// The device's own schedule, also with OpenCL's own vectors, and the GPU's with and without a sampler.
std::vector<vf::Target> all_targets() {
    if (!test::with_gpu_kernels()) return {own_target()};
    const vf::Device gpu = test::as_gpu(vf::Device::get_default());
    vf::DeviceInfo without_images = gpu.info();
    without_images.max_texture = {};
    vf::DeviceInfo narrow = own_target().device.info();
    narrow.vector_bytes = 16;
    return {own_target(),
            {own_target().device.with_info(narrow)},
            {gpu, vf::Path::texture},
            {gpu.with_info(without_images)}};
}

reg::Deformation solved(const vf::Target& target, const reg::Scan& fixed, const reg::Scan& moving,
                        reg::Metric metric = reg::Metric::ncc, const vf::Affine& linear = no_motion) {
    Silent messages;
    return reg::deform(target, fixed, moving, linear, metric, true, messages);
}

}  // namespace

TEST_CASE("a known bend is found between unlike grids, and undone by the inverse") {
    const Lattice fixed({37, 34, 24}, {1.2, 1.2, 1.7}, 0.3);
    const Lattice moving({30, 44, 25}, {-1.6, 0.9, 1.5}, -0.5);
    const vf::Affine linear{{{0.98, -0.2, 0, 2}, {0.2, 1.05, 0.05, -3}, {0, -0.04, 0.95, 1}}};
    const Mapping truth = [&, bend = bend_within(fixed)](const Point& p) { return applied(linear, bend(p)); };
    for (const vf::Target& target : all_targets()) {
        for (const auto metric : {reg::Metric::ncc, reg::Metric::mi, reg::Metric::ssd}) {
            CAPTURE(static_cast<int>(metric));
            const Picture seen = [&](const Point& p) {
                const double value = marbled(truth(p));
                if (metric == reg::Metric::mi)
                    return std::fmod(1.45 - value, 1.0) * 0.5 + std::abs(value - 0.45);
                return metric == reg::Metric::ncc ? value * (0.7 + 0.008 * p.x) : value;
            };
            const auto found =
                solved(target, fixed.scan(target, seen), moving.scan(target, marbled), metric, linear);
            const Field field(found.field, fixed);
            const Field inverse(found.inverse.value(), moving);
            CHECK(error_left(field, truth, moving, linear) < 0.2);
            CHECK(field.least_jacobian() > 0);
            CHECK(round_trip(inverse, field).first < 0.1);
            CHECK(round_trip(field, inverse).second < 0.03);

            const std::vector<float> warped = found.warped.values.read().get();
            const std::vector<std::uint8_t> in_view = found.warped.mask.value().read().get();
            std::size_t next = 0;
            int wrong = 0;
            fixed.each([&](const vf::Index& i, const Point& /*point*/) {
                const Point end = field.at(i);
                if (moving.holds(end, 2))
                    wrong += in_view[next] != 1 || std::abs(warped[next] - marbled(end)) > 0.04;
                if (!moving.holds(end, -1.5)) wrong += in_view[next] != 0;
                ++next;
            });
            CHECK(wrong == 0);
        }
    }
}

TEST_CASE("pictures bend within their plane, whichever it is, and so do rows of several tiles") {
    for (const vf::Target& target : all_targets()) {
        for (const vf::Extent& extent :
             {vf::Extent{530, 40, 1}, vf::Extent{50, 1, 45}, vf::Extent{1, 47, 52}}) {
            CAPTURE(to_string(extent));
            const Lattice grid(extent, {1, 1, 1});
            const Mapping truth = bend_within(grid);
            const auto found =
                solved(target, grid.scan(target, [&](const Point& p) { return marbled(truth(p)); }),
                       grid.scan(target, marbled));
            const Field field(found.field, grid);
            CHECK(error_left(field, truth, grid) < 0.2);
            CHECK(round_trip(Field(found.inverse.value(), grid), field).first < 0.1);
            double off_plane = 0;
            const int flat = extent.x == 1 ? 0 : extent.y == 1 ? 1 : 2;
            grid.each([&](const vf::Index& i, const Point&) {
                off_plane = std::max(off_plane, std::abs(field.at(i)[flat]));
            });
            CHECK(off_plane == 0);
        }
    }
}

TEST_CASE("a bend does not depend on the unit of length") {
    const vf::Target target = own_target();
    const Lattice grid({30, 30, 28}, {1.3, 1.3, 1.3});
    const Mapping truth = bend_within(grid);
    reg::Scan fixed = grid.scan(target, [&](const Point& p) { return marbled(truth(p)); });
    reg::Scan moving = grid.scan(target, marbled);
    fixed.affine = moving.affine = vf::scaled(grid.affine, 1e-4);
    Field field(solved(target, fixed, moving).field, grid);
    for (float& value : field.values) value *= 1e4F;
    CHECK(error_left(field, truth, grid) < 0.2);
}

TEST_CASE("what a mask leaves out, on either side, does not pull") {
    const Lattice grid({72, 66, 1}, {1, 1, 1});
    const Picture outside = [](const Point& p) { return std::hypot(p.x - 3, p.y) - 14; };
    const Picture spoiled = [&](const Point& p) {
        return marbled(outside(p) < -2 ? Point{p.x + 3, p.y - 2, 0} : p);
    };
    const auto largest_move = [&](const reg::Deformation& found) {
        const Field field(found.field, grid);
        double largest = 0;
        grid.each(
            [&](const vf::Index& i, const Point& p) { largest = std::max(largest, apart(field.at(i), p)); });
        return largest;
    };
    for (const vf::Target& target : all_targets()) {
        const reg::Scan clean = grid.scan(target, marbled);
        for (const auto metric : {reg::Metric::ncc, reg::Metric::mi, reg::Metric::ssd}) {
            CAPTURE(static_cast<int>(metric));
            // The bins of a histogram let even equal pictures drift a little.
            const double still = metric == reg::Metric::mi ? 0.45 : 0.2;
            CHECK(largest_move(solved(target, grid.scan(target, spoiled), clean, metric)) > 2);
            CHECK(largest_move(solved(target, grid.scan(target, spoiled, outside), clean, metric)) < still);
            CHECK(largest_move(solved(target, clean, grid.scan(target, spoiled, outside), metric)) < still);
        }
    }
}

TEST_CASE("faint slopes that fit already are left alone") {
    const Lattice grid({32, 32, 32}, {1, 1, 1});
    const Picture blob = [](const Point& p) { return std::exp(-std::pow(apart(p, {1, 0, 0}), 2) / 50); };
    const Picture fainter = [&](const Point& p) { return 0.2 + 0.5 * blob(p); };
    for (const vf::Target& target : all_targets()) {
        const Field field(solved(target, grid.scan(target, blob), grid.scan(target, fainter)).field, grid);
        double sum = 0;
        grid.each([&](const vf::Index& i, const Point& p) { sum += apart(field.at(i), p); });
        CHECK(sum / static_cast<double>(voxel_count(grid.extent)) < 0.02);
    }
}

TEST_CASE("no pair makes a field fold, however small or unlike") {
    test::Random random(3);
    const Picture noise = [&](const Point&) { return std::uniform_real_distribution<>(-2, 8)(random); };
    const auto ball = [](double radius) -> Picture {
        return [=](const Point& p) { return apart(p, {0, 0, 0}) < radius ? 1 : 0; };
    };
    for (const vf::Target& target : all_targets()) {
        for (const Lattice& grid : {Lattice({30, 29, 28}, {1, 1, 1}), Lattice({40, 33, 6}, {1, 1, 9}),
                                    Lattice({2, 3, 2}, {1, 1, 1})}) {
            for (const auto metric : {reg::Metric::ncc, reg::Metric::ssd}) {
                for (const auto& [a, b] : {std::pair{noise, noise}, std::pair{ball(11), ball(3)}}) {
                    const auto found = solved(target, grid.scan(target, a), grid.scan(target, b), metric);
                    const Field field(found.field, grid);
                    CHECK(
                        std::ranges::all_of(field.values, [](float value) { return std::isfinite(value); }));
                    CHECK(field.least_jacobian() > 0.01);
                    if (voxel_count(grid.extent) > 100)
                        CHECK(round_trip(Field(found.inverse.value(), grid), field).first < 0.1);
                }
            }
        }
    }
}

TEST_CASE("a bend is the same to the bit on any number of cores") {
    const Lattice grid({35, 40, 30}, {1, 1, 1});
    const Mapping truth = bend_within(grid);
    const vf::Device device = vf::Device::get_default();
    const reg::Scan fixed = grid.scan({device}, [&](const Point& p) { return marbled(truth(p)); });
    const reg::Scan moving = grid.scan({device}, marbled);
    for (const auto metric : {reg::Metric::ncc, reg::Metric::mi}) {
        const auto with_cores = [&](int cores) {
            vf::DeviceInfo info = device.info();
            info.compute_units = cores;
            const auto found = solved({device.with_info(info)}, fixed, moving, metric);
            return std::pair{Field(found.field, grid).values, Field(found.inverse.value(), grid).values};
        };
        CHECK((with_cores(1) == with_cores(13)));
    }
}

TEST_CASE("the deformable solver stops when it is cancelled, and refuses a single voxel") {
    const vf::Target target = own_target();
    const reg::Scan scan = Lattice({20, 20, 20}, {1, 1, 1}).scan(target, marbled);
    Silent messages;
    messages.checks_left = 30;
    CHECK_THROWS_AS(reg::deform(target, scan, scan, no_motion, reg::Metric::ncc, false, messages),
                    vf::Cancelled);
    CHECK_THROWS_AS(solved(target, scan, Lattice({1, 1, 1}, {1, 1, 1}).scan(target, marbled)),
                    vf::ArgumentError);
}
