/* Going through all the views of a term. */
#pragma once

#include "recon/model/term.h"

/* The sum over all of a term's bins. */
int term_total(struct term *term, double *total, struct error *err);

/* Gives `visit` a term's values on the host, a few views at a time and in order. */
typedef int views_visitor(void *context, struct view_range views, const float *values,
                          struct error *err);
int term_visit_views(struct term *term, views_visitor *visit, void *context, struct error *err);
