#include "device/programs/compiler_process.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "device/context.hpp"
#include "device/pocl.hpp"
#include "volfilter/version.hpp"

namespace volfilter::detail {
namespace {

/// A message is a list of texts. The number of texts and the length of each come first.
using Message = std::vector<std::string>;

/// The order of a request's texts. Each struct's name and size follow.
enum Asked { asked_device, asked_file, asked_text, asked_options, asked_checks, asked_once, asked_structs };

bool send_message(Connection& to, const Message& message) {
    const auto send_size = [&](std::size_t size) { return to.send(std::as_bytes(std::span(&size, 1))); };
    return send_size(message.size()) && std::ranges::all_of(message, [&](const std::string& one) {
               return send_size(one.size()) && to.send(std::as_bytes(std::span(one)));
           });
}

/// Empty if the other side has gone.
Message receive_message(Connection& from) {
    std::size_t size = 0;
    const auto receive_size = [&] { return from.receive(std::as_writable_bytes(std::span(&size, 1))); };
    if (!receive_size()) return {};
    Message message(size);
    for (std::string& one : message) {
        if (!receive_size()) return {};
        one.resize(size);
        if (!from.receive(std::as_writable_bytes(std::span(one)))) return {};
    }
    return message;
}

/// A helper of another version finds no such device.
std::string identity_of(const DeviceInfo& device) {
    return fmt::format("{}\n{}\n{}\n{}\n{}", version(), device.platform, device.name, device.version,
                       device.driver);
}

const std::optional<std::filesystem::path>& compiler_path() {
    static const auto& path = *new auto(find_helper("volfilter-compile"));  // threads read it during exit
    return path;
}

Message answer(const Message& request) {
    KernelSource source{request.at(asked_text), request.at(asked_file), request.at(asked_options)};
    source.checks_structs = !request.at(asked_checks).empty();
    for (std::size_t i = asked_structs; i < request.size(); i += 2)
        source.structs.push_back(
            {request[i], static_cast<std::size_t>(text::parse_count(request.at(i + 1)))});

    for (const Device& device : Device::all()) {
        if (identity_of(device.info()) != request[asked_device]) continue;
        disk_cache::Entry entry = entry_of(compile(context_of(device), source), device.info());
        if (entry.body.empty()) break;
        if (!request[asked_once].empty()) pocl::hide_bitcode(device.info(), entry.body);
        disk_cache::store_at(request[asked_file], entry);
        return {entry.summary, entry.body};
    }
    return {};
}

}  // namespace

bool CompilerProcess::takes(const DeviceInfo& device, const Recipe& recipe) {
    // On a GPU each process would take device memory for a context of its own.
    return device.kind == DeviceKind::cpu && !recipe.key.empty() && compiler_path().has_value();
}

CompilerProcess::~CompilerProcess() {
    if (child_) is_busy_ ? child_->abandon() : child_->dismiss();
}

std::optional<disk_cache::Entry> CompilerProcess::compile(const DeviceInfo& device, const Recipe& recipe) {
    const KernelSource& source = recipe.source;
    Message request(asked_structs);
    request[asked_device] = identity_of(device);
    request[asked_file] = disk_cache::file_for(recipe.key);
    request[asked_text] = source.text;
    request[asked_options] = source.options;
    request[asked_checks] = source.checks_structs ? "yes" : "";
    request[asked_once] = source.compiles_once ? "yes" : "";
    for (const auto& [name, bytes] : source.structs)
        request.insert(request.end(), {name, std::to_string(bytes)});

    try {
        if (!child_) child_.emplace(compiler_path().value(), std::vector<std::string>{});
    } catch (const FileError&) {
        return std::nullopt;
    }
    is_busy_ = true;
    const Message reply = send_message(*child_, request) ? receive_message(*child_) : Message{};
    is_busy_ = false;
    if (reply.size() == 2) return disk_cache::Entry{reply[0], reply[1]};
    child_->dismiss();
    child_.reset();
    return std::nullopt;
}

int serve_as_compiler() {
    Connection parent = Connection::to_parent();
    try {
        Message request = receive_message(parent);
        if (!request.empty())
            pocl::use_temporary_cache(std::filesystem::path(request.at(asked_file)).parent_path());
        while (!request.empty() && send_message(parent, answer(request))) request = receive_message(parent);
    } catch (const std::exception&) {
        return 1;
    }
    return 0;
}

}  // namespace volfilter::detail
