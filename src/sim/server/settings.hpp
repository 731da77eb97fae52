#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "base/time.hpp"
#include "expr/chat_template.hpp"
#include "inferometer/tokenizer.hpp"
#include "sim/model/settings.hpp"
#include "sim/server/constrained/guide.hpp"
#include "sim/server/http_settings.hpp"

namespace inferometer::sim {

struct LogEntry;

constexpr std::int64_t default_max_model_len = 131'072;

struct Settings {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8000;                    // 0 takes any free port.
  std::string ssl_certfile, ssl_keyfile;        // Empty for plain HTTP.
  std::int64_t max_request_bytes = 64U << 20U;  // Of a body.
  Duration idle_timeout = 60s;                  // For a client that neither sends nor takes what it is due.

  std::vector<std::string> model_names;  // At least one. Replies carry the first.
  Tokenizer tokenizer;
  std::optional<expr::ChatTemplate> chat_template;  // Without one, a chat's prompt is its messages' text.
  std::shared_ptr<Guide> guide = std::make_shared<Guide>();
  std::int64_t max_model_len = default_max_model_len;
  Seed seed = 0;

  SchedulerSettings scheduler;

  std::filesystem::path token_log;                    // Empty for none.
  std::function<void(const LogEntry&)> on_log_entry;  // Optional; called on the server's thread.
  HttpSettings http;
};

}  // namespace inferometer::sim
