#include <algorithm>

#include "c/handles.hpp"
#include "volfilter/catalogue.hpp"

using namespace volfilter;

volfilter_status volfilter_register(const volfilter_pipeline* pipeline, const volfilter_volume* moving,
                                    const volfilter_options* options, volfilter_volume** moved,
                                    volfilter_transform** transform) {
    if (moved != nullptr) *moved = nullptr;
    return c::made(transform, "transform", [&] {
        const volfilter_options& given = c::or_defaults(options);
        const Pipeline steps = c::with_names(pipeline, given);
        const auto finds_one = [](const Step& step) {
            return std::ranges::count(step.info().results, "transform", &StepInfo::Result::name) > 0;
        };
        if (std::ranges::none_of(steps.steps(), finds_one))
            throw ArgumentError("no step of the pipeline finds a transform; add \"register\"");
        Transform::Matrix found;
        RunOptions run = given.run;
        run.on_report = [&](const Report& report) {
            if (report.name == "transform") found = report.get<Transform::Matrix>();
            if (given.run.on_report) given.run.on_report(report);
        };
        const Volume& input = c::given(moving, "moving")->volume;
        if (moved != nullptr) {
            *moved = new volfilter_volume{steps(input, run)};
        } else {
            steps.run(as_source(input), nullptr, run);
        }
        return found;
    });
}

volfilter_status volfilter_report_transform(const volfilter_report* report, volfilter_transform** transform) {
    return c::made(transform, "transform",
                   [&] { return c::given(report, "report")->report.get<Transform::Matrix>(); });
}

volfilter_status volfilter_transform_inverse(const volfilter_transform* transform,
                                             volfilter_transform** inverse) {
    return c::made(inverse, "inverse",
                   [&] { return c::given(transform, "transform")->transform.inverted(); });
}

int volfilter_transform_is_linear(const volfilter_transform* transform) {
    return transform != nullptr && transform->transform.is_linear();
}

volfilter_status volfilter_transform_matrix(const volfilter_transform* transform, double matrix[12]) {
    return c::guarded([&] {
        double* to = c::given(matrix, "matrix");
        for (const auto& row : c::given(transform, "transform")->transform.affine())
            to = std::ranges::copy(row, to).out;
    });
}

volfilter_status volfilter_transform_apply(const volfilter_transform* transform,
                                           const volfilter_volume* input, const volfilter_options* options,
                                           volfilter_volume** result) {
    return c::made(result, "result", [&] {
        const Pipeline step = Transform{c::given(transform, "transform")->transform};
        return step(c::given(input, "input")->volume, c::or_defaults(options).run);
    });
}

volfilter_status volfilter_transform_write(const volfilter_transform* transform, const char* path,
                                           const volfilter_options* options) {
    return c::guarded([&] {
        const volfilter_options& given = c::or_defaults(options);
        RunOptions run = given.run;
        run.region.reset();
        run.output.reset();
        volfilter::write(c::given(transform, "transform")->transform, c::given(path, "path"), given.write,
                         run);
    });
}

void volfilter_transform_free(volfilter_transform* transform) {
    delete transform;
}
