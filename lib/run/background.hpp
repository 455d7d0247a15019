#pragma once

#include "platform/threads.hpp"
#include "volfilter/run_options.hpp"

namespace volfilter {

/// Runs `body` as a background job whose options also heed the future's `cancel`.
template <class T, class Body>
Future<T> in_background(RunOptions options, Body body) {
    const auto completion = std::make_shared<detail::Completion>();
    const auto slot = detail::make_slot<T>();
    options.should_cancel = [completion, callers = std::move(options.should_cancel)] {
        return completion->cancel_requested() || (callers && callers());
    };
    const auto post =
        options.priority == Priority::interactive ? run_frame_in_background : run_job_in_background;
    post([completion, slot, job = std::optional(std::pair(std::move(options), std::move(body)))]() mutable {
        std::exception_ptr failure;
        try {
            if constexpr (std::is_void_v<T>) {
                job->second(job->first);
            } else {
                slot->emplace(job->second(job->first));
            }
        } catch (...) {
            failure = std::current_exception();
        }
        job.reset();  // by the time the future is ready, the job holds nothing of the caller's
        completion->finish(std::move(failure), detail::Completion::LateCancel::ignore);
    });
    return Future<T>(completion, slot);
}

}  // namespace volfilter
