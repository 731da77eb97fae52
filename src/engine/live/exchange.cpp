#include "engine/live/exchange.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/prefetch.hpp"
#include "base/retry_delay.hpp"
#include "base/text.hpp"
#include "model/servers.hpp"
#include "wire/endings.hpp"

namespace inferometer::engine {
namespace {

constexpr int too_many_requests = 429;
constexpr Duration longest_retry_wait = 60s;

Instant after(Instant from, std::optional<Duration> limit) { return limit ? from + *limit : Instant::max(); }

bool is_connection_fault(const RequestError& error) {
  return error.type == "ClientConnectorError" || error.type == "ServerDisconnectedError" ||
         error.type == "ClientOSError" || error.type == "ClientHttpProxyError";
}

}  // namespace

Exchange::Exchange(const Context& context, net::HttpClient& client, std::unique_ptr<Prepared> request)
    : context_{context},
      client_{client},
      request_{std::move(request)},
      timer_{context.loop.timers(), [this] { on_timer(); }} {}

void Exchange::start(Instant due, Instant at) {
  record().due = due - context_.anchor;
  record().start = at - context_.anchor;
  attempt(at);
}

void Exchange::cancel() { finish(decoder_->cut_short(std::nullopt), now(), Outcome::cancelled); }

void Exchange::attempt(Instant at) {
  attempt_start_ = latest_ = heard_at_ = at;
  record().retry_wait = at - context_.anchor - record().start;
  record().connect.reset();
  retry_at_ = Instant::max();
  status_ = 0;
  retry_after_.reset();
  content_encoding_.clear();
  session_token_.clear();
  headers_ = {};
  decoder_.emplace(wire::api_for(request_->api), record().bodies.has_value(),
                   wire::Allowance{record().max_tokens, record().request_bytes});
  was_urgent_ = is_closing_ = decoder_->is_near_limit();
  client_.send(*this);
  timer_.set(next_deadline());
}

// A later attempt is not the client running late, so the first one's time stays.
void Exchange::on_sent(Instant at) {
  if (record().sent) return;
  record().sent = at - context_.anchor;
  if (!request_->cancel_after) return;
  cancel_at_ = at + *request_->cancel_after;
  timer_.set(next_deadline());
}

void Exchange::warm_up() const {
  prefetch(*this);
  decoder_->warm_up();
}

void Exchange::on_receipt(const net::Receipt& receipt) {
  was_urgent_ = is_closing_;
  latest_ = std::max(latest_, receipt.at);
  const Duration waited = std::min(receipt.waited_at_most, receipt.read_at - attempt_start_);
  read_lag_ = std::max(read_lag_, receipt.read_at - latest_);
  loop_lag_ = std::max(loop_lag_, waited);
  kernel_timestamps_ = kernel_timestamps_ && receipt.from_kernel;
  context_.owner.on_received(receipt.read_at);
}

void Exchange::on_status(int status) {
  status_ = status;
  decoder_->set_status(status);
  heard_at_ = latest_;
  // A long stream need not hold a long prompt.
  if (context_.plan->load.retry.rate_limited == 0) std::string{}.swap(request_->bytes);
}

bool Exchange::is_overloaded() const {
  return status_ == too_many_requests ||
         (status_ > too_many_requests && status_ == answering(context_.plan->server).overload_status);
}

void Exchange::on_header(std::string_view name, std::string_view value) {
  if (is_overloaded()) {
    const auto delay = retry_delay(name, value, std::chrono::system_clock::now());
    if (delay && (!retry_after_ || equal_ignoring_case(name, "retry-after-ms"))) retry_after_ = delay;
  }
  if (status_ / 100 == 3 && equal_ignoring_case(name, "Location")) decoder_->set_location(value);
  if (request_->session && equal_ignoring_case(name, context_.plan->api.session_token_header)) {
    session_token_ = value;
  } else {
    headers_.add(context_.plan->api, name, value);
  }
  if (equal_ignoring_case(name, "Content-Encoding") && !equal_ignoring_case(value, "identity")) {
    content_encoding_ = excerpt(value, 40);
  }
}

void Exchange::on_body(std::string_view bytes) try {
  if (!content_encoding_.empty()) {
    on_failure(
        {"ContentTypeError", "the reply is compressed with " + content_encoding_ + ", which cannot be timed"},
        latest_);
  } else if (!decoder_->feed(bytes, latest_ - context_.anchor)) {
    end_attempt(decoder_->cut_short(std::nullopt), latest_);
  } else if (!was_urgent_) {
    if (const auto gap = decoder_->take_gap())
      context_.loop.pace().on_gap(gap->length, gap->after_first_token);
    is_closing_ = decoder_->is_near_limit();
  }
} catch (const std::bad_alloc&) {
  // The run is about to stop, and what this reply held is room for its reports.
  decoder_.emplace(wire::api_for(request_->api), false);
  cancel();
}

void Exchange::on_complete(Instant at) { end_attempt(decoder_->finish(), at); }

void Exchange::on_failure(RequestError error, Instant at) {
  end_attempt(decoder_->cut_short(std::move(error)), at);
}

std::optional<Duration> Exchange::timeout() const {
  const std::optional<Duration>& loads = context_.plan->load.request_timeout;
  return request_->timeout && (!loads || request_->timeout < loads) ? request_->timeout : loads;
}

// The timer is not moved for each chunk: when it fires, the deadline is worked out anew.
Instant Exchange::next_deadline() const {
  if (retry_at_ != Instant::max()) return std::min(retry_at_, cancel_at_);
  const LoadPlan& load = context_.plan->load;
  const Instant advanced_at = std::max(heard_at_, context_.anchor + decoder_->advanced_at());
  return std::min({cancel_at_, after(attempt_start_, timeout()), after(advanced_at, load.stall_timeout)});
}

void Exchange::on_timer() {
  const LoadPlan& load = context_.plan->load;
  const Instant deadline = next_deadline();
  if (deadline > context_.loop.caught_up_to()) {
    // After a stall of our own, the reply may be waiting unread. That is no fault of the server's.
    timer_.set(std::max(deadline, now()));
  } else if (deadline == cancel_at_) {
    record().cancelled_on_purpose = true;
    cancel();
  } else if (deadline == retry_at_) {
    attempt(now());
  } else if (deadline == after(attempt_start_, timeout())) {
    on_failure({"TimeoutError", "the request timed out after " + describe_duration(*timeout())}, deadline);
  } else {
    on_failure({"TimeoutError", "the reply stalled, and timed out after " +
                                    describe_duration(*load.stall_timeout) + " without any output"},
               deadline);
  }
}

std::optional<Duration> Exchange::wait_before_retry(const RequestError& error, Instant at) {
  const LoadPlan& load = context_.plan->load;
  if (error.type == net::client_limit_error) {
    // Nothing was sent, so this is no retry. A port or a pooled connection may be free in a moment.
    record().lacked_socket = true;
    if (at - context_.anchor - record().start >= load.connect_timeout) return std::nullopt;
    return socket_wait_ = std::clamp<Duration>(socket_wait_ * 2, 5ms, 250ms);
  }
  const bool unanswered = status_ == 0 && is_connection_fault(error);
  const std::uint32_t allowed = unanswered ? load.retry.unanswered : load.retry.rate_limited;
  if ((!unanswered && !is_overloaded()) || record().retries >= allowed) return std::nullopt;
  record().throttled = record().throttled || !unanswered;
  const std::uint32_t earlier = record().retries++;
  // Without the jitter, requests that were refused together would come back together.
  const double jitter =
      0.5 + rng_for(context_.plan->seed, "retry", record().id.index).fork(earlier).uniform();
  const double backoff = std::ldexp(to_seconds(load.retry.backoff), static_cast<int>(earlier)) * jitter;
  return std::min(retry_after_.value_or(from_seconds(std::min(backoff, max_seconds))), longest_retry_wait);
}

void Exchange::end_attempt(wire::Reply reply, Instant at) {
  // A server that has begun a stream can only turn the request away inside it.
  if (reply.error && reply.error->type == "ServerError" && reply.chunks.empty())
    status_ = std::max(status_, wire::status_in(reply.error->message).value_or(0));
  const auto wait = reply.error ? wait_before_retry(*reply.error, at) : std::nullopt;
  if (!wait) {
    const Outcome outcome = reply.error ? Outcome::failure : Outcome::success;
    finish(std::move(reply), at, outcome);
    return;
  }
  client_.abort(*this);
  decoder_.emplace(wire::api_for(request_->api), false);
  retry_at_ = at + *wait;
  timer_.set(next_deadline());
}

void Exchange::finish(wire::Reply reply, Instant at, Outcome outcome) {
  client_.abort(*this);
  timer_.cancel();
  if (outcome == Outcome::cancelled) reply.error.reset();
  if (outcome != Outcome::cancelled) context_.loop.pace().on_end(was_urgent_);
  record().end = std::max(latest_, at) - context_.anchor;
  record().outcome = outcome;
  record().read_lag = read_lag_;
  record().loop_lag = loop_lag_;
  record().kernel_timestamps = kernel_timestamps_;
  record().request_id = headers_.take_request_id();
  record().tags.upstream = headers_.take_upstream();
  std::string{}.swap(request_->bytes);
  context_.owner.on_finished(
      *this, std::make_unique<Finished>(std::move(request_), std::move(reply), std::move(session_token_)));
}

}  // namespace inferometer::engine
