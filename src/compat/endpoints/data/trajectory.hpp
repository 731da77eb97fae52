#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "datasets/row_json.hpp"
#include "model/request.hpp"

namespace inferometer::compat::endpoints {

// A conversation in mlcommons/endpoints' layout, put together from its rows.
class Trajectory {
 public:
  // One request: a user's or a tool's row.
  struct Step {
    std::int64_t turn = 0;          // As the file numbers it.
    std::vector<Message> messages;  // Those since the step before.
    Duration delay{};
    std::optional<std::int64_t> max_tokens;
    std::vector<JsonField> fields;
    std::string model;
    // Of the recorded reply.
    std::vector<std::string> intents;
    std::string tool_calls;
  };

  // Rows come in order. Throws BadRow.
  void add(const json::Value& row);

  const std::string& system() const { return system_; }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  void check_order(const json::Value& row);
  void add_step(const json::Value& row);
  void add_reply(const json::Value& row);

  std::string system_;
  std::vector<Step> steps_;
  std::vector<Message> unsent_;
  std::int64_t turn_ = 0;
  std::string role_;
  bool awaits_tools_ = false;
};

// Empty for a row that describes the file. Throws BadRow.
std::string conversation_id_of(const json::Value& row);

}  // namespace inferometer::compat::endpoints
