/* What a result was made from, and whether one that exists may be kept or replaced. */
#pragma once

#include "app/config/settings.h"
#include "app/job/stopwatch.h"
#include "app/report/result.h"

/* The "petrecon" member of a sidecar, so far with the version, the settings' fingerprint and the
 * checksums of the inputs, data files behind headers included. `known` maps paths to checksums, so
 * that the points of a sweep read each file once; start it as an empty object. `files`, another
 * one, gets the state in which each input was checksummed. */
json_t *provenance_create(const struct settings *settings, json_t *known, json_t *files,
                          struct error *err);
/* Fails if one of those has changed, since a result would then not be of the checksummed inputs. */
int provenance_check_unchanged(const json_t *files, struct error *err);

/* As settings_visit_inputs, with the data files behind headers. */
int provenance_visit_inputs(const struct settings *settings, settings_file_visitor *visit,
                            void *context, struct error *err);

/* Sets `*finished` if the settings' image and sidecar exist, with this provenance. Another result
 * in their place, or one that differs from its checksums, is an input error. With a NULL `finished`
 * the checksums are not compared, and with `force` nothing is. */
int provenance_find_result(const struct settings *settings, const json_t *provenance, bool force,
                           bool *finished, struct error *err);

/* Gives a result its path, its record and, in its sidecar, a copy of the provenance with the
 * device, the times and the members of `details`.  */
int provenance_sign(const struct settings *settings, const json_t *provenance,
                    const struct stopwatch *stopwatch, json_t *details, struct result *result,
                    struct error *err);

/* The settings as a config that will be saved at `path`, under RECORD_HEADING. */
const char *provenance_record(const struct settings *settings, const char *path, struct pool *pool,
                              struct error *err);
