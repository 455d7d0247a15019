#pragma once

#include <memory>
#include <vector>

#include "run/engine.hpp"

namespace volfilter {

/// Carries one brick at a time from the sources to the sink, in three phases that the executor orders and
/// overlaps with other lanes'. It allocates its memory when it is made.
class Lane {
public:
    /// A brick of one frame, and what it needs of each node.
    struct Work {
        std::int64_t frame = 0;
        Region brick;
        std::vector<Region> regions;
    };

    virtual ~Lane() = default;

    /// The only phase that calls the sources, which are given by node.
    virtual void read(const Work& work, const std::vector<std::shared_ptr<Source>>& sources) = 0;
    /// Returns the seconds for which it kept the device busy. It holds `sink_turn` whenever it calls the
    /// sink.
    virtual double process(const Work& work, std::mutex& sink_turn, const Engine::Pulse& pulse,
                           const Engine::Merge& merge) = 0;
    virtual void write(const Work& work) = 0;
};

std::unique_ptr<Lane> copy_lane(const Pass& pass, const Plan& plan);
std::unique_ptr<Lane> device_lane(const Pass& pass, const Plan& plan, Engine& engine);

}  // namespace volfilter
