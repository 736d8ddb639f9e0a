#include "common/os/layer_search.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/os/windows/internal.h"

namespace vkr::os {
namespace {

constexpr const char* kLayersKey = R"(SOFTWARE\Khronos\Vulkan\ImplicitLayers)";
constexpr const char* kManifestName = "VkLayer_vkreplay.json";

// The loader's own test.
bool is_elevated() {
  HANDLE opened = nullptr;
  if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened)) return false;
  const windows::Handle token(opened);
  struct {
    TOKEN_MANDATORY_LABEL label;
    char sid[SECURITY_MAX_SID_SIZE];
  } level{};
  DWORD size_bytes = 0;
  if (!GetTokenInformation(token.get(), TokenIntegrityLevel, &level, sizeof level, &size_bytes))
    return false;
  const PSID sid = level.label.Label.Sid;
  return *GetSidSubAuthority(sid, *GetSidSubAuthorityCount(sid) - 1) >
         SECURITY_MANDATORY_MEDIUM_RID;
}

// The list of implicit layers, for the machine or for this user. Each value's name is a manifest.
class LayerList {
 public:
  explicit LayerList(bool of_machine) : of_machine_(of_machine) {}

  std::string name() const { return strf("{}\\{}", of_machine_ ? "HKLM" : "HKCU", kLayersKey); }

  std::vector<Path> our_manifests() const {
    std::vector<Path> found;
    HKEY key = nullptr;
    if (RegOpenKeyExW(root(), key_.c_str(), 0, KEY_QUERY_VALUE, &key) != ERROR_SUCCESS)
      return found;
    const std::unique_ptr<std::remove_pointer_t<HKEY>, decltype(&RegCloseKey)> closer(key,
                                                                                      RegCloseKey);
    std::wstring name(16384, 0);  // No value has a longer name.
    for (DWORD index = 0;; ++index) {
      auto length = static_cast<DWORD>(name.size());
      if (RegEnumValueW(key, index, name.data(), &length, nullptr, nullptr, nullptr, nullptr) !=
          ERROR_SUCCESS)
        return found;
      if (const Path file = name.substr(0, length); file.filename() == kManifestName)
        found.push_back(file);
    }
  }

  void add(const Path& manifest) const {
    const DWORD enabled = 0;
    check(RegSetKeyValueW(root(), key_.c_str(), manifest.c_str(), REG_DWORD, &enabled,
                          sizeof enabled));
  }

  // Returns false if there was none.
  bool remove_ours() const {
    const std::vector<Path> manifests = our_manifests();
    for (const Path& file : manifests)
      check(RegDeleteKeyValueW(root(), key_.c_str(), file.c_str()));
    return !manifests.empty();
  }

 private:
  HKEY root() const { return of_machine_ ? HKEY_LOCAL_MACHINE : HKEY_CURRENT_USER; }

  void check(LSTATUS status) const {
    if (status == ERROR_SUCCESS) return;
    SetLastError(status);
    const std::string cause = windows::last_error_text();
    throw Error::could_not("cannot change {}: {}{}", name(), cause,
                           of_machine_ && !is_elevated() ? "; run this as administrator" : "");
  }

  const std::wstring key_ = windows::to_wide(kLayersKey);
  bool of_machine_;
};

Path manifest_of(const Path& data_folder, const char* kind) {
  return absolute_path(data_folder / "vulkan" / strf("{}_layer.d", kind) / kManifestName);
}

bool is_ascii(const Path& path) {
  return std::ranges::all_of(path.native(), [](wchar_t c) { return c < 0x80; });
}

// The loader reads the registry in the system's code page, and takes the text for UTF-8. A folder's
// 8.3 name is ASCII, if its drive keeps such names.
Path manifest_for_registry(const Path& data_folder) {
  Path manifest = manifest_of(data_folder, "implicit");
  if (is_ascii(manifest)) return manifest;
  const Path folder = windows::filled_by([&](wchar_t* text, DWORD size) {
    return GetShortPathNameW(manifest.parent_path().c_str(), text, size);
  });
  return folder.empty() ? manifest : folder / kManifestName;
}

}  // namespace

void add_layer_search(Environment& changes, const Path& data_folder) {
  if (data_folder.string().find(';') != std::string::npos)
    throw Error::could_not(
        "the Vulkan loader cannot search {}, which has a semicolon; move vkreplay",
        data_folder.string());
  const auto value_of = [&](const char* name) {
    return changes.contains(name) ? changes[name] : variable(name);
  };
  const auto put_first = [&](const char* name, const std::string& item) {
    std::vector<std::string> items = split(value_of(name), ";");
    std::erase(items, item);
    items.insert(items.begin(), item);
    changes[name] = join(items, ";");
  };
  // The loader ignores the second variable if the first is set. It is given the file, because it
  // cannot list a folder whose path is not ASCII.
  const auto add_manifest = [&](const char* only, const char* added, const char* kind) {
    put_first(value_of(only).empty() ? added : only,
              windows::to_utf8(manifest_of(data_folder, kind).native()));
  };
  add_manifest("VK_IMPLICIT_LAYER_PATH", "VK_ADD_IMPLICIT_LAYER_PATH", "implicit");
  // Loaders before 1.3.296 take only explicit layers from the environment.
  add_manifest("VK_LAYER_PATH", "VK_ADD_LAYER_PATH", "explicit");
  put_first("VK_INSTANCE_LAYERS", "VK_LAYER_VKREPLAY_capture");
}

std::string why_layer_search_fails(const Path& data_folder) {
  if (!is_elevated() ||
      std::ranges::count(LayerList(true).our_manifests(), manifest_for_registry(data_folder)) > 0)
    return "";
  return "vkreplay runs as administrator, and the Vulkan loader then takes no layers from the "
         "environment. Use an ordinary terminal, or run `vkreplay doctor --register` once in this "
         "one";
}

// An elevated process reads only the machine's list.
std::string register_layer(const Path& data_folder) {
  const Path manifest = manifest_for_registry(data_folder);
  if (!is_ascii(manifest))
    throw Error::could_not(
        "the Vulkan loader takes only ASCII paths from the registry; move vkreplay out of {}",
        data_folder.parent_path().string());
  const LayerList list(is_elevated());
  list.remove_ours();
  list.add(manifest);
  return "the layer is now in " + list.name();
}

std::string unregister_layer() {
  std::vector<std::string> changed;
  for (const bool of_machine : {false, true})
    if (const LayerList list(of_machine); list.remove_ours()) changed.push_back(list.name());
  return changed.empty() ? "the layer was not registered"
                         : "the layer is no longer in " + join(changed, " or ");
}

}  // namespace vkr::os
