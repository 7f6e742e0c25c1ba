/* Each of these is in a bench_*.c, and has a row in the table of main.c. */
#pragma once

#include "tests/bench/bench.h"

int bench_memory(struct bench *bench);
int bench_corrections(struct bench *bench);
int bench_corrections_tof(struct bench *bench);
int bench_rays(struct bench *bench);
int bench_sinogram(struct bench *bench);
int bench_tof_sinogram(struct bench *bench);
int bench_tof_view(struct bench *bench);
int bench_mmr_subset(struct bench *bench);
int bench_vision_subset(struct bench *bench);
int bench_quadra_view(struct bench *bench);
int bench_cone(struct bench *bench);
int bench_stack(struct bench *bench);
int bench_penalty(struct bench *bench);
int bench_filter(struct bench *bench);
int bench_files(struct bench *bench);
int bench_decoding(struct bench *bench);
int bench_events(struct bench *bench);
int bench_event_subsets(struct bench *bench);
int bench_events_mmr(struct bench *bench);
int bench_events_quadra(struct bench *bench);
int bench_iteration(struct bench *bench);
int bench_sensitivity_mmr(struct bench *bench);
int bench_sensitivity_discovery(struct bench *bench);
int bench_sensitivity_quadra(struct bench *bench);
int bench_svrg_few_counts(struct bench *bench);
int bench_svrg_many_counts(struct bench *bench);
int bench_write_discovery_events(struct bench *bench);
int bench_write_quadra_events(struct bench *bench);
