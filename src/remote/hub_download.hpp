#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "base/file.hpp"
#include "remote/hub_cache.hpp"
#include "remote/hub_client.hpp"

namespace inferometer::remote {

// While it lives, `stop` ends the calling thread's waits for a download, with an Error.
class StopWaitingOn {
 public:
  explicit StopWaitingOn(std::stop_token stop);
  StopWaitingOn(const StopWaitingOn&) = delete;
  StopWaitingOn& operator=(const StopWaitingOn&) = delete;
  ~StopWaitingOn();

 private:
  std::stop_token before_;
};

// A file on its way into the cache, which any thread may read meanwhile. Destroying this stops the download
// at once, and leaves what came for the next one to go on from.
//
// A blob's name fixes its content, so its partial file only ever grows and two writers would write the same
// bytes. The lock between processes just saves traffic, and nothing breaks where a file system has none.
class HubDownload {
 public:
  struct Order {
    std::string repository, file, url, blob;
    std::optional<std::uint64_t> size;
    bool announce = true;
    std::function<std::filesystem::path()> enter;  // Gives the finished blob its place in a snapshot.
  };

  HubDownload(HubSettings settings, HubCache cache, Order order);

  // Waits for a byte at `offset`, and returns 0 only at the end. These three throw why the download failed.
  std::size_t read_at(std::uint64_t offset, char* into, std::size_t size);
  std::filesystem::path wait_until_cached();
  void check();

  // The bytes from `offset` to the end, by a request of their own. Empty if the server does not give them.
  std::string fetch_end(std::uint64_t offset) const;

  std::optional<std::uint64_t> size() const { return order_.size; }
  // Of the growing file.
  int descriptor() const { return file_.get(); }

 private:
  void run(const std::stop_token& stop);
  void follow_other_process(const std::stop_token& stop);
  bool fetch(const std::stop_token& stop);
  HttpResponse fetch_once(HubClient& client, std::uint64_t from);
  void append(std::string_view bytes);
  void publish(std::uint64_t held);
  void finish();
  bool still_has_its_name() const;
  [[noreturn]] void fail(const HttpResponse& reply) const;
  bool wait_for(std::uint64_t offset);

  HubSettings settings_;
  HubCache cache_;
  Order order_;
  std::filesystem::path partial_;
  Descriptor file_;
  bool too_long_ = false;

  std::mutex mutex_;  // Guards the next three, which only the downloading thread changes.
  std::uint64_t held_ = 0;
  std::optional<std::filesystem::path> cached_;
  std::exception_ptr failure_;
  std::condition_variable_any changed_;
  std::jthread thread_;
};

}  // namespace inferometer::remote
