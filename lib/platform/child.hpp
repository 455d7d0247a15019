#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "platform/file.hpp"

namespace volfilter {

/// One end of a socket between two processes.
class Connection {
public:
    /// In a program that was started as a Child.
    static Connection to_parent();

    /// These are false if the other side has ended, and heed a cancellation while they wait.
    bool send(std::span<const std::byte> bytes);
    bool receive(std::span<std::byte> into);

protected:
    Connection() = default;

    File socket_{-1, {}};

private:
    void await(short event) const;
};

/// Another program, with a connection to this one as its descriptor 3. It has neither our standard streams
/// nor the terminal's signals, and it is killed with this object.
class Child : public Connection {
public:
    /// Throws a FileError if it cannot be started.
    Child(const std::filesystem::path& program, const std::vector<std::string>& arguments);
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    /// False in a forked copy of the process that started it.
    bool is_ours() const;

    struct End {
        int signal = 0;
        /// The beginning of its standard error.
        std::string printed{};
    };
    /// Kills it, if it still runs.
    End end();
    /// Closes the connection, and waits for it to end by itself.
    void dismiss();
    /// Leaves it running, for a process that is about to exit.
    void abandon() { process_ = 0; }

private:
    File errors_{-1, {}};
    int process_ = 0;
    int fork_depth_;
};

/// The folder of the program or shared library that holds this code, and then those in which the system looks
/// for the program's libraries.
std::vector<std::filesystem::path> code_folders();

/// One of the programs that are installed with the library, in libexec/volfilter.
std::optional<std::filesystem::path> find_helper(const std::string& name);

}  // namespace volfilter
