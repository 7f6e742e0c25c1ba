/* Writes a scanner in STIR's keys as far as they go, and the rest in our own. */
#include "app/files/text.h"
#include "app/formats/interfile/scan.h"
#include "app/formats/interfile/scanner_keys.h"
#include "app/formats/interfile/systems.h"

static void print_number(FILE *stream, const char *key, double value)
{
    fprintf(stream, "  %s := %.15g\n", key, value);
}

/* STIR's flat blocks are whole, and have sinograms of single crystal pairs without TOF. */
static bool stir_takes_blocks(const struct scanner *s, const struct sinogram_shape *shape,
                              const struct tof *tof)
{
    const bool is_plain =
        tof->bins == 0 && !sinogram_shape_is_compressed(shape) && shape->arc_bin_mm == 0;

    return s->shape == SCANNER_POLYGON && is_plain && s->rings % max_int(s->block_rings, 1) == 0;
}

static void print_flat_blocks(FILE *stream, const struct scanner *s)
{
    fputs("  Scanner geometry (BlocksOnCylindrical/Cylindrical/Generic) := BlocksOnCylindrical\n",
          stream);
    print_number(stream, "Distance between rings (cm)", s->ring_pitch_mm / MM_PER_CM);
    print_number(stream, "View offset (degrees)", s->view_offset_deg - stir_side_turn_deg(s));
    print_number(stream, "Distance between crystals in axial direction (cm)",
                 s->ring_pitch_mm / MM_PER_CM);
    print_number(stream, "Distance between crystals in transaxial direction (cm)",
                 s->crystal_pitch_mm / MM_PER_CM);
    print_number(stream, "Distance between blocks in axial direction (cm)",
                 (max_int(s->block_rings, 1) * s->ring_pitch_mm + s->block_gap_mm) / MM_PER_CM);
    print_number(stream, "Distance between blocks in transaxial direction (cm)",
                 (s->block_crystals * s->crystal_pitch_mm + s->side_gap_mm) / MM_PER_CM);
}

static void print_coordinates(FILE *stream, const char *key, const struct scanner *s, int axis)
{
    const int step = axis == 2 ? s->crystals_per_ring : 1;
    const int end = axis == 2 ? scanner_crystals(s) : s->crystals_per_ring;

    fprintf(stream, "  %s := ", key);
    for (int n = 0; n < end; n += step)
        fprintf(stream, "%c%.9g", n == 0 ? '{' : ',', s->table_mm[n][axis]);
    fputs("}\n", stream);
}

/* STIR gets the nearest cylinder with evenly spaced rings. */
static void print_cylinder(FILE *stream, const struct scanner *s)
{
    const double offset_deg = scanner_cylinder_offset_deg(s);

    print_number(stream, "Distance between rings (cm)", scanner_mean_pitch_mm(s) / MM_PER_CM);
    print_number(stream, "View offset (degrees)", offset_deg);
    if (s->shape == SCANNER_MAPPED) {
        print_coordinates(stream, KEY_CRYSTAL_X, s, 0);
        print_coordinates(stream, KEY_CRYSTAL_Y, s, 1);
        print_coordinates(stream, KEY_RING_Z, s, 2);
        return;
    }
    if (s->block_gap_mm != 0) {
        print_number(stream, KEY_RING_PITCH, s->ring_pitch_mm);
        print_number(stream, KEY_BLOCK_GAP, s->block_gap_mm);
    }
    if (s->shape != SCANNER_POLYGON)
        return;
    print_number(stream, KEY_CRYSTAL_PITCH, s->crystal_pitch_mm);
    print_number(stream, KEY_SIDE_TURN, s->view_offset_deg - offset_deg);
    if (s->side_blocks > 1) {
        print_number(stream, KEY_SIDE_BLOCKS, s->side_blocks);
        print_number(stream, KEY_SIDE_GAP, s->side_gap_mm);
    }
}

static void print_blocks(FILE *stream, const struct known_system *system, const struct scanner *s,
                         bool is_flat)
{
    struct scanner implied = *s;

    /* STIR divides by these, so a scanner without blocks has one for each crystal. */
    print_number(stream, "Number of crystals per block in transaxial direction",
                 max_int(s->block_crystals, 1));
    print_number(stream, "Number of crystals per block in axial direction",
                 max_int(s->block_rings, 1));
    /* STIR warns unless it has these from the header or from its own table. */
    if (system->rings == 0 || is_flat) {
        print_number(stream, "Number of blocks per bucket in transaxial direction",
                     is_flat ? max_int(s->side_blocks, 1) : 1);
        print_number(stream, "Number of blocks per bucket in axial direction",
                     is_flat ? s->rings / max_int(s->block_rings, 1) : 1);
        fputs("  Number of crystals per singles unit in transaxial direction := 1\n"
              "  Number of crystals per singles unit in axial direction := 1\n",
              stream);
    }
    known_system_imply_gaps(system, &implied);
    if (s->virtual_crystals != implied.virtual_crystals ||
        s->virtual_rings != implied.virtual_rings) {
        print_number(stream, KEY_VIRTUAL_CRYSTALS, s->virtual_crystals);
        print_number(stream, KEY_VIRTUAL_RINGS, s->virtual_rings);
    }
}

void interfile_print_scanner(FILE *stream, const struct scanner *s,
                             const struct sinogram_shape *shape, const struct tof *tof)
{
    const bool is_flat = stir_takes_blocks(s, shape, tof);
    const double bin_mm =
        shape->arc_bin_mm > 0 ? shape->arc_bin_mm : M_PI * s->radius_mm / s->crystals_per_ring;
    char name[sizeof s->name];

    text_copy_printable(name, sizeof name, s->name[0] ? s->name : "userdefined");
    const struct known_system system = known_system_find(name);
    fprintf(stream, "originating system := %s\nScanner parameters :=\n", system.name);
    print_number(stream, "Number of rings", s->rings);
    print_number(stream, "Number of detectors per ring", s->crystals_per_ring);
    print_number(stream, "Inner ring diameter (cm)", 2 * s->radius_mm / MM_PER_CM);
    print_number(stream, "Average depth of interaction (cm)", s->depth_mm / MM_PER_CM);
    if (is_flat)
        print_flat_blocks(stream, s);
    else
        print_cylinder(stream, s);
    fprintf(stream, "  Default bin size (cm) := %.6g\n", bin_mm / MM_PER_CM);
    print_number(stream, "Maximum number of non-arc-corrected bins", shape->tangential_bins);
    print_number(stream, "Default number of arc-corrected bins", shape->tangential_bins);
    print_blocks(stream, &system, s, is_flat);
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
    fputs("End scanner parameters :=\n", stream);
    if (shape->arc_bin_mm > 0)
        fprintf(stream, "effective central bin size (cm) := %.15g\n", bin_mm / MM_PER_CM);
    if (tof->bins > 0)
        fputs("TOF mashing factor := 1\n", stream);
}
