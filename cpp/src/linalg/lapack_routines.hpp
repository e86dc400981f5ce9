// The LAPACK routines in use, as Fortran exports them: arguments by address, matrices column-major,
// 32-bit integers, and the length of each character argument appended.
#pragma once

#include <cstddef>

#include "platform/lapack_gate.hpp"

extern "C" {

void EIGENPCA_BLAS(dsytrd_)(const char* uplo, const int* n, double* a, const int* lda, double* d,
                            double* e, double* tau, double* work, const int* lwork, int* info,
                            std::size_t);
void EIGENPCA_BLAS(dstedc_)(const char* compz, const int* n, double* d, double* e, double* z,
                            const int* ldz, double* work, const int* lwork, int* iwork,
                            const int* liwork, int* info, std::size_t);
void EIGENPCA_BLAS(dsteqr_)(const char* compz, const int* n, double* d, double* e, double* z,
                            const int* ldz, double* work, int* info, std::size_t);
void EIGENPCA_BLAS(dgesdd_)(const char* jobz, const int* m, const int* n, double* a, const int* lda,
                            double* s, double* u, const int* ldu, double* vt, const int* ldvt,
                            double* work, const int* lwork, int* iwork, int* info, std::size_t);
void EIGENPCA_BLAS(dgesvd_)(const char* jobu, const char* jobvt, const int* m, const int* n,
                            double* a, const int* lda, double* s, double* u, const int* ldu,
                            double* vt, const int* ldvt, double* work, const int* lwork, int* info,
                            std::size_t, std::size_t);
void EIGENPCA_BLAS(dtpqrt_)(const int* m, const int* n, const int* l, const int* nb, double* a,
                            const int* lda, double* b, const int* ldb, double* t, const int* ldt,
                            double* work, int* info);
void EIGENPCA_BLAS(dgeqrf_)(const int* m, const int* n, double* a, const int* lda, double* tau,
                            double* work, const int* lwork, int* info);
void EIGENPCA_BLAS(dorgqr_)(const int* m, const int* n, const int* k, double* a, const int* lda,
                            const double* tau, double* work, const int* lwork, int* info);
void EIGENPCA_BLAS(dpotrf_)(const char* uplo, const int* n, double* a, const int* lda, int* info,
                            std::size_t);
void EIGENPCA_BLAS(spotrf_)(const char* uplo, const int* n, float* a, const int* lda, int* info,
                            std::size_t);
void EIGENPCA_BLAS(dtrsm_)(const char* side, const char* uplo, const char* trans, const char* diag,
                           const int* m, const int* n, const double* alpha, const double* a,
                           const int* lda, double* b, const int* ldb, std::size_t, std::size_t,
                           std::size_t, std::size_t);
void EIGENPCA_BLAS(dgemm_)(const char* transa, const char* transb, const int* m, const int* n,
                           const int* k, const double* alpha, const double* a, const int* lda,
                           const double* b, const int* ldb, const double* beta, double* c,
                           const int* ldc, std::size_t, std::size_t);
void EIGENPCA_BLAS(strsm_)(const char* side, const char* uplo, const char* trans, const char* diag,
                           const int* m, const int* n, const float* alpha, const float* a,
                           const int* lda, float* b, const int* ldb, std::size_t, std::size_t,
                           std::size_t, std::size_t);
void EIGENPCA_BLAS(sgemm_)(const char* transa, const char* transb, const int* m, const int* n,
                           const int* k, const float* alpha, const float* a, const int* lda,
                           const float* b, const int* ldb, const float* beta, float* c,
                           const int* ldc, std::size_t, std::size_t);
}
