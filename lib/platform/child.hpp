#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "platform/file.hpp"

namespace volfilter {

/// Another program, with a connection to this one as its descriptor 3. It has neither our standard streams
/// nor the terminal's signals, and it is killed with this object.
class Child {
public:
    /// Throws a FileError if it cannot be started.
    Child(const std::filesystem::path& program, const std::vector<std::string>& arguments);
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    /// False in a forked copy of the process that started it.
    bool is_ours() const;
    /// These are false if it has ended, and heed a cancellation while they wait.
    bool send(std::span<const std::byte> bytes);
    bool receive(std::span<std::byte> into);

    struct End {
        int signal = 0;
        /// The beginning of its standard error.
        std::string printed{};
    };
    /// Kills it, if it still runs.
    End end();

private:
    void await(short event) const;

    File connection_{-1, {}};
    File errors_{-1, {}};
    int process_ = 0;
    int fork_depth_;
};

/// The folder of the program or shared library that holds this code, and then those in which the system looks
/// for the program's libraries.
std::vector<std::filesystem::path> code_folders();

}  // namespace volfilter
