#pragma once

#include <memory>
#include <vector>

#include "run/device_run.hpp"

namespace volfilter {

/// Carries one brick at a time from the sources to the sink, in three phases that its PassRun orders and
/// overlaps with other carriers'. It allocates its memory when it is made.
class Carrier {
public:
    /// A brick of one frame, and what it needs of each node.
    struct Load {
        std::int64_t frame = 0;
        Region brick;
        std::vector<Region> regions;
        /// Where to put the flags that this brick raises, if they are wanted brick by brick.
        std::vector<std::uint32_t>* flags = nullptr;
    };

    virtual ~Carrier() = default;

    /// The only phase that calls the sources, which are given by node.
    virtual void read(const Load& load, const std::vector<std::shared_ptr<Source>>& sources) = 0;
    /// Returns the seconds for which it kept the device busy. It holds `sink_turn` whenever it calls the
    /// sink.
    virtual double process(const Load& load, std::mutex& sink_turn, const DeviceRun::Pulse& pulse,
                           const DeviceRun::Merge& merge) = 0;
    virtual void write(const Load& load) = 0;
    /// Gives back what it has borrowed from the sources and the sink.
    virtual void let_go() = 0;
};

std::unique_ptr<Carrier> copy_carrier(const Pass& pass, const Plan& plan);
std::unique_ptr<Carrier> device_carrier(const Pass& pass, const Plan& plan, DeviceRun& device_run);

}  // namespace volfilter
