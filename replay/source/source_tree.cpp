#include "replay/source/source_tree.h"

#include <algorithm>

#include "common/base/error.h"
#include "replay/source/user_command.h"

namespace vkr {
namespace {

constexpr uint64_t kMaxTreeBytes = 256 << 20;
constexpr size_t kMaxTreeFiles = 10000;

// Joins continued lines and then removes comments, as the preprocessor does.
std::string without_comments(std::string_view given) {
  std::string text;
  for (size_t i = 0; i < given.size(); ++i) {
    if (given.compare(i, 3, "\\\r\n") == 0)
      i += 2;
    else if (given.compare(i, 2, "\\\n") == 0 || given.compare(i, 2, "\\\r") == 0)
      ++i;
    else
      text += given[i];
  }
  std::string out;
  for (size_t i = 0; i < text.size();) {
    size_t end = i + 1;
    if (text.compare(i, 2, "/*") == 0) {
      i = std::min(text.find("*/", i + 2), text.size()) + 2;
      out += ' ';
      continue;
    }
    if (text.compare(i, 2, "//") == 0) {
      i = std::min(text.find_first_of("\r\n", i), text.size());
      continue;
    }
    if (text[i] == '"') end = std::min(text.find_first_of("\"\r\n", i + 1), text.size() - 1) + 1;
    out.append(text, i, end - i);
    i = end;
  }
  return out;
}

// Returns the files that a Slang `import` or `__include` in this line may name. In the name of a
// module, a dot stands for a slash, and an underscore may stand for a hyphen.
std::vector<std::string> slang_imports_of(std::string_view line) {
  if (line.starts_with("__exported ")) line = trim(line.substr(11));
  const size_t end = line.find(';');
  if (end == std::string::npos || !(line.starts_with("import ") || line.starts_with("__include ")))
    return {};
  const std::string name(trim(line.substr(0, end).substr(line.find(' '))));
  if (name.starts_with('"')) {
    const std::string file = replace_all(name, "\"", "");
    return {file.ends_with(".slang") ? file : file + ".slang"};
  }
  const std::string file = replace_all(name, ".", "/") + ".slang";
  return {file, replace_all(file, "_", "-")};
}

std::vector<std::string> includes_of(const std::string& source) {
  std::vector<std::string> names;
  for (const std::string& line : split(without_comments(source), "\r\n")) {
    std::string_view rest = trim(line);
    for (const std::string& name : slang_imports_of(rest)) names.push_back(name);
    if (!rest.starts_with('#') || !(rest = trim(rest.substr(1))).starts_with("include")) continue;
    if ((rest = trim(rest.substr(7))).size() > 1)
      names.emplace_back(rest.substr(1, rest.find_first_of("\">", 1) - 1));
  }
  return names;
}

// Throws if an #include leads out of the tree from the including file's folder and from every
// include folder. Returns the largest number of ".." in any #include. The compiler's copy of the
// tree is put that deep in its scratch folder, so that no #include can leave the scratch folder.
size_t expect_includes_inside(const SourceTree& tree, const CompileCall& call,
                              const Path& shown_folder) {
  size_t max_parent_steps = 0;
  for (const auto& [path, source] : tree)
    for (std::string name : includes_of(std::string(without_byte_order_mark(source)))) {
      std::ranges::replace(name, '\\', '/');
      std::vector<Path> bases = call.include_folders;
      bases.push_back(Path(path).parent_path());
      const auto stays = [&](const Path& base) {
        return !(base / name).lexically_normal().string().starts_with("..");
      };
      if (Path(name).has_root_path() || !std::ranges::any_of(bases, stays))
        throw Error::bad_input("{} includes {}, which is outside {}; copy it there",
                               (shown_folder / path).string(), name, shown_folder.string());
      const Path parts(name);
      max_parent_steps =
          std::max<size_t>(max_parent_steps, std::count(parts.begin(), parts.end(), Path("..")));
    }
  return max_parent_steps;
}

}  // namespace

// glslc starts a message with the file's name. glslang puts "ERROR: " or "WARNING: " before the
// name.
std::string relocate_messages(const std::string& messages, const SourceTree& tree,
                              const Path& shown_folder) {
  std::vector<std::string> lines = split(messages, "\r\n");
  for (std::string& line : lines) {
    const size_t start =
        line.starts_with("ERROR: ") || line.starts_with("WARNING: ") ? line.find(' ') + 1 : 0;
    const size_t size = line.find(':', start) - start;
    const Path file = Path(line.substr(start, size)).lexically_normal();
    if (tree.contains(file.string())) line.replace(start, size, (shown_folder / file).string());
  }
  return join(lines, "\n");
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

bool is_ignored(const Path& capture, const Path& relative) {
  const std::string name = relative.filename();
  std::error_code absent;
  return (name.starts_with('.') || name.starts_with('#') || name.ends_with('~')) &&
         !fs::exists(capture / kOriginals / relative, absent);
}

SourceTree read_with_includes(const Path& file, const std::vector<Path>& folders) {
  SourceTree tree;
  for (std::vector<Path> queue{file}; !queue.empty() && tree.size() < kMaxTreeFiles;) {
    const Path next = queue.back();
    queue.pop_back();
    if (tree.contains(next)) continue;
    std::vector<Path> bases = folders;
    bases.push_back(next.parent_path());
    for (const std::string& name : includes_of(tree[next] = read_file(next)))
      for (const Path& base : bases)
        if (std::error_code absent; fs::is_regular_file(base / name, absent))
          queue.push_back((base / name).lexically_normal());
  }
  return tree;
}

SourceTree read_tree(const Path& capture, const Path& folder) {
  const Path root = path_inside(capture, folder);
  SourceTree tree;
  uint64_t left_bytes = kMaxTreeBytes;
  std::error_code error;
  for (auto entry = fs::recursive_directory_iterator(root, error); entry != fs::end(entry);
       ++entry) {
    const Path relative = entry->path().lexically_relative(root);
    const bool ignored = is_ignored(capture, relative);
    if (ignored) entry.disable_recursion_pending();
    if (ignored || (entry->is_directory() && !entry->is_symlink())) continue;
    if (tree.size() == kMaxTreeFiles)
      throw Error::bad_input("{} has more than {} files", root.string(), kMaxTreeFiles);
    left_bytes -= (tree[relative.string()] = read_file_inside(root, relative, left_bytes)).size();
  }
  if (error) throw Error::bad_input("cannot read {}: {}", root.string(), error.message());
  return tree;
}

void write_tree(const SourceTree& tree, const Path& folder) {
  for (const auto& [path, text] : tree) {
    const Path file = path_inside(folder, path);
    make_folders(file.parent_path());
    write_file(file, bytes_of(text));
  }
}

Path lay_out_tree(const SourceTree& tree, const CompileCall& call, const Path& shown_folder,
                  const Path& scratch) {
  Path root = scratch;
  for (size_t depth = expect_includes_inside(tree, call, shown_folder); depth > 0; --depth)
    root /= "_";
  SourceTree plain;
  for (const auto& [path, text] : tree) plain[path] = without_byte_order_mark(text);
  write_tree(plain, root);
  return root;
}

Words compile_tree(const Path& program, const CompileCall& call, const SourceTree& tree,
                   const Path& shown_folder) {
  const ScratchFolder scratch;
  const Path root = lay_out_tree(tree, call, shown_folder, scratch.path());
  try {
    return call.tool == Tool::kCommand ? run_command(call, root)
                                       : compile(program, call, root).spirv;
  } catch (const Error& error) {
    // The user's command is given absolute paths.
    throw Error(error.status(), replace_all(relocate_messages(error.what(), tree, shown_folder),
                                            root.string(), shown_folder.string()));
  }
}

}  // namespace vkr
