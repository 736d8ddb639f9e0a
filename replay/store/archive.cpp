#include "replay/store/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <exception>
#include <map>
#include <set>

#include "common/base/error.h"
#include "common/os/home.h"
#include "common/os/signals.h"
#include "common/os/system.h"
#include "replay/store/history_file.h"

namespace vkr {
namespace {

constexpr size_t kChunkBytes = 1 << 16;
constexpr size_t kMaxEntries = 1 << 20;
constexpr size_t kMaxNameBytes = 4096;
// An archive may unpack to kBaseUnpackedBytes plus kMaxExpansion times its own size. Most of a
// capture is already compressed, so real packs expand far less.
constexpr uint64_t kBaseUnpackedBytes = 256 << 20;
constexpr uint64_t kMaxExpansion = 100;
// Each entry counts for one disk block more than its size, so that empty entries count too.
constexpr uint64_t kEntryOverheadBytes = 4096;

using ArchiveHandle = std::unique_ptr<::archive, decltype(&archive_free)>;

ArchiveHandle own_archive(::archive* handle) {
  if (handle == nullptr) throw std::bad_alloc();
  return {handle, archive_free};
}

std::string last_error(const ArchiveHandle& handle) {
  const char* text = archive_error_string(handle.get());
  return text != nullptr ? text : "";
}

// Writes GNU tar, which stores long names and any bytes in names without reference to a locale.
class PackWriter {
 public:
  PackWriter(const Path& file, const Path& shown_as)
      : shown_as_(shown_as), file_(File::create(file, shown_as)) {
    check(archive_write_set_format_gnutar(handle_.get()));
    // A block size of 0 turns off the padding that tape drives need.
    check(archive_write_set_bytes_per_block(handle_.get(), 0));
    check(archive_write_open(handle_.get(), this, nullptr, write_bytes, nullptr));
  }

  void add_folder(const std::string& name) { add(name, AE_IFDIR, "", nullptr); }
  void add_file(const std::string& name, std::string_view contents) {
    add(name, AE_IFREG, contents, nullptr);
  }
  void add_hard_link(const std::string& name, const std::string& target) {
    add(name, AE_IFREG, "", target.c_str());
  }
  void finish() { check(archive_write_close(handle_.get())); }

