#include "platform/process.hpp"

#include <windows.h>

namespace eigenpca {

void on_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) noexcept {}

// No thread can be joined while a DLL is unloaded, so this one stays until the process ends.
void before_exit(void (*action)()) noexcept {
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(action), &module);
}

}  // namespace eigenpca
