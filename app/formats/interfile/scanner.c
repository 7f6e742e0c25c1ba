/* The Interfile keys that describe a scanner and its TOF bins. */
#include "app/files/text.h"
#include "app/formats/interfile/scan.h"

#define MM_PER_CM 10.0

/* What headers leave out because STIR knows it by the system's name. */
struct known_system {
    const char *name, *preset, *aliases;
    int virtual_crystals, virtual_rings;
};

static struct known_system find_system(const char *name)
{
    static const struct known_system systems[] = {
        {"Siemens mMR", "siemens-mmr", "mMR|2008", 1, 0},
        {"Siemens mCT", "siemens-mct", "mCT|1104|1094|2011", 1, 1},
        {"Siemens Vision 600", "siemens-vision-600", "Vision 600|1208", 1, 0},
        {"Siemens Quadra", "siemens-quadra", "Quadra|1232", 1, 1},
        {"GE Signa PET/MR", "ge-signa", "Signa PET/MR|PET/MR Signa", 0, 0},
        {"GE Discovery MI 3 rings", "ge-discovery-mi-3", "Discovery MI3", 0, 0},
        {"GE Discovery MI 4 rings", "ge-discovery-mi-4", "Discovery MI4", 0, 0},
        {"GE Discovery MI 5 rings", "ge-discovery-mi-5", "Discovery MI5", 0, 0},
        {"GE Discovery MI 6 rings", "ge-discovery-mi-6", "Discovery MI6", 0, 0},
    };

    for (int n = 0; n < COUNT_OF(systems); n++)
        if (interfile_matches(name, systems[n].name) ||
            interfile_matches(name, systems[n].preset) ||
            interfile_matches(name, systems[n].aliases))
            return systems[n];
    return (struct known_system){.name = name, .preset = ""};
}

/* STIR writes -1 for a count that it does not know. */
static int read_count(struct interfile *header, const char *key, int fallback)
{
    return max_int(0, (int)interfile_integer(header, key, -1, INT16_MAX, fallback));
}

static void read_blocks(struct interfile *header, const struct known_system *system,
                        struct scanner *s)
{
    s->block_crystals =
        read_count(header, "number of crystals per block in transaxial direction", 0);
    s->block_rings = read_count(header, "number of crystals per block in axial direction", 0);
    s->virtual_crystals = read_count(header, "virtual crystals per block in transaxial direction",
                                     system->virtual_crystals);
    s->virtual_rings =
        read_count(header, "virtual crystals per block in axial direction", system->virtual_rings);
    s->block_gap_mm = interfile_number(header, "axial gap between blocks (mm)", 0);
    s->crystal_pitch_mm = interfile_number(header, "crystal pitch in flat blocks (mm)", 0);
    s->shape = s->crystal_pitch_mm != 0 ? SCANNER_POLYGON : SCANNER_CYLINDER;

    /* STIR tolerates blocks that do not fill the ring, where they do not matter. */
    if (s->shape == SCANNER_CYLINDER && s->virtual_crystals == 0 && s->block_crystals > 0 &&
        s->crystals_per_ring % s->block_crystals != 0)
        s->block_crystals = 0;
}

static bool describes_scanner(const struct interfile *header, const struct known_system *system)
{
    const bool has_details =
        interfile_has(header, "average depth of interaction (cm)") &&
        (system->virtual_crystals == 0 ||
         interfile_has(header, "number of crystals per block in transaxial direction"));

    /* A preset is better than a description with holes. */
    return interfile_has(header, "number of rings") &&
           interfile_has(header, "number of detectors per ring") &&
           interfile_has(header, "inner ring diameter (cm)") &&
           interfile_has(header, "distance between rings (cm)") &&
           (has_details || !system->preset[0]);
}

static void read_geometry(struct interfile *header, const struct known_system *system,
                          struct scanner *s)
{
    text_copy_printable(s->name, sizeof s->name, system->name);
    s->rings = interfile_size(header, "number of rings");
    s->crystals_per_ring = interfile_size(header, "number of detectors per ring");
    s->radius_mm = interfile_number(header, "inner ring diameter (cm)", 0) * MM_PER_CM / 2;
    s->depth_mm = interfile_number(header, "average depth of interaction (cm)", 0) * MM_PER_CM;
    s->ring_pitch_mm = interfile_number(header, "distance between rings (cm)", 0) * MM_PER_CM;
    s->view_offset_deg = interfile_number(header, "view offset (degrees)", 0);
    s->energy_resolution = fmax(0, interfile_number(header, "energy resolution", 0));
    read_blocks(header, system, s);

    struct error cause;
    if (scanner_check(s, &cause))
        interfile_set_error(header, "%s", cause.message);
}

static void read_tof(struct interfile *header, struct tof *tof)
{
    const double bin_ps =
        interfile_number(header, "size of unmashed TOF time bins (ps)|size of timing bin (ps)", 0);
    const double fwhm_ps =
        interfile_number(header, "TOF timing resolution (ps)|timing resolution (ps)", 0);
    const int mashing = max_int(1, read_count(header, "TOF mashing factor", 1));

    tof->bin_mm = (float)(fmax(0, bin_ps) * mashing * TOF_MM_PER_PS);
    tof->sigma_mm = (float)(fmax(0, fwhm_ps) * TOF_MM_PER_PS / FWHM_PER_SIGMA);
    if (!isfinite(tof->bin_mm + tof->sigma_mm))
        interfile_set_error(header, "the size or the resolution of the TOF bins is out of range");
}

