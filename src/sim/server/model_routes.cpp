#include "sim/server/model_routes.hpp"

#include <fmt/core.h>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "sim/server/requests/fields.hpp"

namespace inferometer::sim {
namespace {

// These are parsed on the loop's thread, where a long one would hold up the running streams.
constexpr std::size_t max_body_bytes = std::size_t{64} << 10U;

Fields fields_of(simdjson::dom::parser& parser, const HttpRequest& request) {
  if (request.body.size() > max_body_bytes) {
    throw Refusal{413, fmt::format("This route takes at most {} bytes.", with_commas(max_body_bytes))};
  }
  return parse_fields(parser, request.body);
}

void report_success(Connection& connection, std::string_view name, std::string_view deed) {
  connection.respond(200, json_string(fmt::format("Success: LoRA adapter '{}' {}.", name, deed)));
}

}  // namespace

void list_models(Model& model, Connection& connection, HttpRequest& /*request*/) {
  const Settings& settings = model.settings();
  std::string cards;
  const auto add = [&](std::string_view id, std::string_view root, std::string_view parent) {
    cards += fmt::format(R"({}{{"id":{},"object":"model","created":{},"owned_by":"inferometer","root":{},)"
                         R"("parent":{},"max_model_len":{}}})",
                         cards.empty() ? "" : ",", json_string(id), unix_seconds(),
                         json_string(root.empty() ? id : root), parent.empty() ? "null" : json_string(parent),
                         settings.max_model_len);
  };
  for (const std::string& name : settings.model_names) add(name, settings.http.model_root, {});
  for (const Adapter& adapter : settings.http.adapters.list()) {
    add(adapter.name, adapter.path,
        adapter.base_model.empty() ? settings.model_names.front() : adapter.base_model);
  }
  connection.respond(200, fmt::format(R"({{"object":"list","data":[{}]}})", cards));
}

void load_adapter(Model& model, Connection& connection, HttpRequest& request) {
  simdjson::dom::parser parser;
  const Fields fields = fields_of(parser, request);
  const std::string_view name = fields.text("lora_name");
  model.adapters().add({std::string{name}, std::string{fields.text("lora_path", "")}, {}},
                       model.settings().model_names);
  report_success(connection, name, "added");
}

void unload_adapter(Model& model, Connection& connection, HttpRequest& request) {
  simdjson::dom::parser parser;
  const std::string_view name = fields_of(parser, request).text("lora_name");
  if (!model.adapters().remove(name)) {
    throw Refusal{404, fmt::format("The adapter `{}` is not loaded.", excerpt(name, 200)), "lora_name"};
  }
  report_success(connection, name, "removed");
}

}  // namespace inferometer::sim
