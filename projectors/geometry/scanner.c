#include "projectors/geometry/scanner.h"

static int check_blocks(const struct scanner *s, struct error *err)
{
    if (s->block_crystals < 0 || s->block_rings < 0 ||
        (s->block_crystals > 0 && s->crystals_per_ring % s->block_crystals != 0))
        return error_input(err, "block_crystals (%d) must divide crystals_per_ring (%d)",
                           s->block_crystals, s->crystals_per_ring);
    if (s->virtual_crystals < 0 || s->virtual_crystals >= max_int(s->block_crystals, 1))
        return error_input(err, "virtual_crystals (%d) must be less than block_crystals (%d)",
                           s->virtual_crystals, s->block_crystals);
    if (s->virtual_rings < 0 || s->virtual_rings >= max_int(s->block_rings, 1))
        return error_input(err, "virtual_rings (%d) must be less than block_rings (%d)",
                           s->virtual_rings, s->block_rings);
    if (s->block_gap_mm != 0 && !(s->block_gap_mm > 0 && s->block_rings > 0))
        return error_input(err, "block_gap_mm must be positive, and needs block_rings");
    return 0;
}

/* From the middle of a polygon's side to one of its crystals. */
static double along_side_mm(const struct scanner *s, int in_side)
{
    const int block = in_side / s->block_crystals, blocks = max_int(s->side_blocks, 1);

    return (in_side - (scanner_side_crystals(s) - 1) / 2.0) * s->crystal_pitch_mm +
           (block - (blocks - 1) / 2.0) * s->side_gap_mm;
}

static int check_polygon(const struct scanner *s, struct error *err)
{
    const int side = scanner_side_crystals(s);

    if (side == 0 || s->crystals_per_ring / side < 3 || !(s->crystal_pitch_mm > 0))
        return error_input(err, "a polygon needs crystal_pitch_mm and block_crystals, and at least "
                                "three sides");
    if (s->crystals_per_ring % side != 0 || !(s->side_gap_mm >= 0))
        return error_input(err,
                           "sides of %d crystals (side_blocks times block_crystals) must divide "
                           "crystals_per_ring (%d), and side_gap_mm cannot be negative",
                           side, s->crystals_per_ring);
    const int sides = s->crystals_per_ring / side;
    const double side_mm = 2 * (s->radius_mm + s->depth_mm) * tan(M_PI / sides);
    if (2 * along_side_mm(s, side - 1) >= side_mm)
        return error_input(err,
                           "sides of %d crystals at crystal_pitch_mm = %g overlap: the "
                           "polygon's sides are %.1f mm long",
                           side, s->crystal_pitch_mm, side_mm);
    return 0;
}

static int check_map(const struct scanner *s, struct error *err)
{
    const double first_mm = scanner_ring_z_mm(s, 0), last_mm = scanner_ring_z_mm(s, s->rings - 1);

    for (int position = 0; position < s->crystals_per_ring; position++) {
        const float *own = s->table_mm[position];
        const float *next = s->table_mm[(position + 1) % s->crystals_per_ring];

        if (!(hypotf(own[0], own[1]) < 1e4f) || (own[0] == next[0] && own[1] == next[1]))
            return error_input(err, "crystal %d lies on the next one, or over 10 m from the axis",
                               position);
    }
    for (int ring = 1; ring < s->rings; ring++)
        if (!(scanner_ring_z_mm(s, ring) > scanner_ring_z_mm(s, ring - 1)))
            return error_input(err,
                               "the map's z must grow with the ring, but falls at ring %d; negate "
                               "it, and the image's z turns with it",
                               ring);
    if (!(fabs(first_mm + last_mm) <= s->ring_pitch_mm / 2))
        return error_input(err, "the map's rings must be centred on z = 0; subtract %g mm from z",
                           (first_mm + last_mm) / 2);
    return 0;
}

int scanner_check(const struct scanner *s, struct error *err)
{
    if (s->shape == SCANNER_TABLE) {
        if (!s->table_mm || s->rings != 1 || s->crystals_per_ring < 2)
            return error_input(err, "a table of crystals needs at least two rows");
        for (int n = 0; n < 3 * s->crystals_per_ring; n++)
            if (!(fabsf(s->table_mm[n / 3][n % 3]) <= SCANNER_MAX_REACH_MM))
                return error_input(err, "crystal %d lies more than %d mm from the origin", n / 3,
                                   SCANNER_MAX_REACH_MM);
        return 0;
    }
    if (s->rings < 1 || s->rings > SCANNER_MAX_RINGS)
        return error_input(err, "the number of rings is %d; it must be 1 to %d", s->rings,
                           SCANNER_MAX_RINGS);
    if (s->crystals_per_ring < 4 || s->crystals_per_ring > SCANNER_MAX_CRYSTALS_PER_RING ||
        s->crystals_per_ring % 2 != 0)
        return error_input(err,
                           "there are %d crystals per ring; that must be an even number from "
                           "4 to %d",
                           s->crystals_per_ring, SCANNER_MAX_CRYSTALS_PER_RING);
    if (!(s->radius_mm > 0 && s->depth_mm >= 0 && s->ring_pitch_mm > 0) ||
        !isfinite(s->radius_mm + s->depth_mm + s->ring_pitch_mm + s->view_offset_deg))
        return error_input(err,
                           "the radius (%g mm) and ring pitch (%g mm) must be positive, and "
                           "the depth of interaction (%g mm) not negative",
                           s->radius_mm, s->ring_pitch_mm, s->depth_mm);
    if (check_blocks(s, err))
        return -1;
    if (s->shape == SCANNER_MAPPED)
        return check_map(s, err);
    return s->shape == SCANNER_POLYGON ? check_polygon(s, err) : 0;
}

