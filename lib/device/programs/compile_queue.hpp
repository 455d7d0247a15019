#pragma once

#include <functional>
#include <memory>

namespace volfilter::detail {

class CompilerProcess;

/// When a program is wanted, from the most pressing to the least.
enum class Urgency {
    now,      ///< a thread waits for it
    soon,     ///< a run will come to it
    perhaps,  ///< another parameter might call for it, so it waits until the process has stayed for a while
};

/// The threads that compile, one for each core. They and their processes end when they have been idle.
namespace compile_queue {

/// It must not throw. A process that exits drops those that have not begun, and cancels the others.
using Task = std::function<void(CompilerProcess&)>;

void post(Urgency urgency, Task task);

/// Waits for every task so far, and heeds a cancellation meanwhile.
void finish();

/// True once the process has begun to exit, after which no task runs.
bool has_ended();

}  // namespace compile_queue

/// Says, for as long as it lives, that this thread waits for the compiler.
class CompilerWait {
public:
    CompilerWait();
    ~CompilerWait();
    CompilerWait(const CompilerWait&) = delete;
    CompilerWait& operator=(const CompilerWait&) = delete;

    static bool is_on_this_thread();
};

}  // namespace volfilter::detail
