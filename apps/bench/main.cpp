#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "measure.hpp"

int main(int argc, char** argv) try {
    using namespace volfilter::bench;
    const std::map<std::string, void (*)(const Settings&)> suites{
        {"paths", time_paths},      {"loader", time_loader},         {"launch", time_launch},
        {"budget", time_budget},    {"scale", time_scale},           {"pinned", time_pinned},
        {"memory", measure_memory}, {"prepared", time_prepared},     {"slider", time_slider},
        {"frames", time_frames},    {"overtaking", time_overtaking}, {"surface", time_ct_surface},
        {"click", time_click}};
    Settings settings;
    std::vector<std::string> chosen{"memory", "loader", "launch", "prepared", "budget", "scale"};
    CLI::App app("Times volfilter on the device that VOLFILTER_DEVICE names, and checks the results.");
    app.add_option("suites", chosen)->check(CLI::IsMember(suites))->capture_default_str();
    app.add_option("--side", settings.side, "Scales every volume")
        ->check(CLI::Range(32, 2048))
        ->capture_default_str();
    app.add_option("--runs", settings.runs, "Timed runs for each median")
        ->check(CLI::Range(1, 1000))
        ->capture_default_str();
    app.add_option("--steps", settings.steps, "What the paths are timed with, each as one word");
    app.add_option("--volume", settings.volume, "The scan that the frames show")->capture_default_str();
    app.add_option("--cube", settings.cube, "Resamples it to int16 of this side, with noise")
        ->check(CLI::Range(32, 2048));
    app.add_option("--picture", settings.picture, "The side of a frame")->capture_default_str();
    app.add_option("--pictures", settings.pictures, "A folder for the first frame of each row");
    CLI::App* steps =
        app.add_subcommand("steps", "INPUT OUTPUT STEP...: times those steps on volumes in memory");
    steps->prefix_command();
    CLI::App* mesh = app.add_subcommand("mesh", "INPUT [OPTION]...: times a surface, for surfaces.py");
    mesh->prefix_command();
    std::vector<std::string> served;
    CLI::App* serve = app.add_subcommand("serve", "Times the steps on its standard input, for gpu.py");
    serve->add_option("words", served, "INPUT OUTPUT")->expected(2)->required();
    CLI11_PARSE(app, argc, argv);
    if (steps->parsed()) {
        time_steps(settings, steps->remaining());
        return 0;
    }
    if (mesh->parsed()) {
        time_surface(settings, mesh->remaining());
        return 0;
    }
    if (serve->parsed()) {
        serve_timings(settings, served);
        return 0;
    }

    const volfilter::DeviceInfo device = volfilter::Device::get_default().info();
    fmt::print("{} ({} units, driver {})\n", device.name, device.compute_units, device.driver);
    for (const std::string& name : chosen) {
        fmt::print("\n");
        suites.at(name)(settings);
        std::fflush(stdout);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "volfilter-bench: %s\n", error.what());
    return 1;
}
