#pragma once

#include <memory>
#include <string>

#include "sim/server/settings.hpp"

namespace inferometer::sim {

// A simulated model behind vLLM's HTTP API.
class Server {
 public:
  // Listens at once, so a client may connect before `run`. Throws Error.
  explicit Server(Settings settings);
  ~Server();

  std::string url() const;  // Such as "http://127.0.0.1:8000".

  // Serves on the calling thread until `stop`. Call it once. Throws Error if the token log lost lines.
  void run();
  void stop();  // From any thread, also before `run`.

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
  std::string url_;
};

}  // namespace inferometer::sim
