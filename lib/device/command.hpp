#pragma once

#include <functional>

#include "device/opencl.hpp"
#include "volfilter/future.hpp"
#include "volfilter/volume.hpp"

namespace volfilter::detail {

/// Enqueues more work that belongs to a command, and returns the last event of it.
using Epilogue = std::function<cl::Event()>;

/// The future of a command that `call` has just enqueued. The epilogue runs only if someone looks at it.
Future<void> future_of(cl::Event event, const char* call, Epilogue epilogue = {});

/// Holds `owner` until the future is ready, even if nobody holds the future.
Future<void> keeping(Future<void> future, Owner owner);

/// Ends after all that is in the queue by now.
Future<void> fence_in(const cl::CommandQueue& queue);

/// A future with nothing to wait for.
Future<void> finished_future();

/// Whether a command has ended. Throws if it failed: the event alone knows that.
bool has_ended(cl_event event, const char* call);

/// Blocks until a command has ended, and throws if it, or one in this thread's log, has failed.
void wait_for_command(const cl::Event& event, const char* call);

}  // namespace volfilter::detail
