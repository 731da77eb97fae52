#pragma once

#include <list>
#include <memory>
#include <optional>

#include "engine/prepared.hpp"
#include "net/http_client.hpp"
#include "wire/reply_decoder.hpp"

namespace inferometer::engine {

// One request, from its start to its end. It puts times on what the connection reports.
class Flight final : public net::HttpExchange {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void on_received(Instant at) = 0;
    // Must abort the exchange, in case it is still on a connection, and may destroy the flight.
    virtual void on_landed(Flight& flight, std::unique_ptr<Landed> landed) = 0;
  };

  Flight(Owner& owner, const wire::Api& api, std::unique_ptr<Prepared> request, Instant anchor, Instant due,
         Instant start);

  Instant start() const { return anchor_ + request_->record.start; }
  void cancel(Instant at);

  std::string_view request_bytes() const override { return request_->bytes; }
  void on_connected(const ConnectTimes& times) override;
  void on_sent(Instant at) override;
  void on_receipt(const net::Receipt& receipt) override;
  void on_status(int status) override;
  void on_header(std::string_view name, std::string_view value) override;
  void on_body(std::string_view bytes) override;
  void on_complete(Instant at) override;
  void on_failure(RequestError error, Instant at) override;

  // The owner's bookkeeping.
  std::list<Flight>::iterator place;
  bool holds_slot = true;

 private:
  void land(wire::Reply reply, Instant at, Outcome unless_failed);

  Owner& owner_;
  std::unique_ptr<Prepared> request_;
  wire::ReplyDecoder decoder_;
  Instant anchor_;
  Instant latest_;  // Times never go back, whatever the wall clock under the kernel's stamps does.
  std::string content_encoding_;
};

}  // namespace inferometer::engine
