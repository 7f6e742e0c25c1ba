/* Reads the Interfile keys that describe a scanner and its bins. As in STIR, what a header states
 * counts, and the system that it names supplies the rest. */
#include "app/files/text.h"
#include "app/formats/interfile/scan.h"
#include "app/formats/interfile/scanner_keys.h"
#include "app/formats/interfile/systems.h"

#include <string.h>

/* STIR writes -1 or 0 for a count that it does not know. */
static int read_count(struct interfile *header, const char *key, int known)
{
    const int count = (int)interfile_integer(header, key, -1, INT16_MAX, 0);

    return count > 0 ? count : known;
}

/* It writes a negative number for any other value that it does not know. */
static double read_value(struct interfile *header, const char *key, double unit, double known)
{
    const double value = interfile_number(header, key, NAN);

    return isnan(value) || (value < 0 && known > 0) ? known : value * unit;
}

static void read_cylinder(struct interfile *header, const struct known_system *system,
                          struct scanner *s)
{
    text_copy_printable(s->name, sizeof s->name, system->name);
    s->rings = read_count(header, "number of rings", system->rings);
    s->crystals_per_ring =
        read_count(header, "number of detectors per ring", system->crystals_per_ring);
    s->radius_mm = read_value(header, "inner ring diameter (cm)", MM_PER_CM / 2, system->radius_mm);
    s->depth_mm =
        read_value(header, "average depth of interaction (cm)", MM_PER_CM, system->depth_mm);
    s->ring_pitch_mm =
        read_value(header, "distance between rings (cm)", MM_PER_CM, system->ring_pitch_mm);
    s->view_offset_deg = interfile_number(header, "view offset (degrees)", 0);
    s->energy_resolution =
        fmax(0, read_value(header, "energy resolution", 1, system->energy_resolution));
    s->block_crystals = read_count(header, "number of crystals per block in transaxial direction",
                                   system->block_crystals);
    s->block_rings =
        read_count(header, "number of crystals per block in axial direction", system->block_rings);
    /* STIR tolerates blocks that do not fill the ring, where they do not matter. */
    if (s->block_crystals > 0 && s->crystals_per_ring % s->block_crystals != 0)
        s->block_crystals = 0;
    known_system_imply_gaps(system, s);
}

static void read_own_keys(struct interfile *header, struct scanner *s)
{
    s->virtual_crystals =
        (int)interfile_integer(header, KEY_VIRTUAL_CRYSTALS, 0, INT16_MAX, s->virtual_crystals);
    s->virtual_rings =
        (int)interfile_integer(header, KEY_VIRTUAL_RINGS, 0, INT16_MAX, s->virtual_rings);
    s->block_gap_mm = interfile_number(header, KEY_BLOCK_GAP, 0);
    s->ring_pitch_mm = interfile_number(header, KEY_RING_PITCH, s->ring_pitch_mm);
    s->crystal_pitch_mm = interfile_number(header, KEY_CRYSTAL_PITCH, 0);
    s->side_blocks = read_count(header, KEY_SIDE_BLOCKS, 0);
    s->side_gap_mm = interfile_number(header, KEY_SIDE_GAP, 0);
    s->view_offset_deg += interfile_number(header, KEY_SIDE_TURN, 0);
    s->shape = s->crystal_pitch_mm != 0 ? SCANNER_POLYGON : SCANNER_CYLINDER;
}

static double read_spacing_mm(struct interfile *header, const char *things, const char *direction)
{
    char key[64];

    snprintf(key, sizeof key, "distance between %s in %s direction (cm)", things, direction);
    const double spacing_mm = interfile_number(header, key, 0) * MM_PER_CM;
    if (!(spacing_mm > 0))
        interfile_set_error(header, "BlocksOnCylindrical needs a positive \"%s\"", key);
    return spacing_mm;
}

/* Headers give six digits, so blocks that touch may seem to overlap or to be apart. */
static double read_gap_mm(struct interfile *header, const char *direction, double block_mm)
{
    const double gap_mm = read_spacing_mm(header, "blocks", direction) - block_mm;
    const double rounding_mm = 1e-5 * block_mm;

    if (gap_mm < -rounding_mm)
        interfile_set_error(header,
                            "the blocks overlap: their crystals fill %g mm, which is more than the "
                            "distance between blocks in %s direction",
                            block_mm, direction);
    return gap_mm > rounding_mm ? gap_mm : 0;
}

