/* The C interface, for C99 and for every language that can call it. See docs/c.md.
 *
 * A function that can fail returns a status, and sets its last argument to a new handle, or to NULL if it
 * failed. Each handle has a `_free` function, which takes NULL too. Handles may be freed in any order and at
 * any time: work under way keeps what it needs. Any number of threads may use a handle, unless one changes
 * it. Text is UTF-8. `options` may always be NULL. */
#ifndef VOLFILTER_VOLFILTER_H
#define VOLFILTER_VOLFILTER_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using) */

typedef struct volfilter_series_list volfilter_series_list;
typedef struct volfilter_options volfilter_options;
typedef struct volfilter_volume volfilter_volume;
typedef struct volfilter_pipeline volfilter_pipeline;
typedef struct volfilter_report volfilter_report;
typedef struct volfilter_transform volfilter_transform;
typedef struct volfilter_future volfilter_future;
typedef struct volfilter_buffer volfilter_buffer;
typedef struct volfilter_kernel volfilter_kernel;
typedef struct volfilter_arguments volfilter_arguments;

typedef int32_t volfilter_status;
enum {
    VOLFILTER_OK = 0,
    VOLFILTER_ERROR = 1,          /* none of those below */
    VOLFILTER_ARGUMENT_ERROR = 2, /* a wrong parameter, option, handle or kernel argument */
    VOLFILTER_FILE_ERROR = 3,     /* a file cannot be read or written, or is not what it claims */
    VOLFILTER_MEMORY_ERROR = 4,   /* the host, or the budget, has too little memory */
    VOLFILTER_DEVICE_ERROR = 5,   /* there is no device, or an OpenCL call failed */
    VOLFILTER_BUILD_ERROR = 6,    /* OpenCL C does not compile; the message has the log */
    VOLFILTER_CANCELLED = 7
};

typedef int32_t volfilter_type;
enum {
    VOLFILTER_UINT8 = 0,
    VOLFILTER_INT8 = 1,
    VOLFILTER_UINT16 = 2,
    VOLFILTER_INT16 = 3,
    VOLFILTER_UINT32 = 4,
    VOLFILTER_INT32 = 5,
    VOLFILTER_FLOAT32 = 6,
    VOLFILTER_UINT64 = 7,
    VOLFILTER_INT64 = 8,
    VOLFILTER_FLOAT64 = 9
};

/* Callbacks may come on any thread. Those of one run come one at a time. */
typedef void (*volfilter_callback)(void* context);
typedef void (*volfilter_progress_callback)(double fraction, void* context);
typedef int (*volfilter_cancel_callback)(void* context);
typedef void (*volfilter_message_callback)(const char* message, void* context);
typedef void (*volfilter_report_callback)(const volfilter_report* report, void* context);

/* "MAJOR.MINOR.PATCH" */
const char* volfilter_version(void);
/* About the last failure on this thread, and valid until its next one. */
const char* volfilter_error_message(void);
/* Likewise. The fields are "step", "parameter", "value" and "remedy", which is the option that would mend it.
 * A fact that is not known is "", and any other field NULL. */
const char* volfilter_error_fact(const char* field);

/* The OpenCL devices, by the index that the option "device" takes. Names stay valid. */
volfilter_status volfilter_device_count(size_t* count);
volfilter_status volfilter_device_name(size_t device, const char** name);

/* ---- The steps. A text stays valid, and is NULL if there is no such step, parameter or field. */

size_t volfilter_step_count(void);
/* The fields are "name", "family", "summary", "definition" and "example"; and for what a step does to the
 * meaning of its input, "values" ("untouched", "picked", "averaged", "sampled", "derived" or "computed") and
 * "anatomy" ("stays" or "moves"). */
const char* volfilter_step_text(size_t step, const char* field);
size_t volfilter_parameter_count(size_t step);
/* The fields are "name", "type", "help", "default" and "role" ("argument", "optional" or "option"). */
const char* volfilter_parameter_text(size_t step, size_t parameter, const char* field);
/* What a step may report. The fields are "name", "kind" and "help". */
size_t volfilter_result_count(size_t step);
const char* volfilter_result_text(size_t step, size_t result, const char* field);

