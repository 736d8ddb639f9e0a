// Source files, held in memory so that a compile and its record are of the same text.
#pragma once

#include <map>
#include <string>

#include "replay/variant/compiler.h"

namespace vkr {

// By relative path.
using SourceTree = std::map<std::string, std::string>;

// In a capture: the source as it was at first.
constexpr const char* kOriginals = "source/.vkreplay/original";

// Hidden files and folders and editors' backups, unless the source came with them.
bool is_ignored(const Path& capture, const Path& relative);
// A file of the user's, and those that it includes by their paths from it.
SourceTree read_with_includes(const Path& file);
// All of a folder inside a capture that is not ignored.
SourceTree read_tree(const Path& capture, const Path& folder);
void write_tree(const SourceTree& tree, const Path& folder);

// Writes a copy for a compiler to read, somewhere below `scratch`, and returns its root. An
// #include that leads out of the tree is refused. Messages name files as under `shown_folder`.
Path lay_out_tree(const SourceTree& tree, const CompileCall& call, const Path& shown_folder,
                  const Path& scratch);
// Compiles such a copy, so the paths in `call` are relative.
Words compile_tree(const Path& program, const CompileCall& call, const SourceTree& tree,
                   const Path& shown_folder);

// A compiler's messages, with the files of the tree named as under `shown_folder`.
std::string relocate_messages(const std::string& messages, const SourceTree& tree,
                              const Path& shown_folder);
std::string_view without_byte_order_mark(std::string_view text);

}  // namespace vkr
