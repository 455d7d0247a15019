#pragma once

#include <functional>
#include <string>
#include <vector>

#include "volfilter/compute.hpp"

namespace volfilter::bench {

struct Settings {
    std::int64_t side = 256;
    int runs = 7;
    /// For the paths.
    std::vector<std::string> steps{
        "gaussian 2vox",           "mean 7vox",     "median 1vox",          "median 2vox", "dilate 3vox",
        "dilate 7vox --shape box", "gradient 1vox", "rotate 30deg --axis z"};
    /// For the frames: a scan, the side of the cube that it is resampled to or 0, the side of a frame, and a
    /// folder for the first of each row or nothing.
    std::string volume = "/usr/share/mricron/templates/ch2.nii.gz";
    std::int64_t cube = 0;
    std::int64_t picture = 512;
    std::string pictures{};
};

/// The median seconds of each action. They take turns, so that a busy moment hits them alike, and each has
/// run once before.
std::vector<double> median_seconds(int runs, const std::vector<std::function<void()>>& actions);

/// The same for one action. One that takes long is run only three times.
double median_seconds(int runs, const std::function<void()>& action);

/// Values from 0 to 255 for uint8, and ten times that for other types: blocks of 32 voxels a side, dark and
/// bright in turn, under uniform noise of half the range.
void fill_with_pattern(Volume& volume);
Volume pattern(const Extent& extent, PixelType type);

double largest_difference(const Volume& a, const Volume& b);

/// From one buffer on the device into another that exists already.
double copy_seconds(const Volume& volume, int runs);

/// `words` are an input file, an output file and steps. Prints the seconds from host array to new host array,
/// and those of a copy.
void time_steps(const Settings& settings, const std::vector<std::string>& words);

/// For gpu.py. `words` are a file to read, and one to write each result to. Each line of the standard input
/// is "device", "texture" or "host", and steps. Each answer is a line with the result's type and shape, and
/// seconds.
void serve_timings(const Settings& settings, const std::vector<std::string>& words);

/// For surfaces.py. `words` are an input file, and the options of `mesh`. Prints the seconds from host array
/// to mesh, and the mesh's triangles, area and volume.
void time_surface(const Settings& settings, const std::vector<std::string>& words);

/// Each prints a table, and throws if results disagree.
void time_paths(const Settings& settings);
void time_launch(const Settings& settings);
void time_prepared(const Settings& settings);
/// It shows something only if the caches are empty.
void time_slider(const Settings& settings);
void time_frames(const Settings& settings);
void time_overtaking(const Settings& settings);
void time_ct_surface(const Settings& settings);
void time_click(const Settings& settings);
void time_loader(const Settings& settings);
void time_budget(const Settings& settings);
void time_scale(const Settings& settings);
void time_pinned(const Settings& settings);
void measure_memory(const Settings& settings);

}  // namespace volfilter::bench
