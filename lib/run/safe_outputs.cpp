#include "run/safe_outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "graph/side_files.hpp"
#include "plan/pass.hpp"
#include "platform/readers.hpp"

namespace volfilter {
namespace {

namespace fs = std::filesystem;

/// Bricks are written while later ones are still to be read, so nothing can be filtered in place.
void require_apart(const Volume& output, Source& source) {
    if (output.empty() || !source.layout().is_in_memory()) return;
    const std::byte* first = output.frame(0).data;
    const std::byte* other = source.lend(0, source.info().whole()).voxels.data;
    if (std::less{}(first, other + source.info().bytes()) &&
        std::less{}(other, first + output.info().bytes())) {
        throw ArgumentError("the output volume shares memory with an input; a filter cannot work in place",
                            {.parameter = "output"});
    }
}

fs::path resolved(const std::string& path) {
    std::error_code error;
    fs::path full = fs::weakly_canonical(fs::absolute(path, error), error);
    if (error) full = path;  // such as /dev/stdin for a pipe
    return full.has_filename() ? full : full.parent_path();
}

struct Place {
    explicit Place(const std::string& name, const std::string& output = {})
        : name(name), output(output.empty() ? name : output), path(resolved(name)) {}

    bool holds(const Place& other) const {
        return std::mismatch(path.begin(), path.end(), other.path.begin(), other.path.end()).first ==
               path.end();
    }
    /// Links, mounts and file systems that ignore letter case give one file several paths.
    bool is(const Place& other) const {
        std::error_code ignored;
        return path == other.path || fs::equivalent(path, other.path, ignored);
    }

