#include <memory>
#include <utility>

#include "base/error.hpp"
#include "config/sections/sections.hpp"
#include "model/plan/fleet.hpp"

namespace inferometer::config {

Setting predict_section() {
  std::vector<Setting> keys{
      text("profile", "The name or file of the batching model that stands in for each replica.").required(),
      integer("replicas", "How many serve the load.").within(1, max_replicas).defaults_to("1"),
      choice(
          "router",
          "Who gets a request: each in turn, the one with the fewest in flight, or the one with the most of "
          "its prompt cached, among those that are not much busier than the idlest.",
          words_of<Router>())
          .defaults_to("round_robin"),
      integer("prefill_replicas", "Further ones that only read prompts. `replicas` then only decode.")
          .within(0, max_replicas)
          .defaults_to("0"),
      seconds("transfer_latency", "With those, the time to hand a request over.")
          .at_most(3600)
          .defaults_to("0.001"),
      seconds("transfer_per_token",
              "What each prompt token adds to it: its keys and values, in bytes, over the link's speed. The "
              "default is for 128 KB at 25 GB/s.")
          .at_most(1)
          .defaults_to("0.000005"),
      number("hourly_price", "What one replica costs an hour. It takes the place of `report.hourly_price`.")
          .within(0, 1e9),
  };
  return block(
             "predict",
             "Sends nothing, and works out in virtual time what a fleet would do. `--url` removes a file's.",
             std::move(keys))
      .closed();
}

void imply_predicted_server(Node& root) {
  const Node& url = root["server.base_url"];
  if (url.origin.is_flag && url.is_set() && root["predict.profile"].origin.is_flag) {
    throw UsageError{"--url does not go with --profile, as a prediction sends nothing",
                     "leave one out; inferometer calibrate --url makes a profile of that server"};
  }
  if (url.origin.is_flag && !root["predict.profile"].origin.is_flag) root.erase("predict");
  if (root["predict"].is_set() && !url.is_set() && (!root["server"].is_set() || root["server"].is_map()))
    root.reach("server.type", {}).assign(text_node("sim"));
}

void read_predict(const Node& predict, Plan& plan, Findings& findings) {
  if (!predict.is_set()) return;
  const FleetPlan fleet{.profile = predict["profile"].text,
                        .replicas = predict["replicas"].integer(),
                        .router = from_name<Router>(predict["router"].text).value(),
                        .prefill_replicas = predict["prefill_replicas"].integer(),
                        .transfer_latency = predict["transfer_latency"].seconds(),
                        .transfer_per_token = predict["transfer_per_token"].seconds(),
                        .hourly_price = predict["hourly_price"].optional_number()};
  for (const char* key : {"transfer_latency", "transfer_per_token"}) {
    if (fleet.prefill_replicas == 0 && predict[key].written && predict[key].origin.is_flag)
      findings.refuse(predict[key], "applies only with prefill replicas", "give --prefill-replicas N");
  }
  plan.fleet = std::make_shared<const FleetPlan>(fleet);
}

}  // namespace inferometer::config
