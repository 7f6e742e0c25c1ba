/* Single-scatter simulation between coarse detectors (Watson, IEEE Trans. Nucl. Sci. 47, 1587,
 * 2000; with time of flight, 54, 1679, 2007). */
#pragma once

#include "recon/corrections/scatter/medium.h"
#include "recon/corrections/scatter/table.h"
#include "recon/model/layout.h"

struct single_scatter;

/* Traces the attenuation from every point to every detector. The medium is copied. */
int single_scatter_create(const struct layout *layout, const struct coarse_detectors *detectors,
                          const struct scatter_medium *medium, struct single_scatter **out,
                          struct error *err);
void single_scatter_destroy(struct single_scatter *simulation);
/* About what it holds on the device, for detectors at this distance from the axis. */
int64_t single_scatter_bytes(int64_t detectors, int points, double radius_mm,
                             const struct tof *tof);

int single_scatter_clear(struct single_scatter *simulation, struct error *err);
/* Overwrites both tables from the activity: `scale` times a device image. */
int single_scatter_simulate(struct single_scatter *simulation, const struct grid *grid,
                            const float *image, float scale, struct error *err);
/* Multiplies both tables by a host array's gains, one for each sum of two coarse rings. */
int single_scatter_scale(struct single_scatter *simulation, const float *gains, struct error *err);

/* With a slice for each of the layout's TOF bins, and summed over them. Zero until simulated. */
const struct scatter_table *single_scatter_bins(const struct single_scatter *simulation);
const struct scatter_table *single_scatter_lines(const struct single_scatter *simulation);
