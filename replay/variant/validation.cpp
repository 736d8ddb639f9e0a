#include "replay/variant/validation.h"

#include "common/base/error.h"
#include "common/os/process.h"
#include "replay/spirv/tools.h"
#include "replay/variant/known_compilers.h"

namespace vkr {
namespace {

// Returns the validator's error, or an empty string for valid SPIR-V. Returns nothing if no
// validator knows everything that the module uses.
std::optional<std::string> validation_error(const Words& words, const std::string& compiler) {
  if (spirv::is_known_to_tools(words)) return spirv::find_fault(words).value_or("");
  const ScratchFolder scratch;
  const Path file = scratch.path() / "shader.spv";
  write_file(file, bytes_of(words));
  for (const Path& program : find_companions("spirv-val", compiler)) {
    const os::Finished done =
        os::run_to_end({{program.string(), "--target-env", "vulkan1.3", "--scalar-block-layout",
                         "--workgroup-scalar-block-layout", "--allow-localsizeid", file.string()}});
    if (done.exit.ok()) return "";
    if (done.exit.signal == 0 &&
        done.errors.find("Invalid capability operand") == std::string::npos &&
        done.errors.find("Invalid extended instruction import") == std::string::npos)
      return std::string(trim(done.errors));
  }
  return std::nullopt;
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
