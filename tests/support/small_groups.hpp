#pragma once

#include "support/volumes.hpp"

namespace test {

/// Work-groups this small do not march, so a GPU takes the kernels that serve any radius.
inline Schedule in_small_groups(Schedule schedule) {
    vf::DeviceInfo info = schedule.options.devices[0].info();
    info.max_group_size = 64;
    schedule.options.devices = {schedule.options.devices[0].with_info(info)};
    return schedule;
}

/// Each radius that marches is a program of its own. Every day, only the texture's schedule pays for those.
inline Schedule with_few_programs(const Schedule& schedule) {
    return schedule.name == "gpu" && !is_long() ? in_small_groups(schedule) : schedule;
}

}  // namespace test
