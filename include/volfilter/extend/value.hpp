#pragma once

#include <atomic>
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
    explicit AnyValue(Cell contents) : place_(std::make_shared<Place>()) { *cell() = std::move(contents); }

    explicit operator bool() const { return place_ != nullptr; }
    bool is_known() const { return place_ && place_->cell; }
    Cell* cell() const { return place_ ? &place_->cell : nullptr; }
    bool was_read() const { return place_->was_read; }

protected:
    void note_read() const { place_->was_read.store(true, std::memory_order_relaxed); }

private:
    struct Place {
        Cell cell;
        std::atomic<bool> was_read{false};
    };

    std::shared_ptr<Place> place_;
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
        const T& value = peek();
        note_read();
        return value;
    }
    /// As `*`, but a prepared pipeline is not lowered again when the value changes. The caller makes sure,
    /// with `Graph::rely_on`, that what it takes from the value still holds.
    const T& peek() const {
        if (!is_known()) {
            throw ArgumentError(
                "a value was read before the run has found it; list it in the stage's values, or evaluate "
                "it");
        }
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
