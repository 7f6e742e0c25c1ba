#include "app/files/picture.h"

#include <png.h>

int picture_encode(const struct picture *picture, struct pool *pool, uint8_t **bytes, size_t *size,
                   struct error *err)
{
    png_image image = {
        .version = PNG_IMAGE_VERSION,
        .width = (png_uint_32)picture->width,
        .height = (png_uint_32)picture->height,
        .format = picture->channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB,
        .flags = PNG_IMAGE_FLAG_FAST,
    };
    /* NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): libpng's macro */
    png_alloc_size_t room = PNG_IMAGE_PNG_SIZE_MAX(image);

    *bytes = pool_host(pool, (int64_t)room, 1, err);
    if (!*bytes)
        return -1;
    if (!png_image_write_to_memory(&image, *bytes, &room, 0, picture->pixels, 0, NULL))
        return error_failure(err, "cannot encode a %d x %d picture: %s", picture->width,
                             picture->height, image.message);
    *size = room;
    return 0;
}

int picture_write(struct outputs *outputs, const char *path, const struct picture *picture,
                  struct error *err)
{
    struct pool pool = {0};
    uint8_t *bytes = NULL;
    size_t size = 0;

    const int status = picture_encode(picture, &pool, &bytes, &size, err)
                           ? error_context(err, "%s", path)
                           : outputs_write(outputs, path, bytes, size, err);
    pool_release(&pool);
    return status;
}
