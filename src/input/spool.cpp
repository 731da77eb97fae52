#include "input/spool.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"

namespace inferometer::input {

Spool::Spool(std::string content, Packing packing) : content_{std::move(content)}, packing_{packing} {
  folder_ = first_variable({"TMPDIR"});
  if (folder_.empty()) folder_ = "/tmp";
  std::string name = folder_ + "/inferometer-XXXXXX";
  file_ = Descriptor{::mkostemp(name.data(), O_CLOEXEC)};
  if (!file_) fail();
  ::unlink(name.c_str());
}

Spool::Place Spool::add(std::string_view text) {
  if (packing_ == Packing::none) return append(text, text.size());
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const std::size_t stored = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1);
  if (ZSTD_isError(stored) != 0) throw std::bad_alloc{};
  return append({packed.data(), stored}, text.size());
}

Spool::Place Spool::append(std::string_view bytes, std::uint64_t size) {
  const Place place{end_, bytes.size(), size};
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  end_ += bytes.size();
  return place;
}

std::string Spool::read(const Place& place) const {
  std::string packed(place.stored, '\0');
  for (std::size_t held = 0; held < packed.size();) {
    const ssize_t got =
        ::pread(file_.get(), &packed[held], packed.size() - held, static_cast<off_t>(place.offset + held));
    if (got == 0 || (got < 0 && errno != EINTR)) fail();
    if (got > 0) held += static_cast<std::size_t>(got);
  }
  if (packing_ == Packing::none) return packed;
  std::string text(place.size, '\0');
  if (ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()) != text.size()) fail();
  return text;
}

void Spool::fail() const {
  throw Error{Diagnostic{.file = folder_,
                         .problem = "cannot keep " + content_ + " here: " + describe_errno(errno),
                         .hint = "set TMPDIR to a folder that has room"}};
}

}  // namespace inferometer::input
