#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "volfilter/detail/completion.hpp"

struct _cl_event;  // NOLINT(bugprone-reserved-identifier)

#pragma GCC visibility push(default)
namespace volfilter {

template <class T>
class Future;

namespace detail {

/// Where a future's value goes, before its completion is finished.
template <class T>
using Slot = std::shared_ptr<std::optional<std::conditional_t<std::is_void_v<T>, bool, T>>>;

template <class T>
Slot<T> make_slot() {
    return std::make_shared<typename Slot<T>::element_type>();
}

template <class T>
struct Unwrapped {
    using type = T;
};
template <class T>
struct Unwrapped<Future<T>> {
    using type = T;
};

}  // namespace detail

/// The result of work that is under way. Copies share it, and any thread may use one.
///
/// Dropping a future neither blocks nor stops the work, and the memory that the work uses stays alive.
template <class T>
class Future {
public:
    explicit Future(std::shared_ptr<detail::Completion> completion, detail::Slot<T> value = {})
        : completion_(std::move(completion)), value_(std::move(value)) {}

    /// Whether the work has ended, well or badly. Calling this in a loop is enough to get there.
    bool ready() const { return completion_->ready(); }
    void wait() const { completion_->wait(); }
    /// Returns `ready()`.
    bool wait_for(std::chrono::duration<double> timeout) const { return completion_->wait_for(timeout); }

    /// Waits, then gives a copy of the value or throws what went wrong.
    T get() const {
        completion_->wait();
        completion_->rethrow();
        if constexpr (!std::is_void_v<T>) return **value_;
    }

    /// Asks this work, and the work that it waits for, to stop. The future turns ready once nothing touches
    /// its memory any more (a launched kernel runs to its end), and `get` throws Cancelled. Does nothing to
    /// a future that is ready, or to a pipeline that is already putting its output in place.
    void cancel() const { completion_->cancel(); }

    /// Calls `function` with the value, on `executor`. A failure skips it and passes on. If it returns a
    /// future, the result waits for that too.
    template <class Function>
    auto then(const Executor& executor, Function function) const {
        using Returned = std::decay_t<decltype(invoke(function, value_))>;
        using Result = typename detail::Unwrapped<Returned>::type;
        auto slot = detail::make_slot<Result>();
        auto body = [function = std::make_shared<Function>(std::move(function)), value = value_,
                     slot]() -> std::shared_ptr<detail::Completion> {
            if constexpr (std::is_void_v<Returned>) {
                invoke(*function, value);
            } else if constexpr (std::is_same_v<Returned, Result>) {
                slot->emplace(invoke(*function, value));
            } else if constexpr (std::is_void_v<Result>) {
                return invoke(*function, value).completion();
            } else {
                const auto keep = [slot](const Result& inner) { slot->emplace(inner); };
                return invoke(*function, value).then(keep).completion();
            }
            return nullptr;
        };
        return Future<Result>(detail::chain(completion_, executor, std::move(body)), slot);
    }

    /// The same, on a thread of the library's: never the driver's, and never the caller's.
    template <class Function>
    auto then(Function function) const {
        return then(Executor{}, std::move(function));
    }

    /// The event of the command behind this future, or null if it is not a single command.
    _cl_event* native() const { return completion_->event(); }
    const std::shared_ptr<detail::Completion>& completion() const { return completion_; }

private:
    template <class Function>
    static decltype(auto) invoke(Function& function, [[maybe_unused]] const detail::Slot<T>& value) {
        if constexpr (std::is_void_v<T>) {
            return function();
        } else {
            return function(std::as_const(**value));
        }
    }

    std::shared_ptr<detail::Completion> completion_;
    detail::Slot<T> value_;
};

/// Ready when all are. Fails with the first of them that failed.
template <class... T>
Future<void> when_all(const Future<T>&... futures) {
    return Future<void>(detail::join({futures.completion()...}));
}

/// The same, with the values in order.
template <class T>
auto when_all(const std::vector<Future<T>>& futures) {
    std::vector<std::shared_ptr<detail::Completion>> parts;
    parts.reserve(futures.size());
    for (const Future<T>& future : futures) parts.push_back(future.completion());
    Future<void> all(detail::join(std::move(parts)));
    if constexpr (std::is_void_v<T>) {
        return all;
    } else {
        return all.then([futures] {
            std::vector<T> values;
            values.reserve(futures.size());
            for (const Future<T>& future : futures) values.push_back(future.get());
            return values;
        });
    }
}

/// A future for a command that the application enqueued itself. Retains the event.
Future<void> adopt_event(_cl_event* event);

}  // namespace volfilter
#pragma GCC visibility pop
