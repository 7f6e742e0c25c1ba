#include "app/job/analytic.h"

#include "app/plan/ct/ct_plan.h"
#include "app/report/log.h"
#include "recon/solvers/analytic/rebin.h"

int pet_fbp_rebin(struct workspace *workspace, const struct plan *plan, struct term *prompts,
                  const struct model *model, struct error *err)
{
    const struct settings *settings = plan->settings;
    const int *most = &settings->recon.max_ring_difference;
    struct frame_data *frame = &workspace->frame;
    struct step step;
    const struct rebin_options options = {
        workspace->system->length_gain, settings_given(settings, most) ? *most : SCANNER_MAX_RINGS,
        step_begin(&step, &workspace->timings, "rebinning")};

    frame->rebinned = (struct ct_problem){.grid = plan->system.grid};
    if (rebin_sinogram(prompts, model, &options, &frame->pool, &frame->rebinned,
                       &frame->rebinned_counts, err) ||
        step_end(&step, workspace->backend, err))
        return -1;
    log_info("counts: %.0f used", frame->rebinned_counts);
    if (frame->rebinned_counts == 0)
        log_warning("frame %d has no counts", frame->index + 1);
    return 0;
}

/* The sum of a line's TOF bins is its whole integral only if they reach past the activity. */
static void check_tof_window(const struct plan *plan, const float *image)
{
    const struct tof *tof = &plan->scan.tof;
    const struct grid *grid = &plan->system.grid;
    const float covered_mm = 0.5f * (float)tof->bins * tof->bin_mm - tof->sigma_mm;
    double all = 0, beyond = 0;

    if (tof->bins == 0)
        return;
    for (int x = 0; x < grid->size[0]; x++)
        for (int y = 0; y < grid->size[1]; y++, image += grid->size[2]) {
            const float radius_mm =
                hypotf(grid_position_mm(grid, 0, x), grid_position_mm(grid, 1, y));
            double column = 0;

            for (int z = 0; z < grid->size[2] && radius_mm <= plan->settings->image.fov_radius_mm;
                 z++)
                column += image[z];
            all += column;
            beyond += radius_mm > covered_mm ? column : 0;
        }
    if (all > 0 && beyond > 0.05 * all)
        log_warning("the TOF bins hold all counts only within %.0f mm of the axis, and %.0f %% of "
                    "the activity lies beyond, so FBP comes out low; OSEM allows for that",
                    fmaxf(covered_mm, 0), 100 * beyond / all);
}

int pet_fbp_solve(struct workspace *workspace, const struct plan *plan, struct error *err)
{
    const int64_t voxels = workspace->system->voxels;
    struct solution *solution = &workspace->solution;
    struct fbp_options options = fbp_options_of(plan->settings);
    struct pool host = {0};
    struct step step;

    if (solution->image)
        return 0;
    options.watcher = step_begin(&step, &workspace->timings, "backprojection");

    float *image = pool_host(&host, voxels, sizeof *image, err);
    if (image && fbp_reconstruct(workspace->backend, &workspace->frame.rebinned, &options, image,
                                 err) == 0) {
        check_tof_window(plan, image);
        solution->image = pool_upload(&solution->pool, image, voxels, sizeof *image, err);
    }
    pool_release(&host);
    if (!solution->image || system_mask(workspace->system, solution->image, err))
        return -1;
    return step_end(&step, workspace->backend, err);
}

int pet_fbp_describe(const struct workspace *workspace, json_t *frames, json_t *rows,
                     struct error *err)
{
    const struct frame_data *frame = &workspace->frame;

    if (json_array_append_new(frames, json_pack("{s:f}", "Counts", frame->rebinned_counts)) ||
        json_array_append_new(rows, json_pack("[i, i, n, n, n, n, n]", frame->index + 1, 1)))
        return error_failure(err, "out of memory");
    return 0;
}
