#pragma once

#include <string>

#include "itk/protocol.hpp"
#include "platform/child.hpp"

namespace volfilter::itk_module {

/// What ITK takes before it holds any voxel.
inline constexpr std::size_t module_bytes = 24 << 20;

/// A running ITK module. It is a process of its own, since ITK and HDF5 print, crash or never return on a
/// damaged file, and since the application may hold other versions of both. Every failure is a FileError.
class Module final : public Wire {
public:
    /// `failure` begins each message, as in "cannot read scan.mnc".
    explicit Module(std::string failure);

    /// False once it has failed or was left in the midst of an answer, and in a forked child.
    bool is_ready() const { return !is_spoilt_ && child_.is_ours(); }
    void set_failure(std::string failure) { failure_ = std::move(failure); }
    /// Sends a request, and waits until it is done. Its results are then to be taken.
    template <class... Values>
    void ask(Request request, const Values&... values) {
        put(request, values...);
        await_answer();
    }
    void await_answer();

    void send(std::span<const std::byte> bytes) override;
    void receive(std::span<std::byte> into) override;

private:
    [[noreturn]] void report_end();

    std::string failure_;
    Child child_;
    bool is_spoilt_ = false;
};

}  // namespace volfilter::itk_module
