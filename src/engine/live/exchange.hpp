#pragma once

#include <list>
#include <memory>
#include <optional>

#include "engine/live/prepared.hpp"
#include "model/plan.hpp"
#include "net/http_client.hpp"
#include "wire/reply_decoder.hpp"
#include "wire/reply_headers.hpp"

namespace inferometer::engine {

// One request, from its start to its end, over all its attempts. It puts times on what the connection
// reports, and keeps the request's deadlines.
class Exchange final : private net::HttpExchange {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void on_received(Instant at) = 0;
    // The last call. Hand the exchange to EventLoop::retire.
    virtual void on_finished(Exchange& exchange, std::unique_ptr<Finished> finished) = 0;
  };

  // What the exchanges of one thread share.
  struct Context {
    Owner& owner;
    const Plan* plan;  // Of the stage that began last.
    net::EventLoop& loop;
    Instant anchor;
  };

  Exchange(const Context& context, net::HttpClient& client, std::unique_ptr<Prepared> request);

  void start(Instant due, Instant at);
  void cancel();

  // The owner's bookkeeping.
  std::list<std::shared_ptr<Exchange>>::iterator place;
  bool holds_slot = true;

 private:
  std::string_view request_bytes() const override { return request_->bytes; }
  bool is_urgent() const override { return is_closing_; }
  void on_connected(const ConnectTimes& times) override { record().connect = times; }
  void on_resend() override { ++record().resends; }
  void on_sent(Instant at) override;
  void warm_up() const override;
  void on_receipt(const net::Receipt& receipt) override;
  void on_status(int status) override;
  void on_header(std::string_view name, std::string_view value) override;
  void on_body(std::string_view bytes) override;
  void on_complete(Instant at) override;
  void on_failure(RequestError error, Instant at) override;

  Record& record() { return request_->record; }
  void attempt(Instant at);
  bool is_overloaded() const;
  std::optional<Duration> timeout() const;
  Instant next_deadline() const;
  void on_timer();
  std::optional<Duration> wait_before_retry(const RequestError& error, Instant at);
  void end_attempt(wire::Reply reply, Instant at);
  void finish(wire::Reply reply, Instant at, Outcome outcome);

  const Context& context_;
  net::HttpClient& client_;
  std::unique_ptr<Prepared> request_;
  net::Timer timer_;
  Instant cancel_at_ = Instant::max();
  Instant retry_at_ = Instant::max();
  Duration socket_wait_{};
  // The record's, kept here because every read changes them.
  Duration read_lag_{}, loop_lag_{};
  bool kernel_timestamps_ = true;

  // Of the current attempt.
  std::optional<wire::ReplyDecoder> decoder_;
  Instant attempt_start_;
  Instant heard_at_;  // The later of that and the reply's status.
  Instant latest_;    // Times never go back, whatever the wall clock under the kernel's stamps does.
  // Its last token comes close before its other last events, and its end may release a request.
  bool is_closing_ = false;
  bool was_urgent_ = false;  // When the latest bytes came.
  int status_ = 0;
  std::optional<Duration> retry_after_;
  std::string content_encoding_, session_token_;
  wire::ReplyHeaders headers_;
};

}  // namespace inferometer::engine