 private:
  void add(const std::string& name, unsigned type, std::string_view contents, const char* link) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    if (!entry) throw std::bad_alloc();
    archive_entry_copy_pathname(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), type);
    archive_entry_set_perm(entry.get(), type == AE_IFDIR ? 0755 : 0644);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(contents.size()));
    if (link != nullptr) archive_entry_copy_hardlink(entry.get(), link);
    check(archive_write_header(handle_.get(), entry.get()));
    if (!contents.empty())
      check(archive_write_data(handle_.get(), contents.data(), contents.size()));
  }

  // An exception must not pass through libarchive's C code, so it is kept for check() to throw.
  static la_ssize_t write_bytes(::archive*, void* context, const void* data, size_t size_bytes) {
    auto& writer = *static_cast<PackWriter*>(context);
    try {
      writer.file_.write(bytes_at(data, size_bytes));
      return static_cast<la_ssize_t>(size_bytes);
    } catch (const std::exception&) {
      writer.write_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void check(la_ssize_t status) const {
    if (write_failure_) std::rethrow_exception(write_failure_);
    if (status < 0)
      throw Error::could_not("cannot write {}: {}", shown_as_.string(), last_error(handle_));
  }

  Path shown_as_;
  File file_;
  std::exception_ptr write_failure_;
  // This comes last, because freeing it may still call write_bytes().
  ArchiveHandle handle_ = own_archive(archive_write_new());
};

// macOS stores extended attributes in entries of their own, which are no part of a capture.
bool is_macos_metadata(const Path& relative) {
  return std::ranges::find(relative, "__MACOSX") != relative.end() ||
         relative.filename().string().starts_with("._");
}

constexpr bool kHasWideNames = std::is_same_v<Path::value_type, wchar_t>;

// On Windows, libarchive gives a name that is declared as UTF-8 only in UTF-16 without loss, and
// any other name only as bytes.
std::optional<std::string> name_of(archive_entry* entry, const char* (*bytes)(archive_entry*),
                                   const wchar_t* (*wide)(archive_entry*)) {
  const char* name = bytes(entry);
  const bool is_whole = name != nullptr && Path(name).string() == name;
  if (kHasWideNames && !is_whole && wide(entry) != nullptr) return Path(wide(entry)).string();
  return name != nullptr ? std::optional<std::string>(name) : std::nullopt;
}

class PackReader {
 public:
  explicit PackReader(const Path& file) : file_(file), opened_(File::open(file)) {
    archive_read_support_format_tar(handle_.get());
    archive_read_support_format_zip(handle_.get());
    // If libarchive was built without one of these libraries, it would run a program instead.
    if (archive_zlib_version() != nullptr) archive_read_support_filter_gzip(handle_.get());
    if (archive_libzstd_version() != nullptr) archive_read_support_filter_zstd(handle_.get());
    if (archive_liblzma_version() != nullptr) archive_read_support_filter_xz(handle_.get());
    archive_read_set_seek_callback(handle_.get(), seek_to);
    is_open_ = archive_read_open(handle_.get(), this, nullptr, read_bytes, nullptr) == ARCHIVE_OK;
  }

  bool starts_like_archive() {
    // Opening also fails if the first compressed block is damaged.
    if (!is_open_) return last_error(handle_) != "Unrecognized archive format";
    // Any file that starts with 512 zero bytes is a tar archive without entries.
    archive_entry* entry = nullptr;
    return archive_read_next_header(handle_.get(), &entry) != ARCHIVE_EOF;
  }

  void unpack(const Path& folder) {
    if (!is_open_) fail_with_last_error();
    max_unpacked_bytes_ = kBaseUnpackedBytes + kMaxExpansion * fs::file_size(file_);
    for (size_t count = 0; archive_entry* entry = next_entry(); ++count) {
      if (count == kMaxEntries) fail(strf("it has more than {} entries", kMaxEntries));
      unpack_entry(entry, folder);
    }
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw Error::bad_input("{} is damaged: {}. Copy or pack it again", file_.string(), problem);
  }

  // An exception must not pass through libarchive's C code, so it becomes libarchive's error.
  template <typename Work>
  static int64_t for_libarchive(::archive* handle, void* context, const Work& work) try {
    return static_cast<int64_t>(work(*static_cast<PackReader*>(context)));
  } catch (const std::exception& error) {
    archive_set_error(handle, EIO, "%s", error.what());
    return ARCHIVE_FATAL;
  }

  static la_ssize_t read_bytes(::archive* handle, void* context, const void** data) {
    return for_libarchive(handle, context, [&](PackReader& reader) {
      *data = reader.input_.data();
      const size_t count = reader.opened_.read(reader.input_);
      reader.position_ += count;
      return count;
    });
  }

  // A zip archive has its table of contents at the end.
  static la_int64_t seek_to(::archive* handle, void* context, la_int64_t offset, int origin) {
    return for_libarchive(handle, context, [&](PackReader& reader) {
      if (origin == SEEK_SET) reader.position_ = 0;
      if (origin == SEEK_END) reader.position_ = reader.opened_.size_bytes().value_or(0);
      reader.opened_.seek(reader.position_ += offset);
      return reader.position_;
    });
  }

  [[noreturn]] void fail_with_last_error() const {
    // libarchive has no error code for input that ends early, and each of its decoders words it
    // differently. The last three phrases come from tar after a long name, from xz and from zlib.
    const std::string cause(trim(last_error(handle_)));
    const bool ends_early = cause.empty() ||
                            lower_case(cause).find("truncated") != std::string::npos ||
                            cause == "Damaged tar archive" ||
                            cause.ends_with("No progress is possible") || cause.ends_with("(-5)");
    fail(ends_early ? "it is cut short" : cause);
  }

  // Returns null after the last entry.
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle_.get(), &entry);
    // A warning is about metadata that is not used, or about a name that is not valid UTF-8.
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN) return entry;
    if (status == ARCHIVE_RETRY) fail("an entry's header is wrong");
    if (status != ARCHIVE_EOF) fail_with_last_error();
    // libarchive accepts a tar archive that stops between two entries, without its end marker.
    if ((archive_format(handle_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
        archive_filter_bytes(handle_.get(), 0) == archive_read_header_position(handle_.get()))
      fail("it is cut short");
    return nullptr;
  }

  // Throws if the current entry cannot have this size.
  void check_size(uint64_t entry_bytes) const {
    if (entry_bytes > kMaxFileBytes) fail("an entry is too large");
    // The decompressed stream is limited as well, because it includes headers of any size.
    const auto stream_bytes = static_cast<uint64_t>(archive_filter_bytes(handle_.get(), 0));
    if (std::max(unpacked_bytes_ + entry_bytes, stream_bytes) > max_unpacked_bytes_)
      throw Error::bad_input(
          "{} unpacks to more than {}, which is the limit for an archive of its size. If you trust "
          "it, unpack it with tar or unzip and name the folder instead",
          file_.string(), size_text(max_unpacked_bytes_));
  }

  Path relative_path(const std::string& name) const {
    if (name.size() > kMaxNameBytes) fail("an entry's name is too long");
    Path relative = Path(name).lexically_normal();
    if (relative.has_root_path() || std::ranges::find(relative, "..") != relative.end())
      fail(strf("{} lies outside it", name));
    for (const Path& part : relative)
      if (!is_possible_name(part.string()))
        fail(strf("no file can have the name {} on this system", name));
    return relative;
  }

  void unpack_entry(archive_entry* entry, const Path& folder) {
    const auto found_name = name_of(entry, archive_entry_pathname, archive_entry_pathname_w);
    if (!found_name) fail("an entry's name cannot be read");
    const std::string& name = *found_name;
    const auto link_target = name_of(entry, archive_entry_hardlink, archive_entry_hardlink_w);
    const Path relative = relative_path(name);
    const Path path = folder / relative;
    unpacked_bytes_ += kEntryOverheadBytes;
    check_size(archive_entry_size(entry));
    if (is_macos_metadata(relative)) return read_contents(nullptr);
    if (archive_entry_filetype(entry) == AE_IFDIR) {
      make_folders(path);
      return read_contents(nullptr);
    }
    if (!link_target && archive_entry_filetype(entry) != AE_IFREG)
      fail(strf("{} is neither a file nor a folder", name));
    std::error_code error;
    if (fs::exists(path, error)) fail(strf("it has {} twice", name));
    make_folders(path.parent_path());
    if (!link_target) {
      File file = File::create(path);
      return read_contents(&file);
    }
    fs::create_hard_link(folder / relative_path(*link_target), path, error);
    if (error) fail(strf("{} cannot be linked to {}: {}", name, *link_target, error.message()));
    read_contents(nullptr);
  }

  // Copies the current entry's data to `file`, or discards it if that is null. The size is checked
  // as the data arrives, because a zip entry need not declare its true size.
  void read_contents(File* file) {
    for (uint64_t size_bytes = 0;;) {
      os::throw_if_interrupted();
      const la_ssize_t count = archive_read_data(handle_.get(), chunk_.data(), chunk_.size());
      if (count < 0) fail_with_last_error();
      if (count == 0) {
        unpacked_bytes_ += size_bytes;
        return;
      }
      size_bytes += count;
      check_size(size_bytes);
      if (file != nullptr) file->write(ByteView(chunk_).first(count));
    }
  }

  // libarchive converts the UTF-8 names of zip and PAX entries to the locale's character set, which
  // in the C locale is ASCII.
  os::Utf8Locale locale_;
  Path file_;
  File opened_;
  uint64_t position_ = 0;
  std::string input_ = std::string(kChunkBytes, 0);
  ArchiveHandle handle_ = own_archive(archive_read_new());
  bool is_open_ = false;
  Bytes chunk_ = Bytes(kChunkBytes);
  uint64_t unpacked_bytes_ = 0;
  uint64_t max_unpacked_bytes_ = 0;
};

