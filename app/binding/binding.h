/* What the Python package calls through ctypes. It is no public interface: the structs are repeated
 * in library/python/petrecon/_binding.py, and the two change together. */
#pragma once

#include "core/error.h"

#include <stdatomic.h>

struct binding_config {
    const char *path, *text; /* one of the two */
    const char *const *overrides;
    int override_count;
    const char *fallback_image; /* for a config without output.image */
};

/* Checks a config that is no sweep, and gives what the command would write: the image of `run`, or
 * the folder of `simulate`. `path` has room for PATH_MAX bytes. */
int petrecon_binding_target(const struct binding_config *given, bool simulates, char *path,
                            struct error *err);

struct model_request {
    struct binding_config config;
    const char *device; /* as after --device */
    int frame, bed;     /* from 0; -1 if there is only one */
    int log_descriptor; /* gets the log until the model is open */
    bool quiet;
    const atomic_int *cancelled; /* while it is not 0, long work fails; it outlives the model */
};

/* One part of a study, loaded on a device. One thread uses it at a time. */
struct loaded_model;

int petrecon_model_open(const struct model_request *request, struct loaded_model **out,
                        struct error *err);
/* Accepts NULL, and leaves the calling thread's CUDA device as it is. */
void petrecon_model_close(struct loaded_model *model);

/* JSON with the shapes, the affines, the device and the diagnostics. It belongs to the model. */
const char *petrecon_model_description(const struct loaded_model *model);

/* Floats without gaps. Images are [x][y][z]. Host arrays are copied if the model is on a GPU. */
struct binding_array {
    float *values;
    int64_t count; /* 0 for an operation without such an array */
    bool is_on_host;
};

struct model_call {
    const char *operation; /* a name from the table in operations.c */
    int subset;            /* or ALL_SUBSETS */
    struct binding_array input, output;
    double number; /* the result, if that is no array */
};

/* Returns once the device is idle. */
int petrecon_model_call(struct loaded_model *model, struct model_call *call, struct error *err);
