#include "core/cancelling.hpp"

#include <utility>

namespace volfilter {
namespace {

constexpr std::chrono::milliseconds poll_period{20};
thread_local CancelScope* innermost_scope = nullptr;

}  // namespace

CancelScope::CancelScope(std::function<void()> check)
    : check_(std::move(check)),
      due_(std::chrono::steady_clock::now() + poll_period),
      outer_(std::exchange(innermost_scope, this)) {}

CancelScope::~CancelScope() {
    innermost_scope = outer_;
}

bool CancelScope::is_open() {
    return innermost_scope != nullptr;
}

void CancelScope::poll() {
    CancelScope* scope = innermost_scope;
    if (scope == nullptr || !scope->check_) return;
    const auto now = std::chrono::steady_clock::now();
    if (now < scope->due_) return;
    scope->due_ = now + poll_period;
    scope->check_();
}

}  // namespace volfilter
