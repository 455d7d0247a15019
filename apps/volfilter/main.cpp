#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "info.hpp"
#include "pipeline/copy.hpp"
#include "volfilter/io.hpp"

namespace vf = volfilter;

int main(int argc, char** argv) {
    CLI::App app;
    std::vector<std::string> words;
    std::string output;
    bool json = false;
    vf::ReadOptions read;
    read.on_warning = [](const std::string& text) { fmt::print(stderr, "volfilter: warning: {}\n", text); };
    app.add_option("words", words)->required();
    app.add_option("-o", output);
    app.add_flag("--json", json);
    app.add_option_function<std::string>("--spacing",
                                         [&](auto& text) { read.spacing = vf::Length::parse(text); });
    app.add_option("--series", read.series);
    app.add_option("--channel", read.channel);
    app.add_option("--time", read.time);
    app.add_option("--level", read.level);
    app.add_flag("--even-slices", read.even_slices);
    try {
        CLI11_PARSE(app, argc, argv);
        if (words[0] == "info") {
            vf::command::print_info(*vf::open(words.at(1), read), json);
        } else {
            const auto source = vf::open(words[0], read);
            vf::convert(source, *vf::create(output, {read.on_warning}));
        }
    } catch (const vf::Error& error) {
        fmt::print(stderr, "volfilter: {}\n", error.what());
        return dynamic_cast<const vf::ArgumentError*>(&error) != nullptr ? 2 : 1;
    }
}
