#include "engine/virtual/flights.hpp"

#include <algorithm>
#include <utility>

#include "engine/control/cancellation.hpp"

namespace inferometer::engine {
namespace {

constexpr Duration time_to_refuse = 1ms;

// A block belongs to the piece in which it ends. `own` names what the pieces leave of the prompt.
sim::BlockHashes blocks_of(const workload::Outline& outline, const sim::Demand& demand, std::uint64_t own,
                           std::int64_t block_size) {
  const Request& request = outline.request;
  sim::BlockHashes blocks;
  blocks.runs.reserve(outline.pieces.size() + 2);
  Rng before = Rng{0}.fork(request.model).fork(request.tags.adapter);
  std::int64_t tokens = 0;
  const auto add = [&](std::uint64_t key, std::int64_t length) {
    Rng named = before.fork(key);
    before = named.fork(static_cast<std::uint64_t>(length));
    tokens += length;
    if (tokens / block_size > blocks.start_of(blocks.size()))
      blocks.runs.push_back({named.next(), tokens / block_size});
  };
  for (const auto& [key, length] : outline.pieces) {
    if (tokens < demand.prompt_tokens) add(key, std::min(length, demand.prompt_tokens - tokens));
  }
  if (tokens < demand.prompt_tokens) {
    add(own, demand.prompt_tokens + demand.output_tokens - tokens);
  } else {
    add(outline.reply_key != 0 ? outline.reply_key : own, demand.output_tokens);
  }
  return blocks;
}

}  // namespace

Flights::Flights(const Plan& plan, VirtualServers& servers, std::function<void(const Record&)> on_end)
    : plan_{plan}, servers_{servers}, on_end_{std::move(on_end)} {}

Flights::~Flights() {
  for (Flight& flight : flights_) {
    if (flight.is_at_server) servers_.fleet.cancel(flight, Instant{now()});
  }
}

sim::Demand Flights::demand_of(const workload::Outline& outline) const {
  const Request& request = outline.request;
  const auto time = static_cast<std::uint64_t>(now().count());
  sim::Demand demand{.arrival = Instant{now()},
                     .prompt_tokens = std::max<std::int64_t>(*request.prompt_tokens, 1),
                     .output_tokens = std::max<std::int64_t>(request.max_tokens, 1),
                     .noise = Rng{plan_.seed}.fork(request.id.stage).fork(request.id.index)};
  if (const sim::CacheSettings& cache = servers_.settings.cache; cache.keeps_prefixes)
    demand.blocks = blocks_of(outline, demand, Rng{time}.fork(started_).next(), cache.block_size);
  return demand;
}

void Flights::start(workload::Outline outline, const Launch& launch) {
  if (spare_.empty()) spare_.push_back(&flights_.emplace_back());
  Flight& flight = *spare_.back();
  spare_.pop_back();
  flight.serial = ++started_;
  sim::Demand demand = demand_of(outline);
  Request& request = outline.request;
  Record& record = flight.record;
  flight.generates = traits_of(request.api.value_or(plan_.api.type)).generates();
  record.id = request.id;
  record.due = launch.due;
  record.sent = record.start = now();
  record.held = launch.held;
  record.tags = std::move(request.tags);
  record.row = request.row;
  record.skipped_rows = request.skipped_rows;
  record.max_tokens = request.max_tokens;
  record.client_prompt_tokens = demand.prompt_tokens;
  record.turn = std::move(request.turn);
  record.model = std::move(request.model);
  if (record.turn) record.turn->rubric.reset();  // There is no reply to grade.

  using enum Timer::Kind;
  const bool fits = demand.prompt_tokens + request.max_tokens <= plan_.server.max_model_len.value();
  flight.is_at_server = fits && servers_.fleet.submit(flight, std::move(demand));
  if (!flight.is_at_server) {
    flight.chunks().clear();
    set_timer(flight, too_long, time_to_refuse);
    return;
  }
  const LoadPlan& load = plan_.load;
  if (const auto after = cancel_after(plan_, record.id)) set_timer(flight, hang_up, *after);
  if (load.stall_timeout) set_timer(flight, stall, *load.stall_timeout);
  if (load.request_timeout) set_timer(flight, timeout, *load.request_timeout);
  if (launch.timeout) set_timer(flight, timeout, *launch.timeout);
}

void Flights::set_timer(Flight& flight, Timer::Kind kind, Duration after) {
  timers_.push({now() + after, flight.serial, kind, &flight});
}

Duration Flights::next_event() const {
  return std::min(servers_.fleet.next_event().time_since_epoch(),
                  timers_.empty() ? Duration::max() : timers_.top().at);
}

void Flights::run_next_event() {
  if (servers_.fleet.next_event() <= Instant{now()}) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): the fleet has no other jobs.
    for (sim::Fleet::Job* job : servers_.fleet.advance()) on_answer(static_cast<Flight&>(*job));
  } else {
    const Timer timer = timers_.top();
    timers_.pop();
    if (timer.serial == timer.flight->serial) ring(timer);
  }
  while (!timers_.empty() && timers_.top().serial != timers_.top().flight->serial) timers_.pop();
}

