#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "console.hpp"
#include "volfilter/pipeline.hpp"

namespace volfilter::command {

/// Prints the reports of one run, part by part. If any step prints JSON or CSV, nothing else goes to
/// `results`, and the JSON of several steps makes one array.
class ReportPrinter {
public:
    /// `results` is standard error while voxels go to standard output.
    ReportPrinter(Console& console, const Pipeline& pipeline, std::FILE* results);

    void print(const Report& part);

private:
    std::string as_table(const Report& part);
    std::string as_json(const Report& part);

    Console& console_;
    std::FILE* results_;
    std::FILE* for_people_;
    int json_steps_ = 0;
    int json_printed_ = 0;
    bool has_printed_table_ = false;

    /// Of the report that is under way.
    bool begins_ = true;
    std::vector<std::vector<std::string>> waiting_cells_;
    std::vector<std::size_t> widths_;
    std::vector<bool> is_text_;
};

}  // namespace volfilter::command
