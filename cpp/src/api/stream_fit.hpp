// The model of a stream's rows so far.
#pragma once

#include "eigenpca/model.hpp"
#include "stream/stream.hpp"

namespace eigenpca {

Model fit_stream(const Stream& stream, const Options& options, Team& team);

}  // namespace eigenpca