std::string contents_to_pack(const Path& file) {
  std::string contents = read_file(file);
  if (file.filename() == "capture.json") return os::without_home(contents);
  if (file.parent_path().filename() == "history" && file.extension().string().starts_with(".json"))
    return shareable_history_file(contents, file);
  return contents;
}

}  // namespace

std::set<Path> paths_to_pack(const Path& folder) {
  std::set<Path> paths;
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    if (entry->path().filename().string().starts_with(".vkreplay-"))
      entry.disable_recursion_pending();
    else
      paths.insert(entry->path().lexically_relative(folder));
  }
  return paths;
}

void write_pack(const Path& folder, const Path& file) {
  const std::set<Path> paths = paths_to_pack(folder);
  // If `file` is a symbolic link, the pack that it points to is replaced.
  const Path target = fs::weakly_canonical(absolute_path(file));
  const ScratchFolder scratch(target.parent_path());
  const Path partial = scratch.path() / "pack";
  {
    PackWriter writer(partial, file);
    std::map<FileIdentity, std::string> first_names;
    for (const Path& relative : paths) {
      const Path path = path_inside(folder, relative);
      const std::string name = (file.stem() / relative).generic_string();
      if (fs::is_directory(path))
        writer.add_folder(name);
      else if (const auto [first, is_new] = first_names.try_emplace(file_identity(path), name);
               is_new)
        writer.add_file(name, contents_to_pack(path));
      else
        writer.add_hard_link(name, first->second);
    }
    writer.finish();
  }
  if (fs::exists(target)) copy_permissions(target, partial);
  fs::rename(partial, target);
}

void read_pack(const Path& file, const Path& folder) { PackReader(file).unpack(folder); }

bool is_pack(const Path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && PackReader(file).starts_like_archive();
}

}  // namespace vkr
