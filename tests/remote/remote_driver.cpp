// Lets the end-to-end tests call the hub client and discovery directly:
//   remote_driver model|dataset NAME REVISION FILE...   prints each file's path, or "absent"
//   remote_driver discover URL [KEY=VALUE...]           prints what was found, as JSON

#include <fmt/core.h>

#include <iostream>
#include <map>
#include <span>

#include "base/json_text.hpp"
#include "remote/discovery.hpp"
#include "remote/hub.hpp"

namespace inferometer::remote {
namespace {

void fetch(std::span<const std::string> arguments) {
  const auto kind = arguments[0] == "dataset" ? RepositoryId::Kind::dataset : RepositoryId::Kind::model;
  HubRepository repository{hub_settings_from_environment(), {kind, arguments[1], arguments[2]}};
  for (const std::string& file : arguments.subspan(3)) {
    std::cout << repository.find(file).value_or("absent").string() << '\n';
  }
}

void list_models(std::span<const std::string> arguments) {
  std::map<std::string, std::string> options{{"type", "vllm"}, {"timeout", "5s"}};
  for (const std::string& option : arguments.subspan(2)) {
    options[option.substr(0, option.find('='))] = option.substr(option.find('=') + 1);
  }
  const ServerPlan server{.type = from_name<ServerType>(options["type"]).value(),
                          .base_url = arguments[1],
                          .cert_path = options["cert"],
                          .key_path = options["key"],
                          .ca_path = options["ca"],
                          .verify_tls = options["verify"] != "false"};
  const std::vector<Header> headers{{"Authorization", "Bearer " + options["api_key"]}};
  const Discovery found = discover(server, headers, parse_duration(options["timeout"]).value());

  constexpr auto outcomes =
      name_list("listed", "unreachable", "tls_failure", "no_answer", "http_error", "not_supported");
  std::string models;
  for (const auto& [id, length, root, parent] : found.models) {
    models += fmt::format("{}{}: {}", models.empty() ? "" : ", ", json_string(id),
                          length ? std::to_string(*length) : "null");
  }
  std::cout << fmt::format(R"({{"outcome": "{}", "status": {}, "problem": {}, "models": {{{}}}}})",
                           outcomes.at(static_cast<std::size_t>(found.outcome)), found.status,
                           json_string(found.problem), models);
}

}  // namespace
}  // namespace inferometer::remote

int main(int count, char** values) try {
  const std::vector<std::string> arguments{values + 1, values + count};
  (arguments.at(0) == "discover" ? inferometer::remote::list_models : inferometer::remote::fetch)(arguments);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
