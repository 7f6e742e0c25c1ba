/* Recovers a small image from its line integrals, by gradient descent on least squares plus a
 * quadratic penalty. Exits with 0 if the image is right. */
#include <math.h>
#include <petrecon/petrecon.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 8,
    VOXELS = SIDE * SIDE,
    VIEWS = 16,
    OFFSETS = 25,
    LINES = VIEWS * OFFSETS,
};

static struct petrecon_error error;

static void check(enum petrecon_status status)
{
    if (status != PETRECON_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static struct petrecon_lines parallel_views(void)
{
    static float first_mm[LINES][3], second_mm[LINES][3];

    for (int i = 0; i < LINES; i++) {
        const float angle = 3.14159265f * (float)(i % VIEWS) / VIEWS, c = cosf(angle),
                    s = sinf(angle);
        const int offset_mm = i / VIEWS - OFFSETS / 2;
        first_mm[i][0] = (float)offset_mm * c + 50 * s;
        first_mm[i][1] = (float)offset_mm * s - 50 * c;
        second_mm[i][0] = (float)offset_mm * c - 50 * s;
        second_mm[i][1] = (float)offset_mm * s + 50 * c;
    }
    return (struct petrecon_lines){.struct_size = sizeof(struct petrecon_lines),
                                   .count = LINES,
                                   .first_mm = first_mm[0],
                                   .second_mm = second_mm[0]};
}

static void descend(struct petrecon_projector *projector, struct petrecon_penalty *penalty,
                    const struct petrecon_lines *lines, const float *data, float *image)
{
    float residual[LINES], gradient[VOXELS];

    check(petrecon_projector_forward(projector, lines, image, residual, &error));
    for (int i = 0; i < LINES; i++)
        residual[i] -= data[i];
    check(petrecon_penalty_derivatives(penalty, image, gradient, NULL, &error));
    check(petrecon_projector_back(projector, lines, residual, gradient, &error));
    for (int j = 0; j < VOXELS; j++)
        image[j] -= 1.5e-3f * gradient[j];
}

int main(void)
{
    const struct petrecon_grid grid = {{SIDE, SIDE, 1}, {2, 2, 2}, {1 - SIDE, 1 - SIDE, 0}};
    const struct petrecon_projector_options geometry = {.struct_size = sizeof geometry,
                                                        .grid = grid};
    const struct petrecon_penalty_options smoothing = {
        .struct_size = sizeof smoothing, .grid = grid, .potential = "quadratic", .beta = 0.01f};
    const struct petrecon_lines lines = parallel_views();
    struct petrecon_device *device = NULL;
    struct petrecon_projector *projector = NULL;
    struct petrecon_penalty *penalty = NULL;
    float truth[VOXELS] = {[3 * SIDE + 4] = 1}, image[VOXELS] = {0}, data[LINES], worst = 0;
    double value = 0;

    check(petrecon_device_create(petrecon_cuda_device_count() > 0 ? 0 : PETRECON_CPU, &device,
                                 &error));
    check(petrecon_projector_create(device, &geometry, &projector, &error));
    check(petrecon_penalty_create(device, &smoothing, &penalty, &error));

    check(petrecon_projector_forward(projector, &lines, truth, data, &error));
    for (int iteration = 0; iteration < 400; iteration++)
        descend(projector, penalty, &lines, data, image);
    for (int j = 0; j < VOXELS; j++)
        worst = fabsf(image[j] - truth[j]) <= worst ? worst : fabsf(image[j] - truth[j]);
    check(petrecon_penalty_value(penalty, truth, &value, &error));
    printf("petrecon %s on %s: largest error %.4f, penalty %.5f\n", petrecon_version(),
           petrecon_device_name(device), worst, value);

    petrecon_penalty_destroy(penalty);
    petrecon_projector_destroy(projector);
    petrecon_device_destroy(device);
    /* A point has four neighbours at one voxel and four at the root of two. */
    return worst < 0.01f && fabs(value - 0.01 * (2 + sqrt(2))) < 1e-6 ? EXIT_SUCCESS : EXIT_FAILURE;
}
