/* Filters a file from C, and prints the threshold that Otsu's method finds in the result. */
#include <stdio.h>
#include <stdlib.h>
#include <volfilter/volfilter.h>

static void check(volfilter_status status) {
    if (status == VOLFILTER_OK) return;
    fprintf(stderr, "%s\n", volfilter_error_message());
    exit(1);
}

static void show(const volfilter_report* report, void* stream) {
    for (size_t i = 0; i < volfilter_report_column_count(report); ++i)
        fprintf(stream, "%s: %g\n", volfilter_report_column_name(report, i),
                volfilter_report_value(report, 0, i));
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const char* words[] = {"median", "1vox", "gaussian", "1.5mm"};
    volfilter_pipeline* denoise;
    volfilter_volume *head, *smooth;
    check(volfilter_pipeline_parse(words, 4, NULL, &denoise));
    check(volfilter_read(argv[1], NULL, &head));
    check(volfilter_run(denoise, head, NULL, &smooth));
    check(volfilter_write(smooth, argv[2], NULL));

    const char* otsu[] = {"threshold", "otsu"};
    volfilter_pipeline* threshold;
    volfilter_options* options;
    volfilter_volume* mask;
    check(volfilter_pipeline_parse(otsu, 2, NULL, &threshold));
    check(volfilter_options_new(&options));
    check(volfilter_options_set(options, "memory", "64MiB"));
    check(volfilter_options_on_report(options, show, stdout));
    check(volfilter_run(threshold, smooth, options, &mask));

    volfilter_options_free(options);
    volfilter_pipeline_free(threshold);
    volfilter_pipeline_free(denoise);
    volfilter_volume_free(mask);
    volfilter_volume_free(smooth);
    volfilter_volume_free(head);
    return 0;
}
