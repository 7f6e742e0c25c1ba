#include "app/formats/poses.h"

#include "app/files/csv.h"
#include "app/files/text.h"

#include <stdlib.h>

enum {
    COLUMNS = 1 + POSE_PARAMETERS
};

static const char *const names[COLUMNS] = {"onset", "trans_x", "trans_y", "trans_z",
                                           "rot_x", "rot_y",   "rot_z"};
static const double largest_value = 1e12;

/* Passes over blank lines. At the end of the text the row has no cells. */
static int next_row(struct csv *csv, char *room, struct csv_row *row, struct error *err)
{
    *row = (struct csv_row){0};
    while (*csv->at && row->count == 0) {
        csv->out = room;
        if (csv_read_row(csv, row, err))
            return -1;
    }
    return 0;
}

static int find_columns(const struct csv_row *head, int places[COLUMNS], struct error *err)
{
    for (int column = 0; column < COLUMNS; column++) {
        char *cell = head->first;

        places[column] = -1;
        for (int n = 0; n < head->count; n++, cell = csv_next_cell(cell)) {
            if (strcmp(cell, names[column]) != 0)
                continue;
            if (places[column] >= 0)
                return error_input(err, "the column %s comes twice", names[column]);
            places[column] = n;
        }
        if (places[column] < 0)
            return error_input(err,
                               "there is no column %s; the first line must name onset, trans_x, "
                               "trans_y, trans_z, rot_x, rot_y and rot_z, with tabs between them",
                               names[column]);
    }
    return 0;
}

static int parse_row(const struct csv_row *row, const int places[COLUMNS], struct pose_row *pose,
                     struct error *err)
{
    for (int column = 0; column < COLUMNS; column++) {
        char *cell = row->first, *end = NULL, shown[32];

        if (places[column] >= row->count)
            return error_input(err, "%s is missing", names[column]);
        for (int n = 0; n < places[column]; n++)
            cell = csv_next_cell(cell);

        const double value = strtod(cell, &end);
        if (end == cell || *end || !(fabs(value) <= largest_value)) {
            text_copy_printable(shown, sizeof shown, cell);
            return error_input(err,
                               "%s is \"%s\"; it must be a number, such as -0.25. Remove a row "
                               "whose pose is not known",
                               names[column], shown);
        }
        *(column == 0 ? &pose->onset_s : &pose->values[column - 1]) = value;
    }
    return 0;
}

static int parse_rows(struct csv *csv, struct pose_table *table, struct error *err)
{
    char *room = csv->out;
    struct csv_row row;
    int places[COLUMNS];

    if (next_row(csv, room, &row, err) || find_columns(&row, places, err))
        return -1;
    for (;;) {
        struct pose_row pose;

        if (next_row(csv, room, &row, err))
            return -1;
        if (row.count == 0)
            return table->count > 0 ? 0 : error_input(err, "there are no poses after the head");
        if (table->count == POSES_MAX_ROWS)
            return error_input(err, "the limit is %d poses; keep every second one", POSES_MAX_ROWS);
        if (parse_row(&row, places, &pose, err))
            return -1;
        if (table->count > 0 && pose.onset_s <= table->rows[table->count - 1].onset_s)
            return error_input(err,
                               "the rows are out of order: onset %.10g follows %.10g. Sort them by "
                               "onset, and give each onset once",
                               pose.onset_s, table->rows[table->count - 1].onset_s);
        table->rows[table->count++] = pose;
    }
}

int poses_read(const char *path, struct pool *pool, struct pose_table *table, struct error *err)
{
    struct pool scratch = {0};
    struct csv csv = {.at = text_read(path, POSES_MAX_BYTES, &scratch, err), .separator = '\t'};
    int64_t lines = 0, length = 0;
    int rc = -1;

    for (; csv.at && csv.at[length]; length++)
        lines += csv.at[length] == '\n';
    csv.out = csv.at ? pool_host(&scratch, length + 2, 1, err) : NULL;
    *table = (struct pose_table){
        csv.out ? pool_host(pool, min_int64(lines, POSES_MAX_ROWS), sizeof *table->rows, err)
                : NULL,
        0};
    if (csv.at && table->rows) {
        rc = parse_rows(&csv, table, err);
        if (rc != 0)
            error_add_context(err, "%s, line %d", path, max_int(csv.lines, 1));
    }
    pool_release(&scratch);
    return rc;
}

static double displacement_mm(const struct pose_row rows[2], const double centre_mm[3])
{
    const double radius_mm = 50;
    double values[2][POSE_PARAMETERS], sum_mm = 0;

    for (int n = 0; n < 2; n++) {
        const struct pose pose = pose_of_parameters(rows[n].values, NULL);

        pose_parameters(&pose, centre_mm, values[n]);
    }
    for (int k = 0; k < POSE_PARAMETERS; k++)
        sum_mm += fabs(values[1][k] - values[0][k]) * (k < 3 ? 1 : radius_mm);
    return sum_mm;
}

int poses_write(struct outputs *outputs, const char *path, const struct pose_table *table,
                const double centre_mm[3], struct error *err)
{
    FILE *stream = outputs_stream(outputs, path, err);

    if (!stream)
        return -1;
    for (int column = 0; column < COLUMNS; column++)
        fprintf(stream, "%s\t", names[column]);
    fputs("framewise_displacement\n", stream);
    for (const struct pose_row *row = table->rows; row < table->rows + table->count; row++) {
        fprintf(stream, "%s\t", text_of_number(row->onset_s).text);
        for (int k = 0; k < POSE_PARAMETERS; k++)
            fprintf(stream, "%s\t", text_of_number(row->values[k] + 0.0).text);
        fprintf(stream, "%.6g\n", row > table->rows ? displacement_mm(row - 1, centre_mm) : 0);
    }
    return 0;
}
