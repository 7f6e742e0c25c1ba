/* Reads and writes data files in one call. */
#pragma once

#include "app/formats/listmode.h"
#include "app/formats/numpy/npy.h"
#include "app/formats/sinogram_file.h"
#include "recon/corrections/component_efficiency.h"

int open_sinogram_at(const char *path, const struct scanner *scanner, enum sinogram_block block,
                     struct sinogram_file **out, struct error *err);
int open_events_at(const char *path, const struct scanner *scanner, int tof_bins,
                   struct listmode_file **out, struct error *err);
int read_shape_at(const char *path, const struct scanner *scanner, struct sinogram_shape *shape,
                  struct error *err);
int read_normalisation_at(const char *path, struct pool *pool,
                          struct efficiency_components *components, struct error *err);
int npy_read_vector(const char *path, struct pool *pool, float **values, int64_t *count,
                    struct error *err);
int npy_write_vector(struct outputs *outputs, const char *path, const float *values, int64_t count,
                     struct error *err);
/* Times, which may be NULL, bring the TOF column with them. */
int npy_write_events(struct outputs *outputs, const char *path, const struct event *events,
                     int64_t count, bool with_tof, const int32_t *times_ms, struct error *err);
