// The thresholds between two ways to the same answer that tests lower, so that small matrices reach
// every path. A "flop" is one float64 operation of the product kernel at full speed.
#pragma once

#include <limits>

#include "base/span.hpp"

namespace eigenpca {

struct Tuning {
  // Work that repays one more thread: when it must be started, and when it is already waiting.
  double flops_to_start_thread = 8e6;
  double flops_to_wake_thread = 4e5;
  // OpenBLAS's threads spin on after a call and slow ours, so only longer calls get them.
  double flops_to_thread_lapack = 3e8;
  // A ceiling on memory, beside those that the system sets.
  double memory_bytes = std::numeric_limits<double>::infinity();

  // Up to this size, setting up costs more than Eigen's whole eigensolver.
  Index largest_tiny_eigenproblem = 12;
  // Our reduction to tridiagonal form writes the matrix at each step. LAPACK's only reads it, which
  // is quicker once it is far larger than the cache.
  Index largest_fused_reduction = 3000;
  // Eigenvectors are turned back in float32 only if that can be done for this many.
  Index least_coarse_vectors = 384;
  // The least side of the tiles of a Cholesky factorisation.
  Index cholesky_tile = 96;

  // Threads add to matrices of their own while those take no more than this together.
  double private_bytes = 24e6;
  // Totals up to this width are always private; sharing would leave too few squares to hand out.
  Index always_private_width = 384;
  // Shared totals wider than this leave the cache, so each visit to them adds several blocks.
  Index widest_cached_totals = 1536;
  // A running float64 sum takes this many blocks before it is carried into a compensated one.
  Index blocks_per_carry = 64;
  // A triangular factor takes in this many others before it joins one of the next level.
  Index triangles_per_level = 64;
  // The totals of this many sparse columns stay in the second-level cache.
  Index sparse_band_cols = 4096;
  // Longer rows are projected and measured in bands of this many columns; a multiple of 96.
  Index band_cols = 4608;

  // Float32 products need this many columns for their error to be measured, and this much work to
  // be worth the risk of a second attempt.
  Index least_float32_width = 32;
  double least_float32_flops = 2e7;
  // Narrower rows spend more on being turned into integers than their products save.
  Index least_integer_width = 96;
  Index least_rounded_width = 192;
  // A block is balanced for Winograd's product if each of its cells meets this many others.
  Index least_balanced_products = 80;
  // The spectrum is forecast from a sample if that costs at most this fraction of a pass.
  double forecast_fraction = 0.04;
  // Up to this many components, or this many rows, a projection packs nothing.
  Index most_thin_components = 48;
  Index most_thin_rows = 1024;
  // A matrix of this many bytes stays in the last-level cache, where thin products lose nothing.
  double cached_bytes = 16e6;
  // Up to this min(n, d), the values that are not kept are found as well.
  Index whole_spectrum_size = 512;
  // Lanczos may have to give up, so it is tried only if it promises this fraction of the direct
  // route's cost: for a given number of components, and for a share of the variance.
  double lanczos_fraction = 0.8;
  double lanczos_fraction_for_share = 0.25;
  // Its basis restarts early rather than outgrow this.
  double lanczos_basis_bytes = 640e6;
  // Deflation costs about as much as this many plain runs of Lanczos.
  double deflation_runs = 30;
  // Pairs that float32 left too inexact are refined if they are at most this fraction of all.
  double refined_fraction = 1.0 / 16;
  // A solver named for the long side of a matrix is followed up to this length.
  Index longest_named_side = 2048;

  // Adding to a stream's sum takes a few passes over d x d numbers, which fewer rows do not repay.
  Index least_stream_rows = 1024;
};

// The library only reads it.
inline Tuning tuning;

}  // namespace eigenpca
