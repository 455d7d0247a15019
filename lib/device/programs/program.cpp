#include "device/programs/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <map>

#include "core/cancelling.hpp"
#include "device/context.hpp"
#include "device/pocl.hpp"
#include "device/programs/compiler_process.hpp"
#include "device/programs/includes.hpp"

namespace volfilter::detail {
namespace {

std::shared_ptr<CompiledKernel> kernel_in(const BuiltProgram& program, const cl::Device& device,
                                          const std::string& name, const KernelSource& source) {
    const auto signature = program.signatures.find(name);
    if (signature == program.signatures.end()) {
        std::string names;
        for (const auto& entry : program.signatures) names += (names.empty() ? "" : ";") + entry.first;
        throw ArgumentError(
            fmt::format("{} has no kernel named '{}'; it has: {}", source.file_name, name, names));
    }
    auto kernel = std::make_shared<CompiledKernel>();
    kernel->handle = make<cl::Kernel>("clCreateKernel", program.handle, name.c_str());
    kernel->name = name;
    kernel->signature = signature->second;
    if (std::ranges::count(kernel->signature, KernelParameter::Kind::image, &KernelParameter::kind) > 0) {
        kernel->source = source;
        kernel->image_use = ImageUse::of(source);
    }
    std::array<std::size_t, 3> required{};
    check(kernel->handle.getWorkGroupInfo(device, CL_KERNEL_WORK_GROUP_SIZE, &kernel->max_group_size),
          "clGetKernelWorkGroupInfo");
    check(kernel->handle.getWorkGroupInfo(device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, &required),
          "clGetKernelWorkGroupInfo");
    for (int axis = 0; axis < 3; ++axis)
        kernel->required_group[axis] = static_cast<std::int64_t>(required.at(axis));
    return kernel;
}

}  // namespace

/// A source on its way to being built. Any thread may load it from the cache, and only the queue's compile
/// it.
class Program : public std::enable_shared_from_this<Program> {
public:
    Program(const Device& device, KernelSource source, std::string identity)
        : context_(device.state().context),
          device_(device.info()),
          source_(std::move(source)),
          identity_(std::move(identity)) {}

    /// Null if it is not `patient`, and would have to wait.
    std::shared_ptr<CompiledKernel> kernel(Context& context, const std::string& name, bool patient) {
        std::unique_lock lock(mutex_);
        if (!is_built() && !is_compiling_) built_ = loaded(context, cached(context));
        if (!is_built() && !patient && !failure_) {
            enqueue(Urgency::perhaps);
            return nullptr;
        }
        if (!is_built()) await(lock);
        if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
        return kernels_[name] = kernel_in(built_, context.device(), name, source_);
    }

    /// Whether it has been built for the cache, and is no longer there.
    bool is_lost(Context& context) {
        const std::lock_guard lock(mutex_);
        return is_built() && !recipe(context).key.empty() && !cached(context);
    }

    void request(Urgency urgency) {
        const std::lock_guard lock(mutex_);
        if (!is_built() && !failure_) enqueue(urgency);
    }

private:
    bool is_built() const { return static_cast<bool>(built_); }

    /// A task that finds the work done, as a more pressing one has overtaken it, does nothing.
    void enqueue(Urgency urgency) {
        if (is_compiling_ || (queued_ && *queued_ <= urgency)) return;
        // Oclgrind crashes if it builds a program while it builds or runs another.
        if (urgency != Urgency::now && device_.platform == "Oclgrind") return;
        compile_queue::post(urgency, std::bind_front(&Program::build, shared_from_this()));
        queued_ = urgency;
    }

    /// A failure is told once. The next to ask tries again, as a full disk may have room by then.
    void await(std::unique_lock<std::mutex>& lock) {
        const CompilerWait waiting;
        while (!is_built()) {
            if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
            enqueue(Urgency::now);
            changed_.wait_for(lock, std::chrono::milliseconds(20));
            lock.unlock();
            CancelScope::poll();
            if (compile_queue::has_ended()) throw Cancelled();
            lock.lock();
        }
    }

    const Recipe& recipe(Context& context) {
        if (!recipe_) recipe_ = recipe_for(context, device_, source_, identity_);
        return *recipe_;
    }

    std::optional<disk_cache::Entry> cached(Context& context) {
        const std::string& key = recipe(context).key;
        return key.empty() ? std::nullopt : disk_cache::load(key);
    }

