#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/dicom/reading/images.hpp"

namespace volfilter::io::dicom {

/// The images of some files, grouped into series.
class Catalogue {
public:
    struct Entry {
        Series series;
        /// What its images must share.
        std::string key;
        /// The echo times and image types among them, which part two stacks only where those overlap.
        std::set<std::pair<double, std::string>> variants;
        /// Raised only if the series is picked.
        std::string problem{};
        std::string file_with_problem{};
        /// A slide's label or overview, or a thumbnail.
        bool is_aside = false;
    };
    /// A file with no image: damaged, or a report or the like.
    struct Broken {
        std::string series;
        std::string storage_class;
        std::string path;
        std::string problem;
    };

    void add(const Header& header);
    void add_folder(const std::filesystem::path& folder, int depth);
    /// Settles the series and their order, once all files are added.
    void finish();

    std::vector<Entry> entries;
    std::vector<Broken> broken;

private:
    Entry& entry_for(const Image& image);
    void join_parts();
    void part_traces();

    ValueFinder values_;
    std::map<std::pair<std::string, std::pair<double, std::string>>, std::vector<std::size_t>> places_;
};

inline constexpr int deepest_folder = 8;

/// Calls `visit` for the files that look like DICOM. Stops, and returns true, once that does.
bool any_file(const std::filesystem::path& path, int depth,
              const std::function<bool(const std::filesystem::path&)>& visit);

}  // namespace volfilter::io::dicom
