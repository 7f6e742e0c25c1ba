/* Writes 32-bit PETLINK list mode for any scanner whose bins fit the 30-bit address. */
#pragma once

#include "app/files/output.h"
#include "app/formats/interfile/sinogram_writer.h"
#include "projectors/geometry/event.h"

struct timed_events {
    const struct event *events;
    const int32_t *times_ms; /* from 0, never falling */
    int64_t count;
};

/* Refuses, as an input error, what petlink_writer_create would refuse. */
int petlink_writer_check(const char *path, const struct sinogram_description *description,
                         struct error *err);

/* Adds the header `path` (.l.hdr) and its data (.l) to `outputs`. The shape must be of span 1
 * without mashing; the header describes the scanner in full. Nothing is borrowed. */
struct petlink_writer *petlink_writer_create(struct outputs *outputs, const char *path,
                                             const struct sinogram_description *description,
                                             struct pool *pool, struct error *err);

/* Makes all buckets of an mMR report this rate every two seconds. The array is borrowed, and has a
 * value for each millisecond; NULL reports nothing. */
void petlink_writer_report_singles(struct petlink_writer *writer, const float *per_s);

/* Appends the time from where the last call ended (at first 0) until `end_ms`: a tag for each
 * millisecond, followed by its events. Events outside the shape or the TOF bins are left out. */
int petlink_writer_append(struct petlink_writer *writer, struct timed_events prompts,
                          struct timed_events delayeds, int32_t end_ms, struct error *err);
