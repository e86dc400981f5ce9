// The user's limit on threads, in a shared library of its own, for builds that bundle OpenBLAS.
//
// threadpoolctl finds an OpenBLAS by its file's name, reads its count on entering a limit, and puts
// that back on leaving. But OpenBLAS has one count for the process, which each LAPACK call here
// must set for itself: read at that moment, the wrong count would be put back. So the bundled
// OpenBLAS has a name that threadpoolctl passes over, and this library answers in its place. Its
// functions have a spelling that threadpoolctl knows and no build of OpenBLAS uses.
#pragma once

#if defined(_WIN32) && defined(eigenpca_thread_limit_EXPORTS)
#define EIGENPCA_LIMIT_API __declspec(dllexport)
#else
#define EIGENPCA_LIMIT_API
#endif

extern "C" {

EIGENPCA_LIMIT_API int scipy_openblas_get_num_threads_64();
EIGENPCA_LIMIT_API void scipy_openblas_set_num_threads_64(int count);
}
