// Stands in for the compiler's header, as immintrin.h does beside it.
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/arm/neon.h>

// SIMDe 0.7.4 lacks it.
#undef vmlal_high_laneq_s16
#define vmlal_high_laneq_s16(a, b, v, lane) vmlal_laneq_s16(a, vget_high_s16(b), v, lane)
