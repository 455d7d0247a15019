// A filter with a reduction of its own, a loop over a value, and a result: it halves an interval until it has
// the level above which a given share of the voxels lies.
#include <iostream>
#include <volfilter/compute.hpp>

namespace vf = volfilter;

namespace {

struct Interval {
    double low;
    double high;

    double middle() const { return (low + high) / 2; }
};

/// Counts the voxels on each side of the middle of an interval.
class Sides final : public vf::Reduction {
public:
    explicit Sides(vf::Value<Interval> interval) : interval_(std::move(interval)) {}

    double share_above() const { return static_cast<double>(above_) / static_cast<double>(below_ + above_); }

    std::vector<vf::AnyValue> values() const override { return {interval_}; }
    std::size_t scratch(const vf::Target& target, const vf::Extent& extent) const override {
        return 2 * sizeof(std::uint32_t) * vf::frameworks::copies_of_bins(target, extent);
    }
    Partial run(const vf::Launch& launch) const override {
        const vf::KernelSource source{R"(
            #include <frameworks/reduction_types.cl>
            typedef struct { uint bins; float level; } Parameters;
            uint bin_of(Input value, Shared shared, const Parameters* p) { return value > p->level; }
            #include <frameworks/counting.cl>)"};
        const struct {
            std::uint32_t bins;
            float level;
        } parameters{2, static_cast<float>(interval_->middle())};
        return vf::frameworks::count_in_bins(launch, source, parameters, 2);
    }
    void merge(std::int64_t /*time*/, std::int64_t /*channel*/, const Partial& counts) override {
        below_ += counts[0];
        above_ += counts[1];
    }
    void restart() override { below_ = above_ = 0; }

private:
    vf::Value<Interval> interval_;
    std::uint64_t below_ = 0;
    std::uint64_t above_ = 0;
};

struct Brightest {
    double share = 0.1;

    static void declare(vf::Declaration<Brightest>& step) {
        step.name = "brightest";
        step.option("share", &Brightest::share, "The part of the voxels to mark").within(0, 1);
        step.result<vf::Numbers>("level", "What they lie above");
    }

    vf::Node lower(vf::Graph& graph, const vf::Node& input) const {
        const auto halved = [share = share](const Interval& old, const Sides& sides) {
            return sides.share_above() > share ? Interval{old.middle(), old.high}
                                               : Interval{old.low, old.middle()};
        };
        const auto round = [&](const vf::Value<Interval>& old) {
            return graph.derive(halved, old, graph.reduce(std::make_shared<Sides>(old), {input}));
        };
        const auto is_narrow = [&](const vf::Value<Interval>& /*old*/, const vf::Value<Interval>& next) {
            return graph.derive([](const Interval& own) { return own.high - own.low < 0.01; }, next);
        };
        const auto found = graph.repeat(vf::Value(Interval{-65536, 65536}), 40, round, is_narrow);
        const auto level = graph.derive([](const Interval& own) { return vf::Numbers{own.high}; }, found);
        graph.give("level", level);
        return vf::frameworks::voxelwise(graph, vf::frameworks::Expression(input) > level, input,
                                         vf::PixelType::uint8, vf::Content::mask);
    }
};

}  // namespace

int main() {
    vf::Volume ramp({10, 10, 10}, vf::PixelType::int16);
    for (std::int16_t i = 0; i < 1000; ++i) ramp.mutable_data<std::int16_t>()[i] = i;

    const double level = vf::Pipeline(Brightest{0.25}).measure(ramp).at(0).get<vf::Numbers>().at(0);
    std::cout << "a quarter of the voxels lie above " << level << '\n';
    return level >= 749 && level < 750 ? 0 : 1;
}
