#include "common/format/pack.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <numeric>
#include <set>

#include "common/base/error.h"
#include "common/os/posix/internal.h"

namespace vkr {
namespace {

using os::posix::errno_text;
using os::posix::FileDescriptor;
using os::posix::write_all;

constexpr size_t kBlockBytes = 512;
constexpr size_t kMaxEntries = 1 << 20;
constexpr uint64_t kMaxNameBytes = 4096;

// A block of GNU tar's format, in which a long name is an entry of its own before the file's.
struct Header {
  struct Field {
    size_t at;
    size_t size;
  };
  static constexpr Field kName{0, 100}, kMode{100, 8}, kSize{124, 12}, kChecksum{148, 8},
      kType{156, 1}, kLink{157, 100}, kMagic{257, 8}, kPrefix{345, 155};

  std::string text(Field field) const {
    return {&bytes[field.at], strnlen(&bytes[field.at], field.size)};
  }
  void set(Field field, const std::string& value) { value.copy(&bytes[field.at], field.size); }
  uint64_t number(Field field) const {
    const std::string digits(trim(text(field)));
    uint64_t value = UINT64_MAX;
    std::from_chars(digits.data(), digits.data() + digits.size(), value, 8);
    return value;
  }
  uint64_t checksum() const {
    Header blank = *this;
    blank.set(kChecksum, std::string(8, ' '));
    return std::accumulate(blank.bytes.begin(), blank.bytes.end(), 0U,
                           [](uint32_t sum, char c) { return sum + static_cast<uint8_t>(c); });
  }
  bool is_tar() const {
    return text(kMagic).starts_with("ustar") && number(kChecksum) == checksum();
  }