/* ---- Options. A call takes a copy, and those options that concern it. */

volfilter_status volfilter_options_new(volfilter_options** options);
void volfilter_options_free(volfilter_options* options);
/* As the command spells them, without the dashes: device, path, host-memory, memory, scratch, raw, spacing,
 * series, series-number, channel, time, level, content, form, dicom-reference and zarr-version; and
 * even-slices, trust-paths, lenient, compress, pyramid, strip-metadata and force, which take "true" or
 * "false". */
volfilter_status volfilter_options_set(volfilter_options* options, const char* name, const char* value);
/* Computes only this part of the result. Two NULLs mean all of it again. */
volfilter_status volfilter_options_set_region(volfilter_options* options, const int64_t start[3],
                                              const int64_t extent[3]);
/* The volume to write into, which must have the result's size and type; or NULL. */
volfilter_status volfilter_options_set_output(volfilter_options* options, const volfilter_volume* volume);
/* Lets steps take this volume as @name. NULL forgets the name. */
volfilter_status volfilter_options_name_volume(volfilter_options* options, const char* name,
                                               const volfilter_volume* volume);

/* The same for a transform. */
volfilter_status volfilter_options_name_transform(volfilter_options* options, const char* name,
                                                  const volfilter_transform* transform);

/* A context must stay valid until the call returns or its future is ready; for warnings, also while a
 * pipeline lives that was parsed with them. A NULL callback removes the earlier one. */
volfilter_status volfilter_options_on_progress(volfilter_options* options,
                                               volfilter_progress_callback callback, void* context);
/* Within a progress callback: non-zero if the run waits for the driver's compiler. */
int volfilter_progress_is_compiling(void);
/* Asked between launches. Once it returns non-zero, the run ends as cancelled and leaves no output. */
volfilter_status volfilter_options_set_cancel_check(volfilter_options* options,
                                                    volfilter_cancel_callback callback, void* context);
volfilter_status volfilter_options_on_warning(volfilter_options* options, volfilter_message_callback callback,
                                              void* context);
/* Told of devices, paths, bricks and timings. */
volfilter_status volfilter_options_on_log(volfilter_options* options, volfilter_message_callback callback,
                                          void* context);
/* The report is valid during the call. A long table comes in parts. */
volfilter_status volfilter_options_on_report(volfilter_options* options, volfilter_report_callback callback,
                                             void* context);

/* ---- The series of a DICOM file or folder, by the place that the option "series" takes. */

/* The list is empty for other formats. */
volfilter_status volfilter_series_list_new(const char* path, volfilter_series_list** list);
void volfilter_series_list_free(volfilter_series_list* list);
size_t volfilter_series_count(const volfilter_series_list* list);
/* The fields are "number", "description", "modality", "kind", "uid", "images", "columns" and "rows". A text
 * lives as long as the list. It is "" if it is not known, and NULL if there is no such place or field. */
const char* volfilter_series_text(const volfilter_series_list* list, size_t place, const char* field);

/* ---- Volumes. `sizes` has 1 to 5 `axes`: x, y, z, time and channel. Voxels are packed, with x fastest. */

/* All zero. */
volfilter_status volfilter_volume_new(volfilter_type type, const int64_t* sizes, size_t axes,
                                      volfilter_volume** volume);
/* Stands on the caller's memory, with no copy. `release`, which may be NULL, is called exactly once: when
 * nothing can touch the memory any more, or at once if this call fails. */
volfilter_status volfilter_volume_view(void* data, volfilter_type type, const int64_t* sizes, size_t axes,
                                       volfilter_callback release, void* context, volfilter_volume** volume);
/* The same, for memory that is never written. */
volfilter_status volfilter_volume_view_const(const void* data, volfilter_type type, const int64_t* sizes,
                                             size_t axes, volfilter_callback release, void* context,
                                             volfilter_volume** volume);
void volfilter_volume_free(volfilter_volume* volume);

