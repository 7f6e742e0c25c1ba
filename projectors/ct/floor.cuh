/* The floor of a small positive float at the speed of an addition: adding the bias, rounded down,
 * leaves it in the low bits. A conversion to int takes eight times as long. */
#pragma once

constexpr float FLOOR_BIAS = 0x1p23f;
constexpr unsigned FLOOR_BIAS_BITS = 0x4b000000;
