#include "layer/base/settings.h"

#include "common/base/error.h"
#include "common/base/wire.h"
#include "common/format/profile_log.h"
#include "common/os/environment.h"
#include "layer/base/messages.h"

namespace vkr::layer {
namespace {

// Calls `use` with the variable's value, if the variable is set and not empty.
template <typename Use>
void read_variable(const char* name, Use use) {
  const std::string value = os::variable(name);
  if (value.empty()) return;
  try {
    use(value);
  } catch (const Error& error) {
    throw Error::bad_input("{}: {}", name, error.what());
  }
}

uint64_t whole_number(const std::string& text) {
  const auto number = parse_unsigned(text);
  if (!number || *number > UINT32_MAX)
    throw Error::bad_input("\"{}\" is not a whole number from 0 to {}", text, UINT32_MAX);
  return *number;
}

Watch read_watch(const std::string& text) {
  const std::optional<Bytes> bytes = from_hex(text);
  if (!bytes) throw Error::bad_input("only `vkreplay find` sets it");
  return from_wire<Watch>(std::string(bytes->begin(), bytes->end()));
}

Settings read_settings() {
  using Text = const std::string&;
  Settings out;
  // The loader ignores this variable if the layer is requested by name, so the layer checks it too.
  if (os::find_variable("VKREPLAY_DISABLE")) return out;
  read_variable("VKREPLAY_OUTPUT", [&](Text text) { out.output = absolute_path(text); });
  read_variable("VKREPLAY_NAME", [&](Text text) { out.selector.name = text; });
  read_variable("VKREPLAY_SHADER",
                [&](Text text) { out.selector.shader = parse_hash_prefix(text); });
  read_variable("VKREPLAY_GROUPS", [&](Text text) { out.selector.groups = parse_groups(text); });
  read_variable("VKREPLAY_OCCURRENCE", [&](Text text) { out.occurrence = whole_number(text); });
  read_variable("VKREPLAY_EACH", [&](Text text) { out.each = whole_number(text) != 0; });
  read_variable("VKREPLAY_STAGING_MB",
                [&](Text text) { out.staging_budget_bytes = whole_number(text) << 20; });
  read_variable("VKREPLAY_DESCRIPTORS",
                [&](Text text) { out.descriptors = parse_descriptor_list(text); });
  read_variable("VKREPLAY_PICKS", [&](Text text) { out.picks = parse_picks(text); });
  out.each = out.each || !out.picks.empty();
  read_variable("VKREPLAY_COUNT", [&](Text text) {
    out.count = whole_number(text);
    out.notes_commands = true;
    if (out.count < 1 || out.count > kMaxSteps)
      throw Error::bad_input("it must be from 1 to {}", kMaxSteps);
  });
  read_variable("VKREPLAY_FIND", [&](Text text) { out.watch = read_watch(text); });
  read_variable("VKREPLAY_PROFILE", [&](Text text) { out.profile = absolute_path(text); });
  read_variable("VKREPLAY_LIGHT", [&](Text text) { out.light = whole_number(text) != 0; });
  read_variable("VKREPLAY_COARSE", [&](Text text) { out.coarse = whole_number(text) != 0; });
  read_variable("VKREPLAY_FLUSH", [&](Text text) { out.flushes = whole_number(text) != 0; });
  out.light = out.light || out.coarse;
  out.logs_ranges = !out.light;
  read_variable("VKREPLAY_SIZES", [&](Text text) { out.logs_ranges = whole_number(text) != 0; });
  read_variable("VKREPLAY_DUMP_SHADERS", [&](Text text) { out.shader_dump = absolute_path(text); });
  read_variable("VKREPLAY_REPLACE", [&](Text text) {
    out.replace = absolute_path(text);
    if (std::error_code ignored; !fs::is_directory(out.replace, ignored))
      throw Error::bad_input("{} is not a folder", text);
  });
  read_variable("VKREPLAY_HITS", [&](Text text) { out.hits = absolute_path(text); });
  read_variable("VKREPLAY_ALTERNATE", [&](Text text) {
    const size_t comma = text.find(',');
    out.turns = whole_number(text.substr(0, comma));
    out.first_turn = comma == std::string::npos ? 0 : whole_number(text.substr(comma + 1));
    if (out.turns < 2 || out.turns > log::kMaxTurns)
      throw Error::bad_input("the number of folders must be from 2 to {}", log::kMaxTurns);
    if (!out.replaces() || !out.profiles())
      throw Error::bad_input("it needs VKREPLAY_REPLACE and VKREPLAY_PROFILE");
  });
  read_variable("VKREPLAY_SUBMISSIONS", [&](Text text) {
    out.submissions = absolute_path(text);
    if (!out.only_replaces())
      throw Error::bad_input("it needs VKREPLAY_REPLACE, and neither a capture nor a profile");
  });

  const Selector& selector = out.selector;
  if (!out.captures() && (out.each || out.captures_many() || !selector.name.empty() ||
                          !selector.shader.empty() || selector.groups))
    throw Error::bad_input("a dispatch is selected, but VKREPLAY_OUTPUT does not name a folder");
  if (out.captures() && !out.each && !out.captures_many() && !is_vacant(out.output))
    throw Error::bad_input("{} already exists; remove it or name another VKREPLAY_OUTPUT",
                           out.output.string());
  return out;
}

}  // namespace

const Settings& settings() {
  // Like all of the layer's globals, this is never destroyed, because hooks may run during exit.
  static const Settings* const value = [] {
    try {
      return new Settings(read_settings());
    } catch (const std::exception& error) {
      report_failure(strf("the layer will do nothing: {}", error.what()));
      return new Settings();
    }
  }();
  return *value;
}

}  // namespace vkr::layer
