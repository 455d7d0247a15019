#include "interrupts.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>

#include "platform/system.hpp"
#include "platform/workshop.hpp"

namespace volfilter::command {
namespace {

std::atomic<bool> interrupted{false};
std::atomic<bool> has_told_failure{false};
sem_t interruption;  // which, unlike a condition variable, a signal's handler may use

void end_if_stuck() {
    while (sem_wait(&interruption) != 0) {
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    if (!Workshop::abandon_all()) return;
    if (may_tell_failure())
        std::fputs(
            system::is_terminal(STDERR_FILENO) ? "\r\033[Kvolfilter: cancelled\n" : "volfilter: cancelled\n",
            stderr);
    _exit(1);
}

}  // namespace

void heed_interrupts() {
    sem_init(&interruption, 0, 0);
    std::thread(end_if_stuck).detach();
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) {
        interrupted = true;
        sem_post(&interruption);
    };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        struct sigaction before {};
        sigaction(number, nullptr, &before);
        if (number != SIGHUP || before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);  // nohup
    }
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
}

bool is_interrupted() {
    return interrupted;
}

bool may_tell_failure() {
    return !has_told_failure.exchange(true);
}

}  // namespace volfilter::command
