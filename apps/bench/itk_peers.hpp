#pragma once

#include <functional>
#include <string>
#include <vector>

#include "volfilter/volume.hpp"

namespace volfilter::bench {

struct Peer {
    std::string name;
    std::function<Volume(const Volume&)> run;
};

/// ITK's ways to do the step with these words, for uint8, int16 or float32.
std::vector<Peer> itk_peers(const std::string& words, PixelType type);

}  // namespace volfilter::bench
