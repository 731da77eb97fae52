#include "compat/endpoints/data/trajectories.hpp"

#include <fmt/core.h>

#include <unordered_set>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "compat/endpoints/data/blake2b.hpp"
#include "compat/endpoints/data/trajectory.hpp"
#include "datasets/dataset.hpp"
#include "input/files.hpp"
#include "input/spool.hpp"
#include "model/rubric.hpp"
#include "scoring/agent_actions.hpp"
#include "sessions/source.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr std::size_t max_conversation_bytes = std::size_t{256} << 20U;
constexpr char row_end = '\0';  // Which JSON cannot hold.

std::string salt_of(std::string_view text) { return fmt::format("[salt: {}]", blake2b_hex(text, 2)); }

std::vector<std::shared_ptr<const Rubric>> rubrics_of(std::string_view id, const Trajectory& trajectory) {
  const Domain domain = scoring::domain_of(id);
  const std::vector<Trajectory::Step>& steps = trajectory.steps();
  std::vector<std::shared_ptr<const Rubric>> rubrics(steps.size());
  std::uint32_t later = 0;
  for (std::size_t i = steps.size(); i-- > 0;) {
    rubrics[i] = std::make_shared<Rubric>(Rubric{
        domain, domain == Domain::workflow ? steps[i].intents : scoring::programs_called(steps[i].tool_calls),
        later});
    if (!rubrics[i]->expected.empty()) ++later;
  }
  return rubrics;
}

// Every row is checked before the run. Conversations then wait on disk, and go out in the file's order.
class TrajectorySource final : public workload::SessionSource {
 public:
  explicit TrajectorySource(const TrajectoriesPlan& plan) : plan_{plan} {
    const workload::Dataset dataset{plan.path, input::list_data_files(plan.path), {}};
    const workload::RawRows rows = dataset.start_pass(std::nullopt);
    std::unordered_set<std::string> seen;
    Reading reading;
    while (const std::optional<workload::RawRow> raw = rows->next()) {
      try {
        const json::Value row = raw->parse();
        std::string id = conversation_id_of(row);
        if (id.empty()) continue;
        if (id != reading.id) {
          if (!seen.insert(id).second)
            throw workload::BadRow{
                fmt::format(R"(the rows of conversation "{}" are not together)", excerpt(id, 100))};
          keep(std::exchange(reading, {std::move(id), dataset.file_of(*raw), raw->line}));
        }
        reading.add(row, raw->json);
      } catch (const workload::BadRow& bad) {
        throw Error{Diagnostic{dataset.file_of(*raw), raw->line, fmt::format("bad row: {}", bad.what()),
                               "each row is one message, with conversation_id, turn, role and content"}};
      }
    }
    keep(reading);
    if (kept_.empty()) throw Error{Diagnostic{.file = plan.path, .problem = "it holds no conversation"}};
  }

  bool has_graded_turn() const { return has_graded_turn_; }
  std::optional<std::uint64_t> size() const override { return plan_.count.value_or(kept_.size()); }

  workload::SessionGraph make(const workload::SessionKey& key) const override {
    const Kept& kept = kept_[key.position % kept_.size()];
    const std::uint64_t pass = key.position / kept_.size() + 1;
    const auto trajectory = std::make_shared<Trajectory>();
    const std::string text = spool_.read(kept.place);
    for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
      end = text.find(row_end, at);
      trajectory->add(workload::parse_json(std::string_view{text}.substr(at, end - at)));
    }
    std::string system = trajectory->system();
    if (plan_.salt)
      system = fmt::format("{}\n\n{}\n\n{}", salt_of(std::to_string(pass)), system, salt_of(kept.id));