void Flights::ring(const Timer& timer) {
  Flight& flight = *timer.flight;
  const auto fail = [&](const char* type, std::string message) {
    end(flight, Outcome::failure, RequestError{type, std::move(message)});
  };
  switch (timer.kind) {
    case Timer::Kind::too_long:
      fail("HTTP Error 400", "the prompt and the reply do not fit the context length");
      break;
    case Timer::Kind::hang_up:
      flight.record.cancelled_on_purpose = true;
      end(flight, Outcome::cancelled);
      break;
    case Timer::Kind::timeout:
      fail("TimeoutError", "the request timed out after " + describe_duration(now() - flight.record.start));
      break;
    case Timer::Kind::stall: {
      const Duration limit = *plan_.load.stall_timeout;
      const sim::Task& task = flight.task();
      Duration silence = now() - flight.record.start;
      if (plan_.api.streaming && task.generated > 0)
        silence = task.state == sim::Task::State::running ? 0s : Instant{now()} - task.last_token;
      if (silence < limit) {
        set_timer(flight, timer.kind, limit - silence);
        break;
      }
      fail("TimeoutError",
           "the reply stalled, and timed out after " + describe_duration(limit) + " without any output");
    }
  }
}

void Flights::on_answer(Flight& flight) {
  flight.is_at_server = false;
  if (flight.answer() != sim::Answer::admitted) {
    end(flight, Outcome::failure, RequestError{"HTTP Error 503", "the replica has no room for it"});
    return;
  }
  Record& record = flight.record;
  record.usage = {.prompt_tokens = record.client_prompt_tokens, .cached_tokens = flight.cached_tokens()};
  if (flight.generates) {
    record.usage.completion_tokens = flight.task().generated;
    record.finish_reason = "length";
  }
  end(flight, Outcome::success);
}

void Flights::end(Flight& flight, Outcome outcome, std::optional<RequestError> error) {
  if (std::exchange(flight.is_at_server, false)) servers_.fleet.cancel(flight, Instant{now()});
  flight.serial = 0;
  Record& record = flight.record;
  record.outcome = outcome;
  record.error = std::move(error);
  record.end = now();
  if (plan_.api.streaming && flight.generates && !flight.chunks().empty()) {
    record.chunks.swap(flight.chunks());
    record.even_chunks = servers_.has_even_chunks;
    record.first_answer = record.chunks.front().at;
  }
  ended_.push_back(&flight);
  on_end_(record);
}

bool Flights::cancel_all() {
  const std::size_t before = ended_.size();
  for (Flight& flight : flights_) {
    if (flight.serial != 0) end(flight, Outcome::cancelled);
  }
  return ended_.size() > before;
}

void Flights::collect(const std::function<void(Record&)>& on_record) {
  for (Flight* flight : ended_) {
    Record& record = flight->record;
    on_record(record);
    if (!record.chunks.empty()) record.chunks.swap(flight->chunks());  // Its room serves again.
    record = {};
    spare_.push_back(flight);
  }
  ended_.clear();
}

}  // namespace inferometer::engine