/* Each of STIR's buckets is a side. */
static void read_flat_blocks(struct interfile *header, struct scanner *s)
{
    s->shape = SCANNER_POLYGON;
    s->side_blocks = (int)interfile_integer(
        header, "number of blocks per bucket in transaxial direction", 1, INT16_MAX, 0);
    if (s->block_crystals == 0 || s->block_rings == 0)
        interfile_set_error(header, "BlocksOnCylindrical needs the number of crystals per block in "
                                    "both directions, and whole blocks around the ring");
    s->crystal_pitch_mm = read_spacing_mm(header, "crystals", "transaxial");
    s->ring_pitch_mm = read_spacing_mm(header, "crystals", "axial");
    s->side_gap_mm = read_gap_mm(header, "transaxial", s->block_crystals * s->crystal_pitch_mm);
    s->block_gap_mm = read_gap_mm(header, "axial", s->block_rings * s->ring_pitch_mm);
    if (!header->failed)
        s->view_offset_deg += stir_side_turn_deg(s);
}

static void check(struct interfile *header, const struct scanner *s)
{
    struct error cause;

    if (!header->failed && scanner_check(s, &cause))
        interfile_set_error(header, "%s", cause.message);
}

/* A sinogram may hold only a scanner's middle planes, as a single slice does. Where that changes
 * neither their lines nor their shares of crystal pairs, it is one of a scanner with fewer rings.
 */
static void keep_stored_rings(struct interfile *header, struct scanner *s)
{
    const int rings = sinogram_storage_rings(header);

    if (rings < 1 || rings >= s->rings || s->shape == SCANNER_MAPPED)
        return;
    if (rings == 1 || (s->block_gap_mm == 0 && s->virtual_rings == 0))
        s->rings = rings;
}

static void read_geometry(struct interfile *header, const struct known_system *system,
                          struct dataset *dataset, struct pool *pool)
{
    const char *geometry = interfile_text(header, "scanner geometry*");
    struct scanner *s = &dataset->header.scanner;

    read_cylinder(header, system, s);
    read_own_keys(header, s);
    if (interfile_matches(geometry, "BlocksOnCylindrical"))
        read_flat_blocks(header, s);
    else if (!interfile_matches(geometry, "cylindrical|generic|"))
        interfile_set_error(header,
                            "the scanner geometry is \"%.40s\"; expected Cylindrical, "
                            "BlocksOnCylindrical or Generic",
                            geometry);
    dataset->header.has_scanner =
        s->rings > 0 && s->crystals_per_ring > 0 && s->radius_mm != 0 && s->ring_pitch_mm != 0;
    if (!dataset->header.has_scanner) {
        *s = (struct scanner){0};
        return;
    }
    check(header, s);
    if (interfile_matches(geometry, "generic") || interfile_has(header, KEY_CRYSTAL_X)) {
        crystal_map_read(header, dataset, pool);
        check(header, s);
    }
}

/* STIR takes data as arc-corrected unless the header lists their corrections, but a header that was
 * written by hand may have left them out. Its sizes often tell. */
static void judge_arc_correction(struct interfile *header, double stated_mm,
                                 struct scan_header *scan)
{
    const struct scanner *s = &scan->scanner;
    const bool view_third = interfile_is(header, "matrix axis label [3]", "view");
    const int views = read_count(header, view_third ? "matrix size [3]" : "matrix size [2]", 0);
    const int bins = read_count(header, "matrix size [1]", 0);

    scan->arc_is_assumed = true;
    if (!scan->has_scanner || scan->arc_bin_mm < 0)
        return;

    const double radius_mm = s->radius_mm + s->depth_mm, step_rad = M_PI / s->crystals_per_ring;
    const double even_mm = bins / 2.0 * scan->arc_bin_mm;
    const double uneven_mm = radius_mm * sin(bins / 2.0 * step_rad);
    const bool is_resampled = 2 * views > s->crystals_per_ring || bins >= s->crystals_per_ring ||
                              stated_mm > 1.02 * radius_mm * step_rad ||
                              (stated_mm > 0 && stated_mm < 0.98 * s->radius_mm * step_rad);

    /* Even bins would reach beyond the crystals. */
    if (!is_resampled && even_mm > radius_mm)
        scan->arc_bin_mm = 0;
    /* In a narrow sinogram, both readings give the same lines. */
    scan->arc_is_assumed =
        !is_resampled && scan->arc_bin_mm > 0 && fabs(even_mm - uneven_mm) > scan->arc_bin_mm / 2;
}

