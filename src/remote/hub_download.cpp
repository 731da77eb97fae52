#include "remote/hub_download.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t announced_bytes = 1'000'000;
constexpr int max_resumes = 1000;

std::stop_token& this_threads_stop() {
  thread_local std::stop_token stop;
  return stop;
}

[[noreturn]] void fail_on_disk(const fs::path& path) {
  throw Error{Diagnostic{.file = path.string(),
                         .problem = "cannot use the hub's cache: " + describe_errno(errno),
                         .hint = "set HF_HOME to a folder that can be written to, on a disk with room"}};
}

Descriptor open_to_extend(const fs::path& path) {
  return Descriptor{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
}

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  return status;
}

std::uint64_t size_of(const Descriptor& file) { return static_cast<std::uint64_t>(status_of(file).st_size); }

double megabytes(std::uint64_t bytes) { return static_cast<double>(bytes) / 1e6; }

}  // namespace

StopWaitingOn::StopWaitingOn(std::stop_token stop)
    : before_{std::exchange(this_threads_stop(), std::move(stop))} {}

StopWaitingOn::~StopWaitingOn() { this_threads_stop() = before_; }

HubDownload::HubDownload(HubSettings settings, HubCache cache, Order order)
    : settings_{std::move(settings)},
      cache_{std::move(cache)},
      order_{std::move(order)},
      partial_{cache_.shared_incomplete(order_.blob)},
      file_{open_to_extend(partial_)} {
  if (!file_ || (order_.size && size_of(file_) > *order_.size)) {  // Another user's, or damaged.
    ::unlink(partial_.c_str());
    file_ = open_to_extend(partial_);
  }
  if (!file_) fail_on_disk(partial_);
  held_ = size_of(file_);
  if (order_.announce && order_.size && *order_.size >= announced_bytes) {
    log::info(fmt::format("downloading {} of {} ({:.1f} MB{})", order_.file, order_.repository,
                          megabytes(*order_.size),
                          held_ > 0 ? fmt::format(", of which {:.1f} are here", megabytes(held_)) : ""));
  }
  thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

bool HubDownload::wait_for(std::uint64_t offset) {
  std::unique_lock lock{mutex_};
  if (!changed_.wait(lock, this_threads_stop(), [&] { return offset < held_ || cached_ || failure_; })) {
    throw Error{fmt::format("stopped waiting for {} of {}", order_.file, order_.repository)};
  }
  if (offset >= held_ && failure_) std::rethrow_exception(failure_);
  return offset < held_;
}

std::size_t HubDownload::read_at(std::uint64_t offset, char* into, std::size_t size) {
  if (!wait_for(offset)) return 0;
  const ssize_t count = ::pread(file_.get(), into, size, static_cast<off_t>(offset));
  if (count <= 0) fail_on_disk(partial_);
  return static_cast<std::size_t>(count);
}

fs::path HubDownload::wait_until_cached() {
  wait_for(std::numeric_limits<std::uint64_t>::max());
  return cached_.value_or(fs::path{});
}

void HubDownload::check() {
  if (this_threads_stop().stop_requested()) wait_until_cached();
  const std::scoped_lock lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
}

std::string HubDownload::fetch_end(std::uint64_t offset) const {
  const std::uint64_t wanted = order_.size.value_or(offset) - offset;
  std::string end;
  HubClient{settings_, this_threads_stop()}.get(order_.url, offset,
                                                [&](const HttpResponse& reply, std::string_view piece) {
                                                  end += piece;
                                                  if (body_offset(reply) != offset || end.size() > wanted)
                                                    end.clear();
                                                  return !end.empty();
                                                });
  return end.size() == wanted ? end : "";
}

void HubDownload::run(const std::stop_token& stop) {
  try {
    follow_other_process(stop);
    if (fetch(stop)) finish();
  } catch (const std::exception&) {
    const std::scoped_lock lock{mutex_};
    failure_ = std::current_exception();
  }
  if (!cached_ && (held_ == 0 || too_long_) && still_has_its_name()) ::unlink(partial_.c_str());
  ::flock(file_.get(), LOCK_UN);
  changed_.notify_all();
}

// Returns when the other process lets go of the file, or stalls.
void HubDownload::follow_other_process(const std::stop_token& stop) {
  Instant grew = now();
  while (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (size_of(file_) > held_) grew = now();
    publish(size_of(file_));
    if (now() - grew > settings_.download_timeout || !pause_for(10ms, stop)) break;
  }
  publish(size_of(file_));
}

// False if it was stopped before the end.
bool HubDownload::fetch(const std::stop_token& stop) {
  HubClient client{settings_, stop};
  bool use_range = true;
  int resumes = 0;
  int tries = 0;
  while (held_ != order_.size) {
    if (stop.stop_requested()) return false;
    const std::uint64_t before = held_;
    HttpResponse reply = fetch_once(client, use_range ? held_ : 0);
    if (reply.ok() && !order_.size) return true;
    if (reply.ok() || reply.failure == HttpFailure::stopped || reply.status == 416) {
      if (held_ == before) use_range = false;
      reply = {.failure = HttpFailure::broken,
               .problem = "the file does not have the size that the hub announced"};
    }
    if (too_long_) fail(reply);
    if (held_ == order_.size || stop.stop_requested()) continue;
    if (held_ > before && ++resumes <= max_resumes) {
      tries = 0;
    } else if (!client.wait_to_retry(reply, ++tries)) {
      fail(reply);
    }
  }
  return true;
}

// A reply that starts before what is held, as from a server that ignores Range, has that part passed over.
HttpResponse HubDownload::fetch_once(HubClient& client, std::uint64_t from) {
  std::optional<std::uint64_t> at;
  return client.get(order_.url, from, [&](const HttpResponse& reply, std::string_view piece) {
    if (!at) at = body_offset(reply);
    if (!at || *at > held_) return false;
    const std::uint64_t known = held_ - *at;
    *at += piece.size();
    too_long_ = *at > order_.size.value_or(*at);
    if (!too_long_ && known < piece.size()) append(piece.substr(known));
    return !too_long_;
  });
}

void HubDownload::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(held_));
    if (count <= 0) fail_on_disk(partial_);
    bytes.remove_prefix(static_cast<std::size_t>(count));
    publish(held_ + static_cast<std::uint64_t>(count));
  }
}

