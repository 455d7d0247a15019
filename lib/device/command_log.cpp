#include "device/command_log.hpp"

#include <utility>

#include "device/command.hpp"

namespace volfilter::detail {
namespace {

thread_local std::shared_ptr<CommandLog> current_log;

}  // namespace

CommandLog::Scope::Scope(std::shared_ptr<CommandLog> log)
    : outer_(std::exchange(current_log, std::move(log))) {}

CommandLog::Scope::~Scope() {
    current_log = std::move(outer_);
}

const std::shared_ptr<CommandLog>& CommandLog::current() {
    return current_log;
}

void CommandLog::note(cl_event event, const char* call) {
    if (!current_log) return;
    clRetainEvent(event);
    Entry entry{{event, clReleaseEvent}, call};
    const std::lock_guard lock(current_log->mutex_);
    current_log->entries_.push_back(std::move(entry));
}

void CommandLog::check() {
    const std::lock_guard lock(mutex_);
    for (Entry& entry : entries_) {
        if (entry.event && has_ended(entry.event.get(), entry.call)) entry.event.reset();
    }
    std::erase_if(entries_, [](const Entry& entry) { return !entry.event; });
}

}  // namespace volfilter::detail
