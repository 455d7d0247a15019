// The ITK module. The library starts it, and sends it the requests of lib/itk/protocol.hpp.

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <optional>

#include "requests.hpp"

namespace volfilter::itk_module {
namespace {

class Connection final : public Wire {
public:
    void send(std::span<const std::byte> bytes) override {
        while (!bytes.empty()) bytes = bytes.subspan(passed(write(3, bytes.data(), bytes.size())));
    }
    void receive(std::span<std::byte> into) override {
        while (!into.empty()) into = into.subspan(passed(read(3, into.data(), into.size())));
    }

private:
    /// If the library has gone, so has the use of any more work.
    static std::size_t passed(ssize_t count) {
        if (count == 0 || (count < 0 && errno != EINTR)) std::_Exit(0);
        return std::max<ssize_t>(count, 0);
    }
};

class Server {
public:
    explicit Server(Wire& wire) : wire_(wire) {}

    /// Takes all of a request before anything can fail, so that the answer is heard.
    void serve(Request request) {
        const std::string done;
        if (request == Request::open_image) {
            const auto codec = wire_.get<Codec>();
            const auto path = wire_.get<std::string>();
            reader_.emplace(codec, path, wire_.get<bool>());
            wire_.put(done, reader_.value().image(), reader_.value().key());
        } else if (request == Request::read_slab) {
            const auto slab = wire_.get<Slab>();
            const std::span<const std::byte> voxels = reader_.value().read(slab);
            wire_.put(done);
            wire_.send(voxels);
        } else if (request == Request::create_image) {
            const auto codec = wire_.get<Codec>();
            const auto path = wire_.get<std::string>();
            const auto image = wire_.get<Image>();
            writer_.emplace(codec, path, image, wire_.get<std::string>());
            wire_.put(done);
        } else if (request == Request::write_slab) {
            const auto slab = wire_.get<Slab>();
            std::vector<std::byte> voxels(writer_.value().image().slice_bytes() * slab.depth);
            wire_.receive(voxels);
            writer_.value().write(slab, voxels);
            wire_.put(done);
        } else if (request == Request::load_transform) {
            const auto path = wire_.get<std::string>();
            std::vector<Member> members(wire_.get<std::size_t>());
            for (Member& member : members) member = wire_.get<Member>();
            load_transform(path, std::move(members), wire_);
        } else {
            const auto path = wire_.get<std::string>();
            std::vector<SavedMember> members(wire_.get<std::size_t>());
            for (SavedMember& member : members)
                member = {wire_.get<Member>(), wire_.get<std::vector<float>>()};
            save_transform(path, members);
            wire_.put(done);
        }
    }

private:
    Wire& wire_;
    std::optional<Reader> reader_;
    std::optional<Writer> writer_;
};

/// Says what the exception in flight means.
std::string fault_in_flight() {
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) return std::strerror(errno);
    try {
        throw;
    } catch (const itk::ExceptionObject& error) {
        // It begins with the class and the address of whatever threw it.
        const std::string said = error.GetDescription();
        const std::size_t end = said.find("): ");
        return "ITK says: " + (end == std::string::npos ? said : said.substr(end + 3));
    } catch (const std::bad_alloc&) {
        return "it is damaged, or too large for this machine's memory";
    } catch (const std::runtime_error& error) {
        return error.what();
    } catch (...) {
        return "it is cut short or damaged";
    }
}

void keep_quiet() {
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGXFSZ, SIG_IGN);
    std::signal(SIGXCPU, SIG_DFL);
    // Many network file systems have no locks, and nobody else knows of the files that are written here.
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
    unsetenv("ITK_AUTOLOAD_PATH");
}

}  // namespace

void allow_time_for(std::uint64_t bytes) {
    rlimit limit{};
    getrlimit(RLIMIT_CPU, &limit);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_max, std::clock() / CLOCKS_PER_SEC + 6 + (bytes >> 19));
    setrlimit(RLIMIT_CPU, &limit);
}

}  // namespace volfilter::itk_module

int main(int count, char** words) {
    using namespace volfilter::itk_module;
    if (count != 2 || std::string(words[1]) != protocol_version) {
        std::fputs("volfilter-itk serves only the volfilter that it was built with\n", stderr);
        return 2;
    }
    keep_quiet();
    Connection connection;
    Server server(connection);
    connection.put(std::string());
    for (;;) {
        try {
            const auto request = connection.get<Request>();
            errno = 0;
            server.serve(request);
        } catch (...) {
            connection.put(fault_in_flight());
        }
    }
}
