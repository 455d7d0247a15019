#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

#pragma GCC visibility push(default)
namespace volfilter {

/// The base of every exception that the library throws.
class Error : public std::runtime_error {
public:
    /// What a program may act on, so that it need not read the message. Each is empty where it is not known.
    struct Facts {
        std::string step{};
        /// The parameter of that step or, with no step, the option of the run that is at fault.
        std::string parameter{};
        /// The value at fault, as a word.
        std::string value{};
        /// The option that would mend it, without its dashes, such as "force".
        std::string remedy{};
    };

    explicit Error(const std::string& reason) : std::runtime_error(reason) {}
    Error(const std::string& reason, Facts facts)
        : std::runtime_error(facts.step.empty() ? reason : facts.step + ": " + reason),
          facts_(std::move(facts)) {}

    const Facts& facts() const noexcept { return facts_; }
    /// The message without the name of the step before it.
    const char* reason() const noexcept {
        return what() + (facts_.step.empty() ? 0 : facts_.step.size() + 2);
    }

private:
    Facts facts_;
};

/// The caller asked for something that makes no sense: a wrong parameter, option or kernel argument.
class ArgumentError : public Error {
public:
    using Error::Error;
};

/// A volume does not suit a step: it lies on another grid, say, or holds no finite value.
class VolumeError : public Error {
public:
    using Error::Error;
};

/// A file cannot be read or written, or does not hold what it claims to. The message names it.
class FileError : public Error {
public:
    using Error::Error;
};

/// The host has no memory for a request.
class MemoryError : public Error {
public:
    using Error::Error;
};

/// The memory budget is too small for the job.
class BudgetError : public MemoryError {
public:
    BudgetError(const std::string& message, std::size_t least)
        : MemoryError(message, {{}, {}, {}, "memory"}), least_(least) {}

    /// The smallest budget that would do, in bytes.
    std::size_t least() const noexcept { return least_; }

private:
    std::size_t least_;
};

/// An OpenCL call or command failed, or there is no device to run on.
class DeviceError : public Error {
public:
    explicit DeviceError(const std::string& message, std::string call = {}, int code = 0)
        : Error(message), call_(std::move(call)), code_(code) {}

    /// The OpenCL function that failed, if one did.
    const std::string& call() const noexcept { return call_; }
    /// Its error code.
    int code() const noexcept { return code_; }

private:
    std::string call_;
    int code_;
};

/// OpenCL C source does not compile. The message includes the log.
class BuildError : public DeviceError {
public:
    BuildError(const std::string& message, int code, std::string log)
        : DeviceError(message + "\n" + log, "clBuildProgram", code), log_(std::move(log)) {}

    const std::string& log() const noexcept { return log_; }

private:
    std::string log_;
};

/// The work was stopped at the caller's request.
class Cancelled : public Error {
public:
    Cancelled() : Error("cancelled") {}
};

/// Receives one-line messages. The library itself never prints.
using MessageHandler = std::function<void(const std::string&)>;

}  // namespace volfilter
#pragma GCC visibility pop