    workload::SessionGraph graph;
    graph.id = pass == 1 ? kept.id : fmt::format("{}__repeat_{}", kept.id, pass);
    graph.source = kept.source;
    graph.pass = {.number = pass - 1, .shares_system = true};
    graph.turns = turns_of(*trajectory);
    std::vector<std::shared_ptr<const Rubric>> rubrics;
    if (plan_.graded) rubrics = rubrics_of(kept.id, *trajectory);
    graph.content = [this, trajectory, system, id = graph.id, first_row = kept.first_row,
                     rubrics = std::move(rubrics)](std::uint32_t turn) {
      workload::TurnContent content = content_of(trajectory->steps()[turn], id);
      if (turn == 0 && !system.empty()) content.messages.insert(content.messages.begin(), {"system", system});
      content.row = first_row + turn;
      if (!rubrics.empty()) content.rubric = rubrics[turn];
      return content;
    };
    return graph;
  }

  std::string describe() const override {
    return fmt::format("{} of {}{}", count_of(kept_.size(), "conversation"), plan_.path,
                       plan_.salt ? ", salted" : "");
  }

 private:
  struct Reading {
    void add(const json::Value& row, std::string_view json) {
      trajectory.add(row);
      rows.append(json) += row_end;
      if (rows.size() > max_conversation_bytes)
        throw workload::BadRow{
            fmt::format("its conversation is over {} bytes", with_commas(max_conversation_bytes))};
    }

    std::string id, file;
    std::uint64_t line = 0;
    std::string rows;
    Trajectory trajectory;
  };

  struct Kept {
    std::string id, source;
    input::Spool::Place place;
    std::uint64_t first_row = 0;  // Among the rows that are requests.
  };

  void keep(const Reading& read) {
    if (read.id.empty()) return;
    if (plan_.salt && read.trajectory.system().empty()) {
      throw Error{
          Diagnostic{read.file, read.line,
                     fmt::format(R"(conversation "{}" has no "system" text to salt)", excerpt(read.id, 100)),
                     "give it one, or turn enable_salt off"}};
    }
    if (plan_.graded && !has_graded_turn_) {
      const Rubric first = *rubrics_of(read.id, read.trajectory).front();
      has_graded_turn_ = !first.expected.empty() || first.later_graded > 0;
    }
    kept_.push_back({read.id, fmt::format("{}:{}", read.file, read.line), spool_.add(read.rows), requests_});
    requests_ += read.trajectory.steps().size();
  }

  std::vector<workload::Turn> turns_of(const Trajectory& trajectory) const {
    std::vector<workload::Turn> turns;
    std::uint32_t said = 0;
    for (const Trajectory::Step& step : trajectory.steps()) {
      const auto index = static_cast<std::uint32_t>(turns.size());
      const bool has_system = index == 0 && !trajectory.system().empty();
      const auto own = static_cast<std::uint32_t>(step.messages.size() + (has_system ? 1 : 0));
      workload::Turn& turn = turns.emplace_back();
      turn.id = std::to_string(step.turn);
      turn.is_for_user = step.tool_calls.empty();
      if (plan_.delays) turn.wait = step.delay;
      if (index > 0) {
        turn.after.push_back(index - 1);
        turn.segments.push_back({workload::Segment::Kind::shared, said, index - 1});
      }
      turn.segments.push_back({workload::Segment::Kind::own, own});
      said += own;
    }
    return turns;
  }

  workload::TurnContent content_of(const Trajectory::Step& step, const std::string& id) const {
    workload::TurnContent content;
    content.messages = step.messages;
    content.max_tokens = step.max_tokens.value_or(plan_.max_tokens);
    content.may_stop_early = true;
    content.fields = step.fields;
    content.model = step.model;
    for (const std::string& name : plan_.routing_headers) content.headers.push_back({name, id});
    return content;
  }

  const TrajectoriesPlan& plan_;
  input::Spool spool_;
  std::vector<Kept> kept_;
  std::uint64_t requests_ = 0;
  bool has_graded_turn_ = false;
};

std::unique_ptr<const workload::SessionSource> make_trajectories(const workload::DataInputs& inputs) {
  return std::make_unique<TrajectorySource>(
      dynamic_cast<const TrajectoriesPlan&>(*inputs.plan.data.front_end));
}

}  // namespace

workload::SourceRow TrajectoriesPlan::makers() const { return {.make_sessions = make_trajectories}; }

void TrajectoriesPlan::check() const {
  const TrajectorySource source{*this};
  if (graded && !source.has_graded_turn()) {
    log::warning(
        {.file = path,
         .problem = "no recorded reply has intent_codes or a known bash program, so nothing is scored"});
  }
}

}  // namespace inferometer::compat::endpoints