    std::string name;
    std::string output;  ///< what the user has named, which this may be a companion of
    fs::path path;
};

std::vector<Sink*> sinks_of(const Work& work) {
    std::vector<Sink*> sinks;
    for (const std::shared_ptr<Sink>& sink : work.attached) sinks.push_back(sink.get());
    for (const Action& action : work.actions) {
        if (action.sink) sinks.push_back(action.sink.get());
    }
    return sinks;
}

/// Whether two outputs, of which one lies within the other, agree to that.
bool do_nest(const Work& work, const Place& one, const Place& other) {
    const auto writer_of = [&](const Place& place) {
        return std::ranges::find_if(work.actions, [&](const Action& action) {
            return action.kind == Action::Kind::write &&
                   std::ranges::count(action.sink->files(), place.name) > 0;
        });
    };
    const auto agrees = [](const Action& asked, const Action& with, const Place& place) {
        return asked.sink->nests_with(place.name, cropped(with.volumes.front()->info, with.region));
    };
    const auto a = writer_of(one);
    const auto b = writer_of(other);
    return a != work.actions.end() && b != work.actions.end() && agrees(*a, *b, other) && agrees(*b, *a, one);
}

void require_distinct(const Work& work, const std::vector<Place>& outputs) {
    for (auto one = outputs.begin(); one != outputs.end(); ++one) {
        for (auto other = one + 1; other != outputs.end(); ++other) {
            if (!one->is(*other) && !one->holds(*other) && !other->holds(*one)) continue;
            if (!one->is(*other) && do_nest(work, *one, *other)) continue;
            if (one->name != one->output || other->name != other->output) {
                throw ArgumentError(fmt::format("the two outputs {} and {} would both write {}", one->output,
                                                other->output, one->name));
            }
            throw ArgumentError(
                fmt::format("the two outputs {} and {} are the same, or one lies within the other", one->name,
                            other->name));
        }
    }
}

/// Outputs of one stem share their side files, and so must agree on them. Returns all of those.
std::vector<std::pair<Place, SideFile>> agreed_side_files(const Work& work) {
    std::vector<std::pair<Place, SideFile>> all;
    for (const Action& action : work.actions) {
        if (action.kind != Action::Kind::write) continue;
        for (SideFile& file : foresee_side_files(*action.sink, written_by(action))) {
            Place place(file.path, action.sink->files().at(0));
            for (const auto& [other, its_file] : all) {
                if (!place.is(other) || file.text == its_file.text) continue;
                throw ArgumentError(fmt::format(
                    "the two outputs {} and {} would share {}, which can be right for only one; give them "
                    "names that differ before the ending",
                    other.output, place.output, place.name));
            }
            all.emplace_back(std::move(place), std::move(file));
        }
    }
    return all;
}

void require_no_bystander(const std::vector<Place>& outputs, const Place& place, const SideFile& file) {
    if (!file.bystander) return;
    const Place bystander(*file.bystander);
    if (std::ranges::any_of(outputs, [&](const Place& output) { return output.is(bystander); })) return;
    throw ArgumentError(fmt::format("{} comes with {}, which would then be read with {} too; name another "
                                    "output, or give --force",
                                    place.output, place.name, bystander.name),
                        {.remedy = "force"});
}

void require_inputs_kept(const std::vector<Place>& outputs, const Place& input) {
    constexpr const char* remedy = "name another output, or give --force";
    for (const Place& output : outputs) {
        if (output.is(input) || output.holds(input))
            throw ArgumentError(fmt::format("{} would replace an input; {}", output.name, remedy),
                                {.remedy = "force"});
        if (input.holds(output))
            throw ArgumentError(
                fmt::format("{} lies within the input {}; {}", output.name, input.name, remedy),
                {.remedy = "force"});
    }
}

}  // namespace

std::vector<std::string> files_read_by(const Work& work) {
    std::vector<std::string> files = work.input_files;
    for (const auto& node : work.nodes) {
        if (node->source) std::ranges::copy(node->source->files(), std::back_inserter(files));
    }
    return files;
}

Readers readers_of(const Work& work) {
    Readers readers;
    for (const auto& node : work.nodes) readers = intersection(readers, node->info.readers);
    return readers;
}

void require_safe_outputs(const Work& work, bool force, const std::vector<std::string>& more) {
    const auto side_files = agreed_side_files(work);
    std::vector<Place> outputs(more.begin(), more.end());
    for (const Sink* sink : sinks_of(work)) {
        const std::vector<std::string> names = sink->files();
        for (const std::string& name : names) {
            Place place(name, names.front());
            // Of the outputs that agree on a side file, the first stands for all.
            const auto first =
                std::ranges::find_if(side_files, [&](const auto& side) { return side.first.is(place); });
            if (name == place.output || first == side_files.end() || first->first.output == place.output)
                outputs.push_back(std::move(place));
        }
        const auto* in_memory = dynamic_cast<const VolumeSink*>(sink);
        for (const auto& node : work.nodes) {
            if (in_memory != nullptr && node->source) require_apart(in_memory->volume(), *node->source);
        }
    }
    require_distinct(work, outputs);
    if (force || outputs.empty()) return;
    for (const std::string& input : files_read_by(work)) require_inputs_kept(outputs, Place(input));
    for (const auto& [place, file] : side_files) require_no_bystander(outputs, place, file);
    require_no_foreign_files(work);
}

bool lies_within_another(const Sink& sink, const Work& work) {
    const std::vector<std::string> own = sink.files();
    return !own.empty() && std::ranges::any_of(sinks_of(work), [&](const Sink* other) {
        return other != &sink && !other->files().empty() && Place(other->files()[0]).holds(Place(own[0]));
    });
}

void require_no_foreign_files(const Work& work) {
    for (const Sink* sink : sinks_of(work)) {
        const std::optional<std::string> foreign = sink->foreign_file();
        if (!foreign) continue;
        const bool is_link = fs::is_symlink(*foreign);
        throw ArgumentError(
            fmt::format(
                "writing {} would destroy {}, which is no part of an earlier output of that name; move "
                "it, name another output, or give --force",
                sink->files().at(0),
                is_link ? fmt::format("{} (a link to {})", *foreign, resolved(*foreign).string()) : *foreign),
            {.remedy = "force"});
    }
}

}  // namespace volfilter
