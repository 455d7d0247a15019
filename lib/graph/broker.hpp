#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "volfilter/source.hpp"

namespace volfilter {

/// Stands between a step and what it takes or gives beside its own volume, so that a cluster can run the step
/// on some frames in another process.
class Broker {
public:
    struct Row {
        /// They fill the places that the texts leave.
        std::vector<long double> numbers;
        std::vector<std::pair<std::size_t, std::string>> texts;
    };
    using RowTaker = std::function<void(Row)>;

    /// A step's table, and the way to its readers.
    struct Table {
        std::vector<std::string> columns;
        RowTaker add;
        std::function<void()> finish;
        bool has_file = false;
    };

    virtual ~Broker() = default;

    /// The step reads the volume "@name".
    virtual void note_name(const std::string& /*word*/) {}
    /// What the step is to read in place of the source that it has opened.
    virtual std::shared_ptr<Source> source_for(const std::string& word, std::shared_ptr<Source> source) = 0;
    /// If there is one, the step's rows go there, and it neither reports nor writes them.
    virtual RowTaker row_taker() { return {}; }
    virtual void note_table(const Table& /*table*/) {}
};

}  // namespace volfilter
