#include "common/os/environment.h"

#include <cstdlib>

#include "common/os/windows/internal.h"

namespace vkr::os {
namespace {

// The order in which Windows keeps variables. Their names have no case.
struct NameOrder {
  bool operator()(const std::wstring& first, const std::wstring& second) const {
    return CompareStringOrdinal(first.c_str(), -1, second.c_str(), -1, TRUE) == CSTR_LESS_THAN;
  }
};

std::map<std::wstring, std::wstring, NameOrder> wide_variables() {
  std::map<std::wstring, std::wstring, NameOrder> variables;
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  for (std::wstring_view entry = block.get(); !entry.empty();
       entry = entry.data() + entry.size() + 1)
    // The names that hold each drive's working directory start with "=".
    if (const size_t equals = entry.find(L'=', 1); equals != std::wstring_view::npos)
      variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  return variables;
}

}  // namespace

// The C library's own copy of the environment is not the one that the application changes.
std::optional<std::string> find_variable(const char* name) {
  const std::wstring wide_name = windows::to_wide(name);
  if (GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0) == 0) return std::nullopt;
  return windows::to_utf8(windows::filled_by([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(wide_name.c_str(), text, size);
  }));
}

Environment all_variables() {
  Environment variables;
  for (const auto& [name, value] : wide_variables()) {
    std::wstring capitals = name;
    CharUpperBuffW(capitals.data(), static_cast<DWORD>(capitals.size()));
    variables.emplace(windows::to_utf8(capitals), windows::to_utf8(value));
  }
  return variables;
}

// This changes both the process's environment and the C library's copy.
void set_variables(const Environment& changes) {
  for (const auto& [name, value] : changes)
    _wputenv_s(windows::to_wide(name).c_str(), windows::to_wide(value).c_str());
}

std::wstring windows::environment_block(const Environment& changes) {
  auto variables = wide_variables();
  for (const auto& [name, value] : changes) {
    if (value.empty())
      variables.erase(to_wide(name));
    else
      variables[to_wide(name)] = to_wide(value);
  }
  std::wstring block;
  for (const auto& [name, value] : variables) block += name + L'=' + value + L'\0';
  return block + L'\0';
}

}  // namespace vkr::os