struct scanner scanner_of_table(const float (*table_mm)[3], int crystals)
{
    return (struct scanner){
        .shape = SCANNER_TABLE, .rings = 1, .crystals_per_ring = crystals, .table_mm = table_mm};
}

struct table_box scanner_table_box(const struct scanner *s)
{
    struct table_box box;

    for (int axis = 0; axis < 3; axis++) {
        double low_mm = INFINITY, high_mm = -INFINITY;

        for (int n = 0; n < scanner_crystals(s); n++) {
            low_mm = fmin(low_mm, s->table_mm[n][axis]);
            high_mm = fmax(high_mm, s->table_mm[n][axis]);
        }
        box.middle_mm[axis] = (low_mm + high_mm) / 2;
        box.half_mm[axis] = (high_mm - low_mm) / 2;
    }
    return box;
}

void scanner_position_mm(const struct scanner *s, int position, double xy_mm[2])
{
    if (s->shape == SCANNER_MAPPED) {
        xy_mm[0] = s->table_mm[position][0];
        xy_mm[1] = s->table_mm[position][1];
        return;
    }

    const int in_side = s->shape == SCANNER_POLYGON ? position % scanner_side_crystals(s) : 0;
    const double along_mm = s->shape == SCANNER_POLYGON ? along_side_mm(s, in_side) : 0;
    const double angle_rad =
        2 * M_PI * (position - in_side) / s->crystals_per_ring + s->view_offset_deg * M_PI / 180;
    const double radius_mm = s->radius_mm + s->depth_mm;

    xy_mm[0] = radius_mm * sin(angle_rad) + along_mm * cos(angle_rad);
    xy_mm[1] = -radius_mm * cos(angle_rad) + along_mm * sin(angle_rad);
}

static double z_from_first_ring_mm(const struct scanner *s, int ring)
{
    const int gaps = s->block_rings > 0 ? ring / s->block_rings : 0;

    return ring * s->ring_pitch_mm + gaps * s->block_gap_mm;
}

double scanner_ring_z_mm(const struct scanner *s, int ring)
{
    if (s->shape == SCANNER_MAPPED)
        return s->table_mm[(int64_t)ring * s->crystals_per_ring][2];
    return z_from_first_ring_mm(s, ring) - z_from_first_ring_mm(s, s->rings - 1) / 2;
}

double scanner_mean_pitch_mm(const struct scanner *s)
{
    if (s->rings == 1 || (s->shape != SCANNER_MAPPED && s->block_gap_mm == 0))
        return s->ring_pitch_mm;
    return (scanner_ring_z_mm(s, s->rings - 1) - scanner_ring_z_mm(s, 0)) / (s->rings - 1);
}

double scanner_cylinder_offset_deg(const struct scanner *s)
{
    const int side = s->shape == SCANNER_POLYGON ? scanner_side_crystals(s) : 1;

    if (s->shape == SCANNER_MAPPED)
        return atan2f(s->table_mm[0][0], -s->table_mm[0][1]) * 180 / M_PI;
    return s->view_offset_deg - (side - 1) * 180.0 / s->crystals_per_ring;
}

void scanner_crystal_mm(const struct scanner *s, int crystal, float xyz_mm[3])
{
    double xy_mm[2];

    if (s->shape == SCANNER_TABLE) {
        for (int axis = 0; axis < 3; axis++)
            xyz_mm[axis] = s->table_mm[crystal][axis];
        return;
    }
    scanner_position_mm(s, crystal % s->crystals_per_ring, xy_mm);
    xyz_mm[0] = (float)xy_mm[0];
    xyz_mm[1] = (float)xy_mm[1];
    xyz_mm[2] = (float)scanner_ring_z_mm(s, crystal / s->crystals_per_ring);
}

struct axial_extent scanner_axial_extent(const struct scanner *s)
{
    struct axial_extent extent = {INFINITY, -INFINITY};
    /* A ring's crystals share their z. */
    const int step = s->shape == SCANNER_TABLE ? 1 : s->crystals_per_ring;
    float xyz_mm[3];

    for (int crystal = 0; crystal < scanner_crystals(s); crystal += step) {
        scanner_crystal_mm(s, crystal, xyz_mm);
        extent =
            (struct axial_extent){fmin(extent.low_mm, xyz_mm[2]), fmax(extent.high_mm, xyz_mm[2])};
    }
    return extent;
}

bool scanner_position_is_real(const struct scanner *s, int position)
{
    return s->virtual_crystals == 0 || position % s->block_crystals >= s->virtual_crystals;
}

bool scanner_ring_is_real(const struct scanner *s, int ring)
{
    return s->virtual_rings == 0 || ring % s->block_rings < s->block_rings - s->virtual_rings;
}
