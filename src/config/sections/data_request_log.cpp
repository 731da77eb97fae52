#include <algorithm>

#include "base/header_name.hpp"
#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

Words replayable_apis() {
  Words names;
  for (const ApiTraits& api : api_table) {
    if (api.is_replayable()) names.push_back(api.name);
  }
  return names;
}

}  // namespace

Setting request_log_block() {
  return block(
      "request_log", "A gateway's log, whose rows keep their route, model, tenant and body.",
      {boolean("own_models",
               "Asks for each row's model where the server lists it. False: all go to `server.model_name`.")
           .defaults_to("true"),
       list_of(choice("routes", "Sends only the rows for these APIs. Unset: all.", replayable_apis())),
       text("tenant_header",
            "The header that carries a row's tenant. Unset: the one that its column is named for, if any.")});
}

void read_request_log(Node& data, Plan& plan, Findings& findings) {
  if (plan.data.type != DataType::request_log) {
    for (const char* key : {"route", "model", "tenant", "body"}) {
      if (const Node& column = data["trace.columns"][key]; column.is_set())
        findings.refuse(column, "is read only in a request log", "give the file as --replay FILE");
    }
    return;
  }
  if (!plan.data.trace) {
    findings.refuse(data["type"], "request_log needs the log, and no mix", "give it as --replay FILE");
  }
  if (plan.data.use_chat_template)
    findings.refuse(data["use_chat_template"],
                    "does not apply to a request log, whose rows keep their routes");
  if (const ApiTraits& api = traits_of(plan.api.type); !api.is_replayable() || !api.generates()) {
    findings.refuse(data["type"], "request_log cannot be sent with this api.type",
                    "leave api.type unset: each row keeps its own route");
  }
  if (std::optional<TracePlan>& log = plan.data.trace) {
    log->is_request_log = true;
    for (const Node& route : data["request_log.routes"].children) log->apis.push_back(route.text);
    // A row that names no route goes to that of api.type.
    if (std::ranges::count(log->apis, name_of(plan.api.type)) > 0) log->apis.emplace_back();
  }
  const Node& header = data["request_log.tenant_header"];
  if (header.is_set() && !is_header_name(header.text)) findings.refuse(header, "is not a header's name");
  plan.data.request_log = {data["request_log.own_models"].text != "false", header.text};
}

}  // namespace inferometer::config
