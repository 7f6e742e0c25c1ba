/* List-mode events as a sinogram. It keeps four bytes an event, sorted by view, and makes views as
 * they are read: a short frame of a large scanner never takes a whole sinogram's memory. */
#pragma once

#include "recon/data/event_list.h"
#include "recon/model/stored_term.h"

struct histogram;

/* With `has_tof` the layout's TOF bins are kept; else they are summed. */
int histogram_create(const struct layout *layout, bool has_tof, struct histogram **out,
                     struct error *err);
void histogram_destroy(struct histogram *histogram);

/* `events` is on the host. Those outside the layout's bins are passed over. */
int histogram_add(struct histogram *histogram, const struct event *events, int64_t count,
                  struct error *err);
int histogram_add_list(struct histogram *histogram, const struct event_list *list,
                       struct error *err);
/* How many events are inside. */
int64_t histogram_count(const struct histogram *histogram);

struct sinogram_source histogram_source(struct histogram *histogram);
