// Compiles with the user's own command, which `source --compile` takes. The command is stored on
// this machine only. A recipe holds just a random key to it, so a capture cannot choose a program,
// and cannot guess its way to a command that was given for another capture.
#pragma once

#include "replay/source/recipe.h"

namespace vkr {

// Splits the value of --compile into words and finds its program. Throws if {in} or {out} is
// missing.
UserCommand parse_command(const std::string& text);
// The folders that the command names with -I, as absolute paths.
std::vector<Path> include_folders_of(const UserCommand& command);

// Runs `call.command`. The paths in `call` start at `root`, or are absolute if `root` is empty.
Words run_command(const CompileCall& call, const Path& root = {});

std::string new_command_key();
bool is_command_key(const std::string& text);
// Stores `recipe.call.command` under the recipe's key, for the recipe's shader and main file.
void remember_command(const Recipe& recipe);
// Returns the command that was stored for this recipe. Throws if there is none on this machine.
UserCommand recall_command(const Recipe& recipe, const Path& capture);

}  // namespace vkr
