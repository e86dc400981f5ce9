// The job that holds this process: how Windows sets limits on it, in containers too.
#pragma once

#include <windows.h>

namespace eigenpca {

// Of the innermost job; all zero outside any.
template <class Information>
Information job_information(JOBOBJECTINFOCLASS kind) {
  Information information{};
  const bool is_known =
      QueryInformationJobObject(nullptr, kind, &information, sizeof information, nullptr) != 0;
  return is_known ? information : Information{};
}

}  // namespace eigenpca
