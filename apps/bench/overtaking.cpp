// Slices at 60 frames a second beside a job that never stops; and a brush stroke beside the whole result.
#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <list>

#include "core/text.hpp"
#include "measure.hpp"
#include "volfilter/outline.hpp"
#include "volfilter/volfilter.hpp"

namespace volfilter::bench {
namespace {

Pipeline steps_of(const std::string& line) {
    const std::vector<std::string_view> words = text::split(line, ' ');
    return Pipeline::parse({words.begin(), words.end()}, filter_catalogue());
}

/// Filters one texture into another.
struct Filtering {
    Filtering(const std::string& line, const Texture& scan)
        : name(line),
          input(scan),
          output(Texture::allocate(scan.device(), Outline(steps_of(line), scan.info()).result())),
          prepared(steps_of(line).prepare(input, output).get()),
          seconds_alone(median_seconds(3, [this] { run(); })) {}

    void run() { prepared.run(input, output); }

    std::string name;
    Texture input;
    Texture output;
    Prepared prepared;
    double seconds_alone;
};

void time_beside(Filtering& job, Prepared& view, const Texture& screen) {
    using Clock = std::chrono::steady_clock;
    using Seconds = std::chrono::duration<double>;
    const Clock::time_point start = Clock::now();
    std::future<double> seconds_each = std::async(std::launch::async, [&] {
        int runs = 0;
        for (; Clock::now() - start < std::chrono::seconds(3); ++runs) job.run();
        return Seconds(Clock::now() - start).count() / runs;
    });
    std::vector<double> frames;
    for (Clock::time_point due = start; seconds_each.wait_until(due) != std::future_status::ready;) {
        const Clock::time_point begun = Clock::now();
        due = begun + std::chrono::microseconds(16'667);
        view.set(&Slice::normal, {1, 0.01 * static_cast<double>(frames.size() % 100), 2});
        view.run(job.input, screen, Priority::interactive);
        frames.push_back(Seconds(Clock::now() - begun).count());
    }
    std::ranges::sort(frames);
    fmt::print("| `{}` | {:.2f} | {:.2f} | {:.2f} | {:.1f} | {:.1f} |\n", job.name,
               1e3 * frames[frames.size() / 2], 1e3 * frames[frames.size() * 95 / 100], 1e3 * frames.back(),
               1e3 * job.seconds_alone, 1e3 * seconds_each.get());
}

void time_stroke(Filtering& job, int runs) {
    const Outline outline(steps_of(job.name), job.input.info());
    std::int64_t stroke = 0;
    const double seconds = median_seconds(10 * runs, [&] {
        job.prepared.set_region(outline.affects({{8 + ++stroke % 8, 16, 16}, {8, 8, 8}}));
        job.run();
    });
    job.prepared.set_region(std::nullopt);
    fmt::print("A stroke of 8x8x8 voxels through `{}` takes {:.2f} ms, and the whole volume {:.1f} ms.\n\n",
               job.name, 1e3 * seconds, 1e3 * job.seconds_alone);
}

}  // namespace

void time_overtaking(const Settings& settings) {
    const Extent extent{settings.side, settings.side, settings.side};
    const Texture scan = load_texture(Device::get_default(), as_source(pattern(extent, PixelType::int16)));
    // All are timed alone before the first frame, which would cut them up for good.
    std::list<Filtering> jobs;
    for (const char* line : {"median 2vox", "median 3vox", "gaussian 4vox", "threshold 1500 distance"})
        jobs.emplace_back(line, scan);
    time_stroke(jobs.front(), settings.runs);

    const Pipeline show =
        Slice{.size = {{settings.picture, settings.picture}}} | Window{1200, 2400} | Colormap{};
    const Texture screen = Texture::allocate(scan.device(), Outline(show, scan.info()).result());
    Prepared view = show.prepare(scan.info(), {.priority = Priority::interactive}).get();
    fmt::print(
        "| Slices of {} `int16`, beside | Median, ms | 95%, ms | Slowest, ms | The job alone, ms | Beside "
        "frames, ms |\n"
        "|---|---|---|---|---|---|\n",
        to_string(extent));
    for (Filtering& job : jobs) time_beside(job, view, screen);
}

}  // namespace volfilter::bench
