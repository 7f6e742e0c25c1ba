/* List-mode files, and the settings that bin them. */
#include "app/checks/checks.h"

void check_time_gaps(const struct facts *facts, struct diagnostics *out)
{
    const struct frames *frames = &facts->scan->frames;
    double lost_s = 0;

    for (int n = 0; n < frames->count; n++)
        lost_s += frames->items[n].lost_s;
    if (facts->scan->events)
        lost_s += fmax(0, facts->scan->stated_duration_s - facts->scan->clock.duration_s - 0.001);
    if (lost_s > 0)
        diagnostics_note(out, "time-gap", "data.prompts",
                         "%g s are missing from %s, and do not count as exposure", lost_s,
                         facts->scan->paths[ROLE_PROMPTS]);
}

/* Not refused, so that one config can be run in both modes and with either kind of scanner. */
void check_table_file(const struct facts *facts, struct diagnostics *out)
{
    const struct scan_header *header = &facts->scan->header;
    const double scale = header->pairs ? header->pairs->scale : 0;

    if (header->crystals && header->crystals->tof_is_unusable)
        diagnostics_note(out, "tof-unusable", "data.prompts",
                         "time of flight is not used: some types of module have none, or a "
                         "shorter window than others");
    if (scale > 0 && scale != 1 && facts->settings->corrections.calibration == 0)
        diagnostics_note(out, "units-of-file", "corrections.calibration",
                         "the file's calibration factor is applied, but its format names no unit; "
                         "for Bq/mL set corrections.calibration = 1000 if the factor gives "
                         "Bq/mm^3, or 1 if it gives Bq/mL");
}

void check_binning(const struct facts *facts, struct diagnostics *out)
{
    const struct settings *settings = facts->settings;
    const struct data_settings *data = &settings->data;

    if (facts->scan->listmode && (data->span > 1 || data->view_mashing > 1))
        diagnostics_note(out, "binning-unused", "data.mode",
                         "data.span and data.view_mashing have no effect in list mode");
    if (!scan_has_sinograms(facts->scan) && (settings_given(settings, &data->max_ring_difference) ||
                                             settings_given(settings, &data->tangential_bins)))
        diagnostics_warn(
            out, "limits-unused", "data.sensitivity",
            "data.max_ring_difference and data.tangential_bins have no effect on a table "
            "of crystals; say which pairs are recorded with scanner.coincidence");
}
