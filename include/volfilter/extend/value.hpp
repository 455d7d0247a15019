#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "volfilter/error.hpp"

#pragma GCC visibility push(default)
namespace volfilter {

/// A node of a graph that is no volume, whatever its type. Copies are the same node.
class AnyValue {
public:
    /// Where a run puts the value. It is null until then.
    using Cell = std::shared_ptr<const void>;

    /// No node at all.
    AnyValue() = default;
    explicit AnyValue(Cell contents) : cell_(std::make_shared<Cell>(std::move(contents))) {}

    explicit operator bool() const { return cell_ != nullptr; }
    bool is_known() const { return cell_ && *cell_; }
    Cell* cell() const { return cell_.get(); }

private:
    std::shared_ptr<Cell> cell_;
};

/// A number, a table, a transform, a mesh or any other T that a run will find. `Graph::reduce`,
/// `Graph::on_host` and `Graph::derive` make one. A stage that lists it among its `values` may read it once
/// the stage's pass begins.
template <class T>
class Value : public AnyValue {
public:
    Value() = default;
    /// One that is known from the start.
    Value(T constant) : AnyValue(std::make_shared<const T>(std::move(constant))) {}
    static Value unknown() { return Value(Cell()); }

    const T& operator*() const {
        if (!is_known())
            throw Error("a value was read before it was known; a stage must list those that it reads");
        return *static_cast<const T*>(cell()->get());
    }
    const T* operator->() const { return &**this; }

private:
    explicit Value(Cell contents) : AnyValue(std::move(contents)) {}
};

/// A number for each channel.
using Numbers = std::vector<double>;

}  // namespace volfilter
#pragma GCC visibility pop
