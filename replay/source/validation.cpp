#include "replay/source/validation.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/os/process.h"
#include "common/os/system.h"
#include "replay/source/known_compilers.h"
#include "replay/spirv/tools.h"

namespace vkr {
namespace {

// Whether a validator's error may only mean that the validator is older than the module.
bool may_be_too_new(const Words& words, const std::string& error) {
  const auto says = [&](std::initializer_list<const char*> globs) {
    return std::ranges::any_of(globs, [&](const char* glob) {
      return os::matches_glob(glob, error.substr(0, error.find('\n')));
    });
  };
  if (says({"*Invalid capability operand*", "*Invalid extended instruction import '*",
            "*Invalid SPIR-V binary version*"}))
    return true;
  // Anything else that is new comes with a new capability or a new extension.
  const bool has_new_extension = spirv::has_unknown_extension(words);
  return (has_new_extension || !spirv::is_known_to_tools(words)) &&
         (says({"*Invalid opcode: *", "*Invalid * operand: *",
                "*Invalid extended instruction number*"}) ||
          (has_new_extension && says({"*requires *extension*"})));
}

// Returns the validator's error, or an empty string for valid SPIR-V. Returns nothing if no
// validator knows everything that the module uses.
std::optional<std::string> validation_error(const Words& words, const std::string& compiler) {
  std::optional<std::string> error;
  if (spirv::is_known_to_tools(words)) {
    error = spirv::find_fault(words);
    if (!error) return "";
    if (may_be_too_new(words, *error)) error.reset();
  }
  // A newer validator also has the last word on a rule that has been relaxed.
  const ScratchFolder scratch;
  const Path file = scratch.path() / "shader.spv";
  write_file(file, bytes_of(spirv::without_source_language(words)));
  for (const Path& program : find_companions("spirv-val", compiler)) {
    const os::Finished done =
        os::run_to_end({{program.string(), "--target-env", "vulkan1.3", "--scalar-block-layout",
                         "--workgroup-scalar-block-layout", "--allow-localsizeid", file.string()}});
    if (done.exit.ok()) return "";
    const std::string text(trim(done.errors));
    if (!error && done.exit.signal == 0 && !text.empty() && !may_be_too_new(words, text))
      error = text;
  }
  return error;
}

// Returns the first line of an error without its digits, because any edit changes ids and line
// numbers.
std::string without_numbers(const std::string& fault) {
  std::string text = fault.substr(0, fault.find('\n'));
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

}  // namespace

std::vector<std::string> validate_variant(const Words& variant, const Words& captured,
                                          const std::string& label, const std::string& compiler) {
  if (variant == captured) return {};
  const std::optional<std::string> fault = validation_error(variant, compiler);
  if (!fault)
    return {"the SPIR-V was not validated: it is newer than every spirv-val that was found"};
  if (fault->empty()) return {};
  // Applications do ship invalid SPIR-V that their drivers accept. An edit of such a shader has the
  // same error, and is allowed.
  if (without_numbers(validation_error(captured, compiler).value_or("")) != without_numbers(*fault))
    throw Error::bad_input("{} is not valid SPIR-V: {}", label, *fault);
  return {"like the captured shader, it is not valid SPIR-V: " + *fault};
}

}  // namespace vkr
