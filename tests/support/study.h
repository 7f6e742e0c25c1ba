/* For tests that reconstruct with the built program. Names are those of scratch files. */
#pragma once

#include "app/formats/volume.h"
#include "projectors/geometry/event.h"
#include "tests/support/program.h"

void test_write_text(struct fixture *f, const char *name, const char *text);

/* Runs the program on the fixture's device, fails unless it succeeds, and returns its messages. */
const char *test_succeed(struct fixture *f, const char *arguments);
/* The same for a.cfg with a KEY=VALUE set, replacing an earlier result. */
const char *test_run_with(struct fixture *f, const char *setting);

/* Fails unless the program ends with status 2 and names the cause. */
void test_refuse(struct fixture *f, const char *arguments, const char *cause);
/* Fails unless the program is refused for that doubt and succeeds once it is overruled. Returns the
 * messages of the second run. */
const char *test_doubt(struct fixture *f, const char *arguments, const char *id);

/* Scans a cylinder with a tiny TOF scanner into scan/. The config a.cfg makes out/b.nii of it. */
void test_simulate_tiny(struct fixture *f, const char *options);

void test_write_volume(struct fixture *f, const char *name, const struct volume *volume);
/* As events.npy; `times_ms` may be NULL. */
void test_write_events(struct fixture *f, const char *name, const struct event *events,
                       int64_t count, bool with_tof, const int32_t *times_ms);
/* The values belong to the fixture's pool. A relative path starts from the scratch folder. */
struct volume test_volume(struct fixture *f, const char *path);

/* A number in a sidecar's "petrecon" member, or in the first of its "Frames". */
double test_sidecar_number(struct fixture *f, const char *name, const char *key);

/* A BIDS field of a sidecar, as compact JSON; "" if it has none. */
const char *test_sidecar_field(struct fixture *f, const char *name, const char *key);
/* The same as a number; of a list, the first. */
double test_sidecar_value(struct fixture *f, const char *name, const char *key);

/* The simulation's mu-map, times `scale` plus `shift`, with its lengths times `zoom`. */
void test_write_map(struct fixture *f, const char *name, double scale, double shift, double zoom);
