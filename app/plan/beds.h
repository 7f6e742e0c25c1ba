/* The steps of planning that a whole-body scan adds, in their order. The whole image is centred
 * between the two outermost positions. */
#pragma once

#include "app/plan/plan.h"

int beds_check_settings(const struct plan *plan, struct error *err);
/* Takes the offsets that are not given from the headers, before any scan is opened. */
int beds_resolve_offsets(const struct planning *planning, struct error *err);
int beds_check_alike(const struct scan *first, const struct scan *scan, struct error *err);

/* Makes each of the output's frames span that frame of all beds. */
int beds_join_frames(struct plan *plan, struct error *err);

double beds_middle_mm(const struct bed_list *beds);
/* How far a bed lies from that middle; 0 without beds. */
double beds_shift_mm(const struct bed_list *beds, int bed);
/* A grid that no volume gives is that of one position, and grows to hold the others. */
int beds_lengthen_grid(struct plan *plan, struct error *err);
/* Gives a bed all the planes that its lines touch, whether or not the whole image has them. */
int beds_place(const struct plan *plan, struct scan *scan, struct error *err);