/* Given NULL, or an axis past 4, these return -1, 0 or NULL. */
volfilter_type volfilter_volume_type(const volfilter_volume* volume);
int64_t volfilter_volume_size(const volfilter_volume* volume, size_t axis);
size_t volfilter_volume_bytes(const volfilter_volume* volume);
const void* volfilter_volume_data(const volfilter_volume* volume);
/* NULL for a view of const memory. */
void* volfilter_volume_mutable_data(volfilter_volume* volume);
/* Until a spacing or an affine is set, physical lengths are refused. */
int volfilter_volume_has_spacing(const volfilter_volume* volume);

/* Millimetres along x, y and z. Setting them keeps the directions and the origin. */
volfilter_status volfilter_volume_get_spacing(const volfilter_volume* volume, double spacing[3]);
volfilter_status volfilter_volume_set_spacing(volfilter_volume* volume, const double spacing[3]);
/* The upper three rows, one after another, of the matrix that takes (x, y, z, 1) to RAS millimetres.
 * Setting another than a volume had drops its gradients and its frame of reference. */
volfilter_status volfilter_volume_get_affine(const volfilter_volume* volume, double affine[12]);
volfilter_status volfilter_volume_set_affine(volfilter_volume* volume, const double affine[12]);

/* What the values mean. What these return is valid until the volume is changed or freed. It is NULL or 0 for
 * a volume, field or channel that is not there. A text that is not known is "". */

/* The fields are "content" ("intensity", "mask", "labels", "vectors" or "colour"), "unit" and
 * "frame-of-reference". Set the content first: it drops the parts that do not suit it. */
const char* volfilter_volume_text(const volfilter_volume* volume, const char* field);
volfilter_status volfilter_volume_set_text(volfilter_volume* volume, const char* field, const char* text);
/* Gives the number of labels that have a name or a colour, and the first `room` of them in rising order. */
size_t volfilter_volume_labels(const volfilter_volume* volume, int64_t* labels, size_t room);
const char* volfilter_volume_label_name(const volfilter_volume* volume, int64_t label);
const char* volfilter_volume_channel_name(const volfilter_volume* volume, int64_t channel);
/* Red, green and blue; or NULL if they are not known. */
const uint8_t* volfilter_volume_label_colour(const volfilter_volume* volume, int64_t label);
const uint8_t* volfilter_volume_channel_colour(const volfilter_volume* volume, int64_t channel);
/* A name or a colour that is NULL is forgotten. Only a volume of labels has labels. */
volfilter_status volfilter_volume_set_label(volfilter_volume* volume, int64_t label, const char* name,
                                            const uint8_t colour[3]);
volfilter_status volfilter_volume_set_channel(volfilter_volume* volume, int64_t channel, const char* name,
                                              const uint8_t colour[3]);
/* A diffusion gradient table has a row for each time point: a direction in RAS, and a b-value in s/mm^2. This
 * gives the number of rows, and the first `room` of them. */
size_t volfilter_volume_gradients(const volfilter_volume* volume, double* rows, size_t room);
/* Directions are brought to length 1, unless they are 0. A `count` of 0 removes the table. */
volfilter_status volfilter_volume_set_gradients(volfilter_volume* volume, const double* rows, size_t count);

volfilter_status volfilter_read(const char* path, const volfilter_options* options,
                                volfilter_volume** volume);
/* The name picks the format. The file appears whole or not at all. */
volfilter_status volfilter_write(const volfilter_volume* volume, const char* path,
                                 const volfilter_options* options);

/* ---- Pipelines */

/* Reads steps as the command spells them: {"median", "1vox", "gaussian", "2mm", "--border", "wrap"}. */
volfilter_status volfilter_pipeline_parse(const char* const* words, size_t count,
                                          const volfilter_options* options, volfilter_pipeline** pipeline);
void volfilter_pipeline_free(volfilter_pipeline* pipeline);

/* Compiles now what first runs would wait for. The words are those of `volfilter prepare`: the names of
 * steps, a pipeline, or none for the common steps. No types means uint8, int16, uint16 and float32. */
volfilter_status volfilter_prepare(const char* const* words, size_t count, const volfilter_type* types,
                                   size_t type_count, const volfilter_options* options);

volfilter_status volfilter_run(const volfilter_pipeline* pipeline, const volfilter_volume* input,
                               const volfilter_options* options, volfilter_volume** result);
