#include "recon/study/ensemble.h"

/* Welford's update, which loses no digits where the deviation is small. */
void ensemble_add(struct ensemble *ensemble, const float *image)
{
    const float count = (float)++ensemble->count;

#pragma omp parallel for
    for (int64_t i = 0; i < ensemble->values; i++) {
        const float before = image[i] - ensemble->mean[i];

        ensemble->mean[i] += before / count;
        ensemble->deviation[i] += before * (image[i] - ensemble->mean[i]);
    }
}

double ensemble_finish(struct ensemble *ensemble)
{
    double sum = 0;

    for (int64_t i = 0; i < ensemble->values; i++) {
        const float variance = ensemble->deviation[i] / (float)(ensemble->count - 1);

        sum += variance;
        ensemble->deviation[i] = sqrtf(variance);
    }
    return sum / (double)ensemble->values;
}

void sample_add(struct sample *sample, double value)
{
    const double before = value - sample->mean;

    if (!isfinite(value))
        return;
    sample->mean += before / ++sample->count;
    sample->square += before * (value - sample->mean);
}

double sample_mean(const struct sample *sample)
{
    return sample->count > 0 ? sample->mean : NAN;
}

double sample_deviation(const struct sample *sample)
{
    return sample->count > 1 ? sqrt(sample->square / (sample->count - 1)) : NAN;
}

double sample_mean_error(const struct sample *sample)
{
    return sample_deviation(sample) / sqrt(sample->count);
}

double sample_deviation_error(const struct sample *sample)
{
    return sample_deviation(sample) / sqrt(2.0 * (sample->count - 1));
}