void interfile_read_scanner(struct interfile *header, struct scan_header *scan)
{
    const char *name = interfile_text(header, "originating system");
    const struct known_system system =
        find_system(*name ? name : interfile_text(header, "scanner type"));
    const char *geometry = interfile_text(header, "scanner geometry*");

    if (*geometry && !interfile_matches(geometry, "cylindrical"))
        interfile_set_error(header,
                            "STIR's scanner geometry \"%.40s\" is not supported, only Cylindrical",
                            geometry);
    text_copy_printable(scan->system, sizeof scan->system, system.name);
    text_copy_printable(scan->preset, sizeof scan->preset, system.preset);
    scan->has_scanner = describes_scanner(header, &system);
    if (scan->has_scanner)
        read_geometry(header, &system, &scan->scanner);
    if (scan->tof.bins > 0)
        read_tof(header, &scan->tof);
}

void interfile_check_scanner(struct interfile *header, const struct scanner *scanner)
{
    const int rings = read_count(header, "number of rings", 0);
    const int crystals = read_count(header, "number of detectors per ring", 0);

    if (rings > 0 && rings != scanner->rings)
        interfile_set_error(header, "the data are from %d rings, but the scanner \"%s\" has %d",
                            rings, scanner->name, scanner->rings);
    if (crystals > 0 && crystals != scanner->crystals_per_ring)
        interfile_set_error(header,
                            "the data are from %d crystals per ring, but the scanner \"%s\" has %d",
                            crystals, scanner->name, scanner->crystals_per_ring);
}

/* STIR skips these keys, with a warning. */
static void print_extra_keys(FILE *stream, const struct known_system *system,
                             const struct scanner *s)
{
    if (s->virtual_crystals != system->virtual_crystals ||
        s->virtual_rings != system->virtual_rings)
        fprintf(stream,
                "  %%virtual crystals per block in transaxial direction := %d\n"
                "  %%virtual crystals per block in axial direction := %d\n",
                s->virtual_crystals, s->virtual_rings);
    if (s->block_gap_mm != 0)
        fprintf(stream, "  %%axial gap between blocks (mm) := %.15g\n", s->block_gap_mm);
    if (s->shape == SCANNER_POLYGON)
        fprintf(stream, "  %%crystal pitch in flat blocks (mm) := %.15g\n", s->crystal_pitch_mm);
}

void interfile_print_scanner(FILE *stream, const struct scanner *s, const struct tof *tof,
                             int tangential_bins)
{
    char name[sizeof s->name];

    text_copy_printable(name, sizeof name, s->name[0] ? s->name : "userdefined");
    const struct known_system system = find_system(name);
    fprintf(stream, "originating system := %s\nScanner parameters :=\n", system.name);
    fprintf(stream, "  Number of rings := %d\n", s->rings);
    fprintf(stream, "  Number of detectors per ring := %d\n", s->crystals_per_ring);
    fprintf(stream, "  Inner ring diameter (cm) := %.15g\n", 2 * s->radius_mm / MM_PER_CM);
    fprintf(stream, "  Average depth of interaction (cm) := %.15g\n", s->depth_mm / MM_PER_CM);
    fprintf(stream, "  Distance between rings (cm) := %.15g\n", s->ring_pitch_mm / MM_PER_CM);
    fprintf(stream, "  Default bin size (cm) := %.6g\n",
            M_PI * s->radius_mm / s->crystals_per_ring / MM_PER_CM);
    fprintf(stream, "  View offset (degrees) := %.15g\n", s->view_offset_deg);
    fprintf(stream, "  Maximum number of non-arc-corrected bins := %d\n", tangential_bins);
    fprintf(stream, "  Default number of arc-corrected bins := %d\n", tangential_bins);
    /* STIR divides by these, so a scanner without blocks has one for each crystal. */
    fprintf(stream, "  Number of crystals per block in transaxial direction := %d\n",
            max_int(s->block_crystals, 1));
    fprintf(stream, "  Number of crystals per block in axial direction := %d\n",
            max_int(s->block_rings, 1));
    /* STIR warns unless it has these from the header or from its own table. */
    if (!system.preset[0])
        fputs("  Number of blocks per bucket in transaxial direction := 1\n"
              "  Number of blocks per bucket in axial direction := 1\n"
              "  Number of crystals per singles unit in transaxial direction := 1\n"
              "  Number of crystals per singles unit in axial direction := 1\n",
              stream);
    if (s->energy_resolution > 0)
        fprintf(stream, "  Energy resolution := %.15g\n  Reference energy (in keV) := 511\n",
                s->energy_resolution);
    if (tof->bins > 0)
        fprintf(stream,
                "  Maximum number of (unmashed) TOF time bins := %d\n"
                "  Size of unmashed TOF time bins (ps) := %.9g\n"
                "  TOF timing resolution (ps) := %.9g\n",
                tof->bins, tof->bin_mm / TOF_MM_PER_PS,
                tof->sigma_mm * FWHM_PER_SIGMA / TOF_MM_PER_PS);
    print_extra_keys(stream, &system, s);
    fputs("End scanner parameters :=\n", stream);
    if (tof->bins > 0)
        fputs("TOF mashing factor := 1\n", stream);
}
