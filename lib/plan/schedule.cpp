#include "plan/schedule.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "plan/cuts.hpp"

namespace volfilter {
namespace {

/// What an evaluation may take, however small the budget. A refusal can then name the least for the whole
/// run.
constexpr std::size_t least_for_evaluation = 1 << 20;

/// What the sources, sinks and host stages hold for themselves, all through the run.
std::size_t working_memory_of(const Work& work, const Agenda& agenda) {
    std::size_t bytes = work.kept_bytes;
    for (const auto& node : work.nodes) bytes += node->source ? node->source->layout().working_memory : 0;
    for (const std::size_t number : agenda) {
        const Action& action = work.actions[number];
        bytes += action.sink ? action.sink->layout().working_memory : 0;
        bytes += action.host && action.compute ? action.host->host_memory() : 0;
    }
    return bytes;
}

/// Whether the halos of a pass's bricks add a quarter to what its stages compute.
bool recomputes(const PlannedPass& planned) {
    const Pass& pass = planned.pass;
    double computed = 0;
    double needed = 0;
    for (std::size_t i = 0; i < pass.nodes.size(); ++i) {
        if (!pass.nodes[i].stage) continue;
        computed += static_cast<double>(voxel_count(planned.plan.survey.nodes[i].extent));
        needed += static_cast<double>(voxel_count(pass.nodes[i].info.extent));
    }
    return computed * static_cast<double>(planned.plan.bricks.size()) > 1.25 * needed;
}

double seconds_of(const Schedule& schedule) {
    double seconds = 0;
    for (const Schedule::Task& task : schedule.tasks) seconds += seconds_of(task.passes);
    return seconds;
}

/// What later steps could not have again, or only by computing it again: the sequential sources that an
/// evaluation reads, the volumes that it looks at last, and what its loops give.
Cuts left_by_evaluation(const Work& work, const Agenda& agenda) {
    const auto is_derived = [&](std::size_t number) {
        return work.actions[number].kind == Action::Kind::derive;
    };
    const auto last = std::find_if_not(agenda.rbegin(), agenda.rend(), is_derived);
    Cuts left;
    for (const std::size_t number : agenda) {
        const Action& action = work.actions[number];
        if (action.kind == Action::Kind::end_loop && action.loop->result)
            left.insert(action.loop->result->number);
        if (action.volumes.empty()) continue;
        const auto is_carried = [](const Node& node) { return !node->source && node->inputs.empty(); };
        for (const Pass::Node& node : Pass::over(action.volumes, is_carried).nodes) {
            if (node.layout.access == Access::sequential) left.insert(node.number);
        }
        if (action.loop || action.gives.cell() != work.actions[*last].gives.cell()) continue;
        for (const Node& volume : action.volumes) {
            if (volume->stage) left.insert(volume->number);
        }
    }
    return left;
}

class Scheduler {
public:
    Scheduler(const Work& work, const AnyValue& goal, const Resources& resources)
        : work_(work), goal_(goal), budget_(resources.memory), resources_(resources) {}

    Schedule roomiest() {
        const std::vector<TakesRoom*> takers = work_.takers_of_room(goal_);
        const std::size_t of_the_ends = working_memory_of(work_, work_.agenda(goal_));
        const std::size_t all = takers.empty() ? 0 : budget_ - std::min(of_the_ends, budget_);
        for (const std::size_t bytes : {all, all / 4, all / 16, all / 64, std::size_t{0}}) {
            const Room room = room_of(bytes, takers.size());
            const std::size_t kept = offer_room(takers, room);
            reserved_ = of_the_ends + kept;
            agenda_ = work_.agenda(goal_);  // room makes some work needless
            left_ = goal_ ? left_by_evaluation(work_, agenda_) : Cuts{};
            resources_.memory =
                std::max(budget_ - std::min(reserved_, budget_), goal_ ? least_for_evaluation : 0);
            if (std::optional<Schedule> schedule = solver_fits() ? best() : std::nullopt) {
                schedule->room = room;
                schedule->kept_bytes = kept;
                schedule->memory = resources_.memory;
                return std::move(*schedule);
            }
            if (bytes == 0) break;
        }
        refuse();
    }

private:
    /// A solver gives its memory back, so no later plan would tell that it has passed the budget.
    bool solver_fits() const {
        const auto solves = [&](std::size_t number) {
            return work_.actions[number].host && work_.actions[number].host->uses_device();
        };
        return reserved_ <= budget_ || std::ranges::none_of(agenda_, solves);
    }

    Room room_of(std::size_t bytes, std::size_t takers) const {
        Room room{bytes / 4 * 3, bytes / 4 / std::max<std::size_t>(takers, 1), bytes};
        for (const Target& target : resources_.targets) {
            room.pass = std::min(room.pass, target.device.info().memory / 2);
            room.buffer = std::min(room.buffer, target.device.info().max_allocation);
        }
        return room;
    }

    /// Chains are cut ever shorter, for as long as that gains time or nothing fits.
    std::optional<Schedule> best() const {
        std::optional<Schedule> best = plan({});
        const auto wastes = [](const Schedule::Task& task) {
            return std::ranges::any_of(task.passes, recomputes);
        };
        if (best && std::ranges::none_of(best->tasks, wastes)) return best;
        // Stores take room, and a disk takes time, that the estimate does not see. So they have to gain much.
        double to_beat = best ? seconds_of(*best) / 2 : std::numeric_limits<double>::infinity();
        bool is_cut = false;
        for (int span = 16; span > 0; span /= 2) {
            const Cuts cuts = cuts_every(work_, span);
            std::optional<Schedule> other = cuts.empty() ? std::nullopt : plan(cuts);
            if (other && seconds_of(*other) < to_beat) {
                to_beat = seconds_of(*other);
                best = std::move(other);
                is_cut = true;
            } else if (is_cut) {
                break;
            }
        }
        return best;
    }