/* Streams within the memory budget. `output` may be NULL if a step reports or saves something. */
volfilter_status volfilter_run_file(const volfilter_pipeline* pipeline, const char* input, const char* output,
                                    const volfilter_options* options);
volfilter_status volfilter_run_async(const volfilter_pipeline* pipeline, const volfilter_volume* input,
                                     const volfilter_options* options, volfilter_future** future);
/* Opens both files before it returns. */
volfilter_status volfilter_run_file_async(const volfilter_pipeline* pipeline, const char* input,
                                          const char* output, const volfilter_options* options,
                                          volfilter_future** future);

/* ---- Reports: what steps have found. Numbers and tables have rows, and every other kind has arrays. */

/* Runs for the reports alone, and gives the first; NULL if steps only write files. Freeing it frees them all.
 */
volfilter_status volfilter_measure(const volfilter_pipeline* pipeline, const volfilter_volume* input,
                                   const volfilter_options* options, volfilter_report** first);
void volfilter_report_free(volfilter_report* first);

/* Given NULL, or a place outside the table, these return NULL, 0 or NaN. */
const volfilter_report* volfilter_report_next(const volfilter_report* report);
const char* volfilter_report_step(const volfilter_report* report);
/* Which of its step's results it is, and its kind: "number", "table", "transform", "mesh" or another. */
const char* volfilter_report_name(const volfilter_report* report);
const char* volfilter_report_kind(const volfilter_report* report);
size_t volfilter_report_column_count(const volfilter_report* report);
const char* volfilter_report_column_name(const volfilter_report* report, size_t column);
size_t volfilter_report_row_count(const volfilter_report* report);
double volfilter_report_value(const volfilter_report* report, size_t row, size_t column);
/* The decimal digits of a whole number past 2^53, such as a label, which a double may have rounded; else
 * NULL. */
const char* volfilter_report_digits(const volfilter_report* report, size_t row, size_t column);
/* A cell that is text, such as a label's name, in UTF-8; else NULL. Its value is NaN. */
const char* volfilter_report_text(const volfilter_report* report, size_t row, size_t column);
/* Whether more rows of this table follow, in the callback's next call. */
int volfilter_report_continues(const volfilter_report* report);
/* Arrays are packed, with the last axis fastest. The size of an axis that an array lacks is -1, as is the
 * type of an array that is not there. */
size_t volfilter_report_array_count(const volfilter_report* report);
const char* volfilter_report_array_name(const volfilter_report* report, size_t array);
volfilter_type volfilter_report_array_type(const volfilter_report* report, size_t array);
int64_t volfilter_report_array_size(const volfilter_report* report, size_t array, size_t axis);
const void* volfilter_report_array_data(const volfilter_report* report, size_t array);

/* ---- Transforms that a registration has found. Each takes a point of the volume on whose grid it gives its
 * results to a point of the volume that it is applied to. */

/* Runs a pipeline with the step "register" in it, and gives the last transform that was found. `moved` is set
 * to the pipeline's result; if it is NULL, that is not computed. */
volfilter_status volfilter_register(const volfilter_pipeline* pipeline, const volfilter_volume* moving,
                                    const volfilter_options* options, volfilter_volume** moved,
                                    volfilter_transform** transform);
/* Of a report whose kind is "transform", from any run. It outlasts the report. */
volfilter_status volfilter_report_transform(const volfilter_report* report, volfilter_transform** transform);
volfilter_status volfilter_transform_inverse(const volfilter_transform* transform,
                                             volfilter_transform** inverse);
int volfilter_transform_is_linear(const volfilter_transform* transform);
/* The three rows of a linear one, in RAS millimetres. */
volfilter_status volfilter_transform_matrix(const volfilter_transform* transform, double matrix[12]);
/* As the step "transform" with no option. For its options, name the transform and run that step. */
volfilter_status volfilter_transform_apply(const volfilter_transform* transform,
                                           const volfilter_volume* input, const volfilter_options* options,
                                           volfilter_volume** result);
/* .tfm, .mat or .h5; or the name of a volume, for a displacement field. */
volfilter_status volfilter_transform_write(const volfilter_transform* transform, const char* path,
                                           const volfilter_options* options);
