/* Writes PETSIRD files byte by byte, with a schema that has only the fields that petrecon reads.
 *
 * The modules of a type form a ring about the z axis, and each is a row of crystals along z. Lists
 * over pairs of types are in the order (0, 0), (1, 0), (1, 1). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct petsird_sample {
    int types; /* 1 or 2 */
    struct {
        int modules, elements, windows;
    } type[2];
    struct {
        int bins;
        float window_mm, fwhm_mm;
    } tof[3];
    float calibration; /* 0 leaves out all efficiencies */
};

struct sample_events {
    const uint32_t (*rows)[3]; /* two detection bins and a TOF index */
    int count;
};

void petsird_sample_centre(const struct petsird_sample *sample, int type, int crystal,
                           double mm[3]);
/* For type1 >= type2, and within a type for bin1 >= bin2. */
double petsird_sample_efficiency(const struct petsird_sample *sample, const int type[2],
                                 const int bin[2]);

void petsird_sample_header(FILE *file, const struct petsird_sample *sample);
/* `delayeds` may be NULL. */
void petsird_sample_events(FILE *file, const struct petsird_sample *sample, int start_ms,
                           int end_ms, const struct sample_events *prompts,
                           const struct sample_events *delayeds);
void petsird_sample_bed(FILE *file, double z_mm);
/* Every detection bin is alive for that share of the time. */
void petsird_sample_dead_time(FILE *file, const struct petsird_sample *sample, int start_ms,
                              int end_ms, float live);
/* Closes the file. */
int petsird_sample_end(FILE *file);
