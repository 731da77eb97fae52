#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

// A server runs under a keeper: this program again, which waits on a pipe from the study. The pipe closes
// however the study ends, even by SIGKILL, and the keeper then stops the server and all that it started.
namespace inferometer::study {

constexpr std::string_view keeper_command = "keep-server";

class KeptServer {
 public:
  // Waits until any earlier server with a log in the same folder is gone. Throws Error.
  explicit KeptServer(std::filesystem::path log);
  KeptServer(const KeptServer&) = delete;
  KeptServer& operator=(const KeptServer&) = delete;
  ~KeptServer();  // Returns once it has stopped.

  // What it prints goes to the log, without the `secrets` and those that it inherits. Throws Error.
  void start(std::vector<std::string> command, std::span<const std::string> secrets);

  // Throws an Error with the end of the log, if it has exited.
  void require_running();
  bool has_exited();

 private:
  std::filesystem::path log_;
  Descriptor turn_, lifeline_;
  pid_t keeper_ = 0;
  std::optional<int> exit_code_;
};

// The keeper's side. Returns the server's exit code.
int keep_server(std::vector<std::string> command);

}  // namespace inferometer::study
