/* Writes gzip files in parallel. */
#include "app/files/output.h"
#include "core/pool.h"

#define ZLIB_CONST
#include <zlib.h>

/* Pieces are deflated on their own and flushed to a byte boundary, so they can be joined. */
enum {
    PIECE_BYTES = 1 << 18,
    PACKED_BYTES = PIECE_BYTES + PIECE_BYTES / 8, /* more than deflate can ever need */
    PIECES_PER_ROUND = 64,
};

struct piece {
    uint8_t packed[PACKED_BYTES];
    size_t size, packed_size; /* the latter is 0 if zlib ran out of memory */
    uLong crc;
};

static void pack(const uint8_t *bytes, struct piece *piece)
{
    z_stream stream = {.next_in = bytes,
                       .avail_in = (uInt)piece->size,
                       .next_out = piece->packed,
                       .avail_out = PACKED_BYTES};

    piece->packed_size = 0;
    piece->crc = crc32_z(0, bytes, piece->size);
    /* Floats rarely repeat, other than in runs of zeros, so searching for matches does not pay. */
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_RLE) != Z_OK)
        return;
    if (deflate(&stream, Z_SYNC_FLUSH) == Z_OK)
        piece->packed_size = stream.total_out;
    deflateEnd(&stream);
}

static int append(struct output_file *file, const uint8_t *bytes, int64_t size,
                  struct piece *pieces, uLong *crc, struct error *err)
{
    for (int64_t done = 0; done < size; done += (int64_t)PIECES_PER_ROUND * PIECE_BYTES) {
        const int count = (int)min_int64(PIECES_PER_ROUND, divide_up(size - done, PIECE_BYTES));

#pragma omp parallel for schedule(dynamic) if (count > 1)
        for (int n = 0; n < count; n++) {
            const int64_t start = done + (int64_t)n * PIECE_BYTES;

            pieces[n].size = (size_t)min_int64(PIECE_BYTES, size - start);
            pack(bytes + start, &pieces[n]);
        }
        for (int n = 0; n < count; n++) {
            if (pieces[n].packed_size == 0)
                return error_failure(err, "out of host memory while compressing");
            if (output_append(file, pieces[n].packed, pieces[n].packed_size, err))
                return -1;
            *crc = crc32_combine(*crc, pieces[n].crc, (z_off_t)pieces[n].size);
        }
    }
    return 0;
}

int output_write_gzip(struct output_file *file, const void *head, size_t head_size,
                      const void *body, size_t body_size, struct error *err)
{
    /* RFC 1952's header without a name or a time, and RFC 1951's empty last block. */
    static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    static const uint8_t last_block[] = {3, 0};
    struct pool pool = {0};
    struct piece *pieces = pool_host(&pool, PIECES_PER_ROUND, sizeof *pieces, err);
    uLong crc = 0;

    int status = pieces ? output_append(file, header, sizeof header, err) : -1;
    if (status == 0)
        status = append(file, head, (int64_t)head_size, pieces, &crc, err);
    if (status == 0)
        status = append(file, body, (int64_t)body_size, pieces, &crc, err);
    pool_release(&pool);
    if (status != 0 || output_append(file, last_block, sizeof last_block, err))
        return -1;

    const uint32_t trailer[] = {(uint32_t)crc, (uint32_t)(head_size + body_size)};
    return output_append(file, trailer, sizeof trailer, err);
}
