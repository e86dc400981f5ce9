// A stream's state in the container; docs/model-file.md has the layout.
#pragma once

#include <string>
#include <string_view>

#include "stream/stream.hpp"

namespace eigenpca {

std::string encode_stream(const Stream& stream);
Stream decode_stream(std::string_view bytes);

}  // namespace eigenpca