void volfilter_transform_free(volfilter_transform* transform);

/* ---- Futures */

/* Waits for at most `seconds`, which may be 0 or INFINITY, and tells whether the work has ended. */
volfilter_status volfilter_future_wait(const volfilter_future* future, double seconds, int* ready);
/* Waits, and returns the work's own status. `result` may be NULL; it is set to NULL for work that gives no
 * volume. */
volfilter_status volfilter_future_get(const volfilter_future* future, volfilter_volume** result);
/* Asks the work to stop. It turns ready once nothing touches its memory any more. */
volfilter_status volfilter_future_cancel(const volfilter_future* future);
/* Calls back once, on a thread of the library's, when the work has ended, well or badly. */
volfilter_status volfilter_future_on_ready(const volfilter_future* future, volfilter_callback callback,
                                           void* context);
/* Neither blocks nor stops the work. */
void volfilter_future_free(volfilter_future* future);

/* ---- Your own kernels. Their commands run in order. Counts are elements, never bytes. */

/* An array on the device that the options name, all zero. */
volfilter_status volfilter_buffer_new(volfilter_type type, size_t count, const volfilter_options* options,
                                      volfilter_buffer** buffer);
/* Lends the caller's array, as a volume's view does. When the future of a kernel that wrote to it is ready,
 * the array holds the result. Until `release`, change it only through `volfilter_buffer_write`. */
volfilter_status volfilter_buffer_view(void* data, volfilter_type type, size_t count,
                                       volfilter_callback release, void* context,
                                       const volfilter_options* options, volfilter_buffer** buffer);
volfilter_status volfilter_buffer_view_const(const void* data, volfilter_type type, size_t count,
                                             volfilter_callback release, void* context,
                                             const volfilter_options* options, volfilter_buffer** buffer);
void volfilter_buffer_free(volfilter_buffer* buffer);
size_t volfilter_buffer_count(const volfilter_buffer* buffer);
/* These wait for earlier kernels, copy the first `count` elements, and then return. */
volfilter_status volfilter_buffer_read(const volfilter_buffer* buffer, void* into, size_t count);
volfilter_status volfilter_buffer_write(const volfilter_buffer* buffer, const void* from, size_t count);

/* `compiler_options`, such as "-DWIDTH=4", may be NULL. */
volfilter_status volfilter_kernel_new(const char* source, const char* name, const char* compiler_options,
                                      const volfilter_options* options, volfilter_kernel** kernel);
void volfilter_kernel_free(volfilter_kernel* kernel);

/* A kernel's arguments, in order. The list copies values and keeps buffers alive. */
volfilter_status volfilter_arguments_new(volfilter_arguments** arguments);
void volfilter_arguments_free(volfilter_arguments* arguments);
volfilter_status volfilter_arguments_add_buffer(volfilter_arguments* arguments,
                                                const volfilter_buffer* buffer);
/* Suits any integer parameter that can hold the value. */
volfilter_status volfilter_arguments_add_integer(volfilter_arguments* arguments, int64_t value);
volfilter_status volfilter_arguments_add_float(volfilter_arguments* arguments, float value);
/* A scalar of any type if `lanes` is 1, else a vector: 4 lanes of VOLFILTER_FLOAT32 for `float4`. */
volfilter_status volfilter_arguments_add_vector(volfilter_arguments* arguments, volfilter_type type,
                                                const void* values, size_t lanes);
volfilter_status volfilter_arguments_add_struct(volfilter_arguments* arguments, const void* value,
                                                size_t bytes);
/* Room for a `local` pointer. */
volfilter_status volfilter_arguments_add_local(volfilter_arguments* arguments, volfilter_type type,
                                               size_t count);

/* Checks the arguments against the kernel's signature, and enqueues it on `grid` work-items in 1 to 3
 * `dimensions`. `group`, the size of a work-group, and `future` may be NULL. */
volfilter_status volfilter_kernel_launch(const volfilter_kernel* kernel, const int64_t* grid,
                                         const int64_t* group, size_t dimensions,
                                         const volfilter_arguments* arguments, volfilter_future** future);

/* NOLINTEND(modernize-use-using) */
#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
