/* Writes gzip files in parallel. */
#include "app/files/output.h"
#include "core/portable.h"

#define ZLIB_CONST
#include <zlib.h>

/* Pieces are deflated on their own and flushed to a byte boundary, so they can be joined. */
enum {
    PIECE_BYTES = 1 << 18,
    PACKED_BYTES = PIECE_BYTES + PIECE_BYTES / 8, /* more than deflate can ever need */
};

/* Returns the packed size, or 0 if zlib ran out of memory. */
static size_t pack(const uint8_t *bytes, uInt size, uint8_t *packed)
{
    z_stream stream = {.next_in = bytes, .avail_in = size, .avail_out = PACKED_BYTES};

    stream.next_out = packed;
    /* Floats rarely repeat, other than in runs of zeros, so searching for matches does not pay. */
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_RLE) != Z_OK)
        return 0;
    const size_t packed_size = deflate(&stream, Z_SYNC_FLUSH) == Z_OK ? stream.total_out : 0;
    deflateEnd(&stream);
    return packed_size;
}

static int append(struct output_file *file, const uint8_t *bytes, size_t size, uLong *crc,
                  struct error *err)
{
    int rc = 0;

#pragma omp parallel for ordered schedule(dynamic) if (size > PIECE_BYTES)
    for (size_t start = 0; start < size; start += PIECE_BYTES) {
        uint8_t packed[PACKED_BYTES];
        const uInt length = (uInt)min_int64(PIECE_BYTES, (int64_t)(size - start));
        const size_t packed_size = pack(bytes + start, length, packed);
        const uLong piece_crc = crc32(0, bytes + start, length);

#pragma omp ordered
        if (rc == 0) {
            rc = packed_size > 0 ? output_append(file, packed, packed_size, err)
                                 : error_failure(err, "out of host memory while compressing");
            *crc = crc32_combine(*crc, piece_crc, length);
        }
    }
    return rc;
}

int output_write_gzip(struct output_file *file, const void *head, size_t head_size,
                      const void *body, size_t body_size, struct error *err)
{
    /* RFC 1952's header without a name or a time, and RFC 1951's empty last block. */
    static const uint8_t header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    static const uint8_t last_block[] = {3, 0};
    uLong crc = 0;

    if (output_append(file, header, sizeof header, err) || append(file, head, head_size, &crc, err))
        return -1;
    if (append(file, body, body_size, &crc, err) ||
        output_append(file, last_block, sizeof last_block, err))
        return -1;

    const uint32_t trailer[] = {(uint32_t)crc, (uint32_t)(head_size + body_size)};
    return output_append(file, trailer, sizeof trailer, err);
}
