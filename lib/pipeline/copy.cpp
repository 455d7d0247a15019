#include "pipeline/copy.hpp"

#include "volfilter/pipeline.hpp"

namespace volfilter {

void convert(const std::shared_ptr<Source>& source, Sink& sink) {
    Pipeline().run(source, {std::shared_ptr<Sink>(), &sink});
}

}  // namespace volfilter