    BuiltProgram loaded(Context& context, const std::optional<disk_cache::Entry>& entry) {
        if (!entry) return {};
        const std::string& options = recipe(context).source.options;
        const pocl::Building building(device_, options);
        return from_entry(context, *entry, options);
    }

    /// Processes that share a cache leave a program to the first of them, unless that has been suspended.
    BuiltProgram made_apart(Context& context, CompilerProcess& process) {
        const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(5);
        const auto is_needless = [&] { return cached(context) || std::chrono::steady_clock::now() > limit; };
        const pocl::Building turn(device_, recipe(context).key, is_needless);
        const BuiltProgram by_another = loaded(context, cached(context));
        return by_another ? by_another : loaded(context, process.compile(device_, recipe(context)));
    }

    BuiltProgram made(Context& context, CompilerProcess& process) {
        const Recipe& own = recipe(context);
        if (BuiltProgram known = loaded(context, cached(context))) return known;
        if (BuiltProgram apart =
                CompilerProcess::takes(device_, own) ? made_apart(context, process) : BuiltProgram{})
            return apart;
        const pocl::Building building(device_, own.source.options);
        if (const auto entry = cached(context)) {
            if (BuiltProgram by_another = from_entry(context, *entry, own.source.options)) return by_another;
        }
        BuiltProgram compiled = compile(context, own.source);
        if (const auto entry = own.key.empty() ? disk_cache::Entry{} : entry_of(compiled, device_);
            !entry.body.empty())
            disk_cache::store(own.key, entry);
        return compiled;
    }

    void build(CompilerProcess& process) noexcept {
        const std::shared_ptr<Context> context = context_.lock();
        std::unique_lock lock(mutex_);
        if (!context || !queued_ || is_built()) return;
        queued_.reset();
        is_compiling_ = true;
        lock.unlock();
        BuiltProgram result;
        std::exception_ptr failure;
        try {
            result = made(*context, process);
        } catch (...) {
            failure = std::current_exception();
        }
        lock.lock();
        built_ = std::move(result);
        failure_ = std::move(failure);
        is_compiling_ = false;
        changed_.notify_all();
    }

    const std::weak_ptr<Context> context_;
    const DeviceInfo device_;
    const KernelSource source_;
    const std::string identity_;

    std::mutex mutex_;
    std::condition_variable changed_;
    /// The compiling thread's alone, while there is one.
    std::optional<Recipe> recipe_;
    std::optional<Urgency> queued_;
    bool is_compiling_ = false;
    std::exception_ptr failure_;
    BuiltProgram built_;
    std::map<std::string, std::shared_ptr<CompiledKernel>> kernels_;
};

std::shared_ptr<Program> Programs::find(const Device& device, const KernelSource& source) {
    // Embedded files never change, so only text that includes others from disk is expanded for the key.
    const bool reads_files = source.text.find('"') != std::string::npos;
    std::string key =
        fmt::format("{:d}{:d}\n{}\n{}\n{}", source.checks_structs, source.compiles_once, source.options,
                    source.file_name, reads_files ? expand_includes(source).text : source.text);
    for (const KernelStruct& one : source.structs) key += one.name + std::to_string(one.bytes);
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Program>& program = programs_[key];
    if (!program) program = std::make_shared<Program>(device, source, key);
    return program;
}

std::shared_ptr<CompiledKernel> Programs::get(const Device& device, const KernelSource& source,
                                              const std::string& name) {
    return find(device, source)->kernel(context_of(device), name, true);
}

std::shared_ptr<CompiledKernel> Programs::get_if_compiled(const Device& device, const KernelSource& source,
                                                          const std::string& name) {
    return find(device, source)->kernel(context_of(device), name, false);
}

void Programs::request(const Device& device, const KernelSource& source, Urgency urgency) {
    find(device, source)->request(urgency);
}

bool Programs::are_all_cached(const Device& device) {
    const std::lock_guard lock(mutex_);
    return std::ranges::none_of(programs_,
                                [&](const auto& one) { return one.second->is_lost(context_of(device)); });
}

bool Programs::is_new(std::size_t hash_of_chain) {
    constexpr std::size_t most_chains = 4096;
    const std::lock_guard lock(mutex_);
    if (chains_.size() == most_chains) chains_.clear();
    return chains_.insert(hash_of_chain).second;
}

}  // namespace volfilter::detail