    /// What an evaluation leaves is in files, so that it takes nothing from passes that are not yet known.
    std::optional<Schedule> plan(const Cuts& cuts) const {
        std::optional<Schedule> schedule = goal_ ? std::nullopt : plan(cuts, resources_.memory / 2);
        return schedule ? std::move(schedule) : plan(cuts, 0);
    }

    std::vector<SplitAction> split(Cuts cuts) const {
        cuts.insert(left_.begin(), left_.end());
        return split_into_passes(work_, agenda_, std::move(cuts), Sharing::store);
    }

    /// Stores may take `allowance` bytes of memory.
    std::optional<Schedule> plan(const Cuts& cuts, std::size_t allowance) const {
        // Stores on a device all take their room from the start, and a chain is cut for lack of it.
        const Target* only_target =
            resources_.targets.size() == 1 && cuts.empty() ? resources_.targets.data() : nullptr;
        std::vector<SplitAction> actions = split(cuts);
        const Housing housing = house(work_, actions, {allowance, work_.scratch}, only_target);
        Schedule schedule;
        auto stores = housing.meanwhile.begin();
        for (const auto& [number, passes] : actions) {
            Schedule::Task& task = schedule.tasks.emplace_back(Schedule::Task{number});
            for (const Pass& pass : passes) {
                std::optional<PlannedPasses> planned = plan_with_spills(pass, resources_, *stores++);
                if (!planned) return std::nullopt;
                task.passes.splice(task.passes.end(), *planned);
            }
            const Action& action = work_.actions[number];
            if (action.kind != Action::Kind::end_loop || !action.loop->state) continue;
            task.state = housing.stores.at(action.loop->state->number);
            task.next = housing.stores.at(action.loop->result->number);
        }
        for (const std::size_t volume : left_) schedule.left[volume] = housing.stores.at(volume);
        return schedule;
    }

    [[noreturn]] void refuse() const {
        std::vector<SplitAction> actions = split(cuts_every(work_, 1));
        house(work_, actions, {0, work_.scratch}, nullptr);
        const Pass* hungriest = nullptr;
        std::size_t needed = 0;
        for (const SplitAction& action : actions) {
            for (const Pass& pass : action.passes) {
                const std::size_t own = least_memory_with_spills(pass, resources_);
                if (own > needed || hungriest == nullptr) hungriest = &pass;
                needed = std::max(needed, own);
            }
        }
        const std::size_t least = needed == impossible ? needed : needed + reserved_;
        for (const std::size_t number : agenda_) {
            const Action& action = work_.actions[number];
            const std::size_t held = action.host ? action.host->host_memory() : 0;
            if (held <= least / 4) continue;
            throw BudgetError(
                fmt::format("{} holds its whole volume in host memory, which takes {}; {} is too "
                            "little, and this job needs at least --memory {}",
                            action.step, text::format_bytes(held), text::format_bytes(budget_),
                            text::format_bytes(least)),
                least);
        }
        for (const auto& node : work_.nodes) {
            if (node->source) refuse_if_hungry(*node->source, least);
        }
        for (const std::size_t number : agenda_) {
            if (const auto& sink = work_.actions[number].sink) refuse_if_hungry(*sink, least);
        }
        refuse_pass(*hungriest, {resources_.targets, resources_.strategy, budget_}, least);
    }

    /// Names a file that takes most of the least budget by itself.
    template <class End>
    void refuse_if_hungry(const End& end, std::size_t least) const {
        const std::size_t held = end.layout().working_memory;
        if (held < (16 << 20) || held <= least / 3 || end.files().empty()) return;
        throw BudgetError(fmt::format("{} cannot be streamed in less than {}; {} is too little, and this job "
                                      "needs at least --memory {}",
                                      end.files()[0], text::format_bytes(held), text::format_bytes(budget_),
                                      text::format_bytes(least)),
                          least);
    }

    const Work& work_;
    const AnyValue& goal_;
    std::size_t budget_;
    Resources resources_;
    Agenda agenda_;
    Cuts left_;
    std::size_t reserved_ = 0;
};

}  // namespace

double seconds_of(const PlannedPasses& passes) {
    double seconds = 0;
    for (const PlannedPass& planned : passes) seconds += planned.plan.seconds;
    return seconds;
}

Schedule schedule_for(const Work& work, const AnyValue& goal, const Resources& resources) {
    return Scheduler(work, goal, resources).roomiest();
}

std::size_t offer_room(const std::vector<TakesRoom*>& takers, const Room& room) {
    std::size_t kept = 0;
    for (TakesRoom* taker : takers) kept += taker->take_room(room);
    return kept;
}

void refuse_pass(const Pass& pass, const Resources& resources, std::size_t least) {
    if (least != impossible) {
        throw BudgetError(
            fmt::format("{} of memory is too little for one brick; this job needs at least --memory {}",
                        text::format_bytes(resources.memory), text::format_bytes(least)),
            least);
    }
    for (const Target& target : resources.targets) {
        const DeviceInfo& device = target.device.info();
        for (const Pass::Node& node : pass.nodes) {
            if (!node.stage || !node.stage->needs_textures() || device.max_texture != Extent{}) continue;
            throw DeviceError(
                fmt::format("{}: {} has no 3D images; use another interpolation", node.step, device.name));
        }
    }
    const Target& first = resources.targets.front();
    throw DeviceError(fmt::format("{}: its window passes the limits of {}; use {}a smaller radius or sigma",
                                  pass.name(), first.device.info().name,
                                  first.path == Path::texture ? "--path buffer, or " : ""));
}

}  // namespace volfilter
