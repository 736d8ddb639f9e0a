// Runs a prompt and one more token through llama.cpp's DLLs, which come without a program or a
// header. usage: llama_prompt LLAMA_DLL GGML_DLL MODEL TOKENS
#include <windows.h>

#include <cstdio>
#include <filesystem>
#include <numeric>
#include <vector>

namespace {

// Stands for any of llama.h's structs. Windows passes and returns those through a pointer.
struct Struct {
  alignas(16) char bytes[1024];
};

class Library {
 public:
  explicit Library(const std::filesystem::path& file)
      : module_(LoadLibraryExW(file.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH)) {}

  template <typename Result, typename... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    void* const function = reinterpret_cast<void*>(GetProcAddress(module_, name));
    if (function == nullptr) {
      std::fprintf(stderr, "%s cannot be loaded\n", name);
      std::exit(2);
    }
    return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
  }

 private:
  HMODULE module_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::filesystem::path folder = std::filesystem::absolute(argv[1]).parent_path();
  const Library llama(std::filesystem::absolute(argv[1]));
  Library(std::filesystem::absolute(argv[2]))
      .call<void>("ggml_backend_load_all_from_path", folder.string().c_str());
  void* const model = llama.call<void*>("llama_model_load_from_file", argv[3],
                                        llama.call<Struct>("llama_model_default_params"));
  if (model == nullptr) return 1;
  void* const context = llama.call<void*>("llama_init_from_model", model,
                                          llama.call<Struct>("llama_context_default_params"));
  if (context == nullptr) return 1;
  for (const int count : {std::atoi(argv[4]), 1}) {
    std::vector<int> tokens(count);
    std::iota(tokens.begin(), tokens.end(), 3);
    if (llama.call<int>("llama_decode", context,
                        llama.call<Struct>("llama_batch_get_one", tokens.data(), count)) != 0)
      return 1;
    std::printf("result %a\n", *llama.call<float*>("llama_get_logits_ith", context, -1));
  }
  return 0;
}