/* STIR has no arc correction for its other geometries. */
static void read_arc_correction(struct interfile *header, const struct known_system *system,
                                bool is_stirs, struct scan_header *scan)
{
    const char *applied = interfile_text(header, "applied corrections");
    const bool is_unsaid = is_stirs && !*applied;

    if (!interfile_is(header, "scanner geometry*", "cylindrical|") ||
        !(is_unsaid || strcasestr(applied, "arc")))
        return;

    const double sizes_mm[] = {
        interfile_number(header, "effective central bin size (cm)", 0) * MM_PER_CM,
        interfile_number(header, "scale factor (mm/pixel) [1]", 0),
        interfile_number(header, "default bin size (cm)", 0) * MM_PER_CM, system->arc_bin_mm};
    scan->arc_bin_mm = -1;
    for (int n = COUNT_OF(sizes_mm) - 1; n >= 0; n--)
        scan->arc_bin_mm = sizes_mm[n] > 0 ? sizes_mm[n] : scan->arc_bin_mm;
    if (is_unsaid)
        judge_arc_correction(header, sizes_mm[0] > 0 ? sizes_mm[0] : sizes_mm[1], scan);
}

static void read_tof(struct interfile *header, const struct known_system *system, struct tof *tof)
{
    static const char bin_key[] = "size of unmashed TOF time bins (ps)|size of timing bin (ps)";
    const double bin_ps = read_value(header, bin_key, 1, system->tof.bin_ps);
    const double fwhm_ps = read_value(header, "TOF timing resolution (ps)|timing resolution (ps)",
                                      1, system->tof.fwhm_ps);
    /* Without both keys, the bins share the system's whole window. */
    const int mashing =
        read_count(header, "TOF mashing factor",
                   interfile_has(header, bin_key) ? 1 : system->tof.bins / tof->bins);

    tof->bin_mm = (float)(fmax(0, bin_ps) * mashing * TOF_MM_PER_PS);
    tof->sigma_mm = (float)(fmax(0, fwhm_ps) * TOF_MM_PER_PS / FWHM_PER_SIGMA);
    if (!isfinite(tof->bin_mm + tof->sigma_mm))
        interfile_set_error(header, "the size or the resolution of the TOF bins is out of range");
}

void interfile_read_scanner(struct interfile *header, struct dataset *dataset, struct pool *pool)
{
    const char *name = interfile_text(header, "originating system");
    const struct known_system system =
        known_system_find(*name ? name : interfile_text(header, "scanner type"));
    const enum interfile_scan kind = interfile_scan_kind(header);
    const bool is_stirs = kind == INTERFILE_STIR_SINOGRAM;
    /* Siemens' own headers have none of STIR's keys, and get the preset. */
    const bool is_preset =
        !is_stirs && system.preset && !interfile_has(header, "inner ring diameter (cm)");
    struct scan_header *scan = &dataset->header;

    text_copy_printable(scan->system, sizeof scan->system, system.name);
    text_copy_printable(scan->preset, sizeof scan->preset, system.preset ? system.preset : "");
    if (!is_preset)
        read_geometry(header, &system, dataset, pool);
    if (is_stirs && scan->has_scanner && !header->failed)
        keep_stored_rings(header, &scan->scanner);
    if (kind != INTERFILE_LISTMODE)
        read_arc_correction(header, &system, is_stirs, scan);
    if (scan->tof.bins > 0)
        read_tof(header, is_preset ? &(struct known_system){0} : &system, &scan->tof);
}

void interfile_check_scanner(struct interfile *header, const struct scan_header *scan,
                             const struct scanner *scanner)
{
    const int rings =
        scan->has_scanner ? scan->scanner.rings : read_count(header, "number of rings", 0);
    const int crystals = read_count(header, "number of detectors per ring", 0);

    if (rings > 0 && rings != scanner->rings)
        interfile_set_error(header, "the data are from %d rings, but the scanner \"%s\" has %d",
                            rings, scanner->name, scanner->rings);
    if (crystals > 0 && crystals != scanner->crystals_per_ring)
        interfile_set_error(header,
                            "the data are from %d crystals per ring, but the scanner \"%s\" has %d",
                            crystals, scanner->name, scanner->crystals_per_ring);
}