  std::array<char, kBlockBytes> bytes{};
};

uint64_t padding_for(uint64_t size_bytes) { return -size_bytes % kBlockBytes; }

class Packer {
 public:
  Packer(const Path& file, Path shown)
      : shown_(std::move(shown)), fd_(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {}

  void add(const std::string& name, char type, std::string_view contents,
           const std::string& link = "") {
    for (const auto& [long_type, text] : {std::pair('K', link), std::pair('L', name)})
      if (text.size() >= Header::kName.size) put("././@LongLink", long_type, text + '\0', "");
    put(name, type, contents, link);
  }
  void finish() { write(std::string(2 * kBlockBytes, '\0')); }

 private:
  void put(const std::string& name, char type, std::string_view contents, const std::string& link) {
    Header header;
    header.set(Header::kName, name);
    header.set(Header::kMode, type == '5' ? "0000755" : "0000644");
    header.set(Header::kSize, strf("{:011o}", contents.size()));
    header.set(Header::kType, {type});
    header.set(Header::kLink, link);
    header.set(Header::kMagic, "ustar  ");
    header.set(Header::kChecksum, strf("{:07o}", header.checksum()));
    write({header.bytes.data(), kBlockBytes});
    write(contents);
    write(std::string(padding_for(contents.size()), '\0'));
  }
  void write(std::string_view bytes) {
    if (!write_all(fd_.get(), bytes_of(bytes)))
      throw Error::could_not("cannot write {}: {}", shown_.string(), errno_text());
  }

  Path shown_;
  FileDescriptor fd_;
};

class Unpacker {
 public:
  Unpacker(Path file, Path folder)
      : file_(std::move(file)),
        folder_(std::move(folder)),
        fd_(open(file_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (fd_.get() < 0) throw Error::bad_input("cannot read {}: {}", file_.string(), errno_text());
  }

  bool starts_as_pack() const {
    Header header;
    return pread(fd_.get(), header.bytes.data(), kBlockBytes, 0) == kBlockBytes && header.is_tar();
  }

  void unpack() {
    std::map<char, std::string> long_names;
    for (size_t entries = 0; entries < kMaxEntries; ++entries) {
      Header header;
      take(kBlockBytes).copy(header.bytes.data(), kBlockBytes);
      if (header.bytes == Header().bytes) return;
      if (!header.is_tar()) fail("an entry's header is wrong");
      const char type = header.bytes[Header::kType.at];
      const uint64_t size_bytes = header.number(Header::kSize);
      if (size_bytes > (type == 'K' || type == 'L' ? kMaxNameBytes : kMaxFileBytes))
        fail("an entry is too large");
      const std::string contents = take(size_bytes);
      take(padding_for(size_bytes));
      if (type == 'K' || type == 'L') {
        long_names[type] = contents.substr(0, contents.find('\0'));
        continue;
      }
      const Path prefix =
          header.text(Header::kMagic) == "ustar" ? header.text(Header::kPrefix) : "";
      long_names.try_emplace('L', (prefix / header.text(Header::kName)).string());
      long_names.try_emplace('K', header.text(Header::kLink));
      if (type != 'x' && type != 'g') place(type, long_names['L'], long_names['K'], contents);
      long_names.clear();
    }
    fail(strf("it has more than {} entries", kMaxEntries));
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw Error::bad_input("{} is damaged: {}. Copy or pack it again", file_.string(), problem);
  }

  // Grows with what is there, whatever size the header claims.
  std::string take(uint64_t size_bytes) const {
    std::string bytes;
    while (bytes.size() < size_bytes) {
      const size_t have = bytes.size();
      bytes.resize(std::min<uint64_t>(size_bytes, have + (8 << 20)));
      const ssize_t count = read(fd_.get(), &bytes[have], bytes.size() - have);
      if (count <= 0) fail(count == 0 ? "it is cut short" : errno_text());
      bytes.resize(have + count);
    }
    return bytes;
  }

  Path inside(const std::string& name) const {
    const Path relative = Path(name).lexically_normal();
    if (relative.is_absolute() || std::ranges::find(relative, "..") != relative.end())
      fail(strf("{} lies outside it", name));
    return folder_ / relative;
  }

  void place(char type, const std::string& name, const std::string& link_name,
             const std::string& contents) const {
    const Path path = inside(name);
    if (type == '5') return make_folders(path);
    if (type != '0' && type != '\0' && type != '1')
      fail(strf("{} is neither a file nor a folder", name));
    if (fs::exists(path)) fail(strf("it has {} twice", name));
    make_folders(path.parent_path());
    if (type != '1') return write_file(path, bytes_of(contents));
    if (link(inside(link_name).c_str(), path.c_str()) != 0)
      fail(strf("{} cannot be linked to {}: {}", name, link_name, errno_text()));
  }

  Path file_;
  Path folder_;
  FileDescriptor fd_;
};

struct OpenPack {
  ScratchFolder scratch;
  Path root;
};
std::map<Path, OpenPack>& open_packs() {
  static std::map<Path, OpenPack> packs;
  return packs;
}

}  // namespace

void write_pack(const Path& folder, const Path& file) {
  std::set<Path> paths;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with(".vkreplay-"))
      entry.disable_recursion_pending();
    else
      paths.insert(entry->path().lexically_relative(folder));
  }
  const Path target = fs::weakly_canonical(absolute_path(file));
  const ScratchFolder scratch(target.parent_path());
  Packer packer(scratch.path() / "pack", file);
  std::map<std::pair<dev_t, ino_t>, std::string> packed;
  for (const Path& path : paths) {
    struct stat about {};
    lstat(path_inside(folder, path).c_str(), &about);
    const std::string name = (file.stem() / path).string();
    const auto [first, is_first] = packed.try_emplace({about.st_dev, about.st_ino}, name);
    if (S_ISDIR(about.st_mode))
      packer.add(name + "/", '5', "");
    else if (is_first)
      packer.add(name, '0', read_file_inside(folder, path, kMaxFileBytes));
    else
      packer.add(name, '1', "", first->second);
  }
  packer.finish();
  if (fs::exists(target))
    fs::permissions(scratch.path() / "pack", fs::status(target).permissions());
  fs::rename(scratch.path() / "pack", target);
}

void read_pack(const Path& file, const Path& folder) { Unpacker(file, folder).unpack(); }

Path through_packs(const Path& path) {
  std::error_code ignored;
  Path file = path;
  while (file.has_relative_path() && !fs::exists(file, ignored)) file = file.parent_path();
  if (!fs::is_regular_file(file, ignored) || file.filename() == "capture.json") return path;
  if (!open_packs().contains(file)) {
    if (!Unpacker(file, {}).starts_as_pack()) return path;
    OpenPack& pack = open_packs()[file];
    pack.root = pack.scratch.path();
    try {
      read_pack(file, pack.root);
    } catch (const Error&) {
      open_packs().erase(file);
      throw;
    }
    const std::vector<Path> top(fs::directory_iterator(pack.root), {});
    if (top.size() == 1 && fs::is_directory(top[0])) pack.root = top[0];
  }
  const Path rest = path.lexically_relative(file);
  return rest == "." ? open_packs()[file].root : open_packs()[file].root / rest;
}

Path pack_of(const Path& path) {
  for (const auto& [file, pack] : open_packs())
    if (path.string().starts_with(pack.root.string())) return file;
  return {};
}

std::string with_pack_names(std::string text) {
  for (const auto& [file, pack] : open_packs())
    text = replace_all(text, pack.root.string(), file.string());
  return text;
}

void close_packs() { open_packs().clear(); }

}  // namespace vkr