void HubDownload::publish(std::uint64_t held) {
  const std::scoped_lock lock{mutex_};
  held_ = held;
  changed_.notify_all();
}

bool HubDownload::still_has_its_name() const {
  struct stat named{};
  return ::stat(partial_.c_str(), &named) == 0 && named.st_ino == status_of(file_).st_ino;
}

void HubDownload::finish() {
  if (still_has_its_name()) {
    cache_.complete(partial_, order_.blob);
  } else if (!cache_.has_blob(order_.blob)) {  // Someone cleared the cache meanwhile.
    const fs::path copy = cache_.new_incomplete(order_.blob);
    OutputFile out{copy};
    std::string block(std::size_t{64} << 10U, '\0');
    for (std::uint64_t at = 0; at < held_;) {
      const std::size_t count = read_at(at, block.data(), block.size());
      out.write({block.data(), count});
      at += count;
    }
    cache_.complete(copy, order_.blob);
  }
  fs::path path = order_.enter();
  const std::scoped_lock lock{mutex_};
  cached_ = std::move(path);
}

void HubDownload::fail(const HttpResponse& reply) const {
  throw Error{Diagnostic{.file = order_.repository,
                         .problem = fmt::format("cannot download {} from {}: {}", order_.file,
                                                origin_of(order_.url), reply.cause()),
                         .hint = held_ > 0 && !too_long_ ? "run again to go on from where it stopped" : ""}};
}

}  // namespace inferometer::remote
