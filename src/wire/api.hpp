#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/plan/server.hpp"
#include "core/record.hpp"
#include "core/request.hpp"

namespace inferometer::wire {

class BodyFields;
class Json;

// What one stream event, or one whole reply, says.
struct Event {
  explicit Event(std::string& reply_text) : text{reply_text} {}

  std::string& text;        // Generated output of every kind is appended here.
  bool has_answer = false;  // Some of it was not reasoning.
  bool recognized = false;  // It has the shape of this API's replies.
  std::string_view finish_reason;
  Usage usage;
};

// One API's spelling. To add one, write these functions in a file of their own and list them in api.cpp.
struct Api {
  std::string_view route;
  void (*write_request)(const Request& request, BodyFields& body);
  void (*read_event)(const Json& json, Event& event);
};

const Api& api_for(ApiType type);

}  // namespace inferometer::wire
