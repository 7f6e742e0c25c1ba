/* The checks, each with the moment at which it runs. A row names a function that any file in this
 * folder may define. */
#pragma once

#define CHECK_TABLE(ROW)                                                                           \
    ROW(CHECK_SCAN, check_time_gaps)                                                               \
    ROW(CHECK_SCAN, check_binning)                                                                 \
    ROW(CHECK_SCAN, check_table_file)                                                              \
    ROW(CHECK_SCAN, check_frames)                                                                  \
    ROW(CHECK_SCAN, check_given_terms)                                                             \
    ROW(CHECK_SCAN, check_randoms)                                                                 \
    ROW(CHECK_PLAN, check_image_length)                                                            \
    ROW(CHECK_PLAN, check_decay)                                                                   \
    ROW(CHECK_LOADED, check_scatter_fit)                                                           \
    ROW(CHECK_LOADED, check_background)                                                            \
    ROW(CHECK_LOADED, check_subsets)                                                               \
    ROW(CHECK_LOADED, check_memory)                                                                \
    ROW(CHECK_LOADED, check_transmission)                                                          \
    ROW(CHECK_SOLVED, check_solution)                                                              \
    ROW(CHECK_RESULT, check_activity)                                                              \
    ROW(CHECK_RESULT, check_hounsfield)
