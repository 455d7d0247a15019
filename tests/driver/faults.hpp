#pragma once

#include <cstdint>
#include <string>

/// A layer between the library and the system. It is linked into the tests, or preloaded into the command.
///
/// VOLFILTER_TEST_FAULT=KIND:NUMBER sets a fault for a whole process, which then makes the file that
/// VOLFILTER_TEST_STRUCK names if it gets that far.
namespace test::driver {

/// Fails one call for as long as it lives. Only counting references never fails.
class Fault {
public:
    enum class Kind {
        call,     ///< an OpenCL call
        device,   ///< an OpenCL call and all later ones, as when a device is lost
        command,  ///< a command, after it was enqueued. It is not carried out, and nor are the kernels behind
                  ///< it, which yet report success until someone has seen the failure.
        write,    ///< a call that makes, writes, closes or renames a file within `folder`
        disk,     ///< such a call and all later ones, as when a disk is full
    };

    /// `number` counts calls of that kind from 0.
    Fault(Kind kind, std::int64_t number, std::string folder = {});
    ~Fault();
    Fault(const Fault&) = delete;
    Fault& operator=(const Fault&) = delete;

    /// The name of the call that failed; empty if there have not been that many.
    std::string struck() const;
};

/// How many references to OpenCL's objects are held.
std::int64_t handles();

// For the layer itself.

/// Counts a call, if the fault is of that kind, and says whether it is to fail.
bool strikes(Fault::Kind kind, const char* call);
/// The folder of a fault in files; else empty.
std::string watched_folder();
/// Lets go of what the last fault left.
void forget_failed_command();

}  // namespace test::driver
