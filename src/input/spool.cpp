#include "input/spool.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>
#include <cstdlib>
#include <new>

#include "base/environment.hpp"
#include "base/error.hpp"

namespace inferometer::input {

Spool::Spool() {
  folder_ = first_variable({"TMPDIR"});
  if (folder_.empty()) folder_ = "/tmp";
  std::string name = folder_ + "/inferometer-XXXXXX";
  file_ = Descriptor{::mkostemp(name.data(), O_CLOEXEC)};
  if (!file_) fail();
  ::unlink(name.c_str());
}

Spool::Place Spool::add(std::string_view text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const std::size_t stored = ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1);
  if (ZSTD_isError(stored) != 0) throw std::bad_alloc{};
  const Place place{end_, stored, text.size()};
  for (std::string_view rest{packed.data(), stored}; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
  }
  end_ += stored;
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
  std::string text(place.size, '\0');
  if (ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()) != text.size()) fail();
  return text;
}

void Spool::fail() const {
  throw Error{Diagnostic{.file = folder_,
                         .problem = "cannot keep a working copy of the traces here: " + describe_errno(errno),
                         .hint = "set TMPDIR to a folder that has room"}};
}

}  // namespace inferometer::input
